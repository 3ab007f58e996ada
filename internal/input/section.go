package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/scan"
)

func (p *Plan) newSection(ctx context.Context, id format.SectionID) *format.Section {
	s := &format.Section{Path: id.Path, ID: id, Offset: id.Offset, MaxRecord: p.opt.MaxRecord}
	// s.ID is read late, because a binary reader may set its Lines.
	s.Fail = func(at format.Position, reason error) error { return &fileError{p.Where(ctx, s.ID, at), reason} }
	return s
}

// Where names a record's place for a message: "a.txt:12".
func (p *Plan) Where(ctx context.Context, id SectionID, at format.Position) string {
	if line := p.Line(ctx, id, at); line > 0 {
		return fmt.Sprintf("%s:%d", Name(id.Path), line)
	}
	return fmt.Sprintf("%s at byte %d", Name(id.Path), at.Offset)
}

// readPart passes one part to use as a section, unless no record starts in it.
// It reports whether use wants more.
func (w *Work) readPart(part Part, use func(*format.Section) bool) (bool, error) {
	f, source := w.scheduler, w.Source
	p, layout := f.plan, f.plan.sources[source].Layout
	if part.Pipe || part.whole() && !isBinary(layout) {
		s, err := p.openStream(f.ctx, source, part, w.account)
		if err != nil {
			return false, err
		}
		defer s.close()
		section, err := w.streamSection(part, s)
		if err != nil || !use(section) {
			return false, err
		}
		return true, s.unchanged()
	}

	file, err := p.open(f.ctx, part)
	if err != nil {
		return false, err
	}
	defer file.close()
	var section *format.Section
	if layout.Text == nil {
		section = p.binarySection(file)
	} else if section, err = w.textSection(file); err != nil {
		return false, named(part.Path, err)
	}
	if section != nil && !use(section) {
		return false, nil
	}
	return true, file.unchanged()
}

func (p *Plan) binarySection(f *file) *format.Section {
	id := SectionID{Path: f.part.Path, Offset: f.part.Start}
	if id.Offset > 0 {
		id.Lines = format.Uncountable
	}
	s := p.newSection(f.ctx, id)
	s.File, s.End = f.section(0), f.part.End
	s.Data = io.NewSectionReader(f, s.Offset, s.End-s.Offset)
	return s
}

// streamSection returns all of a file, which r reads from its start.
func (w *Work) streamSection(part Part, r io.Reader) (*format.Section, error) {
	ctx, p := w.scheduler.ctx, w.scheduler.plan
	layout := p.sources[w.Source].Layout
	if layout.Text == nil {
		s := p.newSection(ctx, SectionID{Path: part.Path})
		var err error
		s.Data, err = decodeText(r, layout)
		return s, err
	}
	h, b, err := p.readHead(layout, part, r, w.reserveBlock)
	if err != nil {
		return nil, err
	}
	s := p.newSection(ctx, SectionID{Path: part.Path, Offset: h.body, Lines: h.lines})
	w.bindBlockReuse(s, b)
	text := &countedBlocks{blocks: b, path: part.Path, lines: h.lines}
	s.Syntax, s.Next = h.syntax, text.next
	return s, nil
}

// countedBlocks counts the lines of a file that cannot be read a second time.
type countedBlocks struct {
	*blocks
	path  string
	lines int64
}

func (c *countedBlocks) next() (string, error) {
	block, err := c.blocks.next()
	c.lines += int64(scan.CountLines(block))
	if errors.As(err, new(TooLong)) {
		err = &fileError{fmt.Sprintf("%s:%d", Name(c.path), c.lines+1), err}
	}
	return block, named(c.path, err)
}

// sharedHead is the head of a file that has several splits.
type sharedHead struct {
	once sync.Once
	head
	err error
}

type fileKey struct {
	source int
	path   string
}

// textSection returns the records that start in a range of a plain file, or
// nil if there are none.
func (w *Work) textSection(file *file) (*format.Section, error) {
	f, source := w.scheduler, w.Source
	p, layout, part := f.plan, f.plan.sources[source].Layout, file.part
	entry, _ := f.heads.LoadOrStore(fileKey{source, part.Path}, new(sharedHead))
	h := entry.(*sharedHead)
	// The leader may be waiting for once, so the worker inside must not wait for memory.
	h.once.Do(func() { h.head, _, h.err = p.readHead(layout, part, file.section(0), w.tryReserveBlock) })
	if errors.Is(h.err, errMemoryUnavailable) {
		h = new(sharedHead)
		h.head, _, h.err = p.readHead(layout, part, file.section(0), w.reserveBlock)
	}
	switch {
	case h.err != nil:
		return nil, h.err
	case h.utf16 && part.Start == 0: // the first split takes it all
		return w.streamSection(part, file)
	case h.utf16 || part.End <= h.body:
		return nil, nil
	}

	r := &recordRange{body: file.section(h.body), syntax: h.syntax, limit: part.End - h.body}
	id := SectionID{Path: part.Path, Offset: h.body, Lines: h.lines}
	if part.Start > h.body {
		var err error
		if r.at, err = h.syntax.Start(r.body, part.Start-h.body, r.limit); err != nil || r.at == r.limit {
			return nil, err
		}
		id.Offset, id.Lines = h.body+r.at, format.Uncounted
	}
	b := &blocks{r: r, syntax: h.syntax, maxRecord: p.opt.MaxRecord, size: blockSize, left: r.limit - r.at, offset: id.Offset, reserve: w.reserveBlock}
	s := p.newSection(f.ctx, id)
	w.bindBlockReuse(s, b)
	s.Syntax = h.syntax
	s.Next = func() (string, error) {
		block, err := b.next()
		if errors.As(err, new(TooLong)) {
			record := SectionID{Path: part.Path, Offset: b.offset, Lines: format.Uncounted}
			err = &fileError{p.Where(f.ctx, record, format.Position{Offset: b.offset, Line: 1}), err}
		}
		return block, named(part.Path, err)
	}
	return s, nil
}
