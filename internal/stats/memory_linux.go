package stats

import (
	"fmt"
	"os"
	"strings"
)

// GetPeakMemory avoids getrusage, whose figure starts from the parent process's.
func GetPeakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib) // 0 means unknown
	return kib << 10
}
