package output

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/storage"
)

// Names in the work directory.
const (
	newPrefix      = "new-"
	attemptsPrefix = "attempts-"
	oldName        = "old"
	journalName    = "journal"
)

// commitByRename moves the staged directory into place once it is durable.
// old is nil if there is no output to replace.
func (c *Committer) commitByRename(ctx context.Context, old *inventory) error {
	if err := c.writeSuccess(ctx, c.staged(Success)); err != nil {
		return err
	}
	if old != nil {
		if err := c.inheritAccess(ctx, old); err != nil {
			return err
		}
	}
	err := each(ctx, append(slices.Collect(maps.Values(c.directories)), ""), func(ctx context.Context, name string) error {
		return c.tree.Sync(ctx, c.staged(name))
	})
	if err == nil {
		err = c.work.check(ctx)
	}
	if err != nil {
		return err
	}
	return c.moveIntoPlace(ctx, c.staged(""), old)
}

// moveIntoPlace renames a durable file or directory to the output's path.
func (c *Committer) moveIntoPlace(ctx context.Context, staged string, old *inventory) (err error) {
	ctx = context.WithoutCancel(ctx) // what follows is short, and must not stop halfway
	replace := old != nil
	if replacer, ok := c.fs.(fileReplacer); ok && replace && old.isFile {
		if err := replacer.ReplaceFile(ctx, staged, c.path); err != nil {
			return err
		}
		return c.tree.Sync(ctx, storage.Dir(c.path))
	}
	move, undo := c.tree.Rename, c.tree.Rename
	if replace {
		move, undo = c.tree.Swap, c.tree.Swap
	}
	// The old output is checked again after it has moved, when no entry can be
	// added through its path.
	if err = move(ctx, staged, c.path); replace && !old.isFile && err == nil {
		if _, err := c.takeInventory(ctx, staged); err != nil {
			return errors.Join(err, undo(ctx, c.path, staged))
		}
	} else if replace && errors.Is(err, errors.ErrUnsupported) {
		// If this run gets no further than the first rename, tidy reverses it.
		undo = c.tree.Rename
		err = c.tree.Sync(ctx, c.work.dir)
		if err == nil {
			err = c.tree.Rename(ctx, c.path, storage.Join(c.work.dir, oldName))
		}
		if err == nil && !old.isFile {
			_, err = c.takeInventory(ctx, storage.Join(c.work.dir, oldName))
		}
		if err == nil {
			err = c.tree.Rename(ctx, staged, c.path)
		}
	}
	if err != nil {
		return err
	}
	for dir := c.path; dir != c.settled; {
		dir = storage.Dir(dir)
		if err := c.tree.Sync(ctx, dir); err != nil {
			return errors.Join(err, undo(ctx, c.path, staged))
		}
	}
	return nil
}

// commitByCopy is the commit for an object store. It saves the old output, takes
// Success away, replaces the files, and puts Success back last. From the journal
// on, tidy can roll it back.
func (c *Committer) commitByCopy(ctx context.Context, replaced *inventory) error {
	var old []string
	if replaced != nil {
		old = replaced.files
	}
	names := slices.Sorted(maps.Keys(c.files))
	if err := c.removeWithBackup(ctx, old, names); err != nil {
		return err
	}
	err := c.copyFiles(ctx, names, c.work.dir, func(name string) string { return c.files[name] }, c.path)
	if err == nil {
		err = c.work.check(ctx)
	}
	if err != nil {
		return err
	}
	return c.writeSuccess(context.WithoutCancel(ctx), storage.Join(c.path, Success))
}

// removeWithBackup deletes the old files from the output, once rollBack can restore them and
// delete the files of newNames.
func (c *Committer) removeWithBackup(ctx context.Context, oldNames, newNames []string) error {
	if err := c.copyDirectoryFiles(ctx, oldNames, c.path, storage.Join(c.work.dir, oldName)); err != nil {
		return err
	}
	if err := c.work.check(ctx); err != nil {
		return err
	}
	if err := c.recoverNestedRun(ctx); err != nil {
		return err
	}
	if err := writeNames(ctx, c.fs, storage.Join(c.work.dir, journalName), newNames); err != nil {
		return err
	}
	return c.removeFiles(ctx, oldNames)
}

// tidy reverses an unfinished commit, by this run or a dead one, and then
// empties the work directory. It can itself be interrupted at any point.
func (c *Committer) tidy(ctx context.Context) error {
	left, err := c.work.contents(ctx)
	if err != nil {
		return err
	}
	// The old output is the only copy while a journal exists, or, between two
	// renames, the new output does. So these go first, and old goes last.
	hasOld := slices.Contains(left, oldName)
	left = slices.DeleteFunc(left, func(name string) bool { return name == oldName })
	if slices.Contains(left, journalName) {
		err = c.rollBack(ctx, hasOld)
	} else if c.tree != nil && hasOld && slices.ContainsFunc(left, func(name string) bool { return strings.HasPrefix(name, newPrefix) }) {
		err = c.moveBack(ctx)
	}
	if hasOld {
		left = append(left, oldName)
	}
	if err == nil && c.tree != nil && len(left) > 0 {
		// No deletion may reach the disk ahead of the move that made it safe.
		err = c.tree.Sync(ctx, storage.Dir(c.path))
	}
	if err != nil {
		return err
	}
	return c.work.remove(ctx, left)
}

func (c *Committer) moveBack(ctx context.Context) error {
	err := c.tree.Rename(ctx, storage.Join(c.work.dir, oldName), c.path)
	if errors.Is(err, fs.ErrExist) {
		return nil // the user has since put something else there
	}
	return err
}

// rollBack undoes commitByCopy, unless the output is whole, old or new.
func (c *Committer) rollBack(ctx context.Context, hasOld bool) error {
	if info, err := c.fs.Stat(ctx, c.path); err == nil && !info.Dir {
		return nil // a single file has replaced the directory
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if whole, err := exists(ctx, c.fs, storage.Join(c.path, Success)); whole || err != nil {
		return err
	}
	added, err := readNames(ctx, c.fs, storage.Join(c.work.dir, journalName))
	if err == nil {
		err = c.removeFiles(ctx, added)
	}
	if err != nil || !hasOld {
		return err
	}
	saved := storage.Join(c.work.dir, oldName)
	old, err := listFiles(ctx, c.fs, saved)
	if err != nil {
		return err
	}
	return c.copyDirectoryFiles(ctx, old, saved, c.path)
}

// copyDirectoryFiles copies the named files between directories, Success last.
func (c *Committer) copyDirectoryFiles(ctx context.Context, names []string, from, to string) error {
	return c.copyFiles(ctx, names, from, func(name string) string { return storage.Join(from, name) }, to)
}

// copyFiles copies getSource(name) to each name in targetDirectory, Success last. On an
// object store, one listing of sourceDirectory replaces a request for each file's size.
func (c *Committer) copyFiles(ctx context.Context, names []string, sourceDirectory string, getSource func(name string) string, targetDirectory string) error {
	infoByPath := map[string]storage.Info{}
	store, isObjectStore := c.fs.(storage.ObjectStore)
	if isObjectStore && len(names) > 1 {
		listings, _ := store.ListRecursively(ctx, sourceDirectory, 0) // copyFile handles an unlisted file
		for _, entries := range listings {
			for _, entry := range entries {
				infoByPath[entry.Path] = entry
			}
		}
	}
	copyNamedFile := func(ctx context.Context, name string) error {
		if source, isListed := infoByPath[getSource(name)]; isListed && !source.Dir {
			return store.CopyObject(ctx, source, storage.Join(targetDirectory, name))
		}
		return copyFile(ctx, c.fs, getSource(name), storage.Join(targetDirectory, name))
	}
	dataNames := withoutSuccess(names)
	if err := each(ctx, dataNames, copyNamedFile); err != nil || len(dataNames) == len(names) {
		return err
	}
	return copyNamedFile(ctx, Success)
}

// removeFiles deletes the named files from the output, Success first.
func (c *Committer) removeFiles(ctx context.Context, names []string) error {
	dataNames := withoutSuccess(names)
	if len(dataNames) < len(names) {
		if err := removeNamedFiles(ctx, c.fs, c.path, Success); err != nil {
			return err
		}
	}
	return removeNamedFiles(ctx, c.fs, c.path, dataNames...)
}

// removeNamedFiles deletes files of dir, in any order.
func removeNamedFiles(ctx context.Context, fsys storage.FS, dir string, names ...string) error {
	if store, ok := fsys.(storage.ObjectStore); ok {
		return store.RemoveObjects(ctx, dir, names)
	}
	return each(ctx, names, func(ctx context.Context, name string) error { return fsys.Remove(ctx, storage.Join(dir, name)) })
}

func withoutSuccess(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == Success })
}

func copyFile(ctx context.Context, fsys storage.FS, from, to string) error {
	if copier, ok := fsys.(storage.Copier); ok {
		return copier.Copy(ctx, from, to)
	}
	src, err := fsys.Open(ctx, from)
	if err != nil {
		return err
	}
	defer src.Close()
	return storage.WriteFile(ctx, fsys, to, src)
}

func listFiles(ctx context.Context, fsys storage.FS, dir string) (names []string, err error) {
	err = storage.Walk(ctx, fsys, dir, func(name string, info storage.Info) error {
		if !info.Dir {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// writeNames stores a list of names, each ended by a NUL, which none can hold.
func writeNames(ctx context.Context, fsys storage.FS, path string, names []string) error {
	return writeText(ctx, fsys, path, strings.Join(append(slices.Clip(names), ""), "\x00"))
}

func readNames(ctx context.Context, fsys storage.FS, path string) ([]string, error) {
	data, err := storage.ReadFile(ctx, fsys, path)
	if err != nil {
		return nil, err
	}
	names := strings.Split(string(data), "\x00")
	names = names[:len(names)-1]
	for _, name := range names {
		if err := checkName(name); err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
	}
	return names, nil
}

// each overlaps calls that mostly wait. After a failure it starts no more, but
// lets those under way finish, so that none lands in the middle of a rollback.
func each(ctx context.Context, names []string, do func(context.Context, string) error) error {
	group, stop := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, name := range names {
		if stop.Err() != nil {
			break
		}
		group.Go(func() error { return do(ctx, name) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
