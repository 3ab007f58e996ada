package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// renderBeforeWindow makes the mapper of a final Window render the leading output fields that
// it already has, which then cross the shuffle as one column. It returns the renderer that
// completes such records, or nil if it leaves p unchanged.
func renderBeforeWindow(p *plan.Plan) func() table.Renderer {
	node, fields := p.FindFinalWindow(), p.Sink.Fields
	if node == nil || node.Operator.(*plan.Window).Limit > 0 { // most rows may never be written
		return nil
	}
	prefixCount := slices.IndexFunc(fields, func(field *vector.Column) bool { return !slices.Contains(node.Input.Live, field) })
	if prefixCount < 2 {
		return nil
	}
	sink := table.NewSplitSink(p.Sink, prefixCount)
	if sink == nil {
		return nil
	}
	prefix := p.Columns.New("record", vector.Of(vector.Bytes))
	reads, record := fields[:prefixCount:prefixCount], bindRecord(p, node.Input, fields[:prefixCount])
	if record != nil {
		reads = append(reads, record)
	}
	node.Input = &plan.Node{Input: node.Input, Operator: &plan.Transform{
		Name: "render", Reads: reads, Writes: []*vector.Column{prefix}, CopiesText: true,
		NewFunc: func([]*vector.Column) func(*vector.Batch) {
			render := newRenderer(func() table.Renderer { return newPrefixRenderer(sink, record, p.Sink.Separator) })
			return func(b *vector.Batch) {
				text, ends := render(b)
				prefixes, start := b.Reset(prefix).Resize(b.Len).Strings, 0
				for row, end := range ends {
					prefixes[row], start = view.String(text[start:end]), end
				}
			}
		},
	}}
	p.SetLiveColumns(append(slices.Clone(fields[prefixCount:]), prefix))
	return func() table.Renderer {
		renderSuffixes := newRenderer(sink.NewSuffixRenderer)
		return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
			suffixes, suffixEnds := renderSuffixes(b)
			prefixes, start := b.Get(prefix).Strings, 0
			for row, end := range suffixEnds {
				dst = sink.AppendRecord(dst, view.Bytes(prefixes[row]), suffixes[start:end])
				ends, start = append(ends, len(dst)), end
			}
			return dst, ends
		}
	}
}

// bindRecord makes the scan below node yield table.RecordField, and returns its column. It returns
// nil unless fields are exactly those of a delimited input, and no shuffle lies between.
func bindRecord(p *plan.Plan, node *plan.Node, fields []*vector.Column) *vector.Column {
	for ; ; node = node.Input {
		switch op := node.Operator.(type) {
		case *plan.Compute, *plan.Filter:
		case *plan.Scan:
			if schema := &op.Source.Schema; !table.IsDelimited(schema.Format) || len(schema.Fields) != len(fields) || p.Sink.Spreadsheet || p.Sink.Separator == 0 {
				return nil
			}
			for i, field := range fields {
				if !slices.ContainsFunc(op.Request.Bindings, func(b table.Binding) bool { return b.Column == field && b.Field == i }) {
					return nil
				}
			}
			record := p.Columns.New("input record", vector.Of(vector.Text))
			op.Request.Bindings = append(op.Request.Bindings, table.Binding{Column: record, Field: table.RecordField})
			op.Request.CopySeparator = p.Sink.Separator
			return record
		default:
			return nil
		}
	}
}

// newPrefixRenderer returns sink's renderer of prefixes, which copies record, if that is not nil,
// in a batch whose rows all have one.
func newPrefixRenderer(sink *table.SplitSink, record *vector.Column, separator byte) table.Renderer {
	renderFields := sink.NewPrefixRenderer()
	return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
		if record == nil || slices.Contains(b.Get(record).Strings[:b.Len], "") {
			return renderFields(dst, ends, b)
		}
		for _, text := range b.Get(record).Strings[:b.Len] {
			dst = append(append(dst, text...), separator)
			ends = append(ends, len(dst))
		}
		return dst, ends
	}
}
