package shuffle

import "unsafe"

// NewKeyCombiner returns the TableCombiner for pairs with empty values, with which
// a Table only deduplicates keys.
func NewKeyCombiner(partition func(key []byte) int) TableCombiner {
	return TableCombiner{
		Batch:       unsafe.Pointer(new(struct{})),
		Combine:     func(unsafe.Pointer, []uint32, *int) {},
		AppendValue: func(dst []byte, _ unsafe.Pointer) []byte { return dst },
		Partition:   partition,
	}
}
