package storagetest

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math"

	"github.com/riffle-mr/riffle/storage"
)

func (m memoryFS) Open(_ context.Context, path string) (f storage.File, err error) {
	err = m.on("open", path, func(at edit) error {
		f = m.file(path, at.node)
		m.open++
		return nil
	})
	return f, err
}

func (m memoryFS) Temp(dir string) (f storage.TempFile, err error) {
	err = m.do("temp", dir, func() error {
		f = m.file(dir, new(node))
		m.open++
		return nil
	})
	return f, err
}

// Unclosed counts the files of any kind that are open.
func (m *Memory) Unclosed() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.open
}

type memoryFile struct {
	io.Reader
	m    *Memory
	path string
	*node
	closed bool
}

func (m *Memory) file(path string, n *node) *memoryFile {
	f := &memoryFile{m: m, path: path, node: n}
	f.Reader = io.NewSectionReader(f, 0, math.MaxInt64)
	return f
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (n int, err error) {
	var end error
	err = f.m.do("read", f.path, func() error {
		n, end = bytes.NewReader(f.data).ReadAt(p, offset)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return n, end
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	err := f.m.do("write", f.path, func() error { return nil })
	if err != nil {
		p = p[:len(p)/2]
	}
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	f.data = append(f.data, make([]byte, max(int(offset)+len(p)-len(f.data), 0))...)
	n := copy(f.data[offset:], p)
	if f.m.Damage != nil {
		f.m.Damage(f.path, f.data[offset:][:n])
	}
	return n, err
}

func (f *memoryFile) Stat() (info storage.Info, err error) {
	err = f.m.do("stat", f.path, func() error {
		info = f.describe(f.path)
		return nil
	})
	return info, err
}

func (f *memoryFile) Close() error {
	f.release()
	return f.m.do("close", f.path, func() error { return nil })
}

func (f *memoryFile) release() {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if !f.closed {
		f.closed = true
		f.m.open--
	}
}

func (m memoryFS) Create(_ context.Context, path string) (storage.Writer, error) {
	w := &memoryWriter{file: m.file(path, new(node))}
	err := m.do("create", path, func() error {
		if m.kind == Objects {
			return nil
		}
		return w.link()
	})
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open++
	w.Writer = io.NewOffsetWriter(w.file, 0)
	return w, nil
}

type memoryWriter struct {
	io.Writer
	file *memoryFile
	done bool
}

func (w *memoryWriter) link() error {
	m := w.file.m
	at := m.find(w.file.path, true)
	if at.dir == nil || at.node != nil && at.entries != nil && m.shows(at.node) {
		return fs.ErrInvalid
	}
	at.node, w.file.modified = w.file.node, m.now
	m.apply(at)
	return nil
}

func (w *memoryWriter) Close() error {
	defer w.Abort()
	return w.file.m.do("close", w.file.path, func() error {
		if w.file.synced, w.done = true, true; w.file.m.kind == Objects {
			return w.link()
		}
		return nil
	})
}

func (w *memoryWriter) Abort() {
	if m := w.file.m; !w.done && m.kind != Objects {
		_ = m.on("remove", w.file.path, m.unlink) // Abort has no way to report it
	}
	w.done = true
	w.file.release()
}
