package streaming

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	maxBatchBytes = 16 << 20
	// batchGrowthFactor covers the spare capacity of a batch's slices.
	batchGrowthFactor = 2
	// groupOverhead is about what a key takes besides its bytes.
	groupOverhead = 128
	// A combiner may print maxCombinerGrowth pairs for each one that it reads, plus
	// maxCombinerExtra. Past that it is assumed not to terminate.
	maxCombinerGrowth, maxCombinerExtra = 16, 1 << 20
)

// A batch gathers a map task's pairs by key, for a combiner or a partitioner
// command. A command may print nothing until its input ends, so it gets a bounded
// batch and then the end.
//
// What comes out of a batch is partitioned and sorted like any other map output,
// so a combiner that changes keys cannot have one reduced twice.
type batch struct {
	w           *workspace
	process     func([]group) error
	index       map[string]int
	groups      []group
	size, limit int
	reservation memory.Reservation
}

type group struct {
	key, order string
	data       []byte // each value after its length
	count      int    // of values
}

func (g *group) appendValue(value string) {
	g.data = append(binary.AppendUvarint(g.data, uint64(len(value))), value...)
	g.count++
}

func (g group) values() iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := g.data; len(rest) > 0; {
			var value []byte
			if value, rest = shuffle.NextValue(rest); !yield(view.String(value)) {
				return
			}
		}
	}
}

func (w *workspace) newBatch(process func([]group) error) *batch {
	return &batch{w: w, process: process, index: map[string]int{}, limit: w.computeBatchLimit()}
}

// computeBatchLimit returns the size of a batch in bytes.
func (w *workspace) computeBatchLimit() int {
	budget := w.task.Env.Budget
	return int(min(int64(budget.WorkerShare()/16), maxBatchBytes))
}

func (b *batch) add(key, value string) {
	if size := int64(b.size + len(key) + len(value) + groupOverhead); size*batchGrowthFactor > b.reservation.Size() && !b.reserve(size) {
		return
	}
	i, ok := b.index[key]
	if !ok {
		i, key = len(b.groups), strings.Clone(key)
		b.index[key], b.groups = i, append(b.groups, group{key: key})
		b.size += len(key) + groupOverhead
	}
	b.groups[i].appendValue(value)
	if b.size += len(value) + 1; b.size >= b.limit {
		b.flush()
	}
}

// reserve waits for the memory of a batch of size bytes. Up to the limit it doubles
// size, so that the pool is seldom locked.
func (b *batch) reserve(size int64) bool {
	if b.w.err == nil {
		b.w.err = b.w.task.Account.Resize(&b.reservation, batchGrowthFactor*(size+min(size, max(int64(b.limit)-size, groupOverhead))))
	}
	return b.w.err == nil
}

func (b *batch) close() { b.reservation.Release() }

func (b *batch) flush() {
	if len(b.groups) > 0 && b.w.err == nil {
		b.w.err = b.process(b.groups)
	}
	clear(b.index)
	clear(b.groups)
	b.groups, b.size = b.groups[:0], 0
}

// sortGroups puts groups in the order in which a reducer gets keys.
func (w *workspace) sortGroups(groups []group) {
	var orders []byte // append only, so its substrings stay valid
	for i := 0; w.order != nil && i < len(groups); i++ {
		start := len(orders)
		orders = w.order(orders, groups[i].key)
		groups[i].order = view.String(orders[start:])
	}
	slices.SortFunc(groups, func(a, b group) int {
		if a.order != b.order {
			return strings.Compare(a.order, b.order)
		}
		return strings.Compare(a.key, b.key)
	})
}

// sendGroups sends every pair of groups to c, until c fails.
func (w *workspace) sendGroups(c *call, groups []group) {
	for _, g := range groups {
		for value := range g.values() {
			if !c.send(datum{w.shuffled.key, g.key}, datum{w.shuffled.value, value}) {
				return
			}
		}
	}
}

// combine runs the combiner on a batch.
func (w *workspace) combine(groups []group, emit emitFunc) error {
	w.sortGroups(groups)
	var inputCount, outputCount int64
	for _, g := range groups {
		inputCount += int64(g.count)
	}
	var combiner *call
	err := w.call(w.combiner, func(c *call) error {
		combiner = c
		w.sendGroups(c, groups)
		return nil
	}, func(key, value string) {
		if outputCount++; outputCount <= maxCombinerGrowth*inputCount+maxCombinerExtra {
			emit(key, value)
		} else if combiner.outputErr == nil {
			combiner.outputErr = fmt.Errorf("printed more than %d records for %d input records; a combiner must shrink its input", outputCount-1, inputCount)
		}
	})
	if !w.discardCounters {
		w.countCombined(inputCount, outputCount)
	}
	return err
}

func (w *workspace) countCombined(inputCount, outputCount int64) {
	w.task.Count(stats.TaskGroup, stats.CombineInputRecords, inputCount)
	w.task.Count(stats.TaskGroup, stats.CombineOutputRecords, outputCount)
	w.task.Count(stats.TaskGroup, stats.MapOutputRecords, inputCount-outputCount) // the engine sees only what comes out
}

// partitionWidth is the bytes before each shuffled key that hold a partitioner
// command's answer.
const partitionWidth = 4

// partition asks the partitioner about each key of a batch, and emits the pairs
// with its answers. It asks about a few keys twice, to catch one that counts lines.
func (w *workspace) partition(groups []group, emit emitFunc) error {
	repeated := slices.Clone(groups[:min(len(groups), 8)])
	slices.Reverse(repeated)
	var partitions []int
	var partitioner *call
	err := w.call(w.partitioner, func(c *call) error {
		partitioner = c
		for _, g := range slices.Concat(groups, repeated) {
			text := datum{w.shuffled.key, g.key}.text()
			if strings.ContainsAny(text, "\r\n") {
				return w.wrapError(fmt.Errorf("the key %q has a line break, so %v cannot read it", stats.Clip(text), w.partitioner))
			}
			if !c.send(datum{seqfile.Text, text}, datum{}) {
				break
			}
		}
		return nil
	}, func(answer, _ string) {
		i := len(partitions)
		if partitioner.outputErr != nil {
			return
		}
		if i == len(groups)+len(repeated) {
			partitioner.outputErr = fmt.Errorf("printed more than %d lines for %[1]d keys; it must print one for each", i)
			return
		}
		if i >= len(groups) {
			i = len(repeated) - 1 - (i - len(groups))
		}
		number, err := strconv.Atoi(strings.TrimSpace(answer))
		switch key := groups[i].key; {
		case err != nil || number < 0 || number >= w.reduceCount:
			partitioner.outputErr = fmt.Errorf("printed %q for the key %q, which is not a number from 0 to %d", stats.Clip(answer), w.formatKeyText(key), w.reduceCount-1)
		case i < len(partitions) && partitions[i] != number:
			partitioner.outputErr = fmt.Errorf("printed both %d and %d for the key %q; its answer must depend on the key alone", partitions[i], number, w.formatKeyText(key))
		}
		partitions = append(partitions, number)
	})
	if err != nil {
		return err
	}
	if keyCount := len(groups) + len(repeated); len(partitions) < keyCount {
		return w.wrapError(fmt.Errorf("%v printed %d lines for %d keys; it must print one for each", w.partitioner, len(partitions), keyCount))
	}
	var key []byte
	for i, g := range groups {
		key = append(binary.BigEndian.AppendUint32(key[:0], uint32(partitions[i])), g.key...)
		for value := range g.values() {
			emit(view.String(key), value)
		}
	}
	return nil
}
