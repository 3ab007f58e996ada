package storage

import (
	"context"
	"io/fs"
)

// Access holds the permissions and the ownership of a file or directory.
type Access struct {
	// Mode holds the permission bits, fs.ModeSetgid and fs.ModeSticky.
	Mode fs.FileMode
	// Owner and Group are in the store's notation. SetAccess ignores an empty one.
	Owner, Group string
	// ACL and DefaultACL are encoded POSIX access control lists, or empty.
	ACL, DefaultACL string
}

// AccessController is a file system with POSIX-style permissions.
type AccessController interface {
	GetAccess(ctx context.Context, path string) (Access, error)
	// SetAccess keeps the current owner if it may not change it. If it may not
	// change the group, it applies access.WithoutGroup.
	SetAccess(ctx context.Context, path string, access Access) error
}

// WithoutGroup returns an Access that is no wider than a whichever group owns the
// file: the group and other users get only the permissions that both had.
func (a Access) WithoutGroup() Access {
	shared := a.Mode >> 3 & a.Mode & 0o7
	if a.ACL != "" {
		shared = 0 // an ACL entry can deny what the mode allows
	}
	return Access{Mode: a.Mode&^(fs.ModeSetgid|0o077) | shared<<3 | shared, Owner: a.Owner}
}

// Restrict returns a without the permissions that limit does not grant.
func (a Access) Restrict(limit Access) Access {
	if a.Group != limit.Group || a.ACL != limit.ACL {
		limit = limit.WithoutGroup()
	}
	a.Mode &= limit.Mode | ^fs.ModePerm
	return a
}
