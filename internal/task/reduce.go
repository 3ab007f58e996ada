package task

import (
	"bytes"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// Reduce turns what Store holds into the files of partitions first to last, on
// all workers.
func (p *Pass) Reduce(first, last int) error {
	size := p.Store.Size()
	p.shuffleSize.Store(size + 1)
	p.Stats.Counters.Add(stats.TaskGroup, stats.ReduceShuffleBytes, size)
	p.Store.EvictForMergers()
	if err := p.Store.Seal(); err != nil {
		return err
	}
	p.Stats.Partitions = make([]stats.Partition, last-first+1)
	for i := range p.Stats.Partitions {
		p.Stats.Partitions[i].Number = first + i
	}
	units, rangeCount := p.planUnits(first, last)
	scheduler := &rangeScheduler{units: units, inOrder: p.parts.StreamPart != nil}
	spilledBytes, _ := p.Store.Spilled()
	workerCount, mergerMemory, pool := min(p.env.Budget.Workers, rangeCount), p.Store.MergerMemory(), p.env.Budget.Pool
	// A merger's memory never grows, so it is reserved for all workers at once if possible. From a
	// worker's account, it would also claim twice its size as the leader's headroom.
	var mergerReservation memory.Reservation
	defer mergerReservation.Release()
	if total := int64(workerCount) * mergerMemory; total <= pool.Capacity()/2 && pool.TryResize(&mergerReservation, total) {
		mergerMemory = 0
	}
	err := p.runWorkers("reduce", workerCount, mergerMemory, func(t *Task) error {
		t.groups = &Groups{task: t, merger: p.Store.NewMerger(), spilled: spilledBytes > 0}
		r := &reducer{Task: t, lastPartition: last, reduce: p.stage.Program.NewReducer(t, t.groups)}
		for u, index := scheduler.next(nil); u != nil; u, index = scheduler.next(u) {
			position := memory.Position{0, u.firstIndex + index}
			if t.Account.SetPosition(position); !t.advance(position) {
				break
			}
			if err := t.runTimed(func() error { return r.reduceRange(u, index) }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.reduced.Store(true)
	return p.parts.Finish()
}

// A reducer is one worker of the reduce phase.
type reducer struct {
	*Task
	reduce        func() error
	lastPartition int
}

// reduceRange reduces each part that has keys in a range or, without Hive
// directories, each partition that the range covers.
func (r *reducer) reduceRange(u *unit, index int) (err error) {
	p, g, keys := r.pass, r.groups, u.ranges[index]
	g.seek(keys)
	if stream := p.parts.StreamPart; stream != nil {
		r.writer.Segment = &output.Segment{Part: stream, Sequence: r.position, Next: memory.Position{0, r.position[1] + 1}}
	}
	switch {
	case u.part != nil:
		err = r.reducePart(u, index, p.getPartPrefix(u.ranges[1].Low))
	case len(p.stage.Keys.DirectoryColumns) > 0:
		for err == nil && g.atNextGroup {
			err = r.reducePart(u, index, bytes.Clone(p.getPartPrefix(g.merger.Key)))
		}
	default:
		n, _ := p.Store.SplitKey(keys.Low)
		for ; err == nil && n <= r.lastPartition && isBelowHigh(keys, p.Store.PartitionKey(n)); n++ {
			err = r.reducePart(u, index, p.Store.PartitionKey(n))
		}
	}
	if err == nil {
		r.endSegment()
	}
	return err
}

func isBelowHigh(keys shuffle.Range, key []byte) bool {
	return keys.High == nil || bytes.Compare(key, keys.High) < 0
}

// reducePart reduces the keys of the range that start with prefix.
func (r *reducer) reducePart(u *unit, index int, prefix []byte) error {
	p, g := r.pass, r.groups
	number, key := p.Store.SplitKey(prefix)
	r.Partition, g.prefix, g.partition = number, prefix, stats.Partition{Number: number}
	if p.parts.StreamPart == nil {
		directory, err := p.stage.Keys.formatDirectory(key)
		if err != nil {
			return err
		}
		part := u.part
		if part == nil {
			part = &output.Part{}
		}
		if index == 0 {
			part.Directory, part.Kind, part.Number, part.Required = directory, 'r', number, directory == "" && !p.stage.OmitEmpty
		}
		r.writer.Segment = &output.Segment{
			Part: part, Sequence: memory.Position{0, index}, Next: memory.Position{0, index + 1}, Last: index == len(u.ranges)-1,
		}
	}
	main := r.GetOutput(p.stage.Output)
	countBefore := main.RecordCount
	if err := r.reduce(); err != nil {
		return err
	}
	for g.Next() { // a reducer that returns early leaves the rest
	}
	g.partition.Records = main.RecordCount - countBefore
	r.stats.AddPartition(g.partition)
	if p.parts.StreamPart == nil {
		r.endSegment()
	}
	return r.Err()
}
