//go:build unix

package cluster

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// The descriptors that launch.sh gives a task.
const inFD, outFD, statusFD = 3, 4, 5

func openPipes() (io.Reader, io.Writer) {
	unix.CloseOnExec(inFD)
	unix.CloseOnExec(outFD)
	return os.NewFile(inFD, "shuffle input"), os.NewFile(outFD, "shuffle output")
}

func openStatusPipe() io.Writer {
	unix.CloseOnExec(statusFD)
	return os.NewFile(statusFD, "status")
}

// waitForHangup returns once nothing reads the task's output.
func waitForHangup() {
	for {
		// Some systems report a hang-up only beside an event, and this one never comes.
		if _, err := unix.Poll([]unix.PollFd{{Fd: outFD, Events: unix.POLLPRI}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// detached keeps the terminal's Ctrl-C from a command, which is stopped in order.
func detached() *unix.SysProcAttr { return &unix.SysProcAttr{Setpgid: true} }

func terminate(p *os.Process) error { return unix.Kill(-p.Pid, unix.SIGTERM) }
