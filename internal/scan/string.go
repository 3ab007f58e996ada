package scan

import (
	"strings"
	"unsafe"
)

// Buffer returns n new bytes, at least one, to read into. Unlike make, it does
// not spend time clearing them.
func Buffer(n int) []byte {
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), n)
}

// Part is s[from:to] with no checks, for offsets that a kernel found in s. from
// must be less than len(s).
func Part(s string, from, to int) string {
	type header struct {
		data unsafe.Pointer
		len  int
	}
	return *(*string)(unsafe.Pointer(&header{unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), from), to - from}))
}
