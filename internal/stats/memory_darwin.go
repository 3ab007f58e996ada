package stats

import "syscall"

// GetPeakMemory returns the process's peak resident set size in bytes, or 0 if
// the system does not report it.
func GetPeakMemory() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // 0 means unknown
	return usage.Maxrss
}
