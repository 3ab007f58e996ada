package linesort

import (
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/task"
)

// lineProgram sorts by whole lines. Each line is a key, with an empty value.
type lineProgram struct{ unique bool }

// NewMapper implements task.Program.
func (p lineProgram) NewMapper(t *task.Task) task.Mapper {
	var config task.CollectorConfig
	if p.unique {
		config.Combiner = emptyCombiner{}
	}
	collector := t.NewCollector(config)
	if p.unique && !t.IsSampling() {
		return newUniqueMapper(t, collector)
	}
	return task.MapFunc(func() error {
		for lines := range task.Batches(t, text.Lines{}) {
			for i, line := range lines {
				t.Record = i
				collector.Add(line, "")
			}
		}
		return nil
	})
}

// newUniqueMapper drops most duplicates in a hash table, before they are sorted.
func newUniqueMapper(t *task.Task, collector *task.Collector) task.MapFunc {
	table := collector.NewTable(shuffle.NewKeyCombiner(func(sortKey []byte) int { return collector.GetPartition(sortKey, nil) }))
	return func() error {
		for lines := range task.Batches(t, text.Lines{}) {
			for i, line := range lines {
				t.Record = i
				collector.PairCount++
				collector.ByteCount += int64(len(line))
				if table.Add(line) < 0 {
					collector.Insert(line, "")
				}
			}
		}
		return nil
	}
}

// NewReducer implements task.Program.
func (p lineProgram) NewReducer(t *task.Task, groups *task.Groups) func() error {
	out := t.GetOutput(t.Stage.Output)
	return func() error {
		for groups.Next() {
			line := groups.Key()
			for _, ok := groups.NextValue(); ok; _, ok = groups.NextValue() {
				if out.Commit(append(append(out.Data, line...), '\n'), 1); p.unique {
					break
				}
			}
		}
		return nil
	}
}

// FormatKey implements task.Program.
func (lineProgram) FormatKey(line []byte) string { return string(line) }

// emptyCombiner is the shuffle.ValueCombiner of empty values.
type emptyCombiner struct{}

func (emptyCombiner) CombineValues([]byte, bool) error { return nil }

func (emptyCombiner) AppendResult(dst []byte) []byte { return dst }
