package csvrows

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/internal/view"
)

// A line break ends a record only outside quotes, and what is inside quotes
// depends on all the text before it. Both methods here avoid reading all of that
// in the same way, with no guessing: they follow some recent text from every
// state that it could have started in. One ordinary quoted field brings those
// readings together, and where they agree they are right.

// Whole implements format.Syntax.
func (f *File) Whole(text string) int {
	text = strings.TrimSuffix(text, "\r") // its LF may be yet to come
	if f.isSequential() {
		return f.findLastRecordEnd(text)
	} else if f.noQuotes || strings.IndexByte(text, '"') < 0 {
		return strings.LastIndexAny(text, "\r\n") + 1
	}
	for back := 2 << 10; back < len(text)/2; back *= 8 {
		from := strings.LastIndexAny(text[:len(text)-back], "\r\n") + 1
		_, outside := f.walk(fieldStart, text[from:])
		if _, inside := f.walk(quoted, text[from:]); inside == outside && inside > 0 {
			return from + inside
		}
	}
	_, end := f.walk(fieldStart, text)
	return end
}

// Start implements format.Syntax.
func (f *File) Start(body io.ReaderAt, from, to int64) (int64, error) {
	if f.isSequential() {
		return to, nil
	}
	s, err := f.stateAt(body, from-1)
	if err != nil {
		return 0, err
	}
	var before byte
	for at, size := from-1, int64(glance); at < to; size = min(2*size, cellSize) {
		window := make([]byte, min(size, to-at))
		if n, err := body.ReadAt(window, at); n < len(window) {
			return 0, err
		}
		for _, c := range window {
			if s != quoted && (before == '\n' || before == '\r' && c != '\n') {
				return at, nil
			}
			s, before = f.step(s, c), c
			at++
		}
	}
	return to, nil
}

const (
	// glance is how much text is tried first.
	glance = 16 << 10
	// cellSize is the unit in which earlier text is summarized.
	cellSize = 1 << 20
	// maxShortRecord is the limit of Input.AssumesShortRecords. It exceeds windowSize, so
	// every longer record reaches parser.splitRow.
	maxShortRecord = 64 << 10
)

// ErrLongRecord says that a file may have been split inside a record, and must be read again
// without Input.AssumesShortRecords. The section in which the first long record starts always
// reports it, since all offsets before that record are exact.
var ErrLongRecord = errors.New("the record is longer than was assumed when the file was split")

// summary is the effect of a stretch of text on each state that it may start in.
type summary [states]struct {
	state state
	ended bool // it passed the end of a record
}

// then returns the summary of a's text followed by b's.
func (a summary) then(b summary) summary {
	for s, r := range a {
		a[s].state, a[s].ended = b[r.state].state, r.ended || b[r.state].ended
	}
	return a
}

// settled returns the state that all readings agree on. In text longer than a
// record may be, one that never ends a record does not count: were it the true
// one, the job would fail at that record.
func (a summary) settled(long bool) (agreed state, ok bool) {
	agreed = states
	for _, r := range a {
		if long && !r.ended {
			continue
		} else if agreed != states && agreed != r.state {
			return 0, false
		}
		agreed = r.state
	}
	return min(agreed, closed), true
}

// stateAt returns the state after the text before an offset. In a file with few
// quotes it goes back far, but each cell is read once for all workers.
func (f *File) stateAt(body io.ReaderAt, offset int64) (state, error) {
	if f.noQuotes {
		return unquoted, nil
	}
	from, maxRecord := max(offset-glance, 0), int64(f.maxRecord)
	if f.assumesShortRecords {
		if f.isSplit.Store(true); f.hasLongRecord.Load() {
			return 0, ErrLongRecord
		}
		from, maxRecord = max(offset-maxShortRecord-3, 0), maxShortRecord
	}
	all, err := f.summarize(body, from, offset)
	for err == nil && from > 0 {
		if s, ok := all.settled(offset-from > maxRecord+2); ok {
			return s, nil
		}
		to := from
		from = (to - 1) / cellSize * cellSize
		var earlier summary
		earlier, err = f.summarize(body, from, to)
		all = earlier.then(all)
	}
	return all[fieldStart].state, err
}

type memo struct {
	once sync.Once
	summary
	err error
}

var cellBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (f *File) summarize(body io.ReaderAt, from, to int64) (summary, error) {
	entry, _ := f.summaries.LoadOrStore([2]int64{from, to}, new(memo))
	m := entry.(*memo)
	m.once.Do(func() {
		buf := cellBuffers.Get().(*[128 << 10]byte)
		defer cellBuffers.Put(buf)
		for s := range states {
			m.summary[s].state = s
		}
		for ; from < to; from += int64(len(buf)) {
			window := buf[:min(to-from, int64(len(buf)))]
			if n, err := body.ReadAt(window, from); n < len(window) {
				m.err = err
				return
			}
			m.summary = m.then(f.summarizeText(view.String(window)))
		}
	})
	return m.summary, m.err
}

func (d dialect) summarizeText(text string) (a summary) {
	if strings.IndexByte(text, '"') < 0 {
		// Then all that counts is whether it has a line end, and how it finishes.
		text = text[max(strings.LastIndexAny(text, "\r\n"), 0):]
	}
	for s := range states {
		after, end := d.walk(s, text)
		a[s].state, a[s].ended = after, end > 0
	}
	return a
}
