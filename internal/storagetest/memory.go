// Package storagetest tests file systems and the code that uses them: a suite
// that every store must pass, a disk in memory that fails on demand, and a
// proxy that drops connections.
package storagetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffle-mr/riffle/storage"
)

// Kind is the sort of store that a Memory acts as.
type Kind string

// The kinds of store.
const (
	Disk    Kind = "disk"    // renames, swaps and locks
	HDFS    Kind = "hdfs"    // renames only
	Objects Kind = "objects" // no folders; files appear whole, and are durable at once
)

// Memory is a file system whose every call can be made to fail, and which
// knows what a power cut would lose. Its paths are absolute, with slashes.
type Memory struct {
	// Fault, if set, sees each call first. An error from it fails the call; a
	// write that fails still stores half its bytes. Calls come one at a time.
	Fault func(op, path string) error
	// Damage, if set, may change the bytes that a write has just stored.
	Damage func(path string, stored []byte)
	// FoldCase makes names that differ only in letter case the same.
	FoldCase bool

	kind  Kind
	mu    sync.Mutex
	root  *node
	log   []change
	locks map[*node]bool
	open  int
	now   time.Time
}

type node struct {
	entries  map[string]entry // nil in a file
	data     []byte
	synced   bool
	modified time.Time
}

type entry struct {
	name string
	*node
}

// A change sets or clears entries of folders, all or none. Until one of those
// folders is synced, a power cut may keep or lose it, whatever came later.
type change struct {
	edits  []edit
	synced bool
}

type edit struct {
	dir *node
	entry
}

// NewMemory returns an empty store.
func NewMemory(kind Kind) *Memory {
	return &Memory{kind: kind, root: &node{entries: map[string]entry{}}, locks: map[*node]bool{}, now: time.Unix(1e9, 0)}
}

// FS returns the store, with the optional interfaces of its kind.
func (m *Memory) FS() storage.FS {
	if m.kind == Objects {
		return memoryFS{m}
	}
	return memoryTree{memoryFS{m}}
}

// Restart is an hour's wait after every process has died.
func (m *Memory) Restart() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Fault, m.now = nil, m.now.Add(time.Hour)
	clear(m.locks)
}

// CutPower restarts the store with a random part of what was not synced gone.
func (m *Memory) CutPower(random *rand.Rand) {
	m.Restart()
	if m.kind != Disk {
		return
	}
	log := m.log
	for _, c := range log {
		for _, e := range c.edits {
			clear(e.dir.entries)
			if e.node != nil && !e.synced {
				e.data = e.data[:random.IntN(len(e.data)+1)]
			}
		}
	}
	m.log = nil
	for _, c := range log {
		if c.synced || random.IntN(2) == 0 {
			m.apply(c.edits...)
			m.log[len(m.log)-1].synced = true
		}
	}
}

func (m *Memory) key(name string) string {
	if m.FoldCase {
		return strings.ToLower(name)
	}
	return name
}

func (m *Memory) apply(edits ...edit) {
	for _, e := range edits {
		if e.node == nil {
			delete(e.dir.entries, m.key(e.name))
		} else {
			e.dir.entries[m.key(e.name)] = e.entry
		}
	}
	m.log = append(m.log, change{edits: edits})
}

// find returns where a path is. The result has no node if nothing is there, and
// no dir if its folder is missing too.
func (m *Memory) find(p string, makeFolders bool) edit {
	if p = path.Clean(p); p == "/" || p == "." {
		return edit{entry: entry{node: m.root}}
	}
	parent := m.find(path.Dir(p), makeFolders)
	if parent.node == nil && parent.dir != nil && makeFolders {
		parent.node = &node{entries: map[string]entry{}}
		m.apply(parent)
	}
	if parent.node == nil || parent.entries == nil {
		return edit{}
	}
	name := path.Base(p)
	return edit{parent.node, entry{name, parent.entries[m.key(name)].node}}
}

// shows is false for nothing, and for an object store's folder with no files.
func (m *Memory) shows(n *node) bool {
	if n == nil || n.entries == nil || m.kind != Objects || n == m.root || n.synced {
		return n != nil
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(n.entries)), func(e entry) bool { return m.shows(e.node) })
}

func (m *Memory) do(op, path string, call func() error) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Fault != nil {
		err = m.Fault(op, path)
	}
	if err == nil {
		err = call()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// on is do for a path that must exist.
func (m *Memory) on(op, path string, call func(at edit) error) error {
	return m.do(op, path, func() error {
		if at := m.find(path, false); m.shows(at.node) {
			return call(at)
		}
		return fs.ErrNotExist
	})
}

func (n *node) describe(path string) storage.Info {
	return storage.Info{Path: path, Size: int64(len(n.data)), ModTime: n.modified, Dir: n.entries != nil, Version: fmt.Sprintf("%p:%d", n, len(n.data))}
}

type memoryFS struct{ *Memory }

func (m memoryFS) Stat(_ context.Context, path string) (info storage.Info, err error) {
	err = m.on("stat", path, func(at edit) error {
		info = at.describe(path)
		return nil
	})
	return info, err
}

func (m memoryFS) List(_ context.Context, dir string) (infos []storage.Info, err error) {
	err = m.on("list", dir, func(at edit) error {
		for _, e := range at.entries {
			if m.shows(e.node) {
				infos = append(infos, e.describe(path.Join(dir, e.name)))
			}
		}
		return nil
	})
	slices.SortFunc(infos, func(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) })
	return infos, err
}

func (m memoryFS) Mkdir(_ context.Context, dir string) error {
	return m.do("mkdir", dir, func() error {
		inside := m.find(dir+"/x", true)
		if inside.dir == nil {
			return fs.ErrExist
		}
		inside.dir.synced = true // an object store's marker
		return nil
	})
}

// Remove takes one call for each entry, so that it can be stopped halfway.
func (m memoryFS) Remove(ctx context.Context, path string) error {
	inside, err := m.List(ctx, path)
	for i := 0; i < len(inside) && err == nil; i++ {
		err = m.Remove(ctx, inside[i].Path)
	}
	if err == nil {
		err = m.on("remove", path, m.unlink)
	}
	return ignoreMissing(err)
}

func (m *Memory) unlink(at edit) error {
	at.node = nil
	m.apply(at)
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

type memoryTree struct{ memoryFS }

func (m memoryTree) MkdirPrivate(ctx context.Context, dir string) error { return m.Mkdir(ctx, dir) }

func (m memoryTree) Rename(_ context.Context, from, to string) error {
	return m.move("rename", from, to)
}

func (m memoryTree) Swap(_ context.Context, a, b string) error {
	if m.kind != Disk {
		return errors.ErrUnsupported
	}
	return m.move("swap", a, b)
}

func (m memoryTree) move(op, from, to string) error {
	return m.on(op, from, func(a edit) error {
		b := m.find(to, false)
		switch {
		case b.dir == nil || op == "swap" && b.node == nil:
			return fs.ErrNotExist
		case op == "rename" && b.node != nil:
			return fs.ErrExist
		}
		a.node, b.node = b.node, a.node
		m.apply(a, b)
		return nil
	})
}

func (m memoryTree) Sync(_ context.Context, dir string) error {
	return m.on("sync", dir, func(at edit) error {
		for i, c := range m.log {
			m.log[i].synced = c.synced || slices.ContainsFunc(c.edits, func(e edit) bool { return e.dir == at.node })
		}
		return nil
	})
}

func (m memoryTree) Prune(_ context.Context, dir string) error {
	return ignoreMissing(m.on("prune", dir, func(at edit) error {
		if len(at.entries) > 0 {
			return nil
		}
		return m.unlink(at)
	}))
}

func (m memoryTree) Lock(_ context.Context, path string) (io.Closer, error) {
	if m.kind != Disk {
		return nil, errors.ErrUnsupported
	}
	var at edit
	err := m.do("lock", path, func() error {
		if at = m.find(path, true); at.dir == nil {
			return fs.ErrInvalid
		} else if at.node == nil {
			at.node = new(node)
			m.apply(at)
		} else if m.locks[at.node] {
			return storage.ErrLocked
		}
		m.locks[at.node] = true
		return nil
	})
	return closer(func() error {
		err := m.do("unlock", path, func() error { return m.unlink(at) })
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.locks, at.node)
		return err
	}), err
}

type closer func() error

func (c closer) Close() error { return c() }
