package text

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/view"
)

// lineEnds is the syntax of lines that end in LF, CR or CRLF.
type lineEnds struct{}

func (lineEnds) Whole(text string) int {
	text = strings.TrimSuffix(text, "\r") // its LF may be yet to come
	return strings.LastIndexAny(text, "\r\n") + 1
}

func (lineEnds) Start(body io.ReaderAt, from, to int64) (int64, error) {
	return search(body, from, to, 1, func(window string, i int) int {
		for ; i < len(window); i++ {
			if before := window[i-1]; before == '\n' || before == '\r' && window[i] != '\n' {
				return i
			}
		}
		return -1
	})
}

// delimiter is the syntax of records that end in a fixed string.
type delimiter string

func (d delimiter) Whole(text string) int {
	last := strings.LastIndex(text, string(d))
	if last < 0 {
		return 0
	}
	if !d.overlapped(text, last) {
		return last + len(d)
	}
	for end := 0; ; {
		i := strings.Index(text[end:], string(d))
		if i < 0 {
			return end
		}
		end += i + len(d)
	}
}

// Start passes over a delimiter that overlaps an earlier one, such as the
// second "\n\n" in "\n\n\n": only reading from the front tells if it counts.
func (d delimiter) Start(body io.ReaderAt, from, to int64) (int64, error) {
	return search(body, from, to, 2*len(d), func(window string, first int) int {
		for i := max(first-len(d), 0); ; i++ {
			n := strings.Index(window[i:len(window)-1], string(d))
			if n < 0 {
				return -1
			}
			if i += n; !d.overlapped(window, i) {
				return i + len(d)
			}
		}
	})
}

func (d delimiter) overlapped(text string, at int) bool {
	return strings.Contains(text[max(at-len(d)+1, 0):at+len(d)-1], string(d))
}

// search returns the first offset in [from, to) that find accepts, or to. find
// gets a window on body and the index to start at, which has behind bytes
// before it unless body starts sooner. It returns an index or -1.
func search(body io.ReaderAt, from, to int64, behind int, find func(window string, first int) int) (int64, error) {
	for size := int64(4 << 10); from < to; size = min(2*size, 1<<20) {
		start, end := max(from-int64(behind), 0), min(from+size, to)
		window := make([]byte, end-start)
		if n, err := body.ReadAt(window, start); n < len(window) {
			return 0, err
		}
		if i := find(view.String(window), int(from-start)); i >= 0 {
			return start + int64(i), nil
		}
		from = end
	}
	return to, nil
}

// cuts lists the start of every PerSplit'th record.
func (l Lines) cuts(ctx context.Context, file *io.SectionReader) ([]int64, error) {
	if mark, _ := bufio.NewReader(io.NewSectionReader(file, 0, 2)).Peek(2); input.IsUTF16(string(mark)) {
		return nil, errors.New("UTF-16 text cannot be split by lines; convert it to UTF-8")
	}
	r, err := l.NewReader(ctx, input.TextSection(file, l.syntax()))
	if err != nil {
		return nil, err
	}
	var cuts []int64
	for count := 0; ctx.Err() == nil; {
		records, err := r.Read()
		if errors.Is(err, io.EOF) {
			return cuts, nil
		} else if err != nil {
			return nil, err
		}
		for i := range records {
			if count > 0 && count%l.PerSplit == 0 {
				at, _ := r.Locate(i)
				cuts = append(cuts, at.Offset)
			}
			count++
		}
	}
	return nil, ctx.Err()
}
