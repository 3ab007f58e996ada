package input_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/storage"
)

// tree returns a new folder whose files hold their names.
func tree(t testing.TB) string {
	root := t.TempDir()
	for _, name := range strings.Fields("in/b.log in/a/2.txt in/a/10.log in/a.log in/_SUCCESS in/.crc in/_tmp/x.log in/a/.git/x odd/[1].txt odd/1.txt") {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(name), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestListing(t *testing.T) {
	t.Chdir(tree(t))
	for paths, want := range map[string]string{
		"in":                  "[in/a/10.log in/a/2.txt in/a.log in/b.log]",
		"in/":                 "[in/a/10.log in/a/2.txt in/a.log in/b.log]",
		"*n/*":                "[in/a/10.log in/a/2.txt in/a.log in/b.log]",
		"in/b.log - in/a.log": "[in/b.log typed in/a.log]",
		"in/_SUCCESS in/.crc": "[in/_SUCCESS in/.crc]",
		"in/_tmp":             "[in/_tmp/x.log]",
		"in/_*":               "[in/_SUCCESS in/_tmp/x.log]",
		"in/*/*.log":          "[in/a/10.log]",
		"in/{b,a,a,z}.log":    "[in/a.log in/b.log]",
		"in/{a/{?,??},b}.*":   "[in/a/10.log in/a/2.txt in/b.log]",
		"in/[!a].log":         "[in/b.log]",
		"odd/[1].txt":         "[odd/[1].txt]",
		"odd/[0-9].txt":       "[odd/1.txt]",
	} {
		got := inputtest.Read(text.Lines{}, input.Options{Stdin: strings.NewReader("typed")}, strings.Fields(paths)...)
		if got.Err != nil || fmt.Sprint(got.Records) != want {
			t.Errorf("%s: got %v, %v, want %s", paths, got.Records, got.Err, want)
		}
	}
}

func TestListingErrors(t *testing.T) {
	t.Chdir(tree(t))
	if err := errors.Join(os.Symlink("..", "in/a/up"), os.Symlink("gone", "odd/broken")); err != nil {
		t.Fatal(err)
	}
	for paths, want := range map[string]string{
		"in/b.log gone":              "input gone does not exist",
		"in/*.csv":                   "input pattern in/*.csv matches no files",
		"in/{a":                      "a { is not closed",
		"in/[":                       "syntax error in pattern",
		"- -":                        "standard input is given twice",
		"in":                         "input in/a/up is a link back to in",
		"odd":                        "odd/broken",
		strings.Repeat("{a,b}", 100): "its braces make more than 100000 patterns",
	} {
		if got := inputtest.Read(text.Lines{}, input.Options{}, strings.Fields(paths)...); !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("%.40s: got error %v, want %s", paths, got.Err, want)
		}
	}
	if _, err := input.List(t.Context(), storage.Local{}, "gone"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
}

// FuzzGlob checks that patterns in the syntax that both know match what they do
// in path/filepath, and that no other one panics.
func FuzzGlob(f *testing.F) {
	root := tree(f)
	for _, seed := range []string{"*", "?/[0-9]*", "{a,{b,c}}.*", `\a[^.]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if strings.Count(pattern, ".") > 1 || strings.Count(pattern, ",") > 8 {
			return // it could leave the tree, or is slow
		}
		pattern = filepath.Join(root, "in", pattern)
		got, err := input.Glob(t.Context(), storage.Local{}, pattern, "")
		want, bad := filepath.Glob(pattern)
		if err == nil && bad == nil && !strings.ContainsAny(pattern, "{!") && len(got) != len(want) {
			t.Fatalf("%q: got %v, want %v", pattern, got, want)
		}
	})
}
