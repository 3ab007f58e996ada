package table

import (
	"context"
	"slices"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// NewInput returns the format that reads s into batch. Each Read of its readers sets
// batch.Len, to at most vector.BatchSize, and the vectors of the bindings, and returns that
// many items. Their strings need only be valid until the next Read. count adds to a
// counter for GetCheck.
func (s *Source) NewInput(request Request, batch *vector.Batch, count func(name string, n int64)) format.Input[struct{}] {
	request, constants := s.splitRequest(request)
	var in format.Input[struct{}]
	switch s.Schema.Format {
	case "jsonl":
		in = newJSONInput(s, request, batch, count)
	case "parquet":
		in = newParquetInput(s, request, batch)
	case "avro":
		in = &avroInput{source: s, request: request, batch: batch}
	case "lines":
		in = newLinesInput(s.Options, request, batch)
	case "files":
		in = newFilesInput(request, batch)
	case "seqfile":
		in = newSeqfileInput(request, batch)
	default:
		in = newDelimitedInput(s, request, batch)
	}
	if s.Options.Encoding != "" {
		in = encodedInput{in, s.Options.Encoding}
	}
	if len(constants) == 0 {
		return in
	}
	return constantInput{in, s.Schema.Fields, constants, batch}
}

// GetCheck returns the expr.Check for the bindings for which HasCheck is true, or nil.
func (s *Source) GetCheck(request Request) func(counters map[string]int64) error {
	if s.Schema.Format != "jsonl" {
		return nil
	}
	request, _ = s.splitRequest(request)
	return getJSONCheck(s, request)
}

// splitRequest returns the request for the format's reader, and the bindings that are
// constant within a file.
func (s *Source) splitRequest(request Request) (_ Request, constants []Binding) {
	isJSON, bindings := s.Schema.Format == "jsonl", request.Bindings
	request.Bindings = nil
	for _, binding := range bindings {
		isStored := binding.Field < len(s.Schema.Fields)-s.Schema.HiveCount
		switch binding.Field {
		case PathField:
			isStored = false
		case RecordField:
			isStored = isJSON || IsDelimited(s.Schema.Format)
		case OtherMembersField, NamedField:
			isStored = isJSON
		}
		if isStored {
			request.Bindings = append(request.Bindings, binding)
		} else {
			constants = append(constants, binding)
		}
	}
	request.Predicates = slices.DeleteFunc(slices.Clone(request.Predicates), func(p Predicate) bool {
		return !slices.ContainsFunc(request.Bindings, func(b Binding) bool { return b.Column.ID == p.Column.ID })
	})
	return request, constants
}

// encodedInput sets the Encoding of a format's layout.
type encodedInput struct {
	format.Input[struct{}]
	encoding string
}

func (in encodedInput) Layout() (format.Layout, error) {
	layout, err := in.Input.Layout()
	layout.Encoding = in.encoding
	return layout, err
}

// constantInput adds the columns that depend only on a file's path.
type constantInput struct {
	format.Input[struct{}]
	fields   []vector.Field
	bindings []Binding
	batch    *vector.Batch
}

func (in constantInput) NewReader(ctx context.Context, s *format.Section) (format.Reader[struct{}], error) {
	reader, err := in.Input.NewReader(ctx, s)
	if err != nil {
		return nil, err
	}
	r := &constantReader{Reader: reader, batch: in.batch}
	directories := rows.ParseHiveDirectories(s.Path)
	for _, binding := range in.bindings {
		var value string
		if binding.Field == PathField {
			value = input.Name(s.Path)
		} else if binding.Field >= 0 {
			value, _ = directories.FindValue(in.fields[binding.Field].Name)
		}
		r.constants = append(r.constants, newConstant(binding.Column, value))
	}
	return r, nil
}

type constantReader struct {
	format.Reader[struct{}]
	batch     *vector.Batch
	constants []*constant
}

func (r *constantReader) Read() ([]struct{}, error) {
	items, err := r.Reader.Read()
	for _, c := range r.constants {
		c.fill(r.batch, len(items))
	}
	return items, err
}

// A constant is a column with one value for all rows of a section.
type constant struct {
	column *vector.Column
	// value has one row, which zeros selects repeatedly.
	value *vector.Vector
	zeros []int32
	// isFilled says that the batch's vector holds this value.
	isFilled bool
}

// newConstant returns the constant of a text column, or for "" the null of any column.
func newConstant(column *vector.Column, text string) *constant {
	value, dictionary := vector.New(column.Type), vector.New(column.Type)
	if text == "" {
		value.AppendNull()
	} else {
		value.AppendString(text)
		dictionary.AppendString(text)
	}
	value.Dictionary, value.Codes = dictionary, []uint32{0}
	return &constant{column: column, value: value}
}

func (c *constant) fill(batch *vector.Batch, rowCount int) {
	if c.isFilled && batch.Get(c.column).Len == rowCount {
		return
	}
	c.zeros, c.isFilled = slices.Grow(c.zeros, rowCount), true
	batch.Reset(c.column).Gather(c.value, c.zeros[:rowCount])
}
