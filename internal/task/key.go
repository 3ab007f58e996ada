package task

import (
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/view"
)

// A KeyLayout describes the sort key that a program gives the shuffle. That is the
// encoded key alone, unless the layout is Layered:
//
//	directory values, key order, key, value order, len(key), len(value order)
//
// Each layer is prefix-free, so the lengths never affect the order. They are read
// from the end.
type KeyLayout struct {
	Layered bool
	// SortsValues says that the value order may be non-empty.
	SortsValues bool
	// DirectoryColumns name the levels of Hive directories. Each value is a
	// codec.AppendString.
	DirectoryColumns []string
}

// AppendKeyLengths ends a layered key, whose last layers have the given lengths.
func AppendKeyLengths(dst []byte, keyLen, valueOrderLen int) []byte {
	return appendLength(appendLength(dst, keyLen), valueOrderLen)
}

func appendLength(dst []byte, n int) []byte {
	if n < 0xff {
		return append(dst, byte(n))
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(n)), 0xff)
}

func cutLength(b []byte) (rest []byte, n int) {
	if last := len(b) - 1; b[last] < 0xff {
		return b[:last], int(b[last])
	}
	return b[:len(b)-5], int(binary.LittleEndian.Uint32(b[len(b)-5:]))
}

// findKey locates the program's own key in a layered one.
func findKey(sortKey []byte) (start, end int) {
	sortKey, valueOrderLen := cutLength(sortKey)
	sortKey, keyLen := cutLength(sortKey)
	return len(sortKey) - valueOrderLen - keyLen, len(sortKey) - valueOrderLen
}

// GetKey returns the program's own key.
func (l *KeyLayout) GetKey(sortKey []byte) []byte {
	if !l.Layered {
		return sortKey
	}
	start, end := findKey(sortKey)
	return sortKey[start:end]
}

// getGroup returns the prefix of a sort key that all values of its group share.
func (l *KeyLayout) getGroup(sortKey []byte) []byte {
	if !l.Layered {
		return sortKey
	}
	_, end := findKey(sortKey)
	return sortKey[:end]
}

// readDirectoryValues reads the values that start a sort key. It returns false if
// the key is truncated within them.
func (l *KeyLayout) readDirectoryValues(sortKey []byte) (values []string, length int, ok bool) {
	rest := view.String(sortKey)
	values = make([]string, len(l.DirectoryColumns))
	for i := range values {
		var err error
		if values[i], rest, err = codec.ReadString(rest); err != nil {
			return nil, 0, false
		}
	}
	return values, len(sortKey) - len(rest), true
}

// formatDirectory returns "column=value/" for each value that starts a sort key.
func (l *KeyLayout) formatDirectory(sortKey []byte) (path string, err error) {
	values, _, _ := l.readDirectoryValues(sortKey)
	for i, value := range values {
		name, err := output.HiveDirectory(l.DirectoryColumns[i], value)
		if err != nil {
			return "", err
		}
		path += name + "/"
	}
	return path, nil
}
