package output

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

const scratchPrefix = "riffle-scratch-"

// Scratch is a temporary directory that only its user can enter. If its process
// dies, the next NewScratch in the same place deletes it.
type Scratch struct {
	// Path is the directory, as an absolute path or a URL. It starts empty.
	Path  string
	close func() error
}

// NewScratch makes a scratch directory inside dir, which may be on any store. An
// empty dir means storage.DefaultTempDir.
func NewScratch(ctx context.Context, fsys storage.FS, dir string) (*Scratch, error) {
	if dir == "" {
		dir = storage.DefaultTempDir()
	}
	s, err := newScratch(ctx, fsys, dir)
	if err != nil {
		return nil, storage.TempError(dir, err)
	}
	return s, nil
}

func newScratch(ctx context.Context, fsys storage.FS, dir string) (*Scratch, error) {
	fsys, dir, err := storage.Locate(ctx, fsys, dir)
	if err != nil {
		return nil, err
	}
	sweep(ctx, fsys, dir)
	var c *claim
	// Another run's sweep can take a new directory before we have locked it.
	for err = storage.ErrLocked; errors.Is(err, storage.ErrLocked); {
		c, err = acquire(ctx, fsys, storage.Join(dir, scratchPrefix+newID()))
	}
	if err != nil {
		return nil, err
	}
	s := &Scratch{Path: storage.Join(c.dir, "files"), close: sync.OnceValue(func() error { return c.release(c.clear) })}
	if tree, ok := fsys.(storage.Tree); ok {
		if err := tree.MkdirPrivate(ctx, s.Path); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Explain adds the remedy to an error, if it is that this directory's disk is full.
func (s *Scratch) Explain(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, storage.ErrFull) && strings.HasPrefix(failure.Path, s.Path) {
		return storage.TempError(storage.Dir(storage.Dir(s.Path)), err)
	}
	return err
}

// Close deletes the directory. It may be called more than once.
func (s *Scratch) Close() error { return s.close() }

// sweep deletes the scratch directories of dead runs. It passes over any that it
// cannot claim: they are alive, or another user's.
func sweep(ctx context.Context, fsys storage.FS, dir string) {
	entries, _ := fsys.List(ctx, dir)
	for _, entry := range entries {
		id, ours := strings.CutPrefix(storage.Base(entry.Path), scratchPrefix)
		if !ours || len(id) != len(newID()) || !entry.Dir {
			continue
		}
		// In a shared directory, anyone could plant a link by this name.
		if _, path, err := storage.Locate(ctx, fsys, entry.Path); err != nil || path != entry.Path {
			continue
		}
		if c, err := acquire(ctx, fsys, entry.Path); err == nil {
			_ = c.release(c.clear)
		}
	}
}
