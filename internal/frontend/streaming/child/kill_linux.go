package child

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// kill ends a process's group. If thorough, it also finds the descendants that
// have left the group, as those of timeout(1) and setsid(1) do.
func kill(leader *os.Process, thorough bool) {
	family := map[int]bool{leader.Pid: true}
	// They are stopped as they are found, so that none forks or loses its parent unseen.
	for grew := thorough; grew; {
		grew = false
		_ = syscall.Kill(-leader.Pid, syscall.SIGSTOP)
		paths, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range paths {
			if pid, parent, session := readStat(path); !family[pid] && (family[parent] || family[session]) {
				family[pid], grew = true, true
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			}
		}
	}
	delete(family, leader.Pid)
	for pid := range family {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
}

// readStat returns zeros for a process that has gone.
func readStat(path string) (pid, parent, session int) {
	stat, _ := os.ReadFile(path)
	var state string
	var group int
	_, _ = fmt.Sscan(string(stat), &pid)
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &session)
	return pid, parent, session
}
