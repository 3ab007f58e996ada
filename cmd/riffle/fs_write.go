package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/riffle-mr/riffle/storage"
)

// writeFile creates path atomically: on failure, any old file is unchanged. The
// new file is no more accessible than the old one, or than any of sources.
func (s *fsShell) writeFile(ctx context.Context, path string, sources []storage.Info, fill func(io.Writer) error) error {
	store, final, err := storage.Locate(ctx, s.fs, path)
	if info, missing := s.fs.Stat(ctx, path); missing == nil && info.Stream {
		return fillFile(ctx, s.fs, path, fill) // a pipe or device is written in place
	} else if missing == nil && info.Dir {
		err = fmt.Errorf("%s is a directory; give the name of a file", path)
	}
	if err != nil {
		return err
	}
	tree, ok := store.(storage.Tree)
	if !ok {
		return fillFile(ctx, store, final, fill)
	}
	// A private directory, so that nobody can open the file before it has its mode.
	stagingDirectory := storage.Join(storage.Dir(final), ".copying-"+rand.Text())
	staged := storage.Join(stagingDirectory, "file")
	if err := tree.Mkdir(ctx, storage.Dir(final)); err != nil {
		return err
	}
	if err := tree.MkdirPrivate(ctx, stagingDirectory); err != nil {
		return err
	}
	defer func() { _ = tree.Remove(context.WithoutCancel(ctx), stagingDirectory) }()
	if err := fillFile(ctx, tree, staged, fill); err != nil {
		return err
	}
	if err := s.restrictAccess(ctx, staged, final, sources, 0o100); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = tree.Rename(ctx, staged, final); errors.Is(err, fs.ErrExist) {
		err = replaceFile(ctx, tree, staged, final, stagingDirectory+".old")
	}
	if err != nil {
		return err
	}
	return tree.Sync(ctx, storage.Dir(final))
}

func fillFile(ctx context.Context, store storage.FS, path string, fill func(io.Writer) error) error {
	w, err := store.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Close()
}

// replaceFile moves staged to final. Without an atomic swap, the old file is at
// backup in between.
func replaceFile(ctx context.Context, tree storage.Tree, staged, final, backup string) error {
	if err := tree.Swap(ctx, staged, final); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := tree.Rename(ctx, final, backup); err != nil {
		return err
	}
	if err := tree.Rename(ctx, staged, final); err != nil {
		return errors.Join(err, tree.Rename(ctx, backup, final))
	}
	return tree.Remove(ctx, backup)
}

// copyDirectory creates target, no more accessible to other users than source.
// It leaves an existing directory unchanged.
func (s *fsShell) copyDirectory(source storage.Info, target string) error {
	if _, err := s.fs.Stat(s.ctx, target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.fs.Mkdir(s.ctx, target); err != nil {
		return err
	}
	return s.restrictAccess(s.ctx, target, target, []storage.Info{source}, 0o700)
}

// restrictAccess gives path the access of template, or keeps its own if template
// does not exist, less the permissions outside exempt that any of sources lacks.
func (s *fsShell) restrictAccess(ctx context.Context, path, template string, sources []storage.Info, exempt fs.FileMode) error {
	controller := s.getAccessController(path)
	if controller == nil {
		return nil
	}
	access, err := controller.GetAccess(ctx, template)
	if errors.Is(err, fs.ErrNotExist) {
		access, err = controller.GetAccess(ctx, path)
	}
	if err != nil {
		return err
	}
	exemptBits := access.Mode & exempt
	for _, source := range sources {
		if from := s.getAccessController(source.Path); from != nil && source.Path != "-" && !source.Stream {
			limit, err := from.GetAccess(ctx, source.Path)
			if err != nil {
				return err
			}
			access = access.Restrict(limit)
		}
	}
	access.Mode |= exemptBits
	return controller.SetAccess(ctx, path, access)
}

// getAccessController returns nil if the store of path has no permissions.
func (s *fsShell) getAccessController(path string) storage.AccessController {
	store, _ := storage.Resolve(s.fs, path) // path has already been resolved once
	controller, _ := store.(storage.AccessController)
	return controller
}
