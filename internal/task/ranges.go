package task

import (
	"bytes"
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/shuffle"
)

// A unit is ranges of keys that are reduced separately. If there are several,
// they are the segments of one part. A lone range holds any number of whole parts.
type unit struct {
	ranges       []shuffle.Range
	firstIndex   int          // of ranges[0] among all ranges
	part         *output.Part // set if there are several ranges
	startedCount int
	workerCount  int
}

// getPartPrefix returns the start of a stored key that names its part: the
// partition and any directory values. It is nil if the key is truncated before.
func (p *Pass) getPartPrefix(stored []byte) []byte {
	_, key := p.Store.SplitKey(stored)
	_, n, ok := p.stage.Keys.readDirectoryValues(key)
	if !ok {
		return nil
	}
	return stored[: len(stored)-len(key)+n : len(stored)-len(key)+n]
}

// getPrefixEnd returns the first key beyond all that start with prefix, or nil for none.
func getPrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return append(slices.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}

// planUnits divides the partitions from first to last among the workers.
func (p *Pass) planUnits(first, last int) (units []*unit, rangeCount int) {
	workers := p.env.Budget.Workers
	cuts := p.Store.Cuts()
	// A part that is cut inside is also cut at both ends, and so makes a unit.
	edges := [][]byte{}
	var inner [][]byte
	for i := 0; i < len(cuts); {
		prefix, from := p.getPartPrefix(cuts[i]), i
		if prefix == nil {
			edges, i = append(edges, cuts[i]), i+1
			continue
		}
		for i < len(cuts) && bytes.HasPrefix(cuts[i], prefix) {
			i++
		}
		edges = append(edges, prefix)
		if !p.stage.WholePartitions && (i-from > 1 || len(cuts) < 2*workers) {
			inner, edges = append(inner, cuts[from:i]...), append(edges, getPrefixEnd(prefix))
		}
	}
	// Little data may still be slow to reduce, so partitions are shared out too.
	for n := first; n <= last; n += (last-first)/(16*workers) + 1 {
		edges = append(edges, p.Store.PartitionKey(n))
	}
	low, high := p.Store.PartitionKey(first), getPrefixEnd(p.Store.PartitionKey(last))
	for i, edge := range edges { // getPrefixEnd may have dropped the low bytes of a partition number
		if len(edge) > 0 && len(edge) < len(low) {
			edges[i] = append(edge, make([]byte, len(low)-len(edge))...)
		}
	}
	edges = slices.DeleteFunc(edges, func(e []byte) bool {
		return bytes.Compare(e, low) <= 0 || high != nil && bytes.Compare(e, high) >= 0
	})
	slices.SortFunc(edges, bytes.Compare)
	for _, edge := range append(slices.CompactFunc(edges, bytes.Equal), high) {
		u := &unit{firstIndex: rangeCount}
		for ; len(inner) > 0 && (edge == nil || bytes.Compare(inner[0], edge) < 0); inner = inner[1:] {
			if bytes.Compare(inner[0], low) > 0 {
				u.ranges, low = append(u.ranges, shuffle.Range{Low: low, High: inner[0]}), inner[0]
			}
		}
		u.ranges, low = append(u.ranges, shuffle.Range{Low: low, High: edge}), edge
		if len(u.ranges) > 1 {
			u.part = &output.Part{}
		}
		units, rangeCount = append(units, u), rangeCount+len(u.ranges)
	}
	return units, rangeCount
}

// A rangeScheduler hands out ranges. Workers keep to different units while they can,
// so that they neither wait for each other's turn nor share a file.
type rangeScheduler struct {
	mu      sync.Mutex
	units   []*unit
	inOrder bool
}

// next gives back the unit that a worker was on, and returns its next range.
func (s *rangeScheduler) next(done *unit) (u *unit, index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done != nil {
		done.workerCount--
	}
	best := -1
	for i, u := range s.units {
		if u.workerCount == 0 || s.inOrder {
			best = i
			break
		}
		if best < 0 || u.countRemaining() > s.units[best].countRemaining() {
			best = i
		}
	}
	if best < 0 {
		return nil, 0
	}
	u = s.units[best]
	u.workerCount++
	if u.startedCount++; u.countRemaining() == 0 {
		s.units = slices.Delete(s.units, best, best+1)
	}
	return u, u.startedCount - 1
}

func (u *unit) countRemaining() int { return len(u.ranges) - u.startedCount }
