//go:build !amd64 || purego

package textconv

func copyFind(dst *byte, s string, set *Special) bool {
	return copyFindPortable(dst, s, set)
}
