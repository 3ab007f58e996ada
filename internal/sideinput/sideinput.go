// Package sideinput gathers a job's side files, Hadoop's distributed cache, in one
// local folder, where tasks find them by name.
package sideinput

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

// Files is the side files of one job in one process.
type Files struct {
	dir   string
	names map[string]bool
	loads sync.Map
}

// Parse cuts "path#alias" apart. The name is the alias, or else the base name.
func Parse(spec string) (path, name string, err error) {
	path, name = spec, storage.Base(spec)
	if i := strings.LastIndexByte(spec, '#'); i >= 0 {
		path, name = spec[:i], spec[i+1:]
	}
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || name == "." {
		return "", "", fmt.Errorf("side file %s: %q cannot be its name; give it a plain one, as in %s#lookup", spec, name, path)
	}
	return path, name, nil
}

// In returns the side files that are already in dir under the given names.
func In(dir string, names []string) *Files {
	f := &Files{dir: dir, names: map[string]bool{}}
	for _, name := range names {
		f.names[name] = true
	}
	return f
}

// Gather puts files and unpacked archives in the empty folder dir.
func Gather(ctx context.Context, fsys storage.FS, dir string, files, archives []string) (*Files, error) {
	f := In(dir, nil)
	for i, spec := range slices.Concat(files, archives) {
		path, name, err := Parse(spec)
		if err != nil {
			return nil, err
		}
		if f.names[name] {
			return nil, fmt.Errorf("two side files are named %q; rename one, as in %s#other", name, path)
		}
		f.names[name] = true
		fetch := fetchFile
		if i >= len(files) {
			fetch = unpack
		}
		if err := fetch(ctx, fsys, path, filepath.Join(dir, name)); err != nil {
			return nil, fmt.Errorf("side file %s: %w", path, err)
		}
	}
	return f, nil
}

// fetchFile copies a file or folder, so that the job sees one version of it and
// cannot harm the original. Files are executable, as on Hadoop.
func fetchFile(ctx context.Context, fsys storage.FS, from, to string) error {
	info, err := fsys.Stat(ctx, from)
	if err != nil {
		return err
	}
	if info.Dir {
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
		return storage.Walk(ctx, fsys, from, func(name string, info storage.Info) error {
			if !filepath.IsLocal(name) {
				return fmt.Errorf("%q would leave its directory", name)
			}
			if info.Dir {
				return os.Mkdir(filepath.Join(to, name), 0o700)
			}
			return fetchFile(ctx, fsys, info.Path, filepath.Join(to, name))
		})
	}
	src, err := fsys.Open(ctx, from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	return fill(ctx, dst, src)
}

// fill copies src to dst until ctx ends, and closes dst.
func fill(ctx context.Context, dst *os.File, src io.Reader) error {
	defer context.AfterFunc(ctx, func() { _ = dst.Close() })()
	if _, err := io.Copy(dst, src); err != nil {
		_ = dst.Close()
		return err
	}
	return dst.Close()
}

// Dir returns the folder that holds the files, or "" if there are none.
func (f *Files) Dir() string { return f.dir }

// Names lists the files and archives.
func (f *Files) Names() []string { return slices.Sorted(maps.Keys(f.names)) }

// Path returns the local path of a file, or of "archive/entry".
func (f *Files) Path(name string) (string, error) {
	first, _, _ := strings.Cut(name, "/")
	if !f.names[first] || !filepath.IsLocal(name) {
		return "", fmt.Errorf("there is no side file named %q (the job has %q); pass it with --files PATH#%s", name, f.Names(), first)
	}
	return filepath.Join(f.dir, name), nil
}

// Once calls load the first time that key is asked for, and keeps its results.
func (f *Files) Once(key any, load func() (any, error)) (any, error) {
	once, _ := f.loads.LoadOrStore(key, sync.OnceValues(load))
	return once.(func() (any, error))()
}
