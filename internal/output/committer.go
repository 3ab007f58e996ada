// Package output writes a job's output directory or file, all or nothing.
//
// A run works in a hidden directory beside the output, which it holds locked:
//
//	.NAME.riffle/
//	    lock, lease-*     who owns the directory
//	    new-RUN/          the output so far
//	    attempts-RUN/     files from tasks in other processes
//	    old/              the earlier output, while it is being replaced
//	    journal           on a store with no rename, the commit in progress
//
// On an object store that denies that, the directory is NAME/.riffle/ instead.
// Whoever next gets the lock undoes an unfinished commit and clears the rest.
package output

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

// Success names the file that marks a directory as whole.
const Success = "_SUCCESS"

// maxName is the longest name, in bytes, that local disks and HDFS allow.
const maxName = 255

// Options adjust Begin.
type Options struct {
	// Overwrite lets the output replace an empty directory, or one that has
	// Success and only files that a job writes.
	Overwrite bool
	// Inputs are the paths that the job reads. A directory that holds one is never
	// replaced.
	Inputs []string
	// SingleFile makes the output one file, which Overwrite also lets replace any other file.
	SingleFile bool
}

// Committer is an output directory being written. Nothing shows at its path until
// Commit. Its methods are safe for concurrent use.
type Committer struct {
	fs        storage.FS
	tree      storage.Tree // fs, or nil if it cannot rename
	name      string       // as the user wrote it
	path      string
	overwrite bool
	work      *claim
	run       string
	settled   string // the nearest directory above path that was there before this run

	isSingleFile bool
	// rejected commits the rejected records of a single-file output. It may be nil.
	rejected *Committer

	mu          sync.Mutex
	files       map[string]string // name in the output → where it is staged
	directories map[string]string // name asked for → name in the output
	open        map[*writer]bool
	failed      error // the first file that could not be written
	ended       bool
}

// Begin starts an output directory. It refuses a path that is taken, or that
// another run is writing. The caller must end with Commit or Abort.
func Begin(ctx context.Context, fsys storage.FS, path string, opts Options) (*Committer, error) {
	if path == "" {
		return nil, errors.New("no output directory is given")
	}
	store, canonical, err := storage.Locate(ctx, fsys, path)
	if err != nil {
		return nil, err
	}
	if storage.Dir(canonical) == canonical {
		return nil, fmt.Errorf("the output %s is a root; name a directory inside it", path)
	}
	c := &Committer{
		fs: store, name: path, path: canonical, overwrite: opts.Overwrite, isSingleFile: opts.SingleFile, run: newID(),
		files: map[string]string{}, directories: map[string]string{}, open: map[*writer]bool{},
	}
	if c.tree, _ = store.(storage.Tree); c.tree != nil {
		if c.settled, err = findExistingAncestor(ctx, store, storage.Dir(canonical)); err != nil {
			return nil, c.explain(err)
		}
		if err := c.checkCommittable(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.acquireWorkDirectory(ctx); err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, fsys, opts.Inputs); err != nil {
		c.Abort()
		return nil, err
	}
	return c, nil
}

func (c *Committer) prepare(ctx context.Context, fsys storage.FS, inputs []string) error {
	if err := c.tidy(ctx); err != nil {
		return fmt.Errorf("clearing what an earlier run left of %s: %w", c.name, err)
	}
	if found, err := exists(ctx, c.fs, c.path); err != nil {
		return c.explain(err)
	} else if found && c.overwrite {
		if err := c.checkInputs(ctx, fsys, inputs); err != nil {
			return err
		}
	}
	old, err := c.checkTarget(ctx)
	if err == nil && c.tree != nil {
		err = c.explain(c.makeStagingDirectories(ctx, old != nil))
	}
	if err == nil && c.isSingleFile {
		err = c.lockEarlierRejected(ctx, fsys, inputs)
	}
	return err
}

func getWorkDirectory(path string) string {
	return storage.Join(storage.Dir(path), "."+shortenName(storage.Base(path), len("..riffle"))+".riffle")
}

// shortenName returns name, or its hash if name and affixBytes together exceed maxName.
func shortenName(name string, affixBytes int) string {
	if len(name)+affixBytes > maxName {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return name
}

// staged returns where a file of the output is until the commit.
func (c *Committer) staged(name string) string {
	return storage.Join(c.work.dir, newPrefix+c.run, name)
}

// Create starts a file. Its name is relative to the directory, has slashes between
// directories, and may be used once. If a file fails, so will Commit.
func (c *Committer) Create(ctx context.Context, name string) (storage.Writer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, err := c.reserve(ctx, name)
	if err != nil {
		return nil, c.fail(err)
	}
	file, err := c.fs.Create(ctx, c.staged(name))
	if err != nil {
		return nil, c.fail(err)
	}
	w := &writer{committer: c, name: name, file: file}
	c.open[w] = true
	return w, nil
}

// fail notes that the output can no longer be whole. The caller holds c.mu.
func (c *Committer) fail(err error) error {
	err = c.explain(err)
	if c.failed == nil {
		c.failed = err
	}
	return err
}

func (c *Committer) explain(err error) error {
	switch {
	case err == nil || errors.As(err, new(takenError)):
		return err
	case errors.Is(err, storage.ErrFull):
		return fmt.Errorf("no room for the output %s; free some space, use --compress, or choose another output directory: %w", c.name, err)
	}
	return fmt.Errorf("writing the output %s: %w", c.name, err)
}

// Commit adds Success and puts the directory in place, durably. If it fails, any
// earlier output is as it was. Every file must have been closed or aborted.
func (c *Committer) Commit(ctx context.Context) error {
	defer c.Abort()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return c.explain(os.ErrClosed)
	case c.failed != nil:
		return c.failed
	case len(c.open) > 0:
		return c.explain(fmt.Errorf("%d files are still open", len(c.open)))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	old, err := c.checkTarget(ctx)
	if err != nil {
		return err
	}
	if c.isSingleFile {
		return c.commitFile(ctx, old)
	}
	if c.tree != nil {
		return c.explain(c.commitByRename(ctx, old))
	}
	return c.explain(c.commitByCopy(ctx, old))
}

// Abort gives the output up, with any files still open, and deletes what was
// written. It does nothing after Commit.
func (c *Committer) Abort() {
	c.mu.Lock()
	ended, open := c.ended, slices.Collect(maps.Keys(c.open))
	c.ended = true
	c.mu.Unlock()
	if ended {
		return
	}
	for _, w := range open {
		w.Abort()
	}
	if c.rejected != nil {
		c.rejected.Abort()
	}
	_ = c.work.release(c.tidy) // what cannot be cleared now, the next run clears
}

// writer ties a file to its directory. The lock lets Committer.Abort end it safely.
type writer struct {
	committer *Committer
	name      string
	mu        sync.Mutex
	file      storage.Writer
	done      bool
	err       error
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return 0, w.committer.explain(os.ErrClosed)
	}
	n, err := w.file.Write(p)
	if err != nil {
		w.file.Abort()
		w.end(err)
	}
	return n, w.err
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.done {
		w.end(w.file.Close())
	}
	return w.err
}

// Abort leaves the file out of the output.
func (w *writer) Abort() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return
	}
	w.file.Abort()
	c := w.committer
	// Abort reports nothing, and a partial file must not be committed.
	err := c.fs.Remove(context.Background(), c.staged(w.name))
	c.mu.Lock()
	delete(c.files, w.name)
	c.mu.Unlock()
	w.end(err)
	w.err = c.explain(os.ErrClosed)
}

func (w *writer) end(err error) {
	c := w.committer
	c.mu.Lock()
	defer c.mu.Unlock()
	w.done = true
	delete(c.open, w)
	if err != nil {
		w.err = c.fail(err)
	}
}

// exists reports whether there is anything at path.
func exists(ctx context.Context, fsys storage.FS, path string) (bool, error) {
	_, err := fsys.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func writeText(ctx context.Context, fsys storage.FS, path, text string) error {
	return storage.WriteFile(ctx, fsys, path, strings.NewReader(text))
}
