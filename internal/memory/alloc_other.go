//go:build !unix

package memory

// mapBlock falls back on the Go heap, which aligns large blocks to pages.
func mapBlock(size int) ([]byte, error) { return make([]byte, size), nil }

func unmapBlock([]byte) {}
