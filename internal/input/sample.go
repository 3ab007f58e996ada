package input

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
)

const (
	// A sample is about this many windows of about this size.
	sampleWindows = 1024
	sampleWindow  = 8 << 10
)

// Sample returns a scheduler of a few megabytes from all over the input, in which
// each Work has a Weight. Its records and their weights depend on the files
// alone, not on split size or workers. The numbers in Work.Split are its own.
//
// A compressed file that the sample touches is read to its end. A pipe cannot
// be sampled.
func (p *Plan) Sample(ctx context.Context) *SplitScheduler {
	splits, err := p.sample(ctx)
	return p.newScheduler(ctx, splits, err)
}

func (p *Plan) sample(ctx context.Context) ([]weightedSplit, error) {
	s := sampler{stride: max(p.Bytes/sampleWindows, sampleWindow), random: rand.New(rand.NewPCG(1, 1))}
	files := make([][]Part, len(p.sources))
	for _, split := range p.Splits {
		for _, file := range split.Parts {
			if file.Start == 0 {
				file.End = file.Size
				files[split.Source] = append(files[split.Source], file)
			}
		}
	}
	for s.source = range files {
		layout := p.sources[s.source].Layout
		compressed, err := p.detectCompression(ctx, layout, files[s.source], sampleWindow)
		if err != nil {
			return nil, err
		}
		for i, file := range files[s.source] {
			switch {
			case file.Pipe:
				return nil, named(file.Path, errors.New("a pipe cannot be sampled, since it can be read only once; save it to a file first"))
			case layout.Text != nil && compressed[i]:
				if weight := s.draw(file.Size); weight > 0 {
					s.add(file, weight, int(expansion*s.stride/sampleWindow))
				}
			case layout.Text != nil || layout.Ranges:
				s.windows(file)
			default:
				cuts, err := p.cuts(ctx, layout, []Part{file}, compressed[i:])
				if err != nil {
					return nil, err
				}
				for _, file.End = range slices.Concat(cuts[0], []int64{file.Size}) {
					if weight := s.draw(file.End - file.Start); weight > 0 {
						s.add(file, weight, 0)
					}
					file.Start = file.End
				}
			}
		}
	}
	return s.splits, nil
}

// sampler takes one window from each stride of the input.
type sampler struct {
	stride int64
	random *rand.Rand
	source int
	credit int64 // bytes passed over since the last small piece was drawn
	splits []weightedSplit
}

// draw returns the weight of a piece that can only be taken whole, or 0 to
// leave it out. Of the pieces that are smaller than a stride, one in each
// stride's worth stands for the others.
func (s *sampler) draw(size int64) float64 {
	if size >= s.stride || s.stride == sampleWindow {
		return 1
	}
	if s.credit += size; s.credit < s.stride {
		return 0
	}
	s.credit -= s.stride
	return float64(s.stride) / float64(size)
}

// windows samples a file that can be cut anywhere. Each window has a random
// place in its stride, so that a pattern in the data cannot keep step with it.
func (s *sampler) windows(file Part) {
	for start := int64(0); start < file.Size; start += s.stride {
		size := min(s.stride, file.Size-start)
		if weight := s.draw(size); weight > 0 {
			window := min(size, sampleWindow)
			file.Start = start + s.random.Int64N(size-window+1)
			file.End = file.Start + window
			s.add(file, weight*float64(size)/float64(window), 0)
		}
	}
}

func (s *sampler) add(part Part, weight float64, every int) {
	split := Split{Number: len(s.splits), Source: s.source, Parts: []Part{part}}
	s.splits = append(s.splits, weightedSplit{Split: split, weight: weight, every: every})
}
