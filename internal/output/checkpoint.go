package output

import (
	"context"
	"maps"

	"github.com/riffle-mr/riffle/storage"
)

// LockDirectory locks a directory until unlock is called or the process ends, or fails with
// storage.ErrLocked. unlock deletes the directory only if it is empty.
func LockDirectory(ctx context.Context, fsys storage.FS, directory string) (unlock func() error, err error) {
	c, err := acquire(ctx, fsys, directory)
	return func() error { return c.release(func(context.Context) error { return nil }) }, err
}

// GetStagedPaths returns the current path of each file of the output, by name.
func (c *Committer) GetStagedPaths() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.files)
}
