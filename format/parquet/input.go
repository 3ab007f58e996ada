package parquet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Input reads each row into a T, which is a struct. Files are split by row
// group, and only the columns that T has fields for are read.
//
// A field matches the column of its name, regardless of letter case and
// underscores. A missing column is filled from a directory of the file's path
// called "name=value", and is otherwise an error unless the field is tagged
// `parquet:",optional"`. A null leaves a pointer, slice or map nil and a string
// empty. A row with any other null, or with a number that does not fit its
// field, stops the job.
type Input[T any] struct {
	// SkipBad counts and samples invalid rows, instead of stopping at the first.
	SkipBad bool
}

func rowColumn[T any]() textconv.Column {
	t := reflect.TypeFor[T]()
	return textconv.Column{Path: cmp.Or(t.Name(), "row"), Type: t}
}

// Layout implements [format.Input].
func (Input[T]) Layout() (format.Layout, error) {
	c := rowColumn[T]()
	if !textconv.IsRecord(c.Type) {
		return format.Layout{}, fmt.Errorf("parquet.Input reads rows into a struct, not a %s: use a struct with a field for each column", c.Type)
	}
	return format.Layout{Cuts: cuts}, check(c, unmarshalsText, nil)
}

func cuts(_ context.Context, file *io.SectionReader) ([]int64, error) {
	f, err := parquetfile.ReadFooter(file, nil)
	if err != nil || len(f.RowGroupOffsets) == 0 {
		return nil, err
	}
	return slices.Clone(f.RowGroupOffsets[1:]), nil
}

// NewReader implements [format.Input].
func (in Input[T]) NewReader(_ context.Context, s *format.Section) (format.Reader[T], error) {
	return newReader(s, in.SkipBad, func(t *table) (filler, error) { return t.bindStruct(rowColumn[T](), t.root()) },
		func(batch []T) (view.Pointer, uintptr) { return view.SliceData(batch), view.SizeOf[T]() })
}

func newReader[T any](s *format.Section, skipBad bool, bind func(*table) (filler, error), prepare func([]T) (view.Pointer, uintptr)) (format.Reader[T], error) {
	t, err := newTable(s)
	if err == nil {
		t.fill, err = bind(t)
	}
	if err != nil {
		return nil, s.Fail(format.Position{}, err)
	}
	s.ID.Lines = t.skipped // so that positions resolve to row numbers of the whole file
	return &reader[T]{table: t, prepare: prepare, skipBad: skipBad}, nil
}

// Columns reads each row as one Value for each name. It is like [Input], for
// columns that are chosen at run time.
type Columns struct {
	// Names are matched as a struct's fields are. A name such as "client.ip"
	// reaches inside a group.
	Names []string
	// SkipBad counts and samples invalid rows, instead of stopping at the first.
	SkipBad bool
}

// Layout implements [format.Input].
func (Columns) Layout() (format.Layout, error) {
	return format.Layout{Cuts: cuts}, nil
}

// NewReader implements [format.Input].
func (c Columns) NewReader(_ context.Context, s *format.Section) (format.Reader[[]Value], error) {
	return newReader(s, c.SkipBad, c.bind, c.allocateRows)
}

// allocateRows gives each batch new memory, since a mapper may keep its rows.
func (c Columns) allocateRows(batch [][]Value) (view.Pointer, uintptr) {
	width := len(c.Names)
	cells := make([]Value, len(batch)*width)
	for i := range batch {
		batch[i] = cells[i*width:][:width:width]
	}
	return view.SliceData(cells), uintptr(width) * valueType.Size()
}

func (c Columns) bind(t *table) (filler, error) {
	parts := make([]part, len(c.Names))
	for i, name := range c.Names {
		n, err := t.root().find(name)
		if err != nil {
			return nil, err
		}
		parts[i].offset = uintptr(i) * valueType.Size()
		if parts[i].fill, err = t.bind(textconv.Column{Path: name, Type: valueType}, n); err != nil {
			return nil, err
		}
	}
	return join(parts), nil
}

// find is like child, but follows dots into groups, and needs a match.
func (n node) find(name string) (node, error) {
	child, err := n.child(name)
	if err != nil || child.Column != nil {
		return child, err
	}
	if outer, inner, ok := strings.Cut(name, "."); ok {
		if group, _ := n.child(outer); group.Column != nil && !group.Leaf() && !group.isList() {
			return group.find(inner)
		}
	}
	return child, n.missing(name)
}

// Schema lists the columns of a file, as [Columns] reads them and as [Output] takes them.
func Schema(file *io.SectionReader) ([]Column, error) {
	f, err := parquetfile.ReadFooter(file, nil)
	if err != nil {
		return nil, err
	}
	root, err := f.GetRoot()
	if err != nil {
		return nil, err
	}
	var columns []Column
	for _, c := range root.Columns() {
		columns = append(columns, describeColumn(c))
	}
	return columns, nil
}
