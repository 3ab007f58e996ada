package task

import (
	"bytes"
	"context"
	"io"
	"math"
	"time"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/shuffle"
)

// GetRangeKey returns the prefix of a sort key that decides its key range. Pairs that share it
// must go to one reducer.
func (s *Stage) GetRangeKey(sortKey []byte) []byte {
	if s.DividesGroups {
		return sortKey
	}
	return s.Keys.getGroup(sortKey)
}

// A ShuffleEstimate predicts the shuffle of a stage that has one partition.
type ShuffleEstimate struct {
	Bytes int64
	// Bounds are increasing range keys that divide Bytes about evenly. Few keys give few bounds.
	Bounds [][]byte
}

// EstimateConfig limits EstimateShuffle.
type EstimateConfig struct {
	// MapCount is the number of map tasks, each of which combines only its own pairs.
	MapCount int
	// RangeBytes is the minimum size of a key range.
	RangeBytes    int64
	MaxRangeCount int
	// Duration is the time after which no more input is opened.
	Duration time.Duration
}

// EstimateShuffle runs the stage's mapper and combiner on a sample of plan, and discards what they
// count and write.
func EstimateShuffle(ctx context.Context, stage *Stage, env Env, plan *input.Plan, config EstimateConfig) (estimate ShuffleEstimate, err error) {
	env.Budget.Workers = 1
	p := NewPass(ctx, stage, &env, plan, output.Destination{})
	defer p.Close()
	p.discardsOutput = true
	// The two halves are combined separately, so the keys that they share show how soon keys repeat.
	for half, start := 0, time.Now(); half < 2; half++ {
		index, deadline := half*input.ProbeCount/2, start.Add(config.Duration/2*time.Duration(half+1))
		if err := p.mapScheduled(&probeScheduler{pass: p, index: index, endIndex: index + input.ProbeCount/2, deadline: deadline}); err != nil {
			return estimate, err
		}
	}
	if err := p.Store.Seal(); err != nil {
		return estimate, err
	}
	merger := p.Store.NewMerger()
	defer merger.Close()
	var totalBytes, distinctBytes float64
	for merger.Seek(shuffle.Range{}); merger.Next(); {
		size := float64(len(merger.Segment()))
		if totalBytes += size; merger.First || !stage.Combines {
			distinctBytes += size
		}
	}
	if err := merger.Err(); err != nil || totalBytes == 0 {
		return estimate, err
	}
	// By Heaps' law, each doubling of a map's input multiplies its output by the same factor.
	growth := max(2*distinctBytes/totalBytes, 1)
	doublings := math.Log2(float64(plan.Bytes) / float64(config.MapCount) / float64(max(p.mappedBytes.Load(), 1)))
	estimate.Bytes = int64(distinctBytes * math.Pow(growth, doublings) * float64(config.MapCount))

	rangeCount := int(min(estimate.Bytes/config.RangeBytes, int64(config.MaxRangeCount)))
	var previousKey []byte
	var precedingBytes float64
	for merger.Seek(shuffle.Range{}); len(estimate.Bounds) < rangeCount-1 && merger.Next(); {
		_, key := p.Store.SplitKey(merger.Key)
		key = stage.GetRangeKey(key)
		key = key[:min(len(key), maxSampledKey)]
		if precedingBytes >= totalBytes*float64(len(estimate.Bounds)+1)/float64(rangeCount) && bytes.Compare(key, previousKey) > 0 {
			estimate.Bounds = append(estimate.Bounds, bytes.Clone(key))
		}
		previousKey, precedingBytes = append(previousKey[:0], key...), precedingBytes+float64(len(merger.Segment()))
	}
	return estimate, merger.Err()
}

// A probeScheduler gives one worker the probes from index up to endIndex. After the first, it
// stops at deadline.
type probeScheduler struct {
	pass            *Pass
	index, endIndex int
	deadline        time.Time
	current         *input.SplitScheduler
}

func (s *probeScheduler) Next(account *memory.Account) (*input.Work, error) {
	if s.current != nil && (s.index == s.endIndex || time.Now().After(s.deadline)) {
		return nil, io.EOF
	}
	s.Close()
	s.current = s.pass.plan.Probe(s.pass.ctx, s.index)
	s.index++
	return s.current.Next(account)
}

func (s *probeScheduler) Close() {
	if s.current != nil {
		s.current.Close()
	}
}
