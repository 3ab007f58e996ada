package table

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	// A batch is shortened to hold about maxParquetBatchBytes, at parquetEntryBytes for each
	// entry beside its bytes in the page.
	maxParquetBatchBytes = 4 << 20
	parquetEntryBytes    = 40
	// minParquetSplitRows is the least part of a row group that is worth a split, which has
	// to decode the dictionaries again.
	// A file that has fewer such rows than cores is divided down to minIdleCoreSplitRows.
	minParquetSplitRows  = 256 << 10
	minIdleCoreSplitRows = 16 << 10
	// maxParquetSplitPageBytes keeps a row group whole if its splits would all decompress
	// the same pages: DuckDB's hold up to 100 MB.
	maxParquetSplitPageBytes = 4 << 20
)

// inspectParquet reads the footer of one file. It is called concurrently, and the caller
// adds the path to an error.
func inspectParquet(file *io.SectionReader, options Options) (fileSchema, error) {
	footer, err := parquetfile.ReadFooter(file, nil)
	if err != nil {
		return fileSchema{}, err
	}
	root, err := parseParquetSchema(footer.Schema)
	if err != nil {
		return fileSchema{}, err
	}
	readArrowTimeZones(root.Type.Fields, footer.KeyValues)
	for leaf := range root.getLeaves {
		if leaf.Type.Untyped != nil {
			leaf.Type.Untyped.Parse = options.Parse
		}
	}
	schema := fileSchema{Fields: root.Type.Fields, RowCount: footer.RowCount}
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			chunk := &group.Columns[i].Metadata
			schema.DataSize += max(chunk.UncompressedBytes, 8*chunk.ValueCount) // an index takes far less than its value
		}
	}
	return schema, nil
}

// newParquetInput is Source.NewInput for Parquet. Every binding and predicate of request is
// for a field of s.Schema that some file has. A reader finds it in its own file with
// matchFields, delivers the unified type, and gives nulls if its file lacks the field.
func newParquetInput(s *Source, request Request, batch *vector.Batch) format.Input[struct{}] {
	in := &parquetInput{fields: s.Schema.Fields[:len(s.Schema.Fields)-s.Schema.HiveCount], request: request, batch: batch}
	in.selector = newParquetSelector(in)
	return in
}

type parquetInput struct {
	fields  []vector.Field
	request Request
	batch   *vector.Batch
	// selector is nil if no filter applies.
	selector *parquetSelector

	// These describe the file of the last section, since the next is often in it too.
	// boundFields has the field for each binding, or nil.
	path        string
	footer      *parquetfile.Footer
	boundFields []*parquetField
}

func (in *parquetInput) Layout() (format.Layout, error) { return format.Layout{Cuts: in.findCuts}, nil }

// findCuts returns the start of each row group, and offsets inside them if they are too few
// to keep all cores busy; see getRowIndex.
func (in *parquetInput) findCuts(_ context.Context, file *io.SectionReader) (cuts []int64, err error) {
	footer, err := parquetfile.ReadFooter(file, nil)
	if err != nil {
		return nil, err
	}
	// The rows of a list cannot be skipped without decoding them.
	canSkipRows := !slices.ContainsFunc(in.request.Bindings, func(b Binding) bool { return containsList(b.Column.Type) })
	rowsPerCore := footer.RowCount / int64(max(memory.CoreCount(), 2))
	splitRows := max(rowsPerCore/4, min(rowsPerCore, minParquetSplitRows), minIdleCoreSplitRows)
	for index, group := range footer.RowGroups {
		start, end := getRowGroupRange(footer, index)
		splitCount := (group.RowCount + splitRows/2) / splitRows
		if splitCount <= 1 || !canSkipRows {
			splitCount = 1
		} else if size, err := footer.ReadPageSize(file, index); err != nil || size > maxParquetSplitPageBytes {
			splitCount = 1 // the reader reports the error, if it needs that column
		}
		for i := range splitCount {
			if index > 0 || i > 0 {
				cuts = append(cuts, start+(end-start)/splitCount*i)
			}
		}
	}
	return cuts, nil
}

func containsList(t vector.Type) bool {
	return t.Kind == vector.List || t.Kind == vector.Map || slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return containsList(f.Type) })
}

func getRowGroupRange(footer *parquetfile.Footer, index int) (start, end int64) {
	if index+1 < len(footer.RowGroups) {
		return footer.RowGroupOffsets[index], footer.RowGroupOffsets[index+1]
	}
	return footer.RowGroupOffsets[index], footer.FileSize
}

// getRowIndex returns how many rows of a row group belong to sections before offset. The rows
// count as spread evenly over its bytes.
func getRowIndex(footer *parquetfile.Footer, rowGroupIndex int, offset int64) int64 {
	start, end := getRowGroupRange(footer, rowGroupIndex)
	rowCount := footer.RowGroups[rowGroupIndex].RowCount
	if offset <= start {
		return 0
	} else if offset >= end {
		return rowCount
	}
	high, low := bits.Mul64(uint64(rowCount), uint64(offset-start))
	index, _ := bits.Div64(high, low, uint64(end-start))
	return int64(index)
}

func (in *parquetInput) openFile(s *format.Section) error {
	if in.footer != nil && in.path == s.Path {
		return nil
	}
	in.footer = nil
	footer, err := parquetfile.ReadFooter(s.File, s.Reserve)
	if err != nil {
		return err
	}
	root, err := parseParquetSchema(footer.Schema)
	if err != nil {
		return err
	}
	indexes := matchFields(in.fields, root.Type.Fields)
	in.path, in.footer, in.boundFields = s.Path, footer, make([]*parquetField, len(in.request.Bindings))
	for i, binding := range in.request.Bindings {
		if index := indexes[binding.Field]; index >= 0 {
			in.boundFields[i] = root.children[index]
		}
	}
	return nil
}

func (in *parquetInput) NewReader(_ context.Context, s *format.Section) (format.Reader[struct{}], error) {
	if err := in.openFile(s); err != nil {
		return nil, s.Fail(format.Position{}, err)
	}
	r := &parquetReader{input: in, section: s, file: parquetfile.NewReader(s, in.footer), rowGroupIndex: -1}
	for i, binding := range in.request.Bindings {
		field, err := r.newFieldReader(in.boundFields[i], binding.Column.Type, 0)
		if err != nil {
			return nil, s.Fail(format.Position{}, fmt.Errorf("column %s: %w", binding.Column.Name, err))
		}
		r.fields = append(r.fields, field)
	}
	s.ID.Lines = 0 // so that positions resolve to row numbers of the whole file
	for index := range in.footer.RowGroups {
		s.ID.Lines += getRowIndex(in.footer, index, s.Offset)
	}
	return r, nil
}

// A parquetReader reads the rows of one section.
type parquetReader struct {
	input   *parquetInput
	section *format.Section
	file    *parquetfile.Reader
	// fields has one entry for each binding.
	fields []*parquetFieldReader
	leaves []*parquetLeafReader

	rowGroupIndex int
	// rowIndex, in the row group, is that of the current batch, and rowEnd is where the section
	// leaves the row group. rowsBefore counts the section's rows before the batch.
	rowIndex, rowEnd, rowsBefore int64
	batchLength, maxBatchLength  int
	// selectedRows, unless nil, lists the rows of the batch that passed the filters.
	selectedRows []int32
	// isGroupEnd is set if the section reads the current row group to its end.
	isGroupEnd bool
	// batchBytes estimates the memory of the current batch.
	batchBytes int64
}

func (r *parquetReader) Read() ([]struct{}, error) {
	r.rowIndex, r.rowsBefore, r.batchLength = r.rowIndex+int64(r.batchLength), r.rowsBefore+int64(r.batchLength), 0
	for r.rowIndex == r.rowEnd {
		if err := r.checkRowGroupEnd(); err != nil {
			return nil, r.fail(err)
		}
		footer := r.file.Footer
		if next := r.rowGroupIndex + 1; next == len(footer.RowGroups) || footer.RowGroupOffsets[next] >= r.section.End {
			return nil, io.EOF
		}
		if err := r.openNextRowGroup(); err != nil {
			return nil, r.fail(err)
		}
	}
	rowCount, err := r.readBatch(int(min(r.rowEnd-r.rowIndex, int64(r.maxBatchLength))))
	if err != nil {
		return nil, r.fail(err)
	}
	if r.batchLength = rowCount; r.selectedRows != nil {
		rowCount = len(r.selectedRows)
		r.input.request.CountFilteredRows(r.batchLength - rowCount)
	}
	r.input.batch.Len = rowCount
	return make([]struct{}, rowCount), nil
}

func (r *parquetReader) checkRowGroupEnd() error {
	if !r.isGroupEnd {
		return nil
	}
	for _, leaf := range r.leaves {
		if entryCount, err := leaf.pages.LoadPage(); err != nil {
			return leaf.wrapError(err)
		} else if entryCount > 0 {
			return leaf.wrapError(errTooManyValues)
		}
	}
	r.isGroupEnd = false
	return nil
}

// openNextRowGroup leaves rowIndex equal to rowEnd if nothing of it has to be read.
func (r *parquetReader) openNextRowGroup() error {
	r.rowGroupIndex++
	footer, index := r.file.Footer, r.rowGroupIndex
	if r.rowIndex, r.rowEnd = getRowIndex(footer, index, r.section.Offset), getRowIndex(footer, index, r.section.End); r.rowIndex == r.rowEnd {
		return nil
	}
	if !r.canMatchPredicates() {
		r.rowIndex, r.rowsBefore = r.rowEnd, r.rowsBefore+r.rowEnd-r.rowIndex
		return nil
	}
	group := &footer.RowGroups[index]
	rowBytes := float64(parquetEntryBytes * len(r.fields))
	for _, leaf := range r.leaves {
		chunk := &group.Columns[leaf.field.leafIndex].Metadata
		rowBytes += max(float64(chunk.UncompressedBytes)+parquetEntryBytes*float64(chunk.ValueCount), 0) / float64(group.RowCount)
		leaf.sourceDictionary, leaf.dictionary = nil, nil
	}
	r.isGroupEnd, r.maxBatchLength = r.rowEnd == group.RowCount, min(int(maxParquetBatchBytes/(rowBytes+1))+1, vector.BatchSize)
	if err := r.file.OpenRowGroup(index, int64(min(rowBytes*float64(r.maxBatchLength), maxParquetBatchBytes))); err != nil {
		return err
	}
	for _, leaf := range r.leaves {
		if err := leaf.skipRows(r.rowIndex); err != nil {
			return leaf.wrapError(err)
		}
	}
	return nil
}

// readBatch reads up to maxRowCount rows. A batch ends with the page of any column that is
// not repeated, so that its strings can stay in that page.
func (r *parquetReader) readBatch(maxRowCount int) (rowCount int, err error) {
	rowCount, r.batchBytes, r.selectedRows = maxRowCount, 0, nil
	for _, leaf := range r.leaves {
		if rowCount, err = leaf.limitRowCount(rowCount); err != nil {
			return 0, leaf.wrapError(err)
		}
	}
	if selector := r.input.selector; selector != nil && selector.startBatch() {
		r.selectedRows, err = selector.readBatch(r.input.batch, r.fields, rowCount)
		return rowCount, err
	}
	for i, field := range r.fields {
		if err := field.read(r.input.batch.Reset(r.input.request.Bindings[i].Column), rowCount, rowCount); err != nil {
			return 0, err
		}
	}
	return rowCount, nil
}

func (r *parquetReader) fail(err error) error {
	return r.section.Fail(r.getPosition(0), err)
}

func (r *parquetReader) getPosition(row int) format.Position {
	return format.Position{Offset: r.file.Footer.RowGroupOffsets[r.rowGroupIndex], Line: r.rowsBefore + int64(row) + 1}
}

// Locate shows the columns that were read.
func (r *parquetReader) Locate(row int) (format.Position, string) {
	position := r.getPosition(row)
	if row < len(r.selectedRows) {
		position = r.getPosition(int(r.selectedRows[row]))
	}
	text := fmt.Appendf(nil, "row %d:", r.section.ID.Lines+position.Line)
	for _, binding := range r.input.request.Bindings {
		if v := r.input.batch.Get(binding.Column); v != nil && row < v.Len {
			text = v.AppendText(append(text, '\t'), row)
		}
	}
	return position, string(text)
}

func (r *parquetReader) Close() error {
	r.file.Close()
	return nil
}
