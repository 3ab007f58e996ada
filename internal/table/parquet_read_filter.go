package table

import (
	"cmp"
	"slices"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// filterSampleInterval is the number of batches between two measurements of selectivity.
const filterSampleInterval = 64

// A parquetSelector does late materialization: it applies Request.Filters to a batch, most
// selective first, and decodes each column only for the rows that remain.
type parquetSelector struct {
	// columns has one entry for each binding.
	columns []*lazyColumn
	// activeFilters are those of filters that were worth applying to the last sample batch.
	filters, activeFilters []*parquetFilter
	batchCount             int
	// allRows counts from 0, and rows holds those that passed activeFilters.
	allRows, rows []int32
	filterBatch   *vector.Batch
}

type parquetFilter struct {
	Filter
	columns         []*lazyColumn
	samplePassCount int
	// dictionaryResults holds the filter's result for each entry of dictionary.
	dictionary        *parquetfile.Values
	dictionaryResults []uint8
}

// A lazyColumn decodes any rows of the current batch of one field.
type lazyColumn struct {
	column *vector.Column
	field  *parquetFieldReader
	// entries is set if the batch is dictionary indexes with no nulls. Otherwise all its rows
	// are decoded into values.
	entries *parquetfile.Entries
	values  *vector.Vector
	indexes []uint32
}

// newParquetSelector returns nil if no filter reads only columns of the request's bindings.
func newParquetSelector(in *parquetInput) *parquetSelector {
	s := &parquetSelector{filterBatch: vector.NewBatch(len(in.batch.Vectors))}
	for _, binding := range in.request.Bindings {
		s.columns = append(s.columns, &lazyColumn{column: binding.Column, values: vector.New(binding.Column.Type)})
	}
	for _, filter := range in.request.Filters {
		columns := slices.DeleteFunc(slices.Clone(s.columns), func(c *lazyColumn) bool { return !slices.Contains(filter.Columns, c.column) })
		if len(columns) == len(filter.Columns) {
			s.filters = append(s.filters, &parquetFilter{Filter: filter, columns: columns})
		}
	}
	if len(s.filters) == 0 {
		return nil
	}
	for row := range int32(vector.BatchSize) {
		s.allRows = append(s.allRows, row)
	}
	s.rows = make([]int32, vector.BatchSize)
	return s
}

// startBatch reports whether the next batch is to be read with readBatch.
func (s *parquetSelector) startBatch() bool {
	s.batchCount++
	return len(s.activeFilters) > 0 || s.isSampleBatch()
}

func (s *parquetSelector) isSampleBatch() bool { return s.batchCount%filterSampleInterval == 1 }

// readBatch consumes rowCount rows of fields. It decodes into batch those that it returns.
func (s *parquetSelector) readBatch(batch *vector.Batch, fields []*parquetFieldReader, rowCount int) (rows []int32, err error) {
	for i, c := range s.columns {
		if err := c.advance(fields[i], rowCount); err != nil {
			return nil, err
		}
	}
	if rows = s.allRows[:rowCount]; s.isSampleBatch() {
		if err := s.rankFilters(rows); err != nil {
			return nil, err
		}
	}
	for _, filter := range s.activeFilters {
		if rows, err = s.applyFilter(filter, rows); err != nil || len(rows) == 0 {
			return rows, err
		}
	}
	for _, c := range s.columns {
		if err := c.decodeRows(batch.Reset(c.column), rows); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// rankFilters sets activeFilters from the selectivity of each filter on rows.
func (s *parquetSelector) rankFilters(rows []int32) error {
	s.activeFilters = s.activeFilters[:0]
	for _, filter := range s.filters {
		passed, err := s.applyFilter(filter, rows)
		if err != nil {
			return err
		}
		// A later operator evaluates the filter again, so a weak one pays only on a dictionary.
		if filter.samplePassCount = len(passed); len(passed) <= len(rows)/2 || len(passed) < len(rows) && filter.canUseDictionary() {
			s.activeFilters = append(s.activeFilters, filter)
		}
	}
	slices.SortStableFunc(s.activeFilters, func(a, b *parquetFilter) int { return cmp.Compare(a.samplePassCount, b.samplePassCount) })
	return nil
}

// canUseDictionary reports whether the filter reads one column, whose dictionary has at most
// half as many entries as its row group.
func (f *parquetFilter) canUseDictionary() bool {
	c := f.columns[0]
	return len(f.columns) == 1 && c.entries != nil && c.entries.Dictionary.Count <= c.field.leaf.getGroupRowCount()/2
}

// applyFilter returns, in s.rows, those of rows that pass filter.
func (s *parquetSelector) applyFilter(filter *parquetFilter, rows []int32) ([]int32, error) {
	if c := filter.columns[0]; filter.canUseDictionary() {
		if err := s.evaluateDictionary(filter, c); err != nil {
			return nil, err
		}
		passed, ok := selectByCode(s.rows, rows, c.entries.Indexes, filter.dictionaryResults)
		if !ok {
			return nil, c.field.leaf.wrapError(c.entries.CheckIndexes())
		}
		return passed, nil
	}
	for _, c := range filter.columns {
		if err := c.decodeRows(s.filterBatch.Reset(c.column), rows); err != nil {
			return nil, err
		}
	}
	s.filterBatch.Len = len(rows)
	passed, count := s.rows, 0
	for i, result := range filter.Evaluate(s.filterBatch)[:len(rows)] {
		passed[count] = rows[i]
		count += int(result)
	}
	return passed[:count], nil
}

// evaluateDictionary sets filter.dictionaryResults for the current dictionary of c.
func (s *parquetSelector) evaluateDictionary(filter *parquetFilter, c *lazyColumn) error {
	dictionary := c.entries.Dictionary
	if filter.dictionary == dictionary {
		return nil
	}
	filter.dictionary, filter.dictionaryResults = dictionary, filter.dictionaryResults[:0]
	for start := 0; start < dictionary.Count; start += vector.BatchSize {
		values := dictionary.Slice(start, min(start+vector.BatchSize, dictionary.Count))
		if err := c.field.leaf.decode(s.filterBatch.Reset(c.column), &values); err != nil {
			return c.field.leaf.wrapError(err)
		}
		s.filterBatch.Len = values.Count
		filter.dictionaryResults = appendNumbers(filter.dictionaryResults, filter.Evaluate(s.filterBatch)[:values.Count])
	}
	return nil
}

// advance consumes the next rowCount rows of field.
func (c *lazyColumn) advance(field *parquetFieldReader, rowCount int) error {
	leaf := field.leaf
	if c.field, c.entries = field, nil; leaf == nil || leaf.field != field.field || leaf.isRepeated() || leaf.field.Type.Kind == vector.Null {
		return field.read(c.values.Reset(), rowCount, rowCount)
	}
	entries, err := leaf.pages.ReadEntries(rowCount)
	if err == nil && entries.Dictionary != nil && entries.DefinitionLevels == nil {
		c.entries = entries
	} else if err == nil {
		err = leaf.decodeEntries(c.values.Reset(), entries)
	}
	if err != nil {
		return leaf.wrapError(err)
	}
	return nil
}

// decodeRows fills the empty v with rows of the current batch.
func (c *lazyColumn) decodeRows(v *vector.Vector, rows []int32) error {
	if c.entries == nil {
		v.Gather(c.values, rows)
		return nil
	}
	selected := parquetfile.Entries{Count: len(rows), ValueCount: len(rows), Dictionary: c.entries.Dictionary, Indexes: c.entries.Indexes}
	if len(rows) < c.entries.Count {
		c.indexes, selected.Indexes = extendSlice(c.indexes[:0], len(rows))
		gatherByCode(selected.Indexes, c.entries.Indexes, view.Slice[uint32](view.SliceData(rows), len(rows)))
	}
	if err := c.field.leaf.decodeEntries(v, &selected); err != nil {
		return c.field.leaf.wrapError(err)
	}
	return nil
}
