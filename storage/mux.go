package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Mux sends each path to the file system of its URL scheme. Plain paths and
// file:// URLs go to Local. The zero value knows only those.
type Mux struct {
	schemes map[string]func() (FS, error)
}

// Register adds a file system under one or more schemes. It is opened when a
// path first needs it. Register must not be called once the Mux is in use.
func (m *Mux) Register(open func() (FS, error), schemes ...string) {
	if m.schemes == nil {
		m.schemes = map[string]func() (FS, error){}
	}
	once := sync.OnceValues(open)
	for _, scheme := range schemes {
		m.schemes[scheme] = once
	}
}

// Resolve returns the file system that holds a path: fsys itself, unless it is
// a Mux. Optional interfaces such as Tree are found on the result.
func Resolve(fsys FS, path string) (FS, error) {
	m, ok := fsys.(*Mux)
	if !ok {
		return fsys, nil
	}
	scheme, _, _ := SplitURL(path)
	if open, ok := m.schemes[scheme]; ok {
		return open()
	}
	if scheme == "" || scheme == "file" {
		return Local{}, nil
	}
	known := append([]string{"file"}, slices.Sorted(maps.Keys(m.schemes))...)
	return nil, fmt.Errorf("unknown kind of storage %s://: use a local path or %s://", scheme, strings.Join(known, "://, "))
}

// Locate is Resolve, and also returns the file system's one spelling of the path.
func Locate(ctx context.Context, fsys FS, path string) (store FS, canonical string, err error) {
	store, err = Resolve(fsys, path)
	if namer, ok := store.(Namer); ok {
		path, err = namer.Canonical(ctx, path)
	}
	return store, path, err
}

func route[T any](ctx context.Context, m *Mux, path string, call func(FS, context.Context, string) (T, error)) (result T, err error) {
	fsys, err := Resolve(m, path)
	if err != nil {
		return result, err
	}
	return call(fsys, ctx, path)
}

// Stat implements FS.
func (m *Mux) Stat(ctx context.Context, path string) (Info, error) {
	return route(ctx, m, path, FS.Stat)
}

// List implements FS.
func (m *Mux) List(ctx context.Context, dir string) ([]Info, error) {
	return route(ctx, m, dir, FS.List)
}

// Open implements FS.
func (m *Mux) Open(ctx context.Context, path string) (File, error) {
	return route(ctx, m, path, FS.Open)
}

// Create implements FS.
func (m *Mux) Create(ctx context.Context, path string) (Writer, error) {
	return route(ctx, m, path, FS.Create)
}

// Mkdir implements FS.
func (m *Mux) Mkdir(ctx context.Context, path string) error {
	fsys, err := Resolve(m, path)
	if err != nil {
		return err
	}
	return fsys.Mkdir(ctx, path)
}

// Remove implements FS.
func (m *Mux) Remove(ctx context.Context, path string) error {
	fsys, err := Resolve(m, path)
	if err != nil {
		return err
	}
	return fsys.Remove(ctx, path)
}

// Temp implements TempFS. Spills always go to the local disk.
func (m *Mux) Temp(dir string) (TempFile, error) { return Local{}.Temp(dir) }
