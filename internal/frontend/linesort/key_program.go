package linesort

import (
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// keyProgram sorts by keys. Each value is a line, which is rendered unless unique is set.
type keyProgram struct {
	keys   []key
	unique bool
}

// NewMapper implements task.Program.
func (p keyProgram) NewMapper(t *task.Task) task.Mapper {
	collector := t.NewCollector(task.CollectorConfig{Rendered: !p.unique})
	return task.MapFunc(func() error {
		var sortKey, record []byte // local, so that an idle worker holds no long line
		for lines := range task.Batches(t, text.Lines{}) {
			for i, line := range lines {
				t.Record, sortKey = i, sortKey[:0]
				for k := range p.keys {
					sortKey = p.keys[k].appendEncoded(sortKey, line)
				}
				record = p.addRecord(collector, sortKey, line, record)
			}
		}
		return nil
	})
}

// addRecord collects a line under sortKey. It returns buffer for the next call.
func (p keyProgram) addRecord(collector *task.Collector, sortKey []byte, line string, buffer []byte) []byte {
	if !p.unique {
		buffer = append(append(buffer[:0], line...), '\n')
		line = view.String(buffer)
		collector.ByteCount-- // the counter excludes the terminator
	}
	collector.Add(view.String(sortKey), line)
	return buffer
}

// NewReducer implements task.Program.
func (p keyProgram) NewReducer(t *task.Task, groups *task.Groups) func() error {
	if !p.unique {
		return groups.NewCopier()
	}
	out := t.GetOutput(t.Stage.Output)
	return func() error {
		for groups.Next() {
			if line, ok := groups.NextValue(); ok {
				out.Commit(append(append(out.Data, line...), '\n'), 1)
			}
		}
		return nil
	}
}

// FormatKey implements task.Program.
func (p keyProgram) FormatKey(encoded []byte) string { return decodeKeys(p.keys, string(encoded)) }
