package hdfs

import (
	"context"
	"io/fs"

	"github.com/riffle-mr/riffle/storage"
)

// stickyBit is fs.ModeSticky in HDFS's encoding.
const stickyBit = 0o1000

// GetAccess implements storage.AccessController. It does not read ACLs.
func (h *FS) GetAccess(ctx context.Context, url string) (access storage.Access, err error) {
	err = h.on(ctx, "stat", url, func(c *cluster, name string) error {
		info, err := c.Stat(name)
		if err != nil {
			return err
		}
		access = storage.Access{Mode: info.Mode().Perm(), Owner: status(info).GetOwner(), Group: status(info).GetGroup()}
		if status(info).GetPermission().GetPerm()&stickyBit != 0 {
			access.Mode |= fs.ModeSticky
		}
		return nil
	})
	return access, err
}

// SetAccess implements storage.AccessController.
func (h *FS) SetAccess(ctx context.Context, url string, access storage.Access) error {
	current, err := h.GetAccess(ctx, url)
	if err != nil || current == access {
		return err
	}
	return h.on(ctx, "chmod", url, func(c *cluster, name string) error {
		granted := access
		if access.Group != "" && access.Group != current.Group && c.Chown(name, "", access.Group) != nil {
			granted = access.WithoutGroup()
		}
		mode := granted.Mode.Perm()
		if granted.Mode&fs.ModeSticky != 0 {
			mode |= stickyBit
		}
		if err := c.Chmod(name, mode); err != nil {
			return err
		}
		if access.Owner != "" && access.Owner != current.Owner {
			_ = c.Chown(name, access.Owner, "") // only the superuser may
		}
		return nil
	})
}
