package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"

	"github.com/riffle-mr/riffle/storage"
)

const lockName = "lock"

// A claim is the sole ownership of a directory. It ends when its process does.
type claim struct {
	fs    storage.FS
	dir   string
	lock  io.Closer
	lease *lease // the lock, on a file system that has none of its own
}

func newID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

// acquire claims dir, making it if need be, or fails with storage.ErrLocked.
func acquire(ctx context.Context, fsys storage.FS, dir string) (*claim, error) {
	c := &claim{fs: fsys, dir: dir}
	err := errors.ErrUnsupported
	if locker, ok := fsys.(storage.Locker); ok {
		c.lock, err = locker.Lock(ctx, storage.Join(dir, lockName))
	}
	if errors.Is(err, errors.ErrUnsupported) {
		c.lease, err = takeLease(ctx, fsys, dir)
		c.lock = c.lease
	}
	if err != nil {
		_ = c.prune(context.WithoutCancel(ctx)) // the first error is the one to report
		return nil, err
	}
	return c, nil
}

// check fails if the claim has been lost, as a lease is when its process stalls.
func (c *claim) check(ctx context.Context) error {
	if c.lease == nil {
		return nil
	}
	return c.lease.renew(ctx)
}

// contents returns the names in the directory, apart from those of the claim itself.
func (c *claim) contents(ctx context.Context) (names []string, err error) {
	entries, err := c.fs.List(ctx, c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := storage.Base(entry.Path); name != lockName && !strings.HasPrefix(name, leasePrefix) {
			names = append(names, name)
		}
	}
	return names, err
}

// remove deletes the named entries of the directory, in order.
func (c *claim) remove(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := c.fs.Remove(ctx, storage.Join(c.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// clear deletes everything in the directory but the claim.
func (c *claim) clear(ctx context.Context) error {
	names, err := c.contents(ctx)
	if err != nil {
		return err
	}
	return c.remove(ctx, names)
}

// release empties the directory with the given function, if it is still ours, and
// ends the claim. It runs even when the job has been cancelled.
func (c *claim) release(empty func(context.Context) error) error {
	ctx := context.Background()
	err := retryOnce(func() error {
		if err := c.check(ctx); err != nil {
			return err
		}
		return empty(ctx)
	})
	return errors.Join(err, c.lock.Close(), c.prune(ctx))
}

func (c *claim) prune(ctx context.Context) error {
	tree, ok := c.fs.(storage.Tree)
	if !ok {
		return nil
	}
	return retryOnce(func() error { return tree.Prune(ctx, c.dir) })
}

// retryOnce gives a step of cleaning up a second chance, so that one passing fault
// leaves no litter.
func retryOnce(step func() error) error {
	if step() == nil {
		return nil
	}
	return step()
}
