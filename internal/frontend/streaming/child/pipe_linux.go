package child

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pipe is paced. Most commands read and write 4 KiB at a time, and a peer that
// blocked on the pipe would be woken for each; one that sleeps instead moves the
// same bytes in a few large calls. For the same reason it stays out of Go's poller.
type pipe struct {
	r, w     *os.File
	capacity int
	reads    int
}

const (
	minPollInterval = 200 * time.Microsecond
	maxPollInterval = 10 * time.Millisecond
)

func newPipe() (pipe, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return pipe{}, os.NewSyscallError("pipe", err)
	}
	return pipe{r: os.NewFile(uintptr(fds[0]), "pipe"), w: os.NewFile(uintptr(fds[1]), "pipe")}, nil
}

// grow asks for a larger pipe. One that is refused keeps its size, and is not paced.
func (p *pipe) grow(size int) {
	p.capacity, _ = unix.FcntlInt(p.r.Fd(), unix.F_SETPIPE_SZ, size)
}

// getQueuedBytes returns the bytes that are in the pipe.
func (p *pipe) getQueuedBytes() (n int) {
	if conn, err := p.r.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}

// waitForCapacity returns once n bytes are likely to fit, or stop is closed.
func (p *pipe) waitForCapacity(n int, stop <-chan struct{}) {
	for pause := minPollInterval; n <= p.capacity/2 && p.getQueuedBytes()+n > p.capacity-p.capacity/16; pause = min(pause+pause/2, maxPollInterval) {
		select {
		case <-stop:
			return
		default:
			sleepPrecisely(pause)
		}
	}
}

func (p *pipe) read(b []byte) (int, error) {
	n, err := p.r.Read(b)
	if p.reads++; err == nil && n < min(len(b), p.capacity/16) && p.reads > 8 {
		sleepPrecisely(minPollInterval)
	}
	return n, err
}

// sleepPrecisely is finer than time.Sleep, which rounds up to a millisecond.
func sleepPrecisely(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&t, nil) // a signal only shortens it
}
