// Package view reinterprets memory without copying it, so that other packages need
// not import unsafe. Each function says who owns the bytes, and for how long.
package view

import "unsafe"

// String returns b as a string. The owner of b must not change or free it while the
// string is in use, so it may reach user code only if b is on the Go heap and never
// changes again.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns the bytes of s, which no one may change. They are valid for as long
// as s is.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Offset returns the index in s at which substring starts. substring must be a
// non-empty slice of s, not a copy. Neither is retained.
func Offset(s, substring string) int {
	return int(uintptr(unsafe.Pointer(unsafe.StringData(substring))) - uintptr(unsafe.Pointer(unsafe.StringData(s))))
}

// AreAdjacent reports whether, in memory, each of left is followed by separator and then by the
// same index of right. It is false if any of them is empty.
func AreAdjacent(left, right []string, separator byte) bool {
	for i, s := range left {
		data := unsafe.Pointer(unsafe.StringData(s))
		if s == "" || right[i] == "" || Offset(s, right[i]) != len(s)+1 || *(*byte)(unsafe.Add(data, len(s))) != separator {
			return false
		}
	}
	return true
}

// Span returns the bytes from the start of first to the end of last, which must be adjacent directly
// or through other strings; see AreAdjacent. It is valid for as long as all of those are.
func Span(first, last string) string {
	return unsafe.String(unsafe.StringData(first), Offset(first, last)+len(last))
}

// CanLoad16 reports whether s has 1 to maxLength bytes, and Load16 may be used on it.
func CanLoad16(s string, maxLength uint) bool {
	return Overread && uint(len(s)-1) < maxLength && uintptr(unsafe.Pointer(unsafe.StringData(s)))&4095 <= 4096-16
}

// Load16 returns the 16 bytes at the start of s, which are in one page. Those past its end are
// unspecified.
func Load16(s string) *[16]byte { return (*[16]byte)(unsafe.Pointer(unsafe.StringData(s))) }

// CanCopy32 reports whether s has 1 to 32 bytes, and Copy32 may be used on it.
func CanCopy32(s string) bool {
	return Overread && uint(len(s)-1) < 32 && uintptr(unsafe.Pointer(unsafe.StringData(s)))&4095 <= 4096-32
}

// Copy32 copies s to dst without a call, and overwrites the rest of the 32 bytes at dst.
func Copy32(dst Pointer, s string) {
	to, from := At[[2][16]byte](dst), (*[2][16]byte)(unsafe.Pointer(unsafe.StringData(s)))
	to[0], to[1] = from[0], from[1]
}
