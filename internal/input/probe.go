package input

import (
	"context"
	"math/bits"
)

const (
	// ProbeCount is the number of evenly spaced offsets that Probe can read at.
	ProbeCount = 1 << probeBits
	probeBits  = 6
	probeBytes = 64 << 10
)

// Probe returns a scheduler of one short piece of the input, which keeps its split's number. The
// pieces of any range of indexes from 0 are spread evenly. Unlike Sample, it reads only the start
// of compressed text. A piece of another format is the smallest that the format allows.
func (p *Plan) Probe(ctx context.Context, index int) *SplitScheduler {
	offset := p.Bytes / ProbeCount * int64(bits.Reverse8(uint8(index))>>(8-probeBits))
	for _, split := range p.Splits {
		for _, part := range split.Parts {
			if size := part.End - part.Start; offset >= size {
				offset -= size
				continue
			}
			piece := weightedSplit{Split: Split{Number: split.Number, Source: split.Source, Parts: []Part{part}}, weight: 1, isFirstChunkOnly: true}
			err := p.narrowSplit(ctx, &piece.Split, part.Start+offset)
			return p.newScheduler(ctx, []weightedSplit{piece}, err)
		}
	}
	return p.newScheduler(ctx, nil, nil)
}

// narrowSplit limits a split of one part to the records near offset, if its format allows.
func (p *Plan) narrowSplit(ctx context.Context, split *Split, offset int64) error {
	layout, part := p.sources[split.Source].Layout, &split.Parts[0]
	compressed, err := p.detectCompression(ctx, layout, split.Parts, 0)
	if err != nil {
		return err
	}
	if split.Stream = compressed[0]; split.Stream {
		return nil
	}
	if layout.Text != nil || layout.Ranges {
		part.Start, part.End = offset, min(offset+min(probeBytes, p.Bytes/ProbeCount+1), part.End)
		return nil
	}
	cuts, err := p.cuts(ctx, layout, split.Parts, compressed)
	for _, cut := range cuts[0] {
		if cut <= offset {
			part.Start = cut
		} else {
			part.End = min(part.End, cut)
		}
	}
	return err
}
