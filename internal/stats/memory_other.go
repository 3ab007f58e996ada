//go:build !linux && !darwin

package stats

// GetPeakMemory returns the process's peak resident set size in bytes, or 0 if
// the system does not report it.
func GetPeakMemory() int64 { return 0 }
