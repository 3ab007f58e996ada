//go:build integration && unix

package cli_test

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A terminal is a shell in a tmux server of its own.
type terminal struct {
	t           *testing.T
	dir, socket string
}

func newTerminal(t *testing.T, columns int, files map[string]string) *terminal {
	sockets := must(os.MkdirTemp("", "tmux")) // the test's own directory is too long a path for one
	m := &terminal{t, workspace(t, files), filepath.Join(sockets, "s")}
	m.tmux("new-session", "-d", "-x", strconv.Itoa(columns), "-y", "40", "-c", m.dir, "env", "-u", "NO_COLOR", "PS1=$ ", "sh")
	t.Cleanup(func() {
		m.tmux("kill-server")
		_ = os.RemoveAll(sockets)
	})
	m.tmux("pipe-pane", "cat >"+filepath.Join(m.dir, ".raw"))
	m.await(`^\$`)
	return m
}

func (m *terminal) tmux(args ...string) string {
	out, err := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", m.socket}, args...)...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (m *terminal) enter(command string) { m.tmux("send-keys", command, "Enter") }

// await waits until the screen matches a pattern, and returns it.
func (m *terminal) await(pattern string) (screen string) {
	m.t.Helper()
	if !eventually(func() bool {
		screen = strings.TrimSpace(m.tmux("capture-pane", "-p"))
		return regexp.MustCompile(pattern).MatchString(screen)
	}) {
		m.t.Fatalf("the screen does not match %s:\n%s", pattern, screen)
	}
	return screen
}

// raw returns all that the terminal has been sent, once that ends in a prompt.
func (m *terminal) raw() (sent string) {
	eventually(func() bool {
		text, _ := os.ReadFile(filepath.Join(m.dir, ".raw"))
		sent = string(text)
		return len(sent) > 2 && strings.HasSuffix(sent, "$ ")
	})
	return sent
}

// release lets the job past the point where it awaits a file.
func (m *terminal) release(name string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), nil, 0o666); err != nil {
		m.t.Fatal(err)
	}
}

// gated stops twice while mapping, and once while reducing.
var gated = map[string]string{"in": lines(9000, "key a#") + "await 1\n" + lines(9000, "key b#") + "await 2\nkey await 3\n" + lines(9000, "key c#")}

const gatedFlags = " --workers 1 --split-size 16KiB in "

func TestProgressOnATerminal(t *testing.T) {
	for _, c := range []struct {
		name, prefix string
		columns      int
		mapping      string
	}{
		{"wide", "", 100, `█+░+ \d+%  \d+ KiB of \d+ KiB  [\d.]+ KiB/s  \w+ left`},
		{"narrow without colour", "NO_COLOR=1 ", 30, `\d+%  ([\d.]+ KiB/s  )?\w+ left`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			m := newTerminal(t, c.columns, gated)
			m.enter(c.prefix + "probe" + gatedFlags + "out")
			m.await(`out\nmap +[█░ ]*[23]\d%.*$`)
			m.release("1")
			m.await(`out\nmap +` + strings.Replace(c.mapping, `\d+%`, `6\d%`, 1) + `$`)
			m.release("2")
			m.await(`out\nreduce [█░ ]*\d+%.*$`)
			m.release("3")
			m.await(`out\nDone in [^%]*\n\$$`)
			if coloured := regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(m.raw()); coloured != (c.prefix == "") {
				t.Errorf("coloured: %v", coloured)
			}
		})
	}
}

func TestInterruptOnATerminal(t *testing.T) {
	m := newTerminal(t, 100, gated)
	m.enter("probe" + gatedFlags + "out")
	m.await(`\nmap .*%`)
	m.tmux("send-keys", "C-c")
	m.await(`out\nprobe: interrupt[^%]*\n\$$`)
}

func TestOutputOnTheSameTerminal(t *testing.T) {
	m := newTerminal(t, 100, map[string]string{"in": "key a\nawait 1\n"})
	m.enter("probe in - | cat")
	m.await(`\nmap .*%`)
	m.release("1")
	if screen := m.await(`Done in[^$]*\$$`); !regexp.MustCompile(`(?m)^a +1$|^a\t1$`).MatchString(screen) || strings.Contains(screen, "%") {
		t.Errorf("the screen is:\n%s", screen)
	}
}

func TestAFastJobDoesNotFlicker(t *testing.T) {
	for range 10 { // a busy machine makes any job slow
		m := newTerminal(t, 100, map[string]string{"in": lines(100, `key \x1b]2;taken\a\x1b[2J`)})
		m.enter("probe in out")
		screen := m.await(`(?s)^\$ probe in out\nDone in .*The key "\\x1b\]2;taken\\a\\x1b\[2J" holds.*\n\$$`)
		if !regexp.MustCompile(`Done in \S+ms`).MatchString(screen) {
			continue
		}
		if sent := m.raw(); regexp.MustCompile(`\r[^\n]|\x1b\[K|\x1b]`).MatchString(sent) {
			t.Errorf("the terminal was sent %q", sent)
		}
		return
	}
	t.Fatal("no run took under a second")
}

func TestFindingsOnATerminal(t *testing.T) {
	m := newTerminal(t, 92, map[string]string{"clicks.tsv": clicks()})
	m.enter("clickstream clicks.tsv out")
	m.await(`(?s)\n  0 .* empty\n  1 .* empty\n  2 .* █+\n\n! The partitioner left partitions 0 and 1 empty.*"IN", "US", "india " and "DE" went to 2.*\n\$$`)
	if *pictures == "" {
		return
	}
	styles := map[string]string{"1": "font-weight:700;", "2": "opacity:.65;", "32": "color:#5fd18a;", "33": "color:#f3bd5c;", "36": "color:#4fc1d9;"}
	style, screen := "", html.EscapeString(strings.TrimRight(m.tmux("capture-pane", "-p", "-e"), "$ \n"))
	screen = regexp.MustCompile(`\x1b\[[\d;]*m`).ReplaceAllStringFunc(screen, func(code string) string {
		for part := range strings.SplitSeq(code[2:len(code)-1], ";") {
			if style += styles[part]; styles[part] == "" {
				style = ""
			}
		}
		return `</span><span style="` + style + `">`
	})
	page := filepath.Join(m.dir, "terminal.html")
	if err := os.WriteFile(page, []byte(`<!doctype html><meta charset="utf-8"><body style="margin:0;background:#14171d;color:#e6e9ef">`+
		`<pre style="margin:0;padding:18px;font:15px/1.4 'DejaVu Sans Mono',monospace"><span>`+screen), 0o666); err != nil {
		t.Fatal(err)
	}
	b := newBrowser(t)
	b.open(page)
	b.emulate(860, "dark")
	b.photograph(filepath.Join(*pictures, "terminal.png"))
}
