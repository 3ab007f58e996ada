package input

import (
	"context"
	"io"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// SectionID identifies a section. It is the section's ID field.
type SectionID = format.SectionID

// lineIndex remembers the lines counted so far, so that many look-ups in one
// file read it about once.
type lineIndex struct {
	mu     sync.Mutex
	before map[string]map[int64]int64 // by path, then offset
}

// Line returns the number in its whole file of the line at a position, or 0 if
// that cannot be told. It may read the file up to the section.
func (p *Plan) Line(ctx context.Context, s SectionID, at format.Position) int64 {
	switch s.Lines {
	case format.Uncountable:
		return 0
	case format.Uncounted:
		before, err := p.linesBefore(ctx, s.Path, s.Offset)
		if err != nil {
			return 0
		}
		return before + at.Line
	}
	return s.Lines + at.Line
}

func (p *Plan) linesBefore(ctx context.Context, path string, offset int64) (int64, error) {
	index := &p.lines
	index.mu.Lock()
	defer index.mu.Unlock()
	var at, lines int64
	for known, count := range index.before[path] {
		if at < known && known <= offset {
			at, lines = known, count
		}
	}
	if at == offset {
		return lines, nil
	}
	f, err := p.opt.FS.Open(ctx, path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	buf := make([]byte, min(offset-at, blockSize))
	for at < offset {
		window := buf[:min(offset-at, blockSize)]
		if _, err := io.ReadFull(io.NewSectionReader(f, at, offset-at), window); err != nil {
			return 0, err
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if last := len(window) - 1; window[last] == '\r' && at+int64(len(window)) < offset {
			window = window[:last] // it may be half of a CRLF
		}
		at, lines = at+int64(len(window)), lines+int64(scan.CountLines(view.String(window)))
	}
	if index.before == nil {
		index.before = map[string]map[int64]int64{}
	}
	if index.before[path] == nil {
		index.before[path] = map[int64]int64{}
	}
	index.before[path][offset] = lines
	return lines, nil
}
