package report

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/riffle-mr/riffle/internal/stats"
)

// Screen shows a run on a terminal, or in plain lines elsewhere. Its methods are
// safe to call at once. What it cannot write is dropped: that must not fail a job.
type Screen struct {
	out     io.Writer
	verbose bool
	colour  bool
	// columns returns the terminal's present width. It is nil for anything else.
	columns func() int
	now     func() time.Time

	mu       sync.Mutex
	meter    meter
	nextDraw time.Time
	drawn    bool // the cursor is on a line of progress
	yielded  bool // the job's output has the terminal
}

// NewScreen starts showing a run on f.
func NewScreen(f *os.File, verbose bool) *Screen {
	s := &Screen{out: f, verbose: verbose, now: time.Now}
	if fd := int(f.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		s.colour = os.Getenv("NO_COLOR") == ""
		s.columns = func() int {
			columns, _, _ := term.GetSize(fd) // 0 means unknown
			return columns
		}
	}
	s.start()
	return s
}

// width is how much of a line may be used. Filling its last column would wrap it.
func (s *Screen) width() int {
	if s.columns != nil {
		if columns := s.columns(); columns > 0 {
			return columns - 1
		}
	}
	return 79
}

// Styles are parameters of the terminal's "select graphic rendition".
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "33"
	cyan   = "36"
)

func (s *Screen) paint(style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// print writes whole lines in place of the progress, which its next report redraws.
func (s *Screen) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		text, s.drawn = "\r"+eraseRest+text, false
	}
	if text != "" {
		_, _ = io.WriteString(s.out, text)
	}
}

// YieldTo returns w wrapped so that its first write ends the progress line. It is
// for output that may reach the same terminal.
func (s *Screen) YieldTo(w io.Writer) io.Writer { return &yielder{w: w, screen: s} }

type yielder struct {
	w      io.Writer
	screen *Screen
	once   sync.Once
}

func (y *yielder) Write(b []byte) (int, error) {
	y.once.Do(func() {
		y.screen.mu.Lock()
		y.screen.yielded = true
		y.screen.mu.Unlock()
		y.screen.print("")
	})
	return y.w.Write(b)
}

// Handler returns a handler that prints notices and warnings, and if the screen
// is verbose also information.
func (s *Screen) Handler() slog.Handler { return handler{screen: s} }

type handler struct {
	screen *Screen
	attrs  []slog.Attr
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= stats.LevelNotice || h.screen.verbose && level >= slog.LevelInfo
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.screen, slices.Concat(h.attrs, attrs)}
}

// WithGroup leaves the name out: these lines are for people.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	switch r.Message {
	case stats.LogFinding, stats.LogDone, stats.LogFailed:
		return nil // the summary says it better
	}
	var line strings.Builder
	if r.Level >= slog.LevelWarn {
		line.WriteString(h.screen.paint(yellow, "Warning: "))
	}
	line.WriteString(stats.EscapeLines(r.Message))
	add := func(a slog.Attr) bool {
		fmt.Fprintf(&line, "  %s%s", h.screen.paint(faint, stats.Escape(a.Key)+"="), stats.Escape(a.Value.Resolve().String()))
		return true
	}
	for _, a := range h.attrs {
		add(a)
	}
	r.Attrs(add)
	h.screen.print(line.String() + "\n")
	return nil
}
