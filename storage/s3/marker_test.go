package s3

import (
	"maps"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/input"
	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func createConflictingObjects() map[string]string {
	return map[string]string{
		"data": "", "data/a.csv": "a", "data/sub": "", "data/sub/b.csv": "b",
		"empty": "", "shared": "s", "shared/c.csv": "c",
	}
}

func TestListInputWithNameConflicts(t *testing.T) {
	s, _ := newMockBucket(t, createConflictingObjects())
	const data = "data/a.csv data/sub/b.csv"
	for pattern, expected := range map[string]string{
		"data": data, "data/": data, "da*": data, "data/*": data, "{data,none}": data,
		"data/sub": "data/sub/b.csv", "d*/s*/*.csv": "data/sub/b.csv", "empty": "empty",
		"shared": "shared", "shared/": "shared/c.csv", "sh*": "shared shared/c.csv",
		"": data + " empty shared shared/c.csv",
	} {
		files, err := input.List(t.Context(), s, "s3://bucket/"+pattern)
		Check(t, err)
		var keys []string
		for _, file := range files {
			keys = append(keys, strings.TrimPrefix(file.Path, "s3://bucket/"))
		}
		if actual := strings.Join(keys, " "); actual != expected {
			t.Errorf("%q: got %q, expected %q", pattern, actual, expected)
		}
	}
}

func TestHadoopMarkersAreSkipped(t *testing.T) {
	s, _ := newMockBucket(t, map[string]string{"d_$folder$": "", "d/a_$folder$": "", "d/a/x": "x", "d/b_$folder$": "", "d/c/e_$folder$": ""})
	for _, pattern := range []string{"", "d", "d*", "d/*", "d/*/*"} {
		if files, err := input.List(t.Context(), s, "s3://bucket/"+pattern); len(files) != 1 || files[0].Path != "s3://bucket/d/a/x" {
			t.Errorf("%q: got %v, %v", pattern, files, err)
		}
	}
}

func TestRemoveWithNameConflicts(t *testing.T) {
	for path, deletedKeys := range map[string][]string{
		"data":    {"data", "data/a.csv", "data/sub", "data/sub/b.csv"},
		"empty":   {"empty"},
		"shared":  {"shared"},
		"shared/": {"shared/c.csv"},
	} {
		objects, expected := createConflictingObjects(), createConflictingObjects()
		s, _ := newMockBucket(t, objects)
		Check(t, s.Remove(t.Context(), "s3://bucket/"+path))
		for _, key := range deletedKeys {
			delete(expected, key)
		}
		if !maps.Equal(objects, expected) {
			t.Errorf("%s: got %v, expected %v", path, objects, expected)
		}
	}
}
