package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/riffle-mr/riffle/storage"
)

// findExistingAncestor returns dir, or the closest directory above it that exists.
func findExistingAncestor(ctx context.Context, fsys storage.FS, dir string) (string, error) {
	for ; storage.Dir(dir) != dir; dir = storage.Dir(dir) {
		if found, err := exists(ctx, fsys, dir); found || err != nil {
			return dir, err
		}
	}
	return dir, nil
}

// checkCommittable refuses an output path that no directory can be renamed to.
func (c *Committer) checkCommittable(ctx context.Context) error {
	// c.path is canonical, so any link left in it has no target.
	for path := c.path; path != c.settled; path = storage.Dir(path) {
		switch kind, err := c.classifyEntry(ctx, path); {
		case err != nil:
			return c.explain(err)
		case kind == storage.SymbolicLink:
			return fmt.Errorf("cannot write the output %s: %s is a dangling symbolic link; remove the link, or use its target as the output", c.name, path)
		case kind == storage.MountPoint:
			return fmt.Errorf("the output %s is a mount point, which cannot be replaced; use a subdirectory, such as %s", c.name, storage.Join(c.name, "out"))
		case kind == storage.ReadOnlyDirectory:
			return taken("the output %s already exists, and is read-only; choose a new directory", c.name)
		}
	}
	// Replacing it would leave the user's shell in a deleted directory.
	if _, isLocal := c.fs.(storage.Local); isLocal {
		if _, current, err := storage.Locate(ctx, c.fs, "."); err == nil && c.holds(ctx, current) {
			return fmt.Errorf("the output %s is or contains the working directory, which cannot be replaced; use a new directory, such as ./out", c.name)
		}
	}
	return nil
}

// classifyEntry returns storage.OrdinaryEntry for a path that does not exist.
func (c *Committer) classifyEntry(ctx context.Context, path string) (kind storage.EntryKind, err error) {
	if classifier, ok := c.fs.(storage.EntryClassifier); ok {
		if kind, err = classifier.ClassifyEntry(ctx, path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return kind, err
}

// checkTarget returns the inventory of the directory to replace, or nil if there
// is none. It refuses a directory that may not be replaced.
func (c *Committer) checkTarget(ctx context.Context) (*inventory, error) {
	if err := c.recoverNestedRun(ctx); err != nil {
		return nil, err
	}
	info, err := c.fs.Stat(ctx, c.path)
	if err == nil && info.Dir && c.isWorkDirectoryNested() {
		var entries []storage.Info // a recursive listing omits the empty directories that some servers keep
		if entries, err = c.listOutput(ctx, storage.CacheListings(ctx, c.fs, c.path, 0), c.path); err == nil && len(entries) == 0 {
			return nil, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, c.explain(err)
	case c.isSingleFile:
		return c.checkFileTarget(ctx, info)
	case !info.Dir:
		return nil, taken("the output %s already exists, and is a file; choose a new directory", c.name)
	case !c.overwrite:
		return nil, taken("the output %s already exists; choose a new directory, or pass --overwrite to replace it", c.name)
	}
	return c.takeInventory(ctx, c.path)
}

// checkInputs refuses to replace a directory that holds an input, or a link to one.
func (c *Committer) checkInputs(ctx context.Context, fsys storage.FS, inputs []string) error {
	checked := map[string]bool{}
	for _, input := range inputs {
		for _, path := range []string{input, storage.Dir(input)} {
			if checked[path] || input == "-" {
				continue
			}
			checked[path] = true
			_, path, err := storage.Locate(ctx, fsys, path)
			if err != nil {
				return err
			}
			if c.holds(ctx, path) {
				if c.isSingleFile {
					return taken("not overwriting %s: the job reads %s; choose another output", c.name, input)
				}
				return taken("not overwriting %s: it holds the input %s; choose another output directory", c.name, input)
			}
		}
	}
	return nil
}

func (c *Committer) holds(ctx context.Context, path string) bool {
	path, ownPath := storage.NormalizeScheme(path), storage.NormalizeScheme(c.path)
	scheme, _, inner := storage.SplitURL(path)
	ownScheme, _, own := storage.SplitURL(ownPath)
	if scheme != ownScheme || len(inner) < len(own) || !strings.EqualFold(inner[:len(own)], own) {
		return false
	}
	below := inner[len(own):]
	if below != "" && below[0] != '/' && below[0] != filepath.Separator {
		return false
	}
	directory := strings.TrimSuffix(path, below)
	if directory == ownPath || c.tree == nil {
		return directory == ownPath
	}
	// Two spellings are one directory if the disk folds case, or the hosts are one.
	a, errA := c.fs.Stat(ctx, directory)
	b, errB := c.fs.Stat(ctx, c.path)
	return errA == nil && errB == nil && a.Version == b.Version
}

// takenError matches fs.ErrExist without repeating its text.
type takenError string

func taken(format string, args ...any) error { return takenError(fmt.Sprintf(format, args...)) }

func (e takenError) Error() string { return string(e) }
func (takenError) Unwrap() error   { return fs.ErrExist }
