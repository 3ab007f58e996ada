package task

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/input"
)

// A keySample keeps the keys whose positions in the input hash lowest. Which those are
// does not depend on who maps what, or when.
type keySample struct {
	size  int
	limit atomic.Uint64
	mu    sync.Mutex
	keys  []sampledKey
}

type sampledKey struct {
	rank   uint64
	key    []byte
	weight float64
}

const maxSampledKey = 256

func hashPosition(w *input.Work, pair int64) uint64 {
	x := uint64(w.Split)*0x9e3779b97f4a7c15 + uint64(w.Chunk)*0xc2b2ae3d27d4eb4f + uint64(pair)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *keySample) offer(w *input.Work, pair int64, key []byte) {
	rank := hashPosition(w, pair+1)
	if rank > s.limit.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = append(s.keys, sampledKey{rank, bytes.Clone(key[:min(len(key), maxSampledKey)]), w.Weight})
	if len(s.keys) >= 2*s.size {
		s.trim()
	}
}

func (s *keySample) trim() {
	if len(s.keys) > s.size {
		slices.SortFunc(s.keys, func(a, b sampledKey) int { return cmp.Or(cmp.Compare(a.rank, b.rank), bytes.Compare(a.key, b.key)) })
		s.keys = s.keys[:s.size]
		s.limit.Store(s.keys[s.size-1].rank)
	}
}

// computeBounds cuts the keys into n ranges of about equal weight. A heavy key takes a
// range to itself, and the rest is shared out afresh.
func (s *keySample) computeBounds(n int) [][]byte {
	s.trim()
	slices.SortFunc(s.keys, func(a, b sampledKey) int { return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.rank, b.rank)) })
	var left, held float64
	for _, k := range s.keys {
		left += k.weight
	}
	bounds := [][]byte{}
	for i := 0; i < len(s.keys) && len(bounds) < n-1; {
		key, weight := s.keys[i].key, 0.0
		for ; i < len(s.keys) && bytes.Equal(s.keys[i].key, key); i++ {
			weight += s.keys[i].weight
		}
		if held > 0 && held+weight/2 >= left/float64(n-len(bounds)) {
			bounds, left, held = append(bounds, key), left-held, 0
		}
		held += weight
	}
	return bounds
}

// Sample maps a sample of the input, and returns bounds for Stage.Bounds. What
// the mappers count and write is dropped with the pass, which is good for
// nothing else.
func (p *Pass) Sample() ([][]byte, error) {
	p.sample = &keySample{size: min(max(100*p.stage.Partitions, 10_000), 100_000)}
	p.discardsOutput = true
	p.sample.limit.Store(math.MaxUint64)
	if err := p.mapScheduled(p.plan.Sample(p.ctx)); err != nil {
		return nil, err
	}
	return p.sample.computeBounds(p.stage.Partitions), nil
}
