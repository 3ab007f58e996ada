package output_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/internal/output"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// makeOutputFiles returns the files of an output with the space-separated names.
func makeOutputFiles(names string) map[string]string {
	files := map[string]string{"_SUCCESS": ""}
	for name := range strings.FieldsSeq(names) {
		files[name] = "data"
	}
	return files
}

func expectError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("expected an error containing %q, got %v", expected, err)
	}
}

func TestOverwriteReplacesJobOutputs(t *testing.T) {
	const sparkPart = "part-00000-0b9f3c1e-5a7d-4e21-9c3b-7f6a1d2e8c40"
	for _, names := range []string{
		"", "part-r-00000.csv.gz part-r-00001.csv.gz", "part-m-123456.parquet", "part-00000 part-00001.bz2", "part-r-00000.xml",
		"part-r-00000 refunds-m-00003.csv late/part-r-00000 a/b/x-stage1-r-00002.jsonl.zst _rejected/part-m-00000 _rejected/stage2-m-00000",
		"k=a/y=N%2FA/part-r-00000.csv k=/y=1/part-r-00000.csv",
		"data00000.tsv data00001.tsv extra-r-00000", "run2024_00003 run2024_10000", "v200000", "k=a/x.00000.gz k=b/x.00001.gz", "sub/x-00000",
		"part-r-00000 .part-r-00000.crc ._SUCCESS.crc", "part-r-00000/data part-r-00000/index part-r-00000/.data.crc",
		"part-m-00000.snappy.parquet _metadata _common_metadata ._metadata.crc",
		sparkPart + "-c000.csv.gz ." + sparkPart + "-c000.csv.gz.crc", "k=1/" + sparkPart + "_00003.c000.snappy.parquet",
	} {
		for _, kind := range kinds {
			fsys := NewMemory(kind).FS()
			Put(t, fsys, out, makeOutputFiles(names))
			if err := job(t.Context(), fsys, out, true, newFiles); err != nil || !maps.Equal(Files(t, fsys, out), newFiles) {
				t.Errorf("%s with %s: %v", kind, names, err)
			}
		}
	}
}

func TestOverwriteRefusesForeignFiles(t *testing.T) {
	for _, parts := range []string{"part-r-00000.csv k=a/part-r-00000.csv", "data-00000.csv"} {
		for _, foreign := range []string{
			"notes.txt", ".git/HEAD", "k=a/job.yaml", "_rejected/fixed.csv", "part-r-00000.csv.bak", "data-00000.xlsx",
			"backup-20250101.csv", "scan-00001.pdf", "older/_SUCCESS", ".notes.crc", "_notes",
		} {
			for _, kind := range kinds {
				fsys, expected := NewMemory(kind).FS(), makeOutputFiles(parts+" "+foreign)
				Put(t, fsys, out, expected)
				_, err := output.Begin(t.Context(), fsys, out, output.Options{Overwrite: true})
				if err == nil || !maps.Equal(Files(t, fsys, out), expected) {
					t.Errorf("%s: %s beside %s was accepted", kind, foreign, parts)
				}
				expectError(t, err, strconv.Quote(foreign))
			}
		}
	}
}

func TestOverwriteNamesTheCopyOfAPart(t *testing.T) {
	for _, name := range []string{"part-r-00000.bak", "part-r-00000.xlsx"} {
		memory := NewMemory(Disk)
		Put(t, memory.FS(), out, makeOutputFiles("part-r-00000.csv"))
		memory.Restart() // advances the clock
		Put(t, memory.FS(), out, map[string]string{name: "keep"})
		expectError(t, job(t.Context(), memory.FS(), out, true, newFiles), name)
	}
}

// hookedTree calls beforeSwap after the commit's first check of the old output.
type hookedTree struct {
	storage.Tree
	beforeSwap func()
}

func TestOverwriteKeepsFileAddedDuringCommit(t *testing.T) {
	for _, kind := range []Kind{Disk, HDFS} {
		tree := NewMemory(kind).FS().(storage.Tree)
		Put(t, tree, out, oldFiles)
		addFile := sync.OnceFunc(func() { Put(t, tree, out, map[string]string{"k=a/notes": "keep"}) })
		expectError(t, job(t.Context(), hookedTree{tree, addFile}, out, true, newFiles), "k=a/notes")
		if got := Files(t, tree, out); got["k=a/notes"] != "keep" || got["part-00000"] != "old 0" {
			t.Errorf("%s: the output is %q", kind, got)
		}
	}
}

func (h hookedTree) Swap(ctx context.Context, a, b string) error {
	h.beforeSwap()
	return h.Tree.Swap(ctx, a, b)
}

func TestOverwriteReplacesSideFiles(t *testing.T) {
	for _, kind := range kinds {
		fsys := NewMemory(kind).FS()
		Check(t, job(t.Context(), fsys, out, false, makeOutputFiles("part-00000 images/a.png model.bin")))
		Check(t, job(t.Context(), fsys, out, true, newFiles))
		Put(t, fsys, out, map[string]string{"model.bin": "keep"})
		expectError(t, job(t.Context(), fsys, out, true, newFiles), "model.bin")
	}
}

func TestUncommittableOutputsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	Put(t, local, "linked", oldFiles)
	Put(t, local, "nested", oldFiles)
	Check(t, os.Symlink("part-00000", "linked/part-00007"))
	Check(t, os.Mkdir("nested/empty", 0o777))
	Check(t, os.Symlink("missing", "dangling"))
	for path, expected := range map[string]string{
		"linked": `"part-00007", which is a symbolic link`, "nested": `"empty/"`,
		"dangling": "dangling symbolic link", "dangling/out": "dangling symbolic link", ".": "working directory",
	} {
		_, err := output.Begin(t.Context(), local, path, output.Options{Overwrite: true})
		expectError(t, err, expected)
	}
}

func TestLockedOutputError(t *testing.T) {
	path := t.TempDir() + "/out"
	committer, err := output.Begin(t.Context(), local, path, output.Options{})
	Check(t, err)
	defer committer.Abort()
	expectError(t, job(t.Context(), local, path, false, newFiles), "the output "+path+" is in use by another run;")
}

func TestOverwriteKeepsPermissions(t *testing.T) {
	path := t.TempDir() + "/out"
	Put(t, local, path, oldFiles)
	for name, mode := range map[string]fs.FileMode{"": 0o750, "k=a": 0o700, "part-00000": 0o640, "part-00001": 0o600} {
		Check(t, os.Chmod(storage.Join(path, name), mode))
	}
	expectMode := func(path string, expected fs.FileMode) {
		t.Helper()
		if info, err := local.Stat(t.Context(), path); err != nil || info.Permissions != expected {
			t.Errorf("%s: expected mode %o, got %o, %v", path, expected, info.Permissions, err)
		}
	}
	committer, err := output.Begin(t.Context(), local, path, output.Options{Overwrite: true})
	Check(t, err)
	expectMode(committer.Attempts(), 0o700)
	expectMode(strings.Replace(committer.Attempts(), "attempts-", "new-", 1), 0o700)
	committer.Abort()
	Check(t, job(t.Context(), local, path, true, newFiles))
	for name, mode := range map[string]fs.FileMode{"": 0o750, "k=b": 0o700, "part-00000": 0o640, "part-00002": 0o600, "k=b/part-00000": 0o600} {
		expectMode(storage.Join(path, name), mode)
	}
}

func TestOverwriteUsesModificationTimes(t *testing.T) {
	// Each file maps to its age relative to _SUCCESS, in milliseconds; a positive one is later.
	for _, test := range []struct {
		delays          map[string]int
		expectedRefusal string
	}{
		{map[string]int{"part-r-00000": -9000, "notes-r-00001": -5}, ""},
		{map[string]int{"part-r-00000": 1500, "part-r-00001": 3000, "notes-r-00001": 5}, ""},
		{map[string]int{"part-r-00000": -5, "keep/part-r-00000": 5}, "keep/part-r-00000"},
		{map[string]int{"part-r-00000": -5, "notes-r-00001": 5}, "notes-r-00001"},
		{map[string]int{"part-r-00000": 5, "notes-r-00001": 10}, "notes-r-00001"},
		{map[string]int{"part-r-00000": -5, "part-r-00007": 5}, "part-r-00007"},
		{map[string]int{"part-r-00000": -5, "part-r-00001": 60000}, "part-r-00001"},
		{map[string]int{"part-r-00000": -5, "k=a/part-r-00000": 5}, "k=a/part-r-00000"},
		{map[string]int{"part-r-00000": -5, "moved/part-r-00000": -60000}, "moved/part-r-00000"},
	} {
		path, commitTime := t.TempDir()+"/out", time.Now().Add(-time.Hour)
		test.delays["_SUCCESS"] = 0
		for name, delay := range test.delays {
			Put(t, local, path, map[string]string{name: ""})
			Check(t, os.Chtimes(path+"/"+name, time.Time{}, commitTime.Add(time.Duration(delay)*time.Millisecond)))
		}
		if err := job(t.Context(), local, path, true, newFiles); test.expectedRefusal == "" {
			Check(t, err)
		} else {
			expectError(t, err, strconv.Quote(test.expectedRefusal)+", which is newer than _SUCCESS")
		}
	}
}
