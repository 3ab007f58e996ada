package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

const (
	// firstDraw spares a fast job a line that would only flicker.
	firstDraw = time.Second
	// Plain lines start at firstLine, and thin out until they are slowestLines apart.
	firstLine    = 10 * time.Second
	slowestLines = time.Minute

	eraseRest = "\x1b[K"
)

// A meter times the present phase.
type meter struct {
	started time.Time // the run
	// The phase, and when and how far along it was first seen.
	first riffle.Progress
	since time.Time
}

func (s *Screen) start() {
	s.meter.started = s.now()
	if s.nextDraw = s.meter.started.Add(firstLine); s.columns != nil {
		s.nextDraw = s.meter.started.Add(firstDraw)
	}
}

// Progress shows how far the job has come, if it is time to.
func (s *Screen) Progress(p riffle.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, m := s.now(), &s.meter
	if p.Stage != m.first.Stage || p.Phase != m.first.Phase || p.Done < m.first.Done {
		m.first, m.since = p, now
	}
	if p.Done > p.Total { // part of the input is a stream
		p.Total = 0
	}
	// With nothing read of a stream, the user may be typing it.
	if now.Before(s.nextDraw) || p.Done+p.Total == 0 {
		return
	}
	phase, figures := p.Phase, m.figures(p, now)
	if p.Name != "" {
		phase = "(" + truncateToWidth(stats.Escape(p.Name), s.width()/3) + ") " + phase
	}
	if p.Round > 0 { // the stage count is not known
		phase = fmt.Sprintf("round %d %s", p.Round, phase)
	} else if p.Stages > 1 {
		phase = fmt.Sprintf("stage %d/%d %s", p.Stage, p.Stages, phase)
	}
	switch elapsed := now.Sub(m.started); {
	case s.columns == nil:
		s.nextDraw = now.Add(min(max(elapsed/2, firstLine), slowestLines))
		_, _ = fmt.Fprintf(s.out, "[%s] %s %s\n", wholeSeconds(elapsed), phase, strings.Join(figures, ", "))
	case !s.yielded:
		s.drawn = true
		_, _ = io.WriteString(s.out, "\r"+s.progressLine(p, phase, figures)+eraseRest)
	}
}

// figures returns the share done, the bytes, the rate and the time left, as far as
// they are known.
func (m *meter) figures(p riffle.Progress, now time.Time) []string {
	figures := []string{size(p.Done)}
	if p.Total > 0 {
		figures = []string{fmt.Sprintf("%d%%", int(100*float64(p.Done)/float64(p.Total))), size(p.Done) + " of " + size(p.Total)}
	}
	if p.Done == m.first.Done || !now.After(m.since) {
		return figures
	}
	rate := float64(p.Done-m.first.Done) / now.Sub(m.since).Seconds()
	figures = append(figures, size(int64(rate))+"/s")
	if left := float64(p.Total-p.Done) / rate; left > 0 && left < 1e7 {
		figures = append(figures, wholeSeconds(max(time.Duration(left*float64(time.Second)), time.Second))+" left")
	}
	return figures
}

// progressLine fits the terminal, since a line that wrapped could not be redrawn.
func (s *Screen) progressLine(p riffle.Progress, phase string, figures []string) string {
	const longestFigures = len("100%  1000 MiB of 1000 MiB  1000 MiB/s  59m59s left")
	phase = phase + strings.Repeat(" ", max(len("reduce")-len(p.Phase), 0)+1)
	room, text := s.width()-len(phase), strings.Join(figures, "  ")
	for len(text) > room && len(figures) > 1 {
		figures = append(figures[:1], figures[2:]...) // the share and the time left go last
		text = strings.Join(figures, "  ")
	}
	if len(text) > room {
		return strings.ToValidUTF8((phase + text)[:s.width()], "")
	}
	bar := ""
	if cells := min(room-max(longestFigures, len(text))-1, 40); cells >= 5 && p.Total > 0 {
		done := int(float64(cells) * float64(p.Done) / float64(p.Total))
		bar = s.paint(cyan, strings.Repeat("█", done)) + s.paint(faint, strings.Repeat("░", cells-done)) + " "
	}
	return s.paint(bold, phase) + bar + text
}
