package report

import (
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// A fakeScreen runs on a clock that the test moves. With 0 columns it is no terminal.
type fakeScreen struct {
	*Screen
	text  strings.Builder
	clock time.Time
}

func newFakeScreen(columns int) *fakeScreen {
	f := &fakeScreen{clock: time.Unix(0, 0)}
	f.Screen = &Screen{out: &f.text, now: func() time.Time { return f.clock }}
	if columns > 0 {
		f.columns = func() int { return columns }
	}
	f.start()
	return f
}

// mapFor reports each tenth of a second on mapping 10 MiB a second.
func (f *fakeScreen) mapFor(d time.Duration, total int64) {
	for done := int64(0); done <= int64(d/(100*time.Millisecond)); done++ {
		f.Progress(riffle.Progress{Stage: 1, Stages: 1, Phase: "map", Done: done << 20, Total: total})
		f.clock = f.clock.Add(100 * time.Millisecond)
	}
}

func (f *fakeScreen) lastLine() string {
	text := f.text.String()
	return strings.TrimSuffix(text[strings.LastIndexByte(text, '\r')+1:], eraseRest)
}

func TestAFastJobDrawsNothing(t *testing.T) {
	f := newFakeScreen(80)
	f.mapFor(900*time.Millisecond, 1<<30)
	if f.Summary(&riffle.Report{Seconds: 0.9}); f.text.String() != "Done in 900ms\n" {
		t.Errorf("got %q", f.text.String())
	}
}

func TestProgressFitsTheTerminal(t *testing.T) {
	want := map[int]string{
		80: "map    ████████░░░░░░░░░░░░ 40%  40 MiB of 100 MiB  10 MiB/s  6s left",
		50: "map    40%  40 MiB of 100 MiB  10 MiB/s  6s left",
		24: "map    40%  6s left",
	}
	for columns := 1; columns < 200; columns++ {
		f := newFakeScreen(columns)
		f.mapFor(4*time.Second, 100<<20)
		if line := f.lastLine(); utf8.RuneCountInString(line) >= columns || want[columns] != "" && line != want[columns] {
			t.Errorf("in %d columns: %q", columns, line)
		}
	}
}

func TestProgressOfAStream(t *testing.T) {
	for _, total := range []int64{0, 1 << 20} { // alone, and after a file
		f := newFakeScreen(80)
		if f.mapFor(4*time.Second, total); f.lastLine() != "map    40 MiB  10 MiB/s" {
			t.Errorf("got %q", f.lastLine())
		}
	}
}

func TestPlainLinesAreOccasional(t *testing.T) {
	f := newFakeScreen(0)
	f.mapFor(time.Hour, 100<<30)
	text := f.text.String()
	if lines := strings.Count(text, "\n"); lines < 60 || lines > 70 || strings.ContainsAny(text, "\r\x1b") ||
		!strings.HasPrefix(text, "[10s] map 0%, 100 MiB of 100 GiB, 10 MiB/s, 2h50m30s left\n[20s] ") {
		t.Errorf("%d lines: %.200q", lines, text)
	}
}

func TestOtherTextTakesTheLine(t *testing.T) {
	f := newFakeScreen(80)
	f.mapFor(2*time.Second, 1<<30)
	f.text.Reset()
	logger := slog.New(f.Handler()).With("id", "a\x1b")
	logger.Info("only if verbose")
	logger.Log(t.Context(), stats.LevelNotice, "submitted", "n", 1)
	logger.Warn("slow")
	if want := "\r" + eraseRest + `submitted  id=a\x1b  n=1` + "\n" + `Warning: slow  id=a\x1b` + "\n"; f.text.String() != want {
		t.Errorf("got %q, want %q", f.text.String(), want)
	}

	f.mapFor(time.Second, 1<<30)
	f.text.Reset()
	_, _ = io.WriteString(f.YieldTo(&f.text), "output\n")
	if f.mapFor(time.Second, 1<<30); f.text.String() != "\r"+eraseRest+"output\n" {
		t.Errorf("got %q", f.text.String())
	}
}

func TestProgressShowsStageName(t *testing.T) {
	var out strings.Builder
	screen := &Screen{out: &out, now: time.Now}
	screen.Progress(riffle.Progress{Stage: 2, Stages: 5, Name: "sales\x1b", Phase: "map", Done: 1, Total: 2})
	screen.nextDraw = time.Time{}
	screen.Progress(riffle.Progress{Stage: 9, Stages: 9, Name: "ranks", Round: 3, Phase: "reduce", Done: 1, Total: 2})
	for _, expected := range []string{`stage 2/5 (sales\x1b) map 50%`, "round 3 (ranks) reduce 50%"} {
		if !strings.Contains(out.String(), expected) {
			t.Errorf("expected %q in %q", expected, &out)
		}
	}
}

func TestSummaryMarksResumedStages(t *testing.T) {
	var out strings.Builder
	screen := &Screen{out: &out, now: time.Now}
	screen.Summary(&riffle.Report{Stages: []*stats.Stage{
		{Name: "links", Node: 1, Resumed: true}, {Name: "ranks", Node: 2, Round: 1, Resumed: true}, {Name: "ranks", Node: 2, Round: 2},
	}})
	for _, expected := range []string{"Stage 1 (links), resumed from a checkpoint\n", "Stage 2 (ranks), total of 2 rounds, 1 resumed\n"} {
		if !strings.Contains(out.String(), expected) {
			t.Errorf("expected %q in %q", expected, &out)
		}
	}
}
