package output

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/riffle-mr/riffle/storage"
)

// A single-file output is staged as a directory is, under singleFileName. Its rejected records
// are an output directory of their own, which is committed first.

const singleFileName = "file"

// GetRejectedPath returns the directory for the rejected records of a single-file output. The
// underscore keeps it out of the input of a job that reads the parent directory.
func GetRejectedPath(path string) string {
	const suffix = ".rejected"
	return storage.Join(storage.Dir(path), "_"+shortenName(storage.Base(path), len("_"+suffix))+suffix)
}

// A fileReplacer renames a file over another one atomically.
type fileReplacer interface {
	ReplaceFile(ctx context.Context, from, to string) error
}

// checkFileTarget is checkTarget for a single-file output whose path exists.
func (c *Committer) checkFileTarget(ctx context.Context, info storage.Info) (*inventory, error) {
	switch {
	case info.Stream:
		return nil, taken("the output %s is a pipe, socket or device; use - as the output, and redirect it", c.name)
	case !c.overwrite:
		return nil, taken("the output %s already exists; if it is an input, add an output after it, and otherwise choose a new name or pass --overwrite to replace it", c.name)
	case info.Dir:
		return c.takeInventory(ctx, c.path)
	}
	return &inventory{isFile: true}, nil
}

// lockEarlierRejected checks and locks the rejected records of an earlier run, if there are any.
func (c *Committer) lockEarlierRejected(ctx context.Context, fsys storage.FS, inputs []string) error {
	path := GetRejectedPath(c.path)
	found, err := exists(ctx, c.fs, path)
	if err == nil && !found {
		found, err = exists(ctx, c.fs, getWorkDirectory(path))
	}
	if !found {
		return c.explain(err)
	}
	c.rejected, err = Begin(ctx, fsys, path, Options{Overwrite: c.overwrite, Inputs: inputs})
	return err
}

// commitFile commits a single-file output. old is nil if there is no output to replace.
func (c *Committer) commitFile(ctx context.Context, old *inventory) error {
	staged := c.files[singleFileName]
	if staged == "" {
		return c.explain(errors.New("no task wrote the file"))
	}
	access, err := c.inheritFileAccess(ctx, old)
	if err != nil {
		return c.explain(err)
	}
	hasRejected := len(c.files) > 1
	if hasRejected {
		if err := c.commitRejected(ctx, access); err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx) // the file must follow its rejected records
	}
	if err = c.work.check(ctx); err == nil && c.tree != nil {
		err = c.moveIntoPlace(ctx, staged, old)
	} else if err == nil {
		err = c.copyIntoPlace(ctx, staged, old)
	}
	if err != nil || hasRejected || c.rejected == nil {
		return c.explain(err)
	}
	// The rejected records of the replaced file go with it, unless other entries have joined them.
	ctx = context.WithoutCancel(ctx)
	if stale, _ := c.rejected.checkTarget(ctx); stale != nil {
		_ = c.fs.Remove(ctx, c.rejected.path) // the output is committed, and the next run retries
	}
	return nil
}

// inheritFileAccess gives the staged file the permissions of the file that it replaces, or those
// that a directory and its files share. It returns them, or nil if there are none to inherit.
func (c *Committer) inheritFileAccess(ctx context.Context, old *inventory) (*storage.Access, error) {
	controller, ok := c.fs.(storage.AccessController)
	if !ok || old == nil {
		return nil, nil
	}
	access, err := controller.GetAccess(ctx, c.path)
	if err != nil {
		return nil, err
	}
	if !old.isFile {
		access.Mode, access.DefaultACL = access.Mode&0o666, ""
	}
	for _, name := range old.files {
		limit, err := controller.GetAccess(ctx, storage.Join(c.path, name))
		if err != nil {
			return nil, err
		}
		access = access.Restrict(limit)
	}
	return &access, controller.SetAccess(ctx, c.files[singleFileName], access)
}

// commitRejected commits all staged files but the main one. If fileAccess is not nil, only the
// users that can read the main file can enter a new directory.
func (c *Committer) commitRejected(ctx context.Context, fileAccess *storage.Access) (err error) {
	if c.rejected == nil {
		if c.rejected, err = Begin(ctx, c.fs, GetRejectedPath(c.path), Options{}); err != nil {
			return err
		}
	}
	if controller, ok := c.fs.(storage.AccessController); ok && fileAccess != nil {
		access := *fileAccess
		if access.ACL != "" {
			access = access.WithoutGroup()
		}
		access.Mode = access.Mode&fs.ModePerm | access.Mode&0o044>>2 | 0o700
		err = controller.SetAccess(ctx, c.rejected.staged(""), access)
	}
	for name, staged := range c.files {
		if err == nil && name != singleFileName {
			err = c.rejected.adopt(ctx, staged, strings.TrimPrefix(name, "_rejected/"))
		}
	}
	if err != nil {
		return c.rejected.explain(err)
	}
	return c.rejected.Commit(ctx)
}

// copyIntoPlace commits a file on an object store, where a copy replaces an object atomically.
func (c *Committer) copyIntoPlace(ctx context.Context, staged string, old *inventory) error {
	if old != nil && !old.isFile {
		if err := c.removeWithBackup(ctx, old.files, nil); err != nil {
			return err
		}
	}
	return copyFile(ctx, c.fs, staged, c.path)
}
