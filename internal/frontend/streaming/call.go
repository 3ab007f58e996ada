package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/riffle-mr/riffle/internal/frontend/streaming/child"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/stats"
)

const (
	// maxUnreadBytes is the input that a command can leave unread on Hadoop: what its
	// buffer and the pipe hold.
	maxUnreadBytes = 192 << 10
	// stopEarlyKey is Hadoop's way to allow more.
	stopEarlyKey = "stream.minRecWrittenToEnableSkip_"
	// maxOutputBeforeRead stops a command such as yes before it fills the disk.
	maxOutputBeforeRead = 256 << 20
	// maxPartitionLine is the longest line, in bytes, that a partitioner may print.
	maxPartitionLine = 1 << 10
	// maxShownLogBytes is how many bytes of the commands' standard error a job shows.
	maxShownLogBytes = 256 << 10
	// pipeMemory is the kernel memory that all of a job's pipes may take.
	pipeMemory = 16 << 20
)

// A call is one process of a command.
type call struct {
	*command
	process *child.Process
	buffer  []byte
	// discard drops the counters, and is for receive to consult too.
	discard bool
	err     error
	// outputErr is set by receive to stop a process whose output is invalid.
	outputErr error

	account *memory.Account
	// bufferMemory is for child.BufferMemory and long input records, and outputMemory
	// for long output records.
	bufferMemory, outputMemory memory.Reservation
}

// send gives the process a pair, and may receive others. It returns false once the
// call has failed.
func (c *call) send(key, value datum) bool {
	if size := len(key.data) + len(value.data); size > child.BlockSize && !c.reserveInput(size) {
		return false
	}
	c.buffer = c.in.append(c.buffer, key, value)
	return len(c.buffer) < child.BlockSize || c.flush()
}

// reserveInput waits for the memory to send records of recordSize bytes, one in each of
// the process's two input buffers.
func (c *call) reserveInput(recordSize int) bool {
	if size := int64(child.BufferMemory + 2*recordSize); c.err == nil && size > c.bufferMemory.Size() {
		c.err = c.account.Resize(&c.bufferMemory, size)
	}
	return c.err == nil
}

func (c *call) flush() bool {
	if c.err == nil && len(c.buffer) > 0 {
		c.buffer, c.err = c.process.Write(c.buffer)
	}
	return c.err == nil
}

// call runs a command, to which sendInput sends pairs. A pair that receive gets is valid
// only until it returns.
func (w *workspace) call(command *command, sendInput func(*call) error, receive emitFunc) error {
	c := &call{command: command, account: w.task.Account}
	defer c.bufferMemory.Release()
	defer c.outputMemory.Release()
	if !c.reserveInput(0) {
		return c.err
	}
	args, err := command.resolveArguments(w.getPath(workDirectory), w.env)
	if err == nil {
		budget := w.task.Env.Budget
		config := child.Config{
			Args: args, Env: w.env, Dir: w.getPath(workDirectory), Timeout: w.timeout, IgnoreExitStatus: w.ignoreExitStatus,
			PipeSize:       min(pipeMemory/2/budget.Workers, 1<<20),
			FindRecordsEnd: command.out.findRecordsEnd, MaxRecord: budget.MaxRecord(), Prefix: w.reporterPrefix,
			Reserve: func(size int) error { return c.account.Resize(&c.outputMemory, int64(size)) },
			Receive: func(records string) error {
				if !c.discard {
					command.out.forEachPair(records, receive)
				}
				return cmp.Or(w.err, c.outputErr)
			},
			Log:    func(line string) { w.logLine(command, line) },
			Status: func(status string) { w.logger.InfoContext(w.task, command.role+" "+w.name+": "+status) },
		}
		if command == w.partitioner {
			config.Unbuffered, config.MaxRecord = true, maxPartitionLine
		}
		if !w.mayStopEarly {
			config.MaxOutputBeforeRead = maxOutputBeforeRead
		}
		c.process, err = child.Start(w.task, config)
	}
	if err != nil {
		return w.newStartError(command, err)
	}
	defer c.process.Stop()
	if err := sendInput(c); err != nil && c.err == nil {
		return err
	}
	if c.flush() {
		var unread int64
		if unread, c.err = c.process.Finish(); c.err == nil && unread > 0 {
			c.err = w.checkUnreadInput(c, unread)
		}
	}
	if w.err != nil {
		return w.err
	}
	if c.err != nil {
		c.process.Stop()
		return w.wrapError(fmt.Errorf("%v %w%s%s%s", command, c.err, w.suggestRemedy(c), c.process.FormatLogTail(), command.formatHints(w.getPath(workDirectory))))
	}
	if !c.discard && !w.discardCounters {
		c.process.Counters(w.task.Count)
	}
	return nil
}

func (w *workspace) newStartError(command *command, err error) error {
	return w.wrapError(fmt.Errorf("%v cannot start: %w", command, err))
}

// suggestRemedy returns the suffix for the error of a call that exceeded a limit.
func (w *workspace) suggestRemedy(c *call) string {
	switch {
	case errors.Is(c.err, child.ErrInputIgnored):
		return "; if it is a generator that terminates, set -D " + stopEarlyKey + "=0"
	case !errors.Is(c.err, child.ErrRecordTooLong):
		return ""
	case c.command == w.partitioner:
		return "; it must print one partition number on each line"
	}
	return "; check -io and the line breaks, or raise --memory"
}

// checkUnreadInput fails a command that exited with status 0 and unread input, if
// that suggests a masked failure, such as a crash early in a shell pipeline.
//
// A command that stops deliberately, like head, writes nothing to standard error.
// Such a reducer may leave any amount unread, and another command as much as on Hadoop.
func (w *workspace) checkUnreadInput(c *call, unreadBytes int64) error {
	command := c.command
	failed := unreadBytes > maxUnreadBytes && command != w.reducer
	if c.process.HasLogged() {
		failed = unreadBytes > maxUnreadBytes || unreadBytes < c.process.InputSize()
	}
	if failed && !w.mayStopEarly && !w.ignoreExitStatus {
		return fmt.Errorf("exited with status 0, but left %d bytes of its input unread; if that is intended, set -D %s=0", unreadBytes, stopEarlyKey)
	}
	if _, warned := w.warned.LoadOrStore(command, true); !warned {
		w.logger.WarnContext(w.task, fmt.Sprintf("%v ended before it had read all its input", command))
	}
	return nil
}

func (w *workspace) logLine(command *command, line string) {
	level := stats.LevelNotice
	if total := w.logged.Add(int64(len(line))); total > maxShownLogBytes {
		if level = slog.LevelInfo; total-int64(len(line)) <= maxShownLogBytes {
			w.logger.WarnContext(w.task, "the commands write much to standard error; only --verbose shows the rest")
		}
	}
	if w.logger.Enabled(w.task, level) {
		w.logger.Log(w.task, level, command.role+" "+w.name+": "+line)
	}
}
