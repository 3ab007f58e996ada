// Package checkpoint stores the results of stages between runs. An entry is named by a key, a
// hash of everything that determines the result:
//
//	DIR/_riffle-checkpoints/
//	    lock, lease-*   the run that owns the directory
//	    KEY.data        the files that later stages read, concatenated
//	    KEY.outputs     the files that the stage added to the job's output, concatenated
//	    KEY.manifest    statistics, and the name, size and checksum of each file
//
// The manifest is written last and has its own checksum, so an entry is complete or absent.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/storage"
)

// directoryName starts with an underscore, so that input listings skip it.
const directoryName = "_riffle-checkpoints"

// A Store is a checkpoint directory that this process has locked.
type Store struct {
	fs        storage.FS
	directory string
	release   func() error
	usedKeys  map[string]bool
}

// Open creates and locks the store in directory.
func Open(ctx context.Context, fsys storage.FS, directory string) (_ *Store, err error) {
	s := &Store{usedKeys: map[string]bool{}}
	if s.fs, s.directory, err = storage.Locate(ctx, fsys, directory); err == nil {
		s.directory = storage.Join(s.directory, directoryName)
		err = s.createDirectories(ctx)
	}
	if err == nil {
		s.release, err = output.LockDirectory(ctx, s.fs, s.directory)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint directory %s: %w", directory, err)
	}
	return s, nil
}

func (s *Store) createDirectories(ctx context.Context) error {
	tree, isTree := s.fs.(storage.Tree)
	if !isTree {
		return nil
	}
	for _, directory := range []string{storage.Dir(s.directory), s.directory} {
		info, err := tree.Stat(ctx, directory)
		if errors.Is(err, fs.ErrNotExist) {
			if err = tree.Mkdir(ctx, storage.Dir(directory)); err == nil {
				err = tree.MkdirPrivate(ctx, directory)
			}
		} else if err == nil && !info.Dir {
			err = fmt.Errorf("%s is not a directory", directory)
		}
		if err != nil {
			return err
		}
	}
	return s.setMode(ctx, s.directory, 0o700)
}

func (s *Store) setMode(ctx context.Context, path string, mode fs.FileMode) error {
	if controller, ok := s.fs.(storage.AccessController); ok {
		return controller.SetAccess(ctx, path, storage.Access{Mode: mode})
	}
	return nil
}

// Close unlocks the store.
func (s *Store) Close() error { return s.release() }

// RemoveUnused deletes the entries that this run has neither loaded nor saved.
func (s *Store) RemoveUnused(ctx context.Context) error {
	pattern := regexp.MustCompile(`^([0-9a-f]{64})\.(manifest|data|outputs)$`)
	files, err := s.fs.List(ctx, s.directory)
	for _, file := range files {
		if match := pattern.FindStringSubmatch(storage.Base(file.Path)); match != nil && !file.Dir && !s.usedKeys[match[1]] {
			err = errors.Join(err, s.fs.Remove(ctx, file.Path))
		}
	}
	return err
}

// FindOverlap returns the first of paths that contains the store in directory or is inside it,
// or "". The paths may be globs.
func FindOverlap(ctx context.Context, fsys storage.FS, directory string, paths []string) (string, error) {
	_, directory, err := storage.Locate(ctx, fsys, directory)
	if err != nil {
		return "", err
	}
	directory = storage.Join(storage.NormalizeScheme(directory), directoryName)
	for _, other := range paths {
		_, canonical, err := storage.Locate(ctx, fsys, other)
		if err != nil || other == "" || other == "-" { // listing reports an invalid path
			continue
		}
		canonical = storage.NormalizeScheme(canonical)
		if strings.HasPrefix(filepath.ToSlash(canonical), filepath.ToSlash(directory)+"/") {
			return other, nil
		}
		for child, ancestor := "", directory; ancestor != child; child, ancestor = ancestor, storage.Dir(ancestor) {
			isMatch, _ := path.Match(filepath.ToSlash(canonical), filepath.ToSlash(ancestor))
			if ancestor == canonical || isMatch && strings.IndexAny(storage.Base(ancestor), "_.") != 0 {
				return other, nil
			}
		}
	}
	return "", nil
}
