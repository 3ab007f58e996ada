package output

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/storage"
)

// makeStagingDirectories creates the directories that tasks write in. If the
// output replaces another, they are private until inheritAccess has run.
func (c *Committer) makeStagingDirectories(ctx context.Context, replace bool) error {
	controller, ok := c.fs.(storage.AccessController)
	if !ok || !replace {
		return c.fs.Mkdir(ctx, c.staged(""))
	}
	old, err := controller.GetAccess(ctx, c.path)
	if err != nil {
		return err
	}
	for _, dir := range []string{c.staged(""), c.Attempts()} {
		if err := c.tree.MkdirPrivate(ctx, dir); err != nil {
			return err
		}
		// New files inherit the group and the default ACL. A failure leaves dir private.
		_ = controller.SetAccess(ctx, dir, storage.Access{Mode: old.Mode&fs.ModeSetgid | 0o700, Group: old.Group, DefaultACL: old.DefaultACL})
	}
	return nil
}

// inheritAccess gives each staged entry the permissions of the old entry with its
// name. An entry with a new name gets those that all old entries of its type share.
func (c *Committer) inheritAccess(ctx context.Context, old *inventory) error {
	controller, ok := c.fs.(storage.AccessController)
	if !ok {
		return nil
	}
	inherit := func(oldNames, newNames []string) error {
		if len(oldNames) == 0 {
			return nil
		}
		byName := map[string]storage.Access{}
		var shared storage.Access
		for i, name := range oldNames {
			access, err := controller.GetAccess(ctx, storage.Join(c.path, name))
			if err != nil {
				return err
			}
			if byName[name] = access; i == 0 {
				shared = access
			}
			shared = shared.Restrict(access)
		}
		return each(ctx, newNames, func(ctx context.Context, name string) error {
			access, found := byName[name]
			if !found {
				access = shared
			}
			return controller.SetAccess(ctx, c.staged(name), access)
		})
	}
	root := []string{""}
	err := inherit(old.files, append(slices.Collect(maps.Keys(c.files)), Success))
	if err == nil {
		err = inherit(slices.Concat(root, old.directories), slices.Collect(maps.Values(c.directories)))
	}
	if err != nil {
		return err
	}
	return inherit(root, root) // last, because it exposes the other entries
}
