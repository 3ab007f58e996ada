package task

import (
	"bytes"
	"fmt"
	"sort"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/view"
)

// CollectorConfig describes a mapper's pairs.
type CollectorConfig struct {
	// Partition returns the partition of the pair being added. If it is nil, all
	// keys go to partition 0, or by Stage.Bounds.
	Partition func(sortKey []byte) int
	// Combiner must be set if the stage Combines, unless the mapper only calls AddCombined.
	Combiner shuffle.ValueCombiner
	// Rendered says that each value is one record of the output format; see
	// Groups.NewCopier.
	Rendered bool
}

// A Collector takes one worker's pairs, as bytes, for the shuffle.
type Collector struct {
	// Buffer is for a mapper's fast path. A pair that it takes directly must be added
	// to PairCount and ByteCount, and one that it declines goes to Insert.
	Buffer               *shuffle.Buffer
	PairCount, ByteCount int64

	task         *Task
	partition    func(sortKey []byte) int
	table        *shuffle.Table
	maxPairBytes int
	// partitioningKey is the sort key that the partitioner has, or nil.
	partitioningKey []byte
}

// NewCollector returns the task's collector. A mapper calls it once, in a stage
// that has partitions. The task flushes and closes it.
func (t *Task) NewCollector(config CollectorConfig) *Collector {
	c := &Collector{task: t, partition: config.Partition, maxPairBytes: 2 * t.Env.Budget.MaxRecord()}
	c.Buffer = t.pass.Store.NewBuffer(t.Account, config.Combiner, config.Rendered)
	t.collector = c
	return c
}

// IsSampling reports whether the task only samples keys. Its mapper must then add
// every pair, uncombined, so that the sample is the same on any number of workers.
func (t *Task) IsSampling() bool { return t.pass.sample != nil }

// NewTable puts a combining table in front of the buffer. The task must not be
// sampling. The collector fills in the combiner's Fail, and closes the table.
func (c *Collector) NewTable(combiner shuffle.TableCombiner) *shuffle.Table {
	combiner.Fail = c.failSpill
	c.table = shuffle.NewTable(c.Buffer, combiner)
	return c.table
}

// Add copies a pair. The key is a sort key; see KeyLayout.
func (c *Collector) Add(sortKey, value string) {
	if _, ok := c.Buffer.Append(sortKey, value); !ok {
		c.Insert(sortKey, value)
	}
	c.PairCount++
	c.ByteCount += int64(len(sortKey) + len(value))
}

// AddCombined copies a value into which the mapper has combined pairCount pairs, each counted
// as having valueSize bytes. The stage must combine, and the task must not be sampling. The
// reducer restores the count with Groups.SetPairCount.
func (c *Collector) AddCombined(sortKey, value string, pairCount int64, valueSize int) {
	c.Insert(sortKey, value)
	c.PairCount += pairCount
	c.ByteCount += pairCount * int64(len(sortKey)+valueSize)
}

// Insert starts a segment with a pair, and does not count it.
func (c *Collector) Insert(sortKey, value string) {
	t := c.task
	if sample := t.pass.sample; sample != nil {
		sample.offer(t.Work, c.PairCount, t.Stage.Keys.getGroup(view.Bytes(sortKey)))
		return
	}
	if size := len(sortKey) + len(value); size > c.maxPairBytes {
		t.Fail(fmt.Errorf("a pair of %d bytes is over the limit of %d; emit it in pieces, or raise --memory", size, c.maxPairBytes))
	}
	partition := 0
	if c.partition != nil || t.Stage.Bounds != nil {
		partition = c.GetPartition(view.Bytes(sortKey), c.partition)
	}
	if err := c.Buffer.Insert(partition, sortKey, value); err != nil {
		c.failSpill(err)
	}
}

// GetPartition returns the partition of a sort key, by partition or, if that is
// nil, by Stage.Bounds.
func (c *Collector) GetPartition(sortKey []byte, partition func(sortKey []byte) int) int {
	stage := c.task.Stage
	if partition == nil {
		group := stage.Keys.getGroup(sortKey)
		return sort.Search(len(stage.Bounds), func(i int) bool { return bytes.Compare(stage.Bounds[i], group) > 0 })
	}
	if c.partitioningKey = sortKey; sortKey == nil {
		c.partitioningKey = []byte{}
	}
	number := partition(sortKey)
	if uint(number) >= uint(stage.Partitions) {
		c.task.Fail(fmt.Errorf("the partitioner returned %d, outside the range 0 to %d", number, stage.Partitions-1))
	}
	c.partitioningKey = nil
	return number
}

func (c *Collector) failSpill(err error) {
	if _, ok := c.Buffer.GetCombiningKey(); ok {
		c.task.Fail(err)
	}
	c.task.FailWithoutRecord(err)
}

func (c *Collector) getCurrentKey() (phase string, sortKey []byte) {
	if c.partitioningKey != nil {
		return "partition", c.partitioningKey
	}
	if key, ok := c.Buffer.GetCombiningKey(); ok {
		return "combine", key
	}
	if c.table != nil {
		if key, ok := c.table.GetCombiningKey(); ok {
			return "combine", key
		}
	}
	return "", nil
}

func (c *Collector) begin(w *input.Work) {
	if c.task.IsSampling() {
		c.PairCount = 0 // so that what is sampled does not depend on the worker
	}
	if !c.task.Stage.Combines { // otherwise tags count pairs
		c.Buffer.Begin(w.Split, w.Chunk)
	}
}

func (c *Collector) end() error { return c.Buffer.ReleaseOversized() }

func (c *Collector) flush() error {
	if c.table != nil {
		c.table.Flush()
		c.table.Close()
	}
	return c.Buffer.Flush()
}

func (c *Collector) close() {
	if c.table != nil {
		c.table.Close()
		c.PairCount, c.ByteCount = c.PairCount+c.table.PairCount, c.ByteCount+c.table.ByteCount
	}
	c.Buffer.Close()
	c.task.countBuiltin(stats.MapOutputRecords, c.PairCount)
	c.task.countBuiltin(stats.MapOutputBytes, c.ByteCount)
}
