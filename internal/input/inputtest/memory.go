package inputtest

import (
	"context"
	"strings"

	"github.com/riffle-mr/riffle/storage"
)

// Everywhere returns a file system on which every path has the same content. It
// makes fuzzing many times faster than a disk does.
func Everywhere(content string) storage.FS { return oneFile{content: content} }

type oneFile struct {
	storage.FS
	content string
}

func (o oneFile) Stat(_ context.Context, path string) (storage.Info, error) {
	return storage.Info{Path: path, Size: int64(len(o.content))}, nil
}

func (o oneFile) Open(context.Context, string) (storage.File, error) {
	return openFile{strings.NewReader(o.content)}, nil
}

type openFile struct{ *strings.Reader }

func (f openFile) Stat() (storage.Info, error) { return storage.Info{Size: f.Size()}, nil }
func (openFile) Close() error                  { return nil }
