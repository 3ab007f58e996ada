// Package child runs one Streaming command: it services the three pipes,
// enforces the inactivity timeout, and kills its descendants.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// BlockSize is how much goes through a pipe at a time.
const BlockSize = 128 << 10

// BufferMemory is the size of a process's buffers while no record exceeds BlockSize.
const BufferMemory = 2*inputBufferSize + 2*BlockSize + logBufferSize

// inputBufferSize leaves capacity for the record that completes a block.
const inputBufferSize = BlockSize + BlockSize/8

var (
	// ErrRecordTooLong reports output that exceeds Config.MaxRecord.
	ErrRecordTooLong = errors.New("printed a record longer than the limit")
	// ErrInputIgnored reports output that exceeds Config.MaxOutputBeforeRead.
	ErrInputIgnored = errors.New("read none of its input")
)

// Config says what to run, and what to do with what it prints.
type Config struct {
	// Args[0] is the program's path.
	Args, Env []string
	Dir       string
	// Timeout is how long the process may neither read nor write. 0 means no timeout.
	Timeout time.Duration
	// IgnoreExitStatus accepts a non-zero exit.
	IgnoreExitStatus bool
	// PipeSize is the requested capacity of standard input and output.
	PipeSize int

	// FindRecordsEnd returns the length of the whole records at the front of some output.
	// It runs on a goroutine of its own.
	FindRecordsEnd func(output string, last bool) (int, error)
	MaxRecord      int
	// Reserve is called by Write and Finish with the bytes that the output buffers need
	// beyond BufferMemory, before they are allocated. It may block.
	Reserve func(size int) error
	// Unbuffered delivers output after each read, instead of in full blocks.
	Unbuffered bool
	// MaxOutputBeforeRead is how many bytes the process may print without having
	// read any input. 0 means no limit.
	MaxOutputBeforeRead int64
	// Receive is called by Write and Finish with whole records, which are valid only
	// until it returns.
	Receive func(records string) error

	// Prefix starts the lines of standard error that are counters or a status.
	Prefix string
	// Log gets the other lines, and Status each status, on another goroutine.
	Log, Status func(line string)
}

// Process is a running command. One goroutine uses it, and must call Stop.
//
// Input and output each alternate between two buffers. The channels are
// unbuffered, so a side that takes one buffer is known to be done with the other.
type Process struct {
	config Config
	ctx    context.Context
	cmd    *exec.Cmd

	stdin, stdout, stderr pipe
	input                 chan []byte
	spare                 []byte
	output                chan []byte // nil once it has ended
	exited                chan error  // likewise
	written, logged       chan struct{}
	stopped               chan struct{}
	reserveRequests       chan int
	reserved              chan struct{}
	ticker                *time.Ticker

	inputBytes int64
	received   int64
	offered    atomic.Int64 // sent, plus the block being written
	sent       atomic.Int64
	activity   atomic.Int64
	readErr    error // set before output is closed
	log        log
	finished   bool
}

// Start starts a process. It ends early if ctx does.
func Start(ctx context.Context, config Config) (_ *Process, err error) {
	p := &Process{
		config: config, ctx: ctx, input: make(chan []byte), output: make(chan []byte), exited: make(chan error, 1),
		written: make(chan struct{}), logged: make(chan struct{}), stopped: make(chan struct{}),
		reserveRequests: make(chan int), reserved: make(chan struct{}, 1),
	}
	pipes := []*pipe{&p.stdin, &p.stdout, &p.stderr}
	for i := 0; i < len(pipes) && err == nil; i++ {
		*pipes[i], err = newPipe()
	}
	if err == nil {
		p.stdin.grow(config.PipeSize)
		p.stdout.grow(config.PipeSize)
		err = p.launch()
	}
	if err != nil {
		for _, each := range pipes {
			_, _ = each.r.Close(), each.w.Close()
		}
		return nil, err
	}
	// The read end of stdin stays open, so that what the process leaves unread is
	// known exactly, and a write never races with its exit.
	_, _ = p.stdout.w.Close(), p.stderr.w.Close()
	p.ticker = time.NewTicker(max(min(config.Timeout/8, time.Second), 10*time.Millisecond))
	if config.Timeout == 0 {
		p.ticker.Stop()
	}
	go p.write(p.input)
	go p.read(p.output)
	go p.readLog()
	return p, nil
}

func (p *Process) launch() error {
	started, exited := make(chan error), p.exited
	start := func(args []string) error {
		p.cmd = &exec.Cmd{
			Path: args[0], Args: args, Env: p.config.Env, Dir: p.config.Dir,
			Stdin: p.stdin.r, Stdout: p.stdout.w, Stderr: p.stderr.w, SysProcAttr: attributes(),
		}
		return p.cmd.Start()
	}
	go func() {
		runtime.LockOSThread() // Linux kills the process if the thread that started it ends
		defer runtime.UnlockOSThread()
		err := start(p.config.Args)
		if errors.Is(err, syscall.ENOEXEC) { // like Java, give a script with no #! line to the shell
			err = start(append([]string{"/bin/sh"}, p.config.Args...))
		}
		if started <- err; err == nil {
			exited <- p.cmd.Wait()
		}
	}()
	return <-started
}

func (p *Process) write(input <-chan []byte) {
	defer close(p.written)
	defer p.stdin.w.Close()
	for {
		select {
		case <-p.stopped:
			return
		case block, ok := <-input:
			if !ok {
				return
			}
			p.stdin.waitForCapacity(len(block), p.stopped)
			p.offered.Add(int64(len(block)))
			n, _ := p.stdin.w.Write(block) // it fails only once the process is stopped
			p.sent.Add(int64(n))
		}
	}
}

func (p *Process) read(output chan<- []byte) {
	defer close(output)
	buf, other := scan.Buffer(BlockSize), []byte(nil)
	reservedBytes := 0
	for n, last := 0, false; !last; {
		for n < len(buf) && !last {
			more, err := p.stdout.read(buf[n:])
			p.activity.Add(1)
			liveness.Report()
			if n, last = n+more, errors.Is(err, io.EOF); err != nil && !last {
				p.readErr = err
				return
			}
			if p.config.Unbuffered {
				break
			}
		}
		var recordsEnd int
		if recordsEnd, p.readErr = p.config.FindRecordsEnd(view.String(buf[:n]), last); p.readErr != nil {
			return
		}
		if recordsEnd == 0 && n > p.config.MaxRecord {
			p.readErr = fmt.Errorf("%w of %d bytes", ErrRecordTooLong, p.config.MaxRecord)
			return
		}
		rest := buf[recordsEnd:n]
		if recordsEnd > 0 {
			select {
			case output <- buf[:recordsEnd]:
				buf, other = other, buf
			case <-p.stopped:
				return
			}
		}
		if size := max(BlockSize, min(2*len(rest), p.config.MaxRecord+2), len(rest)+1); len(buf) != size && !last {
			if extraBytes := size + max(len(other), BlockSize) - 2*BlockSize; extraBytes != reservedBytes {
				if reservedBytes = extraBytes; !p.requestMemory(extraBytes) {
					return
				}
			}
			buf = scan.Buffer(size)
		}
		n = copy(buf, rest)
	}
}

// requestMemory has pump call Config.Reserve, on the goroutine that owns the process.
// It returns false if the process is stopped first.
func (p *Process) requestMemory(size int) bool {
	select {
	case p.reserveRequests <- size:
	case <-p.stopped:
		return false
	}
	select {
	case <-p.reserved:
		return true
	case <-p.stopped:
		return false
	}
}

// Write gives the process a block of input, and returns an empty buffer for the
// next. Once the process has ended, input is dropped and counts as Unread.
func (p *Process) Write(block []byte) ([]byte, error) {
	p.inputBytes += int64(len(block))
	if taken, err := p.pump(p.input, block); !taken {
		return block[:0], err
	}
	block, p.spare = p.spare, block
	if cap(block) < BlockSize || cap(block) > 4*BlockSize {
		block = scan.Buffer(inputBufferSize)
	}
	return block[:0], nil
}

// pump receives output until input takes the block, or the process has ended.
func (p *Process) pump(input chan<- []byte, block []byte) (taken bool, _ error) {
	var seen [2]int64
	var since time.Time // zero while the process is active
	for p.output != nil || p.exited != nil {
		select {
		case input <- block:
			return true, nil
		case records, ok := <-p.output:
			if !ok {
				if p.output = nil; p.readErr != nil {
					return false, p.getOutputError()
				}
			} else if err := p.receive(records); err != nil {
				return false, err
			}
			since = time.Time{}
		case size := <-p.reserveRequests:
			if err := p.config.Reserve(size); err != nil {
				return false, err
			}
			p.reserved <- struct{}{}
			since = time.Time{}
		case err := <-p.exited:
			if p.exited = nil; err != nil && !p.config.IgnoreExitStatus {
				return false, describeExit(err)
			}
		case <-p.ticker.C:
			if err := p.log.getError(); err != nil {
				return false, err
			}
			if now := [2]int64{p.activity.Load(), p.sent.Load() - int64(p.stdin.getQueuedBytes())}; since.IsZero() || now != seen {
				seen, since = now, time.Now()
				liveness.Report()
			} else if time.Since(since) >= p.config.Timeout {
				return false, p.timeout()
			}
		case <-p.ctx.Done():
			return false, p.ctx.Err()
		}
	}
	return false, p.ctx.Err()
}

// receive passes records to Config.Receive, and enforces MaxOutputBeforeRead.
func (p *Process) receive(records []byte) error {
	limit, previous := p.config.MaxOutputBeforeRead, p.received
	p.received += int64(len(records))
	// getQueuedBytes is read before offered, so a concurrent write cannot make them equal.
	if limit > 0 && previous <= limit && p.received > limit && int64(p.stdin.getQueuedBytes()) == p.offered.Load() {
		return fmt.Errorf("printed more than %d bytes and %w", limit, ErrInputIgnored)
	}
	return p.config.Receive(view.String(records))
}

// InputSize returns the number of bytes passed to Write.
func (p *Process) InputSize() int64 { return p.inputBytes }

// getOutputError prefers the exit status, since a crash may have cut a record short.
func (p *Process) getOutputError() error {
	if p.exited != nil {
		select {
		case err := <-p.exited:
			if p.exited = nil; err != nil && !p.config.IgnoreExitStatus {
				return describeExit(err)
			}
		case <-time.After(gracePeriod / 4):
		}
	}
	return p.readErr
}

func (p *Process) timeout() error {
	if p.exited == nil {
		return fmt.Errorf("exited, but left a process that has held its output open for %v", p.config.Timeout)
	}
	return fmt.Errorf("read and wrote nothing for %v; print reporter:status:TEXT to standard error now and then, or raise mapreduce.task.timeout", p.config.Timeout)
}

func describeExit(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case !ok:
		return err
	case exit.ExitCode() < 0:
		return fmt.Errorf("was ended by %v", exit)
	}
	return fmt.Errorf("exited with status %d", exit.ExitCode())
}

// gracePeriod is how long standard error may stay open after the rest has ended.
const gracePeriod = time.Second

// Finish ends the input, and receives the rest of the output. It returns how many
// bytes of input the process left unread.
func (p *Process) Finish() (unread int64, err error) {
	close(p.input)
	if _, err := p.pump(nil, nil); err != nil {
		return 0, err
	}
	// A writer that is waiting for capacity finishes as the pipe is emptied.
	left, err := io.Copy(io.Discard, p.stdin.r)
	<-p.written
	p.finished = p.awaitLog()
	p.Stop()
	return p.inputBytes - p.sent.Load() + left, errors.Join(err, p.log.getError())
}

// awaitLog reports whether standard error has ended. It gives up on a process that
// keeps it open, but not on a slow Log.
func (p *Process) awaitLog() bool {
	for start := p.log.bytes.Load(); ; {
		select {
		case <-p.logged:
			return true
		case <-time.After(gracePeriod):
			if p.log.waiting.Load() || p.log.bytes.Load() > start+2*logBufferSize {
				return false
			}
		}
	}
}

// Stop kills the process and all that it started, unless they have ended. It may
// be called again.
func (p *Process) Stop() {
	select {
	case <-p.stopped:
		return
	default:
	}
	close(p.stopped)
	p.ticker.Stop()
	kill(p.cmd.Process, !p.finished)
	if p.exited != nil {
		<-p.exited
	}
	_ = p.stdin.r.Close()
	p.awaitLog()
	_, _ = p.stdout.r.Close(), p.stderr.r.Close()
}
