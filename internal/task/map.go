package task

import (
	"errors"
	"io"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
)

// Map maps the splits on all workers: into Store or, if the stage only maps,
// into a part file for each split.
func (p *Pass) Map(splits []input.Split) error {
	if stream := p.parts.StreamPart; stream != nil && len(splits) > 0 && p.stage.Partitions == 0 {
		stream.NextSequence = memory.Position{splits[0].Number, 0}
	}
	return p.mapAndCount(p.plan.Schedule(p.ctx, splits))
}

// MapSample is Map on a sample of the input.
func (p *Pass) MapSample() error { return p.mapAndCount(p.plan.Sample(p.ctx)) }

func (p *Pass) mapAndCount(scheduler *input.SplitScheduler) error {
	err := p.mapScheduled(scheduler)
	p.Stats.Counters.Add(stats.InputGroup, stats.BytesRead, p.mappedBytes.Load())
	if err == nil && p.stage.Partitions == 0 {
		return p.parts.Finish()
	} else if err == nil {
		err = p.parts.WaitUntilClosed() // named outputs
	}
	p.Stats.Counters.Add(stats.TaskGroup, stats.MaterializedBytes, p.Store.Size())
	return err
}

// A workScheduler is an input.SplitScheduler, or a sequence of them.
type workScheduler interface {
	Next(account *memory.Account) (*input.Work, error)
	Close()
}

func (p *Pass) mapScheduled(scheduler workScheduler) error {
	defer scheduler.Close()
	return p.runWorkers("map", p.env.Budget.Workers, 0, func(t *Task) (err error) {
		var mapper Mapper
		defer func() {
			if t.Work != nil {
				t.Work.Release()
			}
			if mapper != nil {
				mapper.Close()
			}
		}()
		for {
			if t.Work, err = scheduler.Next(t.Account); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.position = memory.Idle // the work already handed out comes first
				t.Stop(err)
				return err
			}
			if !t.advance(t.Work.Position()) {
				return nil
			}
			if mapper == nil { // so that an idle worker takes no memory
				mapper = p.stage.Program.NewMapper(t)
			}
			if err := t.runTimed(func() error { return t.mapWork(mapper) }); err != nil {
				return err
			}
			t.Work.Release()
			p.mappedBytes.Add(t.Work.Bytes)
		}
		if !t.advance(memory.Idle) || mapper == nil {
			return nil
		}
		return t.runTimed(func() error {
			if err := mapper.Flush(); err != nil || t.collector == nil {
				return err
			}
			return t.collector.flush()
		})
	})
}

func (t *Task) mapWork(mapper Mapper) error {
	t.Partition, t.Section = t.Work.Split, nil
	if !t.pass.discardsOutput {
		t.writer.Segment = t.pass.newMapSegment(t.Work)
	}
	if t.collector != nil {
		t.collector.begin(t.Work)
	}
	if err := mapper.Map(); err != nil {
		return err
	}
	t.closeReader()
	t.endSegment()
	if t.collector != nil {
		return t.collector.end()
	}
	return nil
}

// newMapSegment returns the segment for what a mapper writes: its split's own
// part, or the one stream.
func (p *Pass) newMapSegment(w *input.Work) *output.Segment {
	segment := &output.Segment{Sequence: w.Position(), Next: memory.Position{w.Split, w.Chunk + 1}}
	if w.Last {
		segment.Next = memory.Position{w.Split + 1, 0}
	}
	if p.parts.StreamPart != nil && p.stage.Partitions == 0 {
		segment.Part = p.parts.StreamPart
		return segment
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if segment.Part, segment.Last = p.splitParts[w.Split], w.Last; segment.Part == nil {
		segment.Part = &output.Part{
			Kind: 'm', Number: w.Split, NextSequence: memory.Position{w.Split, 0},
			Required: p.stage.Partitions == 0 && !p.stage.OmitEmpty,
		}
		if w.Chunk > 0 || !w.Last { // the split has other chunks
			p.splitParts[w.Split] = segment.Part
		}
	}
	return segment
}

// GetExpectedBytes returns one worker's share of the stored size of the stage's input, or 0 if
// that size is unknown.
func (t *Task) GetExpectedBytes() int64 { return t.pass.plan.Bytes / int64(t.Env.Budget.Workers) }
