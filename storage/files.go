package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// ReadFile returns the whole of a small file.
func ReadFile(ctx context.Context, fsys FS, path string) ([]byte, error) {
	f, err := fsys.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// WriteFile creates a file that holds all that r yields. On failure it leaves
// no part of the file.
func WriteFile(ctx context.Context, fsys FS, path string, r io.Reader) error {
	w, err := fsys.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, r); err != nil {
		return err
	}
	return w.Close()
}

// Walk calls visit for every file and folder below dir, by name, each folder
// before what it holds. The name given to visit is relative to dir, with slashes.
// It never leads out of dir, though an object store's keys can hold "..".
func Walk(ctx context.Context, fsys FS, dir string, visit func(name string, info Info) error) error {
	fsys = CacheListings(ctx, fsys, dir, 0)
	entries, err := fsys.List(ctx, dir)
	if err != nil {
		return err
	}
	return walk(ctx, fsys, "", entries, visit)
}

func walk(ctx context.Context, fsys FS, above string, entries []Info, visit func(string, Info) error) error {
	for _, entry := range entries {
		name := Base(entry.Path)
		if !filepath.IsLocal(name) || name == "." {
			return fmt.Errorf("%s: no file or directory can be named %q; rename it", entry.Path, name)
		}
		var inside []Info
		var err error
		if entry.Dir {
			if inside, err = fsys.List(ctx, entry.Path); entry.Implied() && errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if err == nil {
			err = visit(above+name, entry)
		}
		if err == nil && entry.Dir {
			err = walk(ctx, fsys, above+name+"/", inside, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
