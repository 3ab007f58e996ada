package typed

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestIntegerIndexMatchesMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, keyCount := range []int{0, 1, 1000} {
		for _, minKey := range []int64{math.MinInt64, -500, 0, math.MaxInt64 - 700} {
			for _, span := range []uint64{1, 700, 60_000, 1 << 40, math.MaxUint64} {
				keys := make([]int64, keyCount)
				for i := range keys {
					keys[i] = minKey + int64(random.Uint64N(span))
				}
				index, expected := newIntegerIndex(keys), map[int64]uint32{}
				for i, key := range keys {
					if previous := index.swapFirstRow(key, uint32(i+1)); previous != expected[key] {
						t.Fatalf("key %d: expected previous row %d, got %d", key, expected[key], previous)
					}
					expected[key] = uint32(i + 1)
				}
				for _, base := range append([]int64{math.MinInt64, 0, math.MaxInt64}, keys...) {
					for _, key := range []int64{base - 64, base - 1, base, base + 1, base + 64} {
						if row := index.getFirstRow(key); row != expected[key] {
							t.Fatalf("key %d: expected row %d, got %d", key, expected[key], row)
						}
					}
				}
			}
		}
	}
}
