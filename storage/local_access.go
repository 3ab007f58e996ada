//go:build linux || darwin

package storage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// GetAccess implements AccessController. Owner and Group are numeric IDs.
func (Local) GetAccess(_ context.Context, path string) (access Access, err error) {
	err = onLocal(path, func(name string) error {
		info, err := os.Stat(name)
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		access.Mode = info.Mode() & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky)
		access.Owner, access.Group = strconv.Itoa(int(stat.Uid)), strconv.Itoa(int(stat.Gid))
		return readACLs(name, &access)
	})
	return access, err
}

// SetAccess implements AccessController. It makes no call that would change
// nothing, since file systems such as FAT reject chmod and chown.
func (l Local) SetAccess(ctx context.Context, path string, access Access) error {
	current, err := l.GetAccess(ctx, path)
	if err != nil || current == access {
		return err
	}
	return onLocal(path, func(name string) error {
		if gid, err := strconv.Atoi(access.Group); err == nil && access.Group != current.Group && os.Chown(name, -1, gid) != nil {
			access = access.WithoutGroup()
		}
		if err := writeACLs(name, current, access); err != nil {
			return err
		}
		if access.Mode != current.Mode || access.ACL != current.ACL {
			if err := os.Chmod(name, access.Mode); err != nil {
				return err
			}
		}
		if uid, err := strconv.Atoi(access.Owner); err == nil && access.Owner != current.Owner {
			_ = os.Chown(name, uid, -1) // only a privileged process may
		}
		return nil
	})
}

// ClassifyEntry implements EntryClassifier.
func (Local) ClassifyEntry(_ context.Context, path string) (kind EntryKind, err error) {
	err = onLocal(path, func(name string) error {
		info, err := os.Lstat(name)
		if err != nil {
			return err
		}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			kind = SymbolicLink
		case isMountRoot(name) || info.IsDir() && !isOnParentDevice(name, info):
			kind = MountPoint
		case info.IsDir() && unix.Access(name, unix.W_OK) != nil:
			kind = ReadOnlyDirectory
		}
		return nil
	})
	return kind, err
}

func isOnParentDevice(name string, info fs.FileInfo) bool {
	parent, err := os.Stat(filepath.Dir(name))
	return err != nil || parent.Sys().(*syscall.Stat_t).Dev == info.Sys().(*syscall.Stat_t).Dev
}
