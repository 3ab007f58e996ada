//go:build linux || darwin

package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func appendIdentity(dst []byte, fi fs.FileInfo) []byte {
	st, ok := fi.Sys().(*syscall.Stat_t)
	if !ok {
		return dst
	}
	dst = strconv.AppendInt(dst, int64(st.Dev), 36)
	return strconv.AppendUint(append(dst, ':'), st.Ino, 36)
}

// unsupported recognizes how file systems turn down a call that they lack.
func unsupported(err error) error {
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOLCK) {
		return errors.ErrUnsupported
	}
	return err
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop folder can be written but not opened
	}
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(unsupported(err), errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

func createUnlinked(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "riffle-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Lock implements Locker.
func (Local) Lock(_ context.Context, path string) (io.Closer, error) {
	name, err := LocalPath(path)
	if err != nil {
		return nil, err
	}
	for {
		f, err := create(name, unix.O_NOFOLLOW, 0o666)
		if err != nil {
			return nil, markFull(err)
		}
		current, err := lockFile(f)
		if current {
			return fileLock{f}, nil
		}
		_ = f.Close() // nothing was written
		if errors.Is(err, errors.ErrUnsupported) {
			_ = os.Remove(name) // nobody can be holding it
		}
		if err != nil {
			return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
		}
	}
}

// lockFile locks f, and reports whether f still goes by its name: the last
// holder may have deleted it since it was opened.
func lockFile(f *os.File) (current bool, err error) {
	err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, ErrLocked
	}
	if err != nil {
		return false, unsupported(err)
	}
	held, err := f.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Lstat(f.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(held, named), err
}

type fileLock struct{ file *os.File }

func (l fileLock) Close() error {
	return errors.Join(os.Remove(l.file.Name()), l.file.Close())
}
