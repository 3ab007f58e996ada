package child

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/stats"
)

const (
	// logBufferSize is the longest line of standard error that is taken as one token.
	logBufferSize = 64 << 10
	// tailSize is how much of the end of standard error a failure shows.
	tailSize = 4 << 10
)

// Counter names a counter that a process reported.
type Counter struct{ Group, Name string }

// A log is what is kept of standard error. Its size does not grow with the text.
type log struct {
	bytes   atomic.Int64
	waiting atomic.Bool // for the process to write more

	mu       sync.Mutex
	counters map[Counter]int64
	status   string
	tail     []byte
	err      error
}

type logReader struct{ *Process }

func (r logReader) Read(b []byte) (int, error) {
	r.log.waiting.Store(true)
	n, err := r.stderr.r.Read(b)
	r.log.waiting.Store(false)
	r.log.bytes.Add(int64(n))
	r.activity.Add(1)
	liveness.Report()
	return n, err
}

func (p *Process) readLog() {
	defer close(p.logged)
	lines := bufio.NewScanner(logReader{p})
	lines.Buffer(nil, logBufferSize)
	complete := true // the last token ended its line
	lines.Split(func(data []byte, last bool) (int, []byte, error) {
		end := bytes.IndexAny(data, "\r\n")
		if complete = end >= 0 || last; end >= 0 {
			return end + 1, data[:end], nil
		}
		if len(data) == logBufferSize || last && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for first := true; lines.Scan(); first = complete {
		if line := lines.Text(); line != "" {
			p.handleLine(line, first && complete)
		}
	}
}

func (p *Process) handleLine(line string, complete bool) {
	if report, ok := strings.CutPrefix(line, p.config.Prefix); ok && complete {
		if status, ok := strings.CutPrefix(report, "status:"); ok {
			p.log.setStatus(strings.TrimSpace(status))
			p.config.Status(strings.TrimSpace(status))
			return
		}
		if counter, n, ok := parseCounter(report); ok {
			p.log.count(counter, n)
			return
		}
		line += " (ignored: write " + p.config.Prefix + "counter:GROUP,NAME,NUMBER or " + p.config.Prefix + "status:TEXT)"
	}
	p.log.appendTail(line)
	p.config.Log(line)
}

func parseCounter(report string) (_ Counter, n int64, ok bool) {
	report, ok = strings.CutPrefix(report, "counter:")
	group, report, _ := strings.Cut(strings.TrimSpace(report), ",")
	name, amount, _ := strings.Cut(report, ",")
	n, err := strconv.ParseInt(amount, 10, 64)
	return Counter{group, name}, n, ok && err == nil
}

func (l *log) count(c Counter, n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counters == nil {
		l.counters = map[Counter]int64{}
	}
	if len(c.Group)+len(c.Name) > maxCounterName {
		l.err = fmt.Errorf("reported a counter whose group and name are over %d bytes: %s", maxCounterName, stats.Clip(c.Group+","+c.Name))
	} else if _, known := l.counters[c]; known || len(l.counters) < stats.MaxCounters {
		l.counters[c] += n
	} else {
		l.err = fmt.Errorf("reported more than %d counters; print what varies this much as keys", stats.MaxCounters)
	}
}

const maxCounterName = 1 << 10

func (l *log) setStatus(status string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status = status
}

func (l *log) appendTail(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = append(append(l.tail, line[max(len(line)-tailSize, 0):]...), '\n')
	if len(l.tail) > 4*tailSize {
		l.tail = l.tail[:copy(l.tail, l.tail[len(l.tail)-2*tailSize:])]
	}
}

func (l *log) getError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Counters calls add with each counter that the process reported.
func (p *Process) Counters(add func(group, name string, n int64)) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	for c, n := range p.log.counters {
		add(c.Group, c.Name, n)
	}
}

// HasLogged reports whether standard error had a line other than a counter or status.
func (p *Process) HasLogged() bool {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return len(p.log.tail) > 0
}

// FormatLogTail returns the last status and the end of standard error, as lines to
// follow an error message.
func (p *Process) FormatLogTail() (text string) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	if p.log.status != "" {
		text = "\nIts last status: " + stats.Clip(p.log.status)
	}
	tail := strings.TrimSuffix(string(p.log.tail), "\n")
	if len(tail) > tailSize {
		tail = "…" + strings.ToValidUTF8(tail[len(tail)-tailSize:], "")
	}
	if tail != "" {
		text += "\nIts standard error:\n\t" + strings.ReplaceAll(tail, "\n", "\n\t")
	}
	return text
}
