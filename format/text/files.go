package text

import (
	"context"
	"fmt"
	"io"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/view"
)

// WholeFiles reads each file, decompressed, as one record.
type WholeFiles struct{}

// File is a record of WholeFiles.
type File struct {
	Path    string
	Content string
}

// Layout implements format.Input.
func (WholeFiles) Layout() (format.Layout, error) { return format.Layout{}, nil }

// NewReader implements format.Input.
func (WholeFiles) NewReader(_ context.Context, s *format.Section) (format.Reader[File], error) {
	return &fileReader{section: s}, nil
}

type fileReader struct {
	section *format.Section
	file    []File
}

func (r *fileReader) Read() ([]File, error) {
	if r.file != nil {
		return nil, io.EOF
	}
	s := r.section
	content, err := input.ReadAll(s.Data, nil, s.MaxRecord+1, func(size int64) error {
		if err := s.Reserve(size); err != nil {
			return s.Fail(format.Position{Line: 1}, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(content) > s.MaxRecord {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %s for one record; read it by lines, or raise --memory",
			input.Name(s.Path), input.TooLong(s.MaxRecord).Size())
	}
	r.file = []File{{Path: s.Path, Content: view.String(content)}}
	return r.file, nil
}

func (r *fileReader) Locate(int) (format.Position, string) {
	return format.Position{Line: 1}, r.file[0].Content
}

func (*fileReader) Close() error { return nil }
