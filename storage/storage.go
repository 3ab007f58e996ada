// Package storage is the one interface through which Riffle reads and writes
// files. The local disk is built in; the subpackages add HDFS and S3.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"
)

// FS is a file system. Paths are given whole, as the user wrote them
// ("logs/a.txt", "s3://bucket/logs/a.txt"). A missing file is reported with an
// error that matches fs.ErrNotExist. All methods are safe for concurrent use.
type FS interface {
	Stat(ctx context.Context, path string) (Info, error)
	// List returns the entries directly inside a folder, sorted by name.
	List(ctx context.Context, dir string) ([]Info, error)
	Open(ctx context.Context, path string) (File, error)
	// Create starts a new file in place of any old one, making its parent
	// folders as needed.
	Create(ctx context.Context, path string) (Writer, error)
	// Mkdir makes a folder and its parents, unless they exist.
	Mkdir(ctx context.Context, path string) error
	// Remove deletes a file, or a folder and all in it. A path that is already
	// gone is no error.
	Remove(ctx context.Context, path string) error
}

// Info describes a file or folder.
type Info struct {
	Path    string
	Size    int64
	ModTime time.Time
	Dir     bool
	// Stream marks a pipe or device, which can be read once, in order.
	Stream bool
	// Version changes whenever the file is replaced or rewritten.
	Version string
	// The rest is for listings, and is zero where a store does not say.
	Permissions  fs.FileMode
	Owner, Group string
	Replicas     int
}

// Implied reports whether a folder is only a prefix of an object store's keys.
// Some servers go on listing one for a while after its last key is deleted, so
// one that is listed and then not found is merely empty.
func (i Info) Implied() bool { return i.Dir && i.ModTime.IsZero() }

// File is an open file. ReadAt is safe for concurrent use.
type File interface {
	io.Reader
	io.ReaderAt
	io.Closer
	// Stat describes the file as it is now or, where files are immutable, the
	// version that was opened.
	Stat() (Info, error)
}

// Writer is a file being written.
type Writer interface {
	io.Writer
	// Close returns once the file is whole and durable.
	Close() error
	// Abort gives the file up. It does nothing after Close.
	Abort()
}

// TempFS is a file system that can hold spills.
type TempFS interface {
	// Temp creates a file in dir that only this process can see.
	Temp(dir string) (TempFile, error)
}

// TempFile is scratch space. It is gone once closed, or once the process dies.
// It bypasses the page cache for as long as every buffer's address, offset and
// length is a multiple of Alignment.
type TempFile interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Alignment is the unit, in bytes, of I/O that bypasses the page cache.
const Alignment = 4096

// Tree is a file system with real folders, which it can move in one step.
type Tree interface {
	FS
	// Rename moves a file or folder into an existing folder. If the new name is
	// taken, it fails with an error that matches fs.ErrExist.
	Rename(ctx context.Context, from, to string) error
	// Swap exchanges two folders, or fails with errors.ErrUnsupported.
	Swap(ctx context.Context, a, b string) error
	// Sync makes a folder's list of entries durable.
	Sync(ctx context.Context, dir string) error
	// Prune deletes a folder if it is empty, and otherwise does nothing.
	Prune(ctx context.Context, dir string) error
	// MkdirPrivate makes a new folder that only its owner can enter.
	MkdirPrivate(ctx context.Context, dir string) error
}

// Copier is a file system that copies a file without sending it through this
// process. The copy replaces any file of that name, and appears whole.
type Copier interface {
	Copy(ctx context.Context, from, to string) error
}

// ObjectStore is a file system on which each request is slow, and a directory is only a prefix.
type ObjectStore interface {
	// ListRecursively returns what List returns for dir and for each directory
	// below it, by path without a trailing slash. If maxObjects is positive, it may
	// fail rather than list more objects than that.
	ListRecursively(ctx context.Context, dir string, maxObjects int) (map[string][]Info, error)
	// RemoveObjects deletes the files with the given names relative to dir, in
	// batches. A missing file is no error.
	RemoveObjects(ctx context.Context, dir string, names []string) error
	// CopyObject is Copier.Copy for a file that has been listed.
	CopyObject(ctx context.Context, source Info, to string) error
}

// Locker is a file system with locks that end when their process does.
type Locker interface {
	// Lock creates the named file and its folders if need be, and locks it. It
	// fails at once with ErrLocked if the lock is held, or with
	// errors.ErrUnsupported. Closing the result deletes the file.
	Lock(ctx context.Context, path string) (io.Closer, error)
}

// EntryKind names what prevents an entry from being moved or deleted as an
// ordinary file or directory is.
type EntryKind string

// The kinds of entry.
const (
	OrdinaryEntry     EntryKind = ""
	SymbolicLink      EntryKind = "symbolic link"
	MountPoint        EntryKind = "mount point"
	ReadOnlyDirectory EntryKind = "read-only directory"
)

// EntryClassifier is a file system with entries that are not ordinary.
type EntryClassifier interface {
	// ClassifyEntry does not follow a symbolic link at path.
	ClassifyEntry(ctx context.Context, path string) (EntryKind, error)
}

// Namer is a file system on which one file can go by several paths.
type Namer interface {
	// Canonical returns the one absolute spelling of a path, which need not exist.
	Canonical(ctx context.Context, path string) (string, error)
}

var (
	// ErrLocked reports that a live process holds a lock.
	ErrLocked = errors.New("in use by another run")
	// ErrFull matches the error of a write that ran out of space or quota.
	ErrFull error = syscall.ENOSPC
)
