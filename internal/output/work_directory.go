package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/riffle-mr/riffle/storage"
)

// nestedWorkName names the work directory inside an output on an object store. A
// run uses it if its role may write under the output's prefix, but not beside it.
const nestedWorkName = ".riffle"

// getNestedWorkDirectory returns "" for an output that cannot have one.
func (c *Committer) getNestedWorkDirectory() string {
	if c.tree != nil || c.isSingleFile {
		return ""
	}
	return storage.Join(c.path, nestedWorkName)
}

func (c *Committer) isWorkDirectoryNested() bool { return c.work.dir == c.getNestedWorkDirectory() }

// acquireWorkDirectory sets c.work.
func (c *Committer) acquireWorkDirectory(ctx context.Context) (err error) {
	c.work, err = acquire(ctx, c.fs, getWorkDirectory(c.path))
	if nested := c.getNestedWorkDirectory(); nested != "" && errors.Is(err, fs.ErrPermission) {
		c.work, err = acquire(ctx, c.fs, nested)
	}
	return c.explainAcquireError(err)
}

func (c *Committer) explainAcquireError(err error) error {
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("the output %s is %w; wait for it, or choose another path", c.name, storage.ErrLocked)
	}
	return c.explain(err)
}

// recoverNestedRun fails if another run holds the nested work directory, and
// otherwise rolls back what a dead one left there. That run's role cannot see this
// run's lease, so this run checks again before it changes the output.
func (c *Committer) recoverNestedRun(ctx context.Context) error {
	nested := c.getNestedWorkDirectory()
	if nested == "" || c.isWorkDirectoryNested() {
		return nil
	}
	if isPresent, err := exists(ctx, c.fs, nested); !isPresent {
		return c.explain(err)
	}
	work, err := acquire(ctx, c.fs, nested)
	if err != nil {
		return c.explainAcquireError(err)
	}
	deadRun := &Committer{fs: c.fs, name: c.name, path: c.path, work: work}
	return c.explain(work.release(deadRun.tidy))
}

// listOutput lists dir, which is the output or a moved one, without its nested work directory.
func (c *Committer) listOutput(ctx context.Context, fsys storage.FS, dir string) (entries []storage.Info, err error) {
	all, err := fsys.List(ctx, dir)
	for _, entry := range all {
		if entry.Path != c.getNestedWorkDirectory() {
			entries = append(entries, entry)
		}
	}
	return entries, err
}
