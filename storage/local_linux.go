package storage

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE))
}

func exchange(a, b string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE))
}

// startWriteBack is only a hint: the final sync reports any failure.
func startWriteBack(f *os.File, off, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), off, n, unix.SYNC_FILE_RANGE_WRITE)
}

// setDirect turns the page cache off or on again for f, and reports whether it
// did. It goes off only where that is known to pay: over a network, every write
// would wait for the server.
func setDirect(f *os.File, direct bool) bool {
	flags := 0
	if direct {
		var st unix.Statfs_t
		if unix.Fstatfs(int(f.Fd()), &st) != nil || st.Type != unix.EXT4_SUPER_MAGIC && st.Type != unix.XFS_SUPER_MAGIC {
			return false
		}
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err == nil
}

// mapBuffers returns memory for direct writes, or nil. Huge pages let a whole
// buffer go to the disk as one request.
func mapBuffers(size int) (memory []byte, unmap func()) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, func() {}
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only a hint
	return memory, func() { _ = unix.Munmap(memory) }
}

// createUnnamed prefers a file that never has a name, which no kill can leave behind.
func createUnnamed(dir string) (*os.File, error) {
	if f, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600); err == nil {
		return f, nil
	}
	return createUnlinked(dir)
}

func isWritableDisk(dir string) bool {
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil || unix.Access(dir, unix.W_OK) != nil {
		return false
	}
	kind := uint32(st.Type)
	return kind != unix.TMPFS_MAGIC && kind != unix.RAMFS_MAGIC
}

// isMountRoot also detects a bind mount, which can have its parent's device number.
func isMountRoot(name string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// The extended attributes that hold POSIX ACLs.
const (
	accessACLAttribute  = "system.posix_acl_access"
	defaultACLAttribute = "system.posix_acl_default"
)

func readACLs(name string, access *Access) error {
	for attribute, acl := range map[string]*string{accessACLAttribute: &access.ACL, defaultACLAttribute: &access.DefaultACL} {
		size, err := unix.Getxattr(name, attribute, nil)
		if err != nil {
			continue // there is no ACL, or the file system supports none
		}
		value := make([]byte, size)
		if size, err = unix.Getxattr(name, attribute, value); err != nil {
			return &os.PathError{Op: "getxattr", Path: name, Err: err}
		}
		*acl = string(value[:size])
	}
	return nil
}

func writeACLs(name string, current, access Access) error {
	write := func(attribute, currentACL, acl string) error {
		switch acl {
		case currentACL:
			return nil
		case "":
			return unix.Removexattr(name, attribute)
		}
		return unix.Setxattr(name, attribute, []byte(acl), 0)
	}
	if err := cmp.Or(write(accessACLAttribute, current.ACL, access.ACL), write(defaultACLAttribute, current.DefaultACL, access.DefaultACL)); err != nil {
		return &os.PathError{Op: "setxattr", Path: name, Err: err}
	}
	return nil
}
