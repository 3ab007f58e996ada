package accumulator

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"

	"github.com/riffle-mr/riffle/internal/infer"
	"github.com/riffle-mr/riffle/internal/vector"
)

// describeName is not among Names: only a plan with no key may call it.
const describeName = "describe"

// NewDescribe returns the aggregate that describes each column of its call. Its result is a list
// with a struct for each, whose members are in the order of DescriptionFields.
func NewDescribe() *Function {
	return &Function{Name: describeName, Type: vector.ListOf(vector.Type{Kind: vector.Struct, Fields: DescriptionFields})}
}

// DescriptionFields are the members of one column's description.
var DescriptionFields = []vector.Field{
	{Name: "type", Type: vector.Of(vector.Text)},
	{Name: "rows", Type: vector.Of(vector.Int)},
	{Name: "nulls", Type: vector.Of(vector.Int)},
	{Name: "distinct", Type: vector.Of(vector.Int)},
	{Name: "min", Type: vector.Of(vector.Text)},
	{Name: "max", Type: vector.Of(vector.Text)},
}

// describeAlgorithm encodes one column in each chunk: its index, and then its summary.
var describeAlgorithm = algorithm{
	newPartial: func(s *state, _ *stateRows) partialAccumulator {
		return &describePartial{columns: s.args, summarizer: infer.NewSummarizer(len(s.args))}
	},
	newFinal: func(s *state, _ *Resources) finalAccumulator {
		return &describeFinal{columns: s.args, summaries: make([]infer.Summary, len(s.args))}
	},
	isChunked: true,
}

type describePartial struct {
	inRowState
	columns    []*vector.Column
	summarizer *infer.Summarizer
	nextIndex  int
}

func (p *describePartial) update(in *input) {
	for i, column := range p.columns {
		p.summarizer.Add(i, column.Type, in.Get(column), in.Len)
	}
}

func (p *describePartial) appendState(dst []byte, _ uint32) (_ []byte, hasMore bool) {
	buffer := bytes.NewBuffer(binary.AppendUvarint(dst, uint64(p.nextIndex)))
	_ = gob.NewEncoder(buffer).Encode(&p.summarizer.Summaries[p.nextIndex]) // every Summary has an encoding
	p.nextIndex++
	return buffer.Bytes(), p.nextIndex < len(p.columns)
}

func (p *describePartial) getSize() int { return p.summarizer.GetSize() }

func (p *describePartial) reset() { p.summarizer, p.nextIndex = infer.NewSummarizer(len(p.columns)), 0 }

type describeFinal struct {
	columns   []*vector.Column
	summaries []infer.Summary
	err       error
}

func (f *describeFinal) merge(src []byte) (rest []byte) {
	index, src := readUvarint(src)
	var summary infer.Summary
	buffer := bytes.NewBuffer(src)
	f.err = errors.Join(f.err, gob.NewDecoder(buffer).Decode(&summary))
	f.summaries[index].Merge(&summary)
	return buffer.Bytes()
}

func (f *describeFinal) evaluate(_ *Function, rowCount int64, out *vector.Vector) error {
	items := out.Children[0]
	for i, column := range f.columns {
		AppendDescription(items, f.summaries[i].Describe(column.Type), rowCount)
	}
	out.EndRow()
	return f.err
}

// AppendDescription adds a row to items, a struct of DescriptionFields.
func AppendDescription(items *vector.Vector, d infer.Description, rowCount int64) {
	members := items.Children
	members[0].AppendString(d.Type)
	members[1].AppendInt(rowCount)
	members[2].AppendInt(d.NullCount)
	members[3].AppendInt(min(d.DistinctCount, rowCount-d.NullCount))
	members[4].AppendString(d.Min)
	members[5].AppendString(d.Max)
	items.EndRow()
}

func (f *describeFinal) reset() { clear(f.summaries) }

func (*describeFinal) free() {}
