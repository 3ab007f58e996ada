package pipeline

import (
	"context"
	"errors"
	"io"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
)

// ListFiles returns the path of each file of an input, as [riffle.Context.File] gives it, even
// if the file has no records. c must be a result of [Read].
func ListFiles(c AnyCollection) Collection[string] {
	read := c.getStep()
	if read.inputName == "" {
		read.pipeline.setError(errors.New("ListFiles: the collection must be a result of Read"))
	}
	n := &node[string]{step: step{pipeline: read.pipeline, name: "list files"}}
	n.lower = func(b *builder, _ bool) []stream[string] {
		paths := b.inputs[read.inputName].paths
		if paths == nil {
			b.setError(task.ConfigErrorf("ListFiles: the input %q is a slice, which has no files", read.inputName))
		}
		s := newSourceStream(task.Source{Source: input.Source{Paths: paths}, Repeated: true}, pathInput{})
		s.names = []string{n.name}
		return []stream[string]{s}
	}
	return n
}

// A pathInput yields each file's path as its only record.
type pathInput struct{}

func (pathInput) Layout() (format.Layout, error) { return format.Layout{}, nil }

func (pathInput) NewReader(_ context.Context, s *format.Section) (format.Reader[string], error) {
	return pathReader(s.Path), nil
}

type pathReader string

func (r pathReader) Read() ([]string, error)              { return []string{string(r)}, io.EOF }
func (r pathReader) Locate(int) (format.Position, string) { return format.Position{Line: 1}, string(r) }
func (pathReader) Close() error                           { return nil }
