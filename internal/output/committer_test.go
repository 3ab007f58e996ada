package output_test

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/output"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var local storage.Local

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	Put(t, local, "out", oldFiles)
	Put(t, local, ".", map[string]string{"thesis/draft": "precious", "file": "x", "out2/in": "x"})
	Check(t, os.Symlink("out", "link"))
	Check(t, os.Symlink("out/part-00000", "part-link"))
	Check(t, os.Symlink("../file", "out/outward"))
	before := Files(t, local, ".")
	for _, c := range []struct {
		path, input string
		overwrite   bool
		want        string
	}{
		{"out", "file", false, "pass --overwrite"},
		{"file", "out", true, "is a file"},
		{"file/out", "out", true, "not a directory"},
		{"thesis", "file", true, "no _SUCCESS"},
		{"out/", "out", true, "holds the input"},
		{"out", "./out/k=a/part-*", true, "holds the input"},
		{"link", dir + "/out/part-00000", true, "holds the input"},
		{"file://" + dir + "/out", "part-link", true, "holds the input"},
		{"out", "out/outward", true, "holds the input"},
		{"/", "file", true, "root"},
		{"", "file", true, "no output"},
	} {
		_, err := output.Begin(t.Context(), local, c.path, output.Options{Overwrite: c.overwrite, Inputs: []string{"-", c.input}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s from %s: got %v, want %q", c.path, c.input, err, c.want)
		}
	}
	Check(t, os.Remove("out/outward"))
	delete(before, "out/outward")
	delete(before, "link/outward")
	f, err := output.Begin(t.Context(), local, "out", output.Options{Overwrite: true, Inputs: []string{"out2/in"}})
	Check(t, err)
	f.Abort()
	if after := Files(t, local, "."); !maps.Equal(before, after) {
		t.Errorf("the files are now %q", after)
	}
}

func TestOverwrite(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("n", 255)
	Put(t, local, "real", oldFiles)
	Check(t, os.Symlink("real", "link"))
	Check(t, os.Mkdir("empty", 0o777))
	for path, lands := range map[string]string{"link": "real", "empty": "empty", "a/b/c": "a/b/c", long: long} {
		Check(t, job(t.Context(), local, path, true, newFiles))
		if got := Files(t, local, lands); !maps.Equal(got, newFiles) {
			t.Errorf("%s holds %q", lands, got)
		}
	}
}

func TestOutputThatAppearsMeanwhileIsKept(t *testing.T) {
	for _, kind := range kinds {
		fsys := NewMemory(kind).FS()
		f, err := output.Begin(t.Context(), fsys, out, output.Options{Overwrite: true})
		Check(t, err)
		Put(t, fsys, out, map[string]string{"notes": "mine"})
		if err := f.Commit(t.Context()); err == nil || len(Files(t, fsys, "/")) != 1 {
			t.Errorf("%s: %v, with files %q", kind, err, Files(t, fsys, "/"))
		}
	}
}

func TestBadFileFailsTheCommit(t *testing.T) {
	for _, name := range []string{"../x", "/x", "a/../../x", "a//b", ".", "", `..\x`, "_SUCCESS", "part-00000", "a\x00"} {
		fsys := NewMemory(Objects).FS()
		f, err := output.Begin(t.Context(), fsys, out, output.Options{})
		Check(t, err)
		Check(t, write(t.Context(), f.Create, "part-00000", "x"))
		if write(t.Context(), f.Create, name, "y") == nil || f.Commit(t.Context()) == nil || len(Files(t, fsys, "/")) > 0 {
			t.Errorf("%q was let through: %q", name, Files(t, fsys, "/"))
		}
	}
}

func TestUnfinishedFiles(t *testing.T) {
	for _, abort := range []bool{true, false} {
		path := t.TempDir() + "/out"
		f, err := output.Begin(t.Context(), local, path, output.Options{})
		Check(t, err)
		w, err := f.Create(t.Context(), "part-00000")
		Check(t, err)
		want := map[string]string{}
		if abort {
			w.Abort()
			want["out/_SUCCESS"] = ""
		}
		err = f.Commit(t.Context())
		if got := Files(t, local, storage.Dir(path)); (err == nil) != abort || !maps.Equal(got, want) || w.Close() == nil {
			t.Errorf("abort=%v: %v, with files %q", abort, err, got)
		}
	}
}

func TestFullDiskNamesTheOutput(t *testing.T) {
	m := NewMemory(Disk)
	m.Fault = func(op, path string) error {
		if op == "write" && strings.HasSuffix(path, "part-00002") {
			return storage.ErrFull
		}
		return nil
	}
	if err := job(t.Context(), m.FS(), out, false, newFiles); !errors.Is(err, storage.ErrFull) || !strings.Contains(err.Error(), "no room for the output "+out) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyPromotedAttemptsCount(t *testing.T) {
	for _, kind := range kinds {
		for _, promote := range []string{"second", "both", "unknown"} {
			fsys := NewMemory(kind).FS()
			f, err := output.Begin(t.Context(), fsys, out, output.Options{})
			Check(t, err)
			var ids []string
			for _, text := range []string{"first", "second"} {
				a := output.NewAttempt(fsys, f.Attempts())
				Check(t, write(t.Context(), a.Create, "k=v/part-00000", text))
				id, err := a.Finish(t.Context())
				Check(t, err)
				ids = append(ids, id)
			}
			ids = map[string][]string{"second": ids[1:], "both": ids, "unknown": {"lost"}}[promote]
			var want map[string]string
			if promote == "second" {
				want = map[string]string{"out/k=v/part-00000": "second", "out/_SUCCESS": ""}
			}
			promoted, committed := f.Promote(t.Context(), ids...), f.Commit(t.Context())
			if got := Files(t, fsys, "/jobs/day"); !maps.Equal(got, want) || (promoted == nil) != (want != nil) || (committed == nil) != (want != nil) {
				t.Errorf("%s, %s: %v, %v, with files %q", kind, promote, promoted, committed, got)
			}
		}
	}
}

func TestHiveDirectory(t *testing.T) {
	for value, want := range map[string]string{
		"India": "k=India", "N/A": "k=N%2FA", "N%2FA": "k=N%252FA", "a=b": "k=a%3Db", "..": "k=..", "": "k=__HIVE_DEFAULT_PARTITION__",
		"__HIVE_DEFAULT_PARTITION__": "k=%5F_HIVE_DEFAULT_PARTITION__",
		"São Tomé":                   "k=São Tomé", "a\tb\\": "k=a%09b%5C", "NULL": "k=%4EULL",
		strings.Repeat("x", 254): "", strings.Repeat("/", 85): "", "\xff": "",
	} {
		if got, err := output.HiveDirectory("k", value); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", value, got, err)
		}
	}
	for _, column := range []string{"", "_hidden", "a/b", "a=b", ".."} {
		if got, err := output.HiveDirectory(column, "v"); err == nil {
			t.Errorf("the column %q gives %q", column, got)
		}
	}
}

func TestCaseFoldingDisk(t *testing.T) {
	m := NewMemory(Disk)
	m.FoldCase = true
	files := map[string]string{"_SUCCESS": "", "k=uk/part-00000": "uk", "k=UK/part-00000": "UK", "k=Uk/part-00001": "Uk", "k=Uk/part-00002": "Uk"}
	Check(t, job(t.Context(), m.FS(), out, false, files))
	got := map[string]string{}
	for name, text := range Files(t, m.FS(), out) {
		name, err := url.PathUnescape(name)
		Check(t, err)
		got[name] = text
	}
	if !maps.Equal(got, files) {
		t.Errorf("read back %q", got)
	}
	if err := job(t.Context(), m.FS(), "/other", false, map[string]string{"-": "", "log": "1", "LOG": "2"}); err == nil {
		t.Error("log and LOG were both written")
	}
	if _, err := output.Begin(t.Context(), m.FS(), out, output.Options{Overwrite: true, Inputs: []string{"/jobs/day/OUT/k=uk"}}); err == nil {
		t.Error("an input spelled in other letters may be overwritten")
	}
}

func TestScratch(t *testing.T) {
	dir := t.TempDir()
	Put(t, local, dir, map[string]string{"mine/keep": "x", "riffle-scratch-0000000000000000/files/dead": "x"})
	Check(t, os.Symlink("mine", dir+"/riffle-scratch-1111111111111111"))
	first, err := output.NewScratch(t.Context(), local, dir)
	Check(t, err)
	Put(t, local, first.Path, map[string]string{"live": "x"})
	second, err := output.NewScratch(t.Context(), local, dir)
	Check(t, err)
	if info, err := os.Stat(first.Path); err != nil || info.Mode().Perm() != 0o700 || len(Files(t, local, first.Path)) != 1 {
		t.Errorf("the live directory is %v, %v", info, err)
	}
	Check(t, errors.Join(first.Close(), second.Close(), first.Close()))
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || len(Files(t, local, dir+"/mine")) != 1 {
		t.Errorf("left %v", entries)
	}
}
