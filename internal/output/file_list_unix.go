//go:build linux || darwin

package output

import "golang.org/x/sys/unix"

const (
	fileListAttribute = "user.riffle.files"
	maxAttributeBytes = 64 << 10
)

// writeFileListAttribute does nothing if the file system has no extended attributes, or value
// exceeds their size limit.
func writeFileListAttribute(path string, value []byte) {
	_ = unix.Setxattr(path, fileListAttribute, value, 0)
}

// readFileListAttribute returns nil if path has no such attribute.
func readFileListAttribute(path string) []byte {
	value := make([]byte, maxAttributeBytes)
	size, err := unix.Getxattr(path, fileListAttribute, value)
	if err != nil {
		return nil
	}
	return value[:size]
}
