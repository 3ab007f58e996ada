package parquet

import (
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	maxBatch      = 512
	batchBytes    = 1 << 20
	maxBatchCells = 64 << 10
)

// table reads the row groups that start in a section, a batch of rows at a time.
type table struct {
	section    *format.Section
	footer     *parquetfile.Footer
	rootColumn *pq.Column
	leaves     []*leaf
	fill       filler
	file       *parquetfile.Reader

	group     int   // the current one
	left      int64 // rows in it
	batchSize int
	skipped   int64 // rows before the section
	before    int64 // rows of the section before the batch
	count     int   // rows in the batch

	row      int // in the batch, of the variable being filled
	rejected [maxBatch]error
	anyBad   bool
	err      error
}

func newTable(s *format.Section) (*table, error) {
	f, err := parquetfile.ReadFooter(s.File, s.Reserve)
	if err != nil {
		return nil, err
	}
	t := &table{section: s, file: parquetfile.NewReader(s, f), footer: f, group: -1}
	if t.rootColumn, err = f.GetRoot(); err != nil {
		return nil, err
	}
	for t.group+1 < len(f.RowGroupOffsets) && f.RowGroupOffsets[t.group+1] < s.Offset {
		t.group++
		t.skipped += f.RowGroups[t.group].RowCount
	}
	return t, nil
}

func (t *table) root() node { return node{t.rootColumn, true} }

// next returns the number of rows in the next batch, or io.EOF.
func (t *table) next() (int, error) {
	t.before, t.count = t.before+int64(t.count), 0
	for t.left == 0 && t.err == nil {
		for _, l := range t.leaves {
			if l.more() {
				t.err = parquetfile.NewCorruptError(fmt.Errorf("column %s has too many values", l.name))
			}
		}
		if t.err != nil {
			break
		}
		if t.group+1 == len(t.footer.RowGroupOffsets) || t.footer.RowGroupOffsets[t.group+1] >= t.section.End {
			return 0, io.EOF
		}
		t.openGroup(t.group + 1)
	}
	t.count = int(min(t.left, int64(t.batchSize)))
	t.left -= int64(t.count)
	return t.count, t.failure()
}

func (t *table) openGroup(i int) {
	group := &t.footer.RowGroups[i]
	t.group, t.left = i, group.RowCount
	var size int64
	for _, l := range t.leaves {
		l.releaseRowGroup()
		size += max(group.Columns[l.column.Index()].Metadata.UncompressedBytes, 0)
	}
	t.batchSize = int(min(max(batchBytes/max(size/max(t.left, 1), 1), 1), maxBatch))
	t.batchSize = min(t.batchSize, max(maxBatchCells/max(len(t.leaves), 1), 1))
	// A cell takes a Value at most, and the conversion's scratch as much again.
	t.err = t.file.OpenRowGroup(i, batchBytes+2*int64(t.batchSize*len(t.leaves))*int64(valueType.Size()))
}

// read fills the batch's rows, which must be zeroed.
func (t *table) read(rows view.Pointer, stride uintptr) error {
	if t.anyBad {
		t.rejected, t.anyBad = [maxBatch]error{}, false
	}
	t.fill(rows, stride, t.count)
	return t.failure()
}

func (t *table) reject(row int, reason error) {
	if t.rejected[row] == nil {
		t.rejected[row], t.anyBad = reason, true
	}
}

func (t *table) failure() error {
	if t.err == nil {
		return nil
	}
	return t.section.Fail(t.position(0), t.err)
}

func (t *table) position(row int) format.Position {
	return format.Position{Offset: t.footer.RowGroupOffsets[t.group], Line: t.before + int64(row) + 1}
}

func (t *table) Close() error {
	t.file.Close()
	return nil
}

// reader is the format.Reader of a table.
type reader[T any] struct {
	*table
	// prepare readies a zeroed batch, and returns where the table puts its rows.
	prepare func(batch []T) (rows view.Pointer, stride uintptr)
	skipBad bool
	batch   []T
	kept    []int // if rows were rejected, where the others were
}

func (r *reader[T]) Read() ([]T, error) {
	for {
		n, err := r.next()
		if err != nil {
			return nil, err
		}
		r.batch = append(r.batch[:0], make([]T, n)...)
		if err := r.read(r.prepare(r.batch)); err != nil {
			return nil, err
		}
		if r.anyBad && !r.skipBad {
			row := slices.IndexFunc(r.rejected[:], func(reason error) bool { return reason != nil })
			return nil, r.section.Fail(r.position(row), fmt.Errorf("%w; set SkipBad to skip such rows", r.rejected[row]))
		}
		if r.anyBad {
			r.dropRejected()
		}
		if len(r.batch) > 0 {
			return r.batch, nil
		}
	}
}

func (r *reader[T]) dropRejected() {
	r.kept = r.kept[:0]
	for row, reason := range r.rejected[:len(r.batch)] {
		if reason != nil {
			r.section.Reject(r.position(row), r.describe(row, &r.batch[row]), reason)
			continue
		}
		r.batch[len(r.kept)] = r.batch[row]
		r.kept = append(r.kept, row)
	}
	r.batch = r.batch[:len(r.kept)]
}

func (r *reader[T]) Locate(i int) (format.Position, string) {
	row := i
	if r.anyBad {
		row = r.kept[i]
	}
	return r.position(row), r.describe(row, &r.batch[i])
}

func (r *reader[T]) describe(row int, record *T) string {
	number := r.skipped + r.position(row).Line
	if values, ok := any(*record).([]Value); ok {
		text := fmt.Appendf(nil, "row %d:", number)
		for _, v := range values {
			text, _ = v.AppendText(append(text, '\t'))
		}
		return string(text)
	}
	return fmt.Sprintf("row %d: %+v", number, *record)
}
