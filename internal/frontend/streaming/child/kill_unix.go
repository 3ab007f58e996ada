//go:build unix && !linux

package child

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// kill ends a process's group.
func kill(leader *os.Process, _ bool) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
