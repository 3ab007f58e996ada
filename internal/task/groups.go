package task

import (
	"bytes"

	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// Groups iterates over the keys and values of one segment of a part, and counts them.
// The bytes that it returns are off the Go heap, and are the shuffle's: a key is
// valid until the next call of Next, and a value until the next call of any method.
type Groups struct {
	// Combining says that the program is merging values, and names the phase in errors.
	Combining bool

	task    *Task
	merger  *shuffle.Merger
	spilled bool // keys must be copied to outlive their segment

	prefix      []byte // what the stored keys of this part start with
	atNextGroup bool   // the merger is on the first segment of the next group
	inGroup     bool
	sortKey     []byte
	keyCopy     []byte
	values      []byte // those left in the group's current segment
	pairCount   int64  // what mappers emitted for the group, as far as it has been read

	partition stats.Partition
	hotPairs  int64 // the pair count that a key must exceed to be among the hottest
}

// Next moves to the next group, skipping any values left unread. After false, the
// task may have stopped.
func (g *Groups) Next() bool {
	if g.inGroup {
		for more := true; more; more = g.nextSegment() {
			if len(g.values) > 0 {
				g.pairCount += shuffle.CountValues(g.values)
			}
		}
		g.inGroup = false
		g.partition.Pairs += g.pairCount
		if !g.task.Stage.DividesGroups { // otherwise these would depend on the split size
			if g.partition.Groups++; g.pairCount > g.hotPairs || len(g.partition.Keys) < stats.MaxSampleKeys {
				g.recordKey()
			}
		}
	}
	m := g.merger
	if !g.atNextGroup || len(g.prefix) > 0 && !bytes.HasPrefix(m.Key, g.prefix) || g.task.stopped != nil {
		return false
	}
	_, g.sortKey = g.task.pass.Store.SplitKey(m.Key)
	if g.spilled {
		g.keyCopy = append(g.keyCopy[:0], g.sortKey...)
		g.sortKey = g.keyCopy
	}
	g.inGroup, g.atNextGroup, g.pairCount = true, false, 0
	g.enterSegment()
	return true
}

// Key returns the program's own key for the current group.
func (g *Groups) Key() []byte { return g.task.Stage.Keys.GetKey(g.sortKey) }

// NextValue returns the group's next value. The values must not be rendered.
func (g *Groups) NextValue() (value []byte, ok bool) {
	if len(g.values) == 0 && !g.nextSegment() {
		return nil, false
	}
	value, g.values = shuffle.NextValue(g.values)
	g.pairCount++
	return value, true
}

// SetPairCount says how many pairs the value that NextValue last returned stands for, instead
// of one; see Collector.AddCombined.
func (g *Groups) SetPairCount(pairCount int64) { g.pairCount += pairCount - 1 }

// NewCopier returns the reducer of a stage whose values are rendered. It writes them
// to the main output.
func (g *Groups) NewCopier() func() error {
	out := g.task.GetOutput(g.task.Stage.Output)
	return func() error {
		for g.Next() {
			for more := true; more; more = g.nextSegment() {
				out.Commit(append(out.Data, g.merger.Values...), g.merger.RenderedCount)
			}
		}
		return nil
	}
}

func (g *Groups) enterSegment() {
	switch m := g.merger; {
	case m.RenderedCount > 0:
		g.pairCount += int64(m.RenderedCount)
	case g.task.Stage.Combines && m.Tag > 0:
		g.values, g.pairCount = m.Values, g.pairCount+int64(m.Tag)-1
	default:
		g.values = m.Values
	}
}

// nextSegment moves to the group's next segment, if it has one.
func (g *Groups) nextSegment() bool {
	if g.values = nil; g.atNextGroup {
		return false
	}
	if !g.merger.Next() {
		g.stopIfMergeFailed()
		return false
	}
	if g.atNextGroup = g.merger.First; g.atNextGroup {
		return false
	}
	g.enterSegment()
	return true
}

func (g *Groups) seek(keys shuffle.Range) {
	g.merger.Seek(keys)
	g.atNextGroup = g.merger.Next()
	g.stopIfMergeFailed()
}

func (g *Groups) stopIfMergeFailed() {
	if err := g.merger.Err(); err != nil {
		g.task.Stop(err)
	}
}

// recordKey offers the group that has just ended as a sample and as a hot key.
func (g *Groups) recordKey() {
	t := g.task
	text := t.formatKey(g.sortKey)
	if len(g.partition.Keys) < stats.MaxSampleKeys {
		g.partition.AddSampleKey(text, t.position[1])
	}
	if g.pairCount > g.hotPairs {
		t.stats.AddHotKey(stats.HotKey{Key: text, Partition: g.partition.Number, Pairs: g.pairCount})
		if hottest := t.stats.HotKeys; len(hottest) == stats.MaxHotKeys {
			g.hotPairs = hottest[len(hottest)-1].Pairs
		}
	}
}

func (g *Groups) getCurrentKey() (phase string, sortKey []byte) {
	switch {
	case !g.inGroup:
		return "", nil
	case g.Combining:
		return "combine", g.sortKey
	}
	return "reduce", g.sortKey
}

func (g *Groups) close() {
	g.merger.Close()
	t := g.task
	total := t.stats.Total()
	t.countBuiltin(stats.ReduceInputGroups, total.Groups)
	t.countBuiltin(stats.ReduceOutputRecords, 0)
	if !t.Stage.Combines {
		t.countBuiltin(stats.ReduceInputRecords, total.Pairs)
		return
	}
	// Every pair is combined in the end, so these do not depend on how often.
	t.countBuiltin(stats.CombineInputRecords, total.Pairs)
	t.countBuiltin(stats.CombineOutputRecords, total.Groups)
	t.countBuiltin(stats.ReduceInputRecords, total.Groups)
}
