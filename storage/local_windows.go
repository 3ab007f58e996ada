package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func appendIdentity(dst []byte, _ fs.FileInfo) []byte { return dst }
func renameExclusive(_, _ string) error               { return errors.ErrUnsupported }
func exchange(_, _ string) error                      { return errors.ErrUnsupported }
func syncDir(string) error                            { return nil }
func isWritableDisk(string) bool                      { return true }

func createUnnamed(dir string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL | windows.O_FILE_FLAG_DELETE_ON_CLOSE
	return os.OpenFile(filepath.Join(dir, "riffle-spill-"+rand.Text()), flags, 0o600)
}

// Lock implements Locker.
func (Local) Lock(context.Context, string) (io.Closer, error) { return nil, errors.ErrUnsupported }
