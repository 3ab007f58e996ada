package riffle_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
)

const taskCounters = "org.apache.hadoop.mapreduce.TaskCounter"

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// configFor returns a config that reads a file named in.txt.
func configFor(t *testing.T, content string) riffle.Config {
	t.Helper()
	dir := t.TempDir()
	return riffle.Config{Inputs: []string{writeFile(t, filepath.Join(dir, "in.txt"), content)}, Output: filepath.Join(dir, "out"), TempDir: t.TempDir()}
}

// readOutput returns the files of a committed output, but for _SUCCESS.
func readOutput(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(folder, name))
		files[name] = string(data)
		return err
	})
	if _, ok := files["_SUCCESS"]; err != nil || !ok {
		t.Fatalf("no whole output: %v", err)
	}
	delete(files, "_SUCCESS")
	return files
}

func concatenate(files map[string]string) string {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all.WriteString(files[name])
	}
	return all.String()
}

func sameText(t *testing.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	i := 0
	for i < len(got) && i < len(want) && got[i] == want[i] {
		i++
	}
	i = strings.LastIndexByte(got[:i], '\n') + 1
	t.Fatalf("%s: from byte %d\n got %.300q\nwant %.300q", what, i, got[i:], want[i:])
}

func sameFiles(t *testing.T, what string, got, want map[string]string) {
	t.Helper()
	if g, w := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(g, w) {
		t.Fatalf("%s: files %q, want %q", what, g, w)
	}
	for name := range want {
		sameText(t, what+": "+name, got[name], want[name])
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
