//go:build linux || darwin

package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var local storage.Local

func TestLocal(t *testing.T) {
	t.Run("path", func(t *testing.T) { Suite(t, local, t.TempDir(), 14<<20+123) })
	t.Run("URL", func(t *testing.T) { Suite(t, new(storage.Mux), "file://"+t.TempDir(), 100_000) })
}

// More files than can bypass the page cache at once, ending at every kind of boundary.
func TestInterleavedWriters(t *testing.T) {
	dir, data := t.TempDir(), Noise(10<<20)
	sizes := []int{1 << 20, 1<<20 + 1, 2<<20 + 4096, 5 << 20, 5<<20 + 1, 9<<20 - 1, 10 << 20}
	var writers []storage.Writer
	for _, size := range sizes {
		w, err := local.Create(t.Context(), fmt.Sprint(dir, "/", size))
		Check(t, err)
		writers = append(writers, w)
	}
	for at := 0; at < len(data); at += 300_001 {
		for i, size := range sizes {
			if at < size {
				_, err := writers[i].Write(data[at:min(at+300_001, size)])
				if Check(t, err); at+300_001 >= size {
					Check(t, writers[i].Close())
				}
			}
		}
	}
	for _, size := range sizes {
		if got, err := os.ReadFile(fmt.Sprint(dir, "/", size)); err != nil || !bytes.Equal(got, data[:size]) {
			t.Errorf("the file of %d bytes differs: %v", size, err)
		}
	}
}

func TestFailedWriteLeavesNoFile(t *testing.T) {
	var old syscall.Rlimit
	Check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: old.Max}))
	defer func() { Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	for _, size := range []int{3 << 20, 20 << 20} {
		dir := t.TempDir()
		err := storage.WriteFile(t.Context(), local, dir+"/f", bytes.NewReader(make([]byte, size)))
		if left := Files(t, local, dir); !errors.Is(err, syscall.EFBIG) || len(left) > 0 {
			t.Errorf("%d bytes: %v, and %d files left", size, err, len(left))
		}
	}
}

func TestTemp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	f, err := local.Temp(dir)
	Check(t, err)
	defer f.Close()
	data := Noise(1 << 20)
	for _, cut := range [][2]int{{0, 8192}, {8192, 8197}, {8197, len(data)}} { // aligned, and then not
		got := make([]byte, len(data))[cut[0]:cut[1]]
		_, err = f.WriteAt(data[cut[0]:cut[1]], int64(cut[0]))
		Check(t, err)
		if _, err = f.ReadAt(got, int64(cut[0])); err != nil || !bytes.Equal(got, data[cut[0]:cut[1]]) {
			t.Errorf("bytes %d differ: %v", cut, err)
		}
	}
	if files := Files(t, local, dir); len(files) > 0 {
		t.Errorf("the file has a name: %.1q", files)
	}
	Put(t, local, dir, map[string]string{"file": ""})
	if _, err := local.Temp(dir + "/file"); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got %v, want the flag named", err)
	}
}

func TestDefaultTempDirIsOnDisk(t *testing.T) {
	if _, err := os.Stat("/dev/shm"); err != nil {
		t.Skip("this system has no folder in memory")
	}
	t.Setenv("TMPDIR", "/dev/shm")
	if dir := storage.DefaultTempDir(); dir == "/dev/shm" {
		t.Errorf("got %s", dir)
	}
}

func TestLock(t *testing.T) {
	name := t.TempDir() + "/a/lock"
	for range 2 {
		lock, err := local.Lock(t.Context(), name)
		Check(t, err)
		if _, err := local.Lock(t.Context(), name); !errors.Is(err, storage.ErrLocked) {
			t.Errorf("the second lock: %v", err)
		}
		Check(t, lock.Close())
	}
}

func TestLinks(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	Put(t, local, dir, map[string]string{"real/sub/f": "12"})
	Check(t, os.Symlink("real/sub", dir+"/link"))
	Check(t, os.Symlink("nowhere", dir+"/broken"))
	t.Chdir(dir)
	for path, want := range map[string]string{"link/f": "/real/sub/f", "link/../x/y/": "/real/x/y", "file://" + dir + "/link": "/real/sub"} {
		if got, err := local.Canonical(t.Context(), path); got != dir+want {
			t.Errorf("Canonical(%s) = %s, %v", path, got, err)
		}
	}
	if entries, err := local.List(t.Context(), "."); len(entries) != 3 || entries[0].Dir || !entries[1].Dir {
		t.Errorf("listed %+v, %v", entries, err)
	}
}
