//go:build !unix

package child

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

func kill(leader *os.Process, _ bool) { _ = leader.Kill() }
