package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Local is the disk of this machine. It takes plain paths and file:// URLs, and
// implements FS, TempFS, Tree, Locker and Namer.
type Local struct{}

// LocalPath returns the operating system's name for a plain path or a file://
// URL, and an error for any other URL.
func LocalPath(path string) (string, error) {
	switch scheme, host, rest := SplitURL(path); {
	case scheme == "":
		return path, nil
	case scheme != "file":
		return "", fmt.Errorf("%s is not on the local disk", path)
	case host != "" && !strings.EqualFold(host, "localhost"):
		return "", fmt.Errorf("%s names a host: write file:///%s%s, with three slashes", path, host, rest)
	default:
		return filepath.FromSlash(rest), nil
	}
}

// onLocal calls do with the operating system's name for path.
func onLocal(path string, do func(name string) error) error {
	name, err := LocalPath(path)
	if err != nil {
		return err
	}
	return do(name)
}

func describe(path string, fi fs.FileInfo) Info {
	version := appendIdentity(make([]byte, 0, 48), fi)
	version = strconv.AppendInt(append(version, ':'), fi.Size(), 36)
	version = strconv.AppendInt(append(version, ':'), fi.ModTime().UnixNano(), 36)
	info := Info{Path: path, ModTime: fi.ModTime(), Dir: fi.IsDir(), Version: string(version), Permissions: fi.Mode().Perm()}
	info.Stream = fi.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0
	if !info.Dir && !info.Stream {
		info.Size = fi.Size()
	}
	return info
}

// Stat implements FS. It follows symbolic links.
func (Local) Stat(_ context.Context, path string) (Info, error) {
	name, err := LocalPath(path)
	if err != nil {
		return Info{}, err
	}
	fi, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return describe(path, fi), nil
}

// List implements FS. It follows symbolic links, and lists a broken one as a
// file, so that only those who open it get an error.
func (Local) List(ctx context.Context, dir string) ([]Info, error) {
	name, err := LocalPath(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		fi, err := os.Stat(Join(name, entry.Name()))
		if err != nil {
			fi, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted since the folder was read
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, describe(Join(dir, entry.Name()), fi))
	}
	return infos, nil
}

// Open implements FS.
func (Local) Open(_ context.Context, path string) (File, error) {
	name, err := LocalPath(path)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	return localFile{f, path}, nil
}

type localFile struct {
	*os.File
	path string
}

func (f localFile) Stat() (Info, error) {
	fi, err := f.File.Stat()
	if err != nil {
		return Info{}, err
	}
	return describe(f.path, fi), nil
}

// create opens a file for writing, making its folders if it must. It tries a
// few times, since another process may prune a folder that is still empty.
func create(name string, flags int, perm fs.FileMode) (*os.File, error) {
	for try := 0; ; try++ {
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, perm)
		if !errors.Is(err, fs.ErrNotExist) || try == 10 {
			return f, err
		}
		err = os.MkdirAll(filepath.Dir(name), 0o777)
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// Mkdir implements FS.
func (Local) Mkdir(_ context.Context, path string) error {
	return onLocal(path, func(name string) error { return os.MkdirAll(name, 0o777) })
}

// MkdirPrivate implements Tree.
func (Local) MkdirPrivate(_ context.Context, dir string) error {
	return onLocal(dir, func(name string) error { return os.Mkdir(name, 0o700) })
}

// Remove implements FS. It deletes a symbolic link, not what the link names.
func (Local) Remove(_ context.Context, path string) error {
	return onLocal(path, os.RemoveAll)
}

// Prune implements Tree.
func (Local) Prune(_ context.Context, dir string) error {
	return onLocal(dir, func(name string) error {
		err := syscall.Rmdir(name)
		if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
			return nil // ErrExist matches "not empty"
		}
		return &fs.PathError{Op: "rmdir", Path: name, Err: err}
	})
}

// Rename implements Tree.
func (Local) Rename(_ context.Context, from, to string) error {
	return move("rename", from, to, func(from, to string) error {
		err := renameExclusive(from, to)
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		// NFS and the like have no exclusive rename, but even there a folder
		// never replaces one that holds files.
		if _, err := os.Lstat(to); err == nil {
			return fs.ErrExist
		}
		return syscall.Rename(from, to)
	})
}

// Swap implements Tree.
func (Local) Swap(_ context.Context, a, b string) error { return move("swap", a, b, exchange) }

func move(op, from, to string, do func(from, to string) error) error {
	err := onLocal(from, func(from string) error {
		return onLocal(to, func(to string) error { return do(from, to) })
	})
	if err != nil {
		return &os.LinkError{Op: op, Old: from, New: to, Err: err}
	}
	return nil
}

// Sync implements Tree.
func (Local) Sync(_ context.Context, dir string) error { return onLocal(dir, syncDir) }

// Canonical implements Namer. It resolves the symbolic links in as much of the
// path as exists.
func (Local) Canonical(_ context.Context, path string) (string, error) {
	name, err := LocalPath(path)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(name) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = cwd + string(filepath.Separator) + name // uncleaned: ".." may follow a link
	}
	for missing := ""; ; {
		resolved, err := filepath.EvalSymlinks(name)
		if err == nil {
			return filepath.Join(resolved, missing), nil
		}
		dir, base := filepath.Split(strings.TrimRight(name, string(filepath.Separator)))
		if !errors.Is(err, fs.ErrNotExist) || dir == "" {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		name, missing = dir, filepath.Join(base, missing)
	}
}
