package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Command runs one of a cluster's own commands, and passes each line that it
// prints to watch, which may be nil. If ctx ends, the command is asked to stop.
// An error holds the last of what it printed, without Java's stack traces.
func Command(ctx context.Context, env []string, watch func(line string), name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	log := &commandLog{watch: watch}
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), env...), log, log, detached()
	cmd.Cancel, cmd.WaitDelay = func() error { return terminate(cmd.Process) }, 30*time.Second
	if err := cmd.Run(); err != nil {
		_, _ = log.Write([]byte("\n"))
		return fmt.Errorf("%s: %w%s", name, err, strings.Join(log.last, ""))
	}
	return nil
}

type commandLog struct {
	watch   func(string)
	partial []byte
	last    []string
}

func (l *commandLog) Write(b []byte) (int, error) {
	const keep = 8
	l.partial = append(l.partial, b...)
	for {
		text, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(b), nil
		}
		line := strings.TrimRight(string(text), "\r")
		if l.partial = rest; l.watch != nil {
			l.watch(line)
		}
		if line != "" && line[0] != '\t' && !strings.Contains(line, " INFO ") {
			l.last = append(l.last[max(len(l.last)-keep+1, 0):], "\n  "+line)
		}
	}
}
