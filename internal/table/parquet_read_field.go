package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

var (
	errTooFewValues  = parquetfile.NewCorruptError(errors.New("the column has too few values for its row group"))
	errTooManyValues = parquetfile.NewCorruptError(errors.New("the column has too many values for its row group"))
	errLevelMismatch = parquetfile.NewCorruptError(errors.New("its levels disagree with those of another column in its group"))
)

// A parquetFieldReader assembles the vector of one field from the entries of its leaves.
// An entry starts a row of that vector unless its repetition level continues a list inside
// the field, or its definition level is below slotLevel: then a list around the field is
// empty or null.
type parquetFieldReader struct {
	// field is nil if the file has no values for the field.
	field     *parquetField
	slotLevel byte
	children  []*parquetFieldReader
	// leaf is the field's own, or else the first below it, whose levels serve for the field.
	leaf *parquetLeafReader
}

// newFieldReader returns a reader that converts field, which may be nil, to the type target.
func (r *parquetReader) newFieldReader(field *parquetField, target vector.Type, slotLevel byte) (*parquetFieldReader, error) {
	if field == nil {
		return &parquetFieldReader{}, nil
	}
	reader := &parquetFieldReader{field: field, slotLevel: slotLevel}
	if field.element != nil {
		decode, err := newParquetDecoder(field, target)
		reader.leaf = &parquetLeafReader{reader: r, field: field, pages: r.file.AddColumn(field.leafIndex), decode: decode, target: target, slotLevel: slotLevel}
		r.leaves = append(r.leaves, reader.leaf)
		return reader, err
	}
	if field.Type.Kind != vector.Struct {
		slotLevel = field.definitionLevel + 1
	}
	for i, index := range matchFields(target.Fields, field.Type.Fields) {
		var member *parquetField
		if index >= 0 {
			member = field.children[index]
		}
		child, err := r.newFieldReader(member, target.Fields[i].Type, slotLevel)
		if err != nil {
			return nil, err
		}
		if reader.children = append(reader.children, child); reader.leaf == nil {
			reader.leaf = child.leaf
		}
	}
	if field.Type.Kind != target.Kind || reader.leaf == nil {
		return nil, newTypeChangeError(field, target)
	}
	return reader, nil
}

func newTypeChangeError(field *parquetField, target vector.Type) error {
	return fmt.Errorf("expected the type %v, which it had when the job started, got %v", target, field.Type)
}

// read fills the empty v from the next rowCount rows of the file. length is the Len that v
// must get, or -1 if the levels of this field are the ones that determine it.
func (f *parquetFieldReader) read(v *vector.Vector, rowCount, length int) error {
	switch {
	case f.field == nil:
		appendNullRows(v, length)
		return nil
	case f.field.element != nil:
		if err := f.leaf.read(v, rowCount); err != nil {
			return f.leaf.wrapError(err)
		}
	default:
		first := slices.IndexFunc(f.children, func(child *parquetFieldReader) bool { return child.leaf != nil })
		if err := f.children[first].read(v.Children[first], rowCount, -1); err != nil {
			return err
		}
		itemCount := f.applyLevels(v)
		if v.Children[first].Len != itemCount {
			return f.leaf.wrapError(errLevelMismatch)
		}
		for i, child := range f.children {
			if i == first {
				continue
			}
			if err := child.read(v.Children[i], rowCount, itemCount); err != nil {
				return err
			}
		}
	}
	if length >= 0 && v.Len != length {
		return f.leaf.wrapError(errLevelMismatch)
	}
	return nil
}

// applyLevels sets the Len, Nulls and Offsets of a nested vector, and returns the Len that
// its children must have.
func (f *parquetFieldReader) applyLevels(v *vector.Vector) (itemCount int) {
	definitionLevels, repetitionLevels := f.leaf.definitionLevels, f.leaf.repetitionLevels
	if definitionLevels == nil { // the leaf is neither null nor repeated
		v.Len = f.leaf.entryCount
		return v.Len
	}
	ownDefinition, ownRepetition, isList := f.field.definitionLevel, f.field.repetitionLevel, v.Type.Kind != vector.Struct
	nulls, offsets := v.Nulls[:0], v.Offsets[:0]
	for i, definition := range definitionLevels {
		var repetition byte
		if repetitionLevels != nil {
			repetition = repetitionLevels[i]
		}
		if repetition <= ownRepetition && definition >= f.slotLevel {
			if nulls = append(nulls, definition < ownDefinition); isList {
				offsets = append(offsets, int32(itemCount))
			}
		}
		if repetition <= ownRepetition+1 && definition > ownDefinition {
			itemCount++
		}
	}
	if v.Len, v.Nulls = len(nulls), nulls; !slices.Contains(nulls, true) {
		v.Nulls = nulls[:0]
	}
	if !isList {
		return v.Len
	}
	v.Offsets = append(offsets, int32(itemCount))
	return itemCount
}

func appendNullRows(v *vector.Vector, rowCount int) {
	for range rowCount {
		v.AppendNull()
	}
}
