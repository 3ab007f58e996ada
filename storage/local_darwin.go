package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	return unsupported(unix.RenamexNp(from, to, unix.RENAME_EXCL))
}

func exchange(a, b string) error { return unsupported(unix.RenamexNp(a, b, unix.RENAME_SWAP)) }

func createUnnamed(dir string) (*os.File, error) { return createUnlinked(dir) }

func isWritableDisk(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// macOS has neither bind mounts nor POSIX ACLs.

func isMountRoot(string) bool                { return false }
func readACLs(string, *Access) error         { return nil }
func writeACLs(string, Access, Access) error { return nil }
