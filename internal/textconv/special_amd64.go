//go:build !purego

package textconv

// copyFind copies s to dst and reports whether it has any byte of set.
//
//go:noescape
func copyFind(dst *byte, s string, set *Special) bool
