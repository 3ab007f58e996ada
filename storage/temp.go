package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// DefaultTempDir returns the folder for spills when the user names none: the
// system's temporary folder, unless that is held in memory, where spilling
// would free nothing. Then it is /var/tmp, the user's cache folder or the
// working folder, whichever is first to be on a writable disk.
func DefaultTempDir() string {
	cache, _ := os.UserCacheDir() // "" is passed over
	home, _ := os.UserHomeDir()
	return firstOnDisk(os.TempDir(), "/var/tmp", cache, home, ".")
}

// firstOnDisk falls back on the first folder, on a machine that has no disk.
func firstOnDisk(dirs ...string) string {
	for _, dir := range dirs {
		if dir != "" && isWritableDisk(dir) {
			return filepath.Clean(dir)
		}
	}
	return dirs[0]
}

// Temp implements TempFS. An empty dir means DefaultTempDir.
func (Local) Temp(dir string) (TempFile, error) {
	if dir == "" {
		dir = DefaultTempDir()
	}
	name, err := LocalPath(dir)
	if err != nil {
		return nil, TempError(dir, err)
	}
	f, err := createUnnamed(name)
	if errors.Is(err, os.ErrNotExist) {
		if err = os.MkdirAll(name, 0o700); err == nil {
			f, err = createUnnamed(name)
		}
	}
	if err != nil {
		return nil, TempError(dir, err)
	}
	setDirect(f, true)
	return tempFile{f, dir}, nil
}

type tempFile struct {
	*os.File
	dir string
}

func (f tempFile) ReadAt(p []byte, off int64) (int, error) {
	return transfer(f.File, (*os.File).ReadAt, p, off)
}

func (f tempFile) WriteAt(p []byte, off int64) (int, error) {
	n, err := transfer(f.File, (*os.File).WriteAt, p, off)
	if err != nil {
		err = TempError(f.dir, err)
	}
	return n, err
}

// TempError explains a failure to write in the temporary folder dir.
func TempError(dir string, err error) error {
	problem := "cannot be written"
	if err = markFull(err); errors.Is(err, ErrFull) {
		problem = "is full"
	}
	return fmt.Errorf("the temporary directory %s %s; choose another with --temp-dir: %w", dir, problem, err)
}
