package output

import (
	"context"
	"fmt"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

// Attempts returns the place where tasks in other processes write their files:
// the first argument that they give to NewAttempt.
func (c *Committer) Attempts() string { return storage.Join(c.work.dir, attemptsPrefix+c.run) }

// Attempt is one try at a task, perhaps on another machine. Its files join the
// output only if the process that holds the Committer promotes it. Its methods are
// safe for concurrent use.
type Attempt struct {
	fs  storage.FS
	dir string

	mu    sync.Mutex
	names []string
}

// NewAttempt starts an attempt in the place that Committer.Attempts returned.
func NewAttempt(fsys storage.FS, place string) *Attempt {
	return &Attempt{fs: fsys, dir: storage.Join(place, newID())}
}

// Create starts a file, as Committer.Create does. It must be closed before Finish.
func (a *Attempt) Create(ctx context.Context, name string) (storage.Writer, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	a.mu.Lock()
	index := len(a.names)
	a.names = append(a.names, name)
	a.mu.Unlock()
	return a.fs.Create(ctx, attemptFile(a.dir, index))
}

// Files go by number, so that no disk can take two of their names for one.
func attemptFile(dir string, index int) string { return storage.Join(dir, fmt.Sprint(index)) }

const manifestName = "names"

// Finish records that the attempt is whole, and returns its id for Promote.
func (a *Attempt) Finish(ctx context.Context) (id string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return storage.Base(a.dir), writeNames(ctx, a.fs, storage.Join(a.dir, manifestName), a.names)
}

// Promote makes the files of finished attempts part of the output. The caller
// picks one attempt for each task; two that wrote the same name are an error.
// All other attempts are deleted when the directory is committed or aborted.
func (c *Committer) Promote(ctx context.Context, ids ...string) error {
	return each(ctx, ids, func(ctx context.Context, id string) error {
		dir := storage.Join(c.Attempts(), id)
		var names []string
		err := checkName(id)
		if err == nil {
			names, err = readNames(ctx, c.fs, storage.Join(dir, manifestName))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for i := 0; i < len(names) && err == nil; i++ {
			err = c.adopt(ctx, attemptFile(dir, i), names[i])
		}
		if err != nil {
			return c.fail(fmt.Errorf("attempt %s: %w", id, err))
		}
		return nil
	})
}

func (c *Committer) adopt(ctx context.Context, file, name string) error {
	name, err := c.reserve(ctx, name)
	if err != nil {
		return err
	}
	if c.tree != nil {
		return c.tree.Rename(ctx, file, c.staged(name))
	}
	c.files[name] = file // the commit copies it straight from there
	return nil
}
