//go:build !purego

package scan

import "testing"

// TestKernelsOfOlderProcessors runs the forms that this one would pass over.
func TestKernelsOfOlderProcessors(t *testing.T) {
	defer func(best uint8) { level = best }(level)
	for level > 0 {
		level--
		TestKernels(t)
	}
}
