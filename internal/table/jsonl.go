package table

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// maxJSONBatchCells bounds rows times columns, since a short record has a cell in every column.
const maxJSONBatchCells = 128 << 10

// jsonInput reads JSON Lines or JSON arrays. Its readers run one at a time, and share one decoder.
type jsonInput struct {
	request Request
	batch   *vector.Batch
	count   func(name string, n int64)
	decoder *jsonrows.BatchDecoder
	// columnIndexes has the decoder's column for each binding of a member.
	columnIndexes []int
	// searches has one for each of the RequiredMembers of each binding.
	searches [][]*memberSearch
}

// newJSONInput is Source.NewInput for JSON Lines. request has no Hive column and no PathField.
func newJSONInput(s *Source, request Request, batch *vector.Batch, count func(name string, n int64)) format.Input[struct{}] {
	in := &jsonInput{request: request, batch: batch, count: count, columnIndexes: make([]int, len(request.Bindings))}
	sampled := s.Schema.Fields[:len(s.Schema.Fields)-s.Schema.HiveCount]
	nameCounts := rows.NameCounts{}
	for _, field := range sampled {
		nameCounts.Add(field.Name)
	}
	options, indexes := jsonrows.BatchOptions{KeepsSimilar: request.KeepsMembers}, map[string]int{}
	addField := func(name string, isSampled bool) int {
		if _, ok := indexes[name]; !ok {
			indexes[name] = len(options.Fields)
			isStrict := isSampled && (request.KeepsMembers || nameCounts.IsAmbiguous(name))
			options.Fields = append(options.Fields, jsonrows.Field{Name: name, IsStrict: isStrict})
		}
		return indexes[name]
	}
	for i, binding := range request.Bindings {
		in.searches = append(in.searches, newMemberSearches(binding))
		switch binding.Field {
		case RecordField:
		case OtherMembersField:
			options.KnownNames = map[string]bool{}
			for _, name := range request.KnownMembers {
				options.KnownNames[name] = true
			}
		default:
			in.columnIndexes[i] = addField(getMemberName(s, binding), binding.Field != NamedField)
		}
	}
	// Listing the other sampled members keeps them from filling columns with similar names.
	// Letter case alone does not distinguish a member from a column.
	options.ColumnCount = len(options.Fields)
	for _, field := range sampled {
		if !slices.ContainsFunc(options.Fields[:options.ColumnCount], func(column jsonrows.Field) bool { return strings.EqualFold(column.Name, field.Name) }) {
			addField(field.Name, true)
		}
	}
	in.decoder = jsonrows.NewBatchDecoder(options)
	return in
}

func getMemberName(s *Source, binding Binding) string {
	if binding.Field == NamedField {
		return binding.Column.Name
	}
	return s.Schema.Fields[binding.Field].Name
}

func (*jsonInput) Layout() (format.Layout, error) {
	lines, err := text.Lines{}.Layout()
	return jsonrows.AcceptArrays(lines), err
}

func (in *jsonInput) NewReader(_ context.Context, s *format.Section) (format.Reader[struct{}], error) {
	return jsonrows.NewRecordReader(s, s.Syntax, func(s *format.Section) (format.Reader[struct{}], error) {
		return &jsonReader{jsonInput: in, section: s, position: format.Position{Offset: s.Offset, Line: 1}}, nil
	})
}

type jsonReader struct {
	*jsonInput
	section *format.Section
	// text is the rest of the block from position on. The decoder's rows are from its first
	// decodedLength bytes, which have lineCount lines.
	text                     string
	position                 format.Position
	decodedLength, lineCount int
	// The last batch was the decoder's rows from firstRow up to nextRow, of rowCount.
	firstRow, nextRow, rowCount int
	// failures are those from nextRow on.
	failures []vector.Failure
}

// Read ends a batch before a malformed record, so that rows and rejections reach the job
// in the order of the file.
func (r *jsonReader) Read() ([]struct{}, error) {
	for {
		if r.nextRow == r.rowCount {
			if err := r.decodeRows(); err != nil {
				return nil, err
			}
		}
		r.firstRow, r.nextRow = r.nextRow, r.rowCount
		if len(r.failures) > 0 {
			r.nextRow = r.failures[0].Row
		}
		if r.nextRow > r.firstRow {
			r.fillBatch()
			return make([]struct{}, r.batch.Len), nil
		}
		if len(r.failures) > 0 {
			position, record := r.Locate(0)
			if err := rows.Bad(r.section, r.request.SkipBad, position, record, r.failures[0].Err); err != nil {
				return nil, err
			}
			r.nextRow, r.failures = r.nextRow+1, r.failures[1:]
		}
	}
}

func (r *jsonReader) decodeRows() (err error) {
	r.position.Offset += int64(r.decodedLength)
	r.position.Line += int64(r.lineCount)
	if r.text, r.decodedLength, r.lineCount = r.text[r.decodedLength:], 0, 0; r.text == "" {
		if r.text, err = r.section.Next(); err != nil {
			return err
		}
	}
	d := r.decoder
	r.decodedLength = d.Decode(r.text, min(vector.BatchSize, 1+maxJSONBatchCells/(1+len(d.Columns))))
	r.lineCount = len(d.Lines) + len(d.BlankLines)
	r.nextRow, r.rowCount, r.failures = 0, len(d.Lines), d.Failures
	r.section.CountSkipped(len(d.BlankLines))
	return nil
}

// fillBatch makes the vectors share the decoder's arrays.
func (r *jsonReader) fillBatch() {
	from, to := r.firstRow, r.nextRow
	r.batch.Len = to - from
	for i, binding := range r.request.Bindings {
		v := r.batch.Reset(binding.Column)
		switch v.Len = to - from; binding.Field {
		case RecordField:
			v.Strings = r.decoder.Lines[from:to:to]
		case OtherMembersField:
			v.Strings = r.decoder.OtherMembers[from:to:to]
		default:
			column := &r.decoder.Columns[r.columnIndexes[i]]
			v.Strings, v.Tags, v.Nulls = column.Strings[from:to:to], column.Tags[from:to:to], nil
			if nulls := column.Nulls[from:to:to]; column.MayHaveNulls && slices.Contains(nulls, true) {
				v.Nulls = nulls
			}
			if binding.MustExist {
				r.count(getMemberCounter(binding, column.IsFound), 1)
			}
			for _, search := range r.searches[i] {
				search.searchVector(v, r.count)
			}
		}
	}
}

func (r *jsonReader) Locate(i int) (format.Position, string) {
	row := r.firstRow + i
	line := r.decoder.Lines[row]
	blankCount, _ := slices.BinarySearch(r.decoder.BlankLines, row+1)
	return format.Position{Offset: r.position.Offset + int64(view.Offset(r.text, line)), Line: r.position.Line + int64(row+blankCount)}, line
}

func (*jsonReader) Close() error { return nil }
