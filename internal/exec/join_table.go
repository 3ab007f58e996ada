package exec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// ErrBroadcastTooLarge says that the job must be planned again with no BroadcastLimit.
var ErrBroadcastTooLarge = errors.New("a side of a join is larger in memory than its files suggest; raise --memory")

// A joinTable holds the rows of a build side, by key.
type joinTable struct {
	// Either bitmap or hashTable numbers the keys.
	bitmap    *grouptable.Bitmap
	hashTable *grouptable.Table
	// rows has the build side's columns. firstRows holds the first row of each key, and nextRows
	// the next one of the same key; noRow ends a list. nextRows is nil if no key has two rows.
	rows                *vector.Batch
	firstRows, nextRows []int32
	reservation         memory.Reservation
}

const (
	noRow = -1
	// minJoinTableLimit lets small tables be built in the least budgets.
	minJoinTableLimit = 8 << 20
	// maxJoinTableSize keeps a table within what grouptable can index.
	maxJoinTableSize = 3 << 30
	// indexRowSize is a row's share of the lists and of the hash slots or the bitmap. valueSize is
	// that of a vector with half to spare, and keySize that of a hash table's cells.
	indexRowSize, valueSize, keySize = 28, 24, 16
	minBitmapSize                    = 2 << 20
)

func (t *joinTable) close() {
	if t.hashTable != nil {
		t.hashTable.Close()
	}
	t.reservation.Release()
}

// newFinder returns the function that gives one worker the index of each key, or NotFound.
func (t *joinTable) newFinder() func(keys []*vector.Vector) []uint32 {
	if t.bitmap == nil {
		return t.hashTable.NewProber().Find
	}
	var indexes []uint32
	return func(keys []*vector.Vector) []uint32 {
		indexes = t.bitmap.Find(indexes, keys[0])
		return indexes
	}
}

// loadRows decodes the build side into t, and reserves the memory to index it. Strings stay in
// the blocks that they were read into.
func (j *broadcastJoin) loadRows(w *worker, t *joinTable) error {
	columns, pool := j.build.node.Live, w.Env.Budget.Pool
	for _, column := range columns {
		t.rows.Reset(column)
	}
	// A hash table copies long keys, which are counted twice for that.
	rowSize, byteFactor := int64(indexRowSize+valueSize*len(columns)+keySize*len(j.build.keys)), int64(1)
	if slices.ContainsFunc(j.build.keys, func(key *vector.Column) bool { return key.Type.Kind >= vector.Text }) {
		byteFactor = 2
	}
	var size, storedBytes, readBytes int64
	for _, file := range w.Env.Broadcasts[j.stage].Files {
		storedBytes += file.Size
	}
	maxSize, growAt := min(max(pool.Capacity()/2, minJoinTableLimit), maxJoinTableSize), vector.BatchSize
	return w.ReadBroadcast(j.stage, func(row string) error {
		if readBytes += int64(len(row)) + 1; t.rows.Len == growAt {
			// Allocating for the estimated total at once saves the page faults and copies of doubling.
			addedCount, ratio := vector.BatchSize, float64(storedBytes)/float64(readBytes)
			estimatedSize := int64(ratio * float64(size))
			if growAt == vector.BatchSize && ratio > 2 && estimatedSize <= maxSize/8 && pool.TryResize(&t.reservation, estimatedSize) {
				addedCount = int(ratio * float64(t.rows.Len))
			}
			for _, column := range columns {
				t.rows.Get(column).Grow(addedCount)
			}
			growAt += addedCount
		}
		t.rows.Len++
		t.rows.ReadRow(row, columns)
		switch size += rowSize + byteFactor*int64(len(row)); {
		case size <= t.reservation.Size():
		case size <= maxSize:
			if !pool.TryResize(&t.reservation, size+size/16) {
				pool.ForceResize(&t.reservation, size+size/16) // other workers are waiting for the table
			}
		case j.node.Type == plan.Lookup:
			return fmt.Errorf("%s is too large to look up in memory; use a join step, or raise --memory", j.node.RightName)
		default:
			return ErrBroadcastTooLarge
		}
		return nil
	})
}

// indexRows numbers the keys of t's rows, and links the rows of each. It goes backward, so that
// each list is in input order.
func (j *broadcastJoin) indexRows(w *worker, t *joinTable) error {
	if len(j.build.keys) == 1 {
		t.bitmap = grouptable.NewBitmap(t.rows.Get(j.build.keys[0]), max(16*t.rows.Len, minBitmapSize))
	}
	var findKeys func(keys []*vector.Vector) []uint32
	if t.bitmap != nil {
		findKeys = t.newFinder()
	} else {
		var types []vector.Type
		for _, key := range j.build.keys {
			types = append(types, key.Type)
		}
		t.hashTable = grouptable.New(types)
		t.hashTable.Grow(t.rows.Len)
		findKeys = t.hashTable.Insert
	}
	t.firstRows = slices.Repeat([]int32{noRow}, t.rows.Len)
	keyBatch, keyView := w.newBatch(), newKeyView(j.build.keys)
	var rows []int32
	var err error
	for next := int32(t.rows.Len - 1); next >= 0; {
		for rows = rows[:0]; next >= 0 && len(rows) < vector.BatchSize; next-- {
			rows = append(rows, next)
		}
		keyBatch.Gather(t.rows, j.build.keys, rows)
		keys := keyView.get(keyBatch, j.build.keys)
		for i, key := range findKeys(keys) {
			if hasEmptyKey(keys, i) {
				continue
			}
			row, later := rows[i], t.firstRows[key]
			switch t.firstRows[key] = row; {
			case later == noRow, j.node.Type.IsFilter():
			case j.node.Type != plan.Lookup:
				if t.nextRows == nil {
					t.nextRows = slices.Repeat([]int32{noRow}, t.rows.Len)
				}
				t.nextRows[row] = later
			case !bytes.Equal(t.rows.AppendRow(nil, j.build.columns, int(row)), t.rows.AppendRow(nil, j.build.columns, int(later))):
				err = fmt.Errorf("%s has different rows for %q; a lookup needs one for each key, so use a join step", j.node.RightName, formatValues(keys, i))
			}
		}
	}
	return err
}
