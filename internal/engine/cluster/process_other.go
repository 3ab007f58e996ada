//go:build !unix

package cluster

import (
	"io"
	"os"
	"syscall"
)

// Such a system can submit a job, but launch.sh starts no task on it.

func openPipes() (io.Reader, io.Writer) { return os.Stdin, os.Stdout }
func openStatusPipe() io.Writer         { return os.Stderr }
func waitForHangup()                    { select {} }
func detached() *syscall.SysProcAttr    { return nil }
func terminate(p *os.Process) error     { return p.Kill() }
