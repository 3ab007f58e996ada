package storagetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/storage"
)

// Check fails the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Noise returns n bytes that depend on n alone.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = mathrand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(data) // never fails
	return data
}

// Put writes files, given by their names below dir.
func Put(t testing.TB, fsys storage.FS, dir string, files map[string]string) {
	t.Helper()
	for _, isSuccess := range []bool{false, true} { // a job writes _SUCCESS last, and --overwrite checks that
		for name, text := range files {
			if (storage.Base(name) == "_SUCCESS") == isSuccess {
				Check(t, storage.WriteFile(t.Context(), fsys, storage.Join(dir, name), strings.NewReader(text)))
			}
		}
	}
}

// Files returns every file below dir, by name. A missing dir gives nil.
func Files(t testing.TB, fsys storage.FS, dir string) map[string]string {
	t.Helper()
	if _, err := fsys.Stat(t.Context(), dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	files := map[string]string{}
	Check(t, storage.Walk(t.Context(), fsys, dir, func(name string, info storage.Info) error {
		if info.Dir {
			return nil
		}
		data, err := storage.ReadFile(t.Context(), fsys, info.Path)
		files[name] = string(data)
		return err
	}))
	return files
}

// ServerDir returns a new folder's URL on the server that integration/run has
// put in the given variable, and deletes the folder after the test.
func ServerDir(t testing.TB, fsys storage.FS, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set: run this test through integration/run", variable)
	}
	dir := storage.Join(os.Getenv(variable), "test-"+rand.Text())
	t.Cleanup(func() { Check(t, fsys.Remove(context.Background(), dir)) })
	return dir
}

// Suite checks the contract of storage.FS, and of storage.Tree and
// storage.Copier where fsys has them, in the new folder dir. It writes one file
// of the size large.
func Suite(t *testing.T, fsys storage.FS, dir string, large int) {
	ctx := t.Context()
	at := func(names ...string) string { return storage.Join(dir, names...) }

	t.Run("missing", func(t *testing.T) {
		_, stat := fsys.Stat(ctx, at("none"))
		_, list := fsys.List(ctx, at("none"))
		_, open := fsys.Open(ctx, at("none"))
		for _, err := range []error{stat, list, open} {
			if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "none") {
				t.Errorf("got %v, want ErrNotExist with the name", err)
			}
		}
		Check(t, fsys.Remove(ctx, at("none")))
	})

	t.Run("names", func(t *testing.T) {
		files := map[string]string{"a/b": "1", "a.txt": "", "a b+c": "3", "k=N%2FA/é?#&<": "4", "_x": "5", "a-": "6"}
		Put(t, fsys, at("names"), files)
		Put(t, fsys, at("names-too"), files)
		if got := Files(t, fsys, at("names")); !maps.Equal(got, files) {
			t.Errorf("read back %q", got)
		}
		entries, err := fsys.List(ctx, at("names")+"/")
		Check(t, err)
		var names []string
		for _, e := range entries {
			names = append(names, storage.Base(e.Path))
			info, err := fsys.Stat(ctx, e.Path)
			if Check(t, err); info.Dir != e.Dir || info.Size != e.Size || !e.Dir && info.Version != e.Version {
				t.Errorf("Stat gives %+v, but List %+v", info, e)
			}
		}
		if !slices.Equal(names, []string{"_x", "a", "a b+c", "a-", "a.txt", "k=N%2FA"}) {
			t.Errorf("listed %q", names)
		}
		Check(t, fsys.Remove(ctx, at("names")))
		if left := Files(t, fsys, at("names")); left != nil || len(Files(t, fsys, at("names-too"))) != len(files) {
			t.Errorf("Remove left %q, or took from the folder next to it", left)
		}
	})

	t.Run("empty folder", func(t *testing.T) {
		Check(t, fsys.Mkdir(ctx, at("deep/empty")))
		Check(t, fsys.Mkdir(ctx, at("deep/empty")))
		if files := Files(t, fsys, at("deep/empty")); files == nil || len(files) > 0 {
			t.Errorf("got %#v", files)
		}
	})

	t.Run("replace and abort", func(t *testing.T) {
		Put(t, fsys, at("r"), map[string]string{"f": "the first"})
		before, err := fsys.Stat(ctx, at("r/f"))
		Check(t, err)
		Put(t, fsys, at("r"), map[string]string{"f": "next"})
		after, err := fsys.Stat(ctx, at("r/f"))
		Check(t, err)
		w, err := fsys.Create(ctx, at("r/aborted"))
		Check(t, err)
		_, err = w.Write(Noise(large))
		Check(t, err)
		w.Abort()
		if got := Files(t, fsys, at("r")); len(got) != 1 || got["f"] != "next" || before.Version == after.Version {
			t.Errorf("got %.20q, versions %s and %s", got, before.Version, after.Version)
		}
	})

	t.Run("large", func(t *testing.T) {
		data := Noise(large)
		w, err := fsys.Create(ctx, at("large"))
		Check(t, err)
		for rest, n := data, 1; len(rest) > 0; n = n*7%3_000_017 + 1 {
			written, err := w.Write(rest[:min(n, len(rest))])
			Check(t, err)
			rest = rest[written:]
		}
		Check(t, w.Close())
		w.Abort()
		name := at("large")
		if copier, ok := fsys.(storage.Copier); ok {
			name = at("a copy+%")
			Check(t, copier.Copy(ctx, at("large"), at("k=%2F +é")))
			Check(t, copier.Copy(ctx, at("k=%2F +é"), name))
		}
		checkReads(t, fsys, name, data)
	})

	if tree, ok := fsys.(storage.Tree); ok {
		t.Run("tree", func(t *testing.T) { checkTree(t, tree, at("tree")) })
	}
}

// CheckLongListing checks a folder with more entries than a server lists at once.
func CheckLongListing(t *testing.T, fsys storage.FS, dir string) {
	var want []string
	var group errgroup.Group
	group.SetLimit(16)
	for i := range 1100 {
		path := storage.Join(dir, fmt.Sprintf("f%04d", i))
		if want = append(want, path); i%100 == 0 {
			path += "/inside"
		}
		group.Go(func() error { return storage.WriteFile(t.Context(), fsys, path, strings.NewReader("")) })
	}
	Check(t, group.Wait())
	entries, err := fsys.List(t.Context(), dir)
	if !slices.EqualFunc(entries, want, func(e storage.Info, path string) bool { return e.Path == path }) {
		t.Errorf("listed %d of %d entries: %v", len(entries), len(want), err)
	}
	if Check(t, fsys.Remove(t.Context(), dir)); Files(t, fsys, dir) != nil {
		t.Error("Remove left files")
	}
}

// CheckReplacedWhileRead checks that a remote file never yields a mix of versions.
func CheckReplacedWhileRead(t *testing.T, fsys storage.FS, dir string) {
	const size = 1 << 20
	for _, next := range []string{strings.Repeat("b", size), "short"} {
		Put(t, fsys, dir, map[string]string{"f": strings.Repeat("a", size)})
		f, err := fsys.Open(t.Context(), dir+"/f")
		Check(t, err)
		_, err = f.Read(make([]byte, 10))
		Check(t, err)
		Put(t, fsys, dir, map[string]string{"f": next})
		if _, err := f.ReadAt(make([]byte, 10), size-10); err == nil || !strings.Contains(err.Error(), "replaced") {
			t.Errorf("replaced by %d bytes: %v", len(next), err)
		}
		Check(t, f.Close())
	}
}

func checkReads(t *testing.T, fsys storage.FS, path string, data []byte) {
	f, err := fsys.Open(t.Context(), path)
	Check(t, err)
	defer f.Close()
	var readers sync.WaitGroup
	for _, offset := range []int{0, 1, 511, len(data) / 2, len(data) - 70_000, len(data) - 1, len(data), len(data) + 9} {
		readers.Go(func() {
			for _, size := range []int{3, 100_000, 300} {
				got := make([]byte, size)
				n, err := f.ReadAt(got, int64(offset))
				want := data[min(offset, len(data)):min(offset+size, len(data))]
				if !bytes.Equal(got[:n], want) || (n < size) != (err == io.EOF) { //nolint:errorlint // a wrapped EOF is not a clean end
					t.Errorf("ReadAt of %d bytes at %d: %d bytes, %v", size, offset, n, err)
				}
				offset += size
			}
		})
	}
	readers.Wait()
	if all, err := io.ReadAll(f); err != nil || !bytes.Equal(all, data) {
		t.Errorf("read %d of %d bytes, or the wrong ones: %v", len(all), len(data), err)
	}
}

func checkTree(t *testing.T, tree storage.Tree, dir string) {
	ctx := t.Context()
	a, b, c, empty := dir+"/a", dir+"/b", dir+"/c", dir+"/empty"
	Put(t, tree, dir, map[string]string{"a/f": "1", "b/g": "2"})
	Check(t, tree.MkdirPrivate(ctx, empty))
	for _, taken := range []string{b, empty} {
		if err := tree.Rename(ctx, a, taken); !errors.Is(err, fs.ErrExist) {
			t.Errorf("renaming onto %s: %v", taken, err)
		}
	}
	Check(t, tree.Rename(ctx, a, c))
	want := map[string]string{"c/f": "1", "b/g": "2"}
	if err := tree.Swap(ctx, b, c); !errors.Is(err, errors.ErrUnsupported) {
		Check(t, err)
		want = map[string]string{"b/f": "1", "c/g": "2"}
	}
	for _, path := range []string{a, b, empty} {
		Check(t, tree.Prune(ctx, path))
	}
	Check(t, tree.Sync(ctx, dir))
	if got := Files(t, tree, dir); !maps.Equal(got, want) || Files(t, tree, empty) != nil {
		t.Errorf("got %q, want %q and no empty folder", got, want)
	}
}
