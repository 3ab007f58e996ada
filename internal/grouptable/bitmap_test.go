package grouptable

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

func TestPropertyBitmapFindsRanks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := []int64{0, -500, math.MinInt64, math.MaxInt64 - 999}[seed%4]
		keys, probes, sorted := vector.New(vector.Of(vector.Int)), vector.New(vector.Of(vector.Int)), []int64(nil)
		for range 1 + random.IntN(300) {
			sorted = append(sorted, base+random.Int64N(1000))
			keys.AppendInt(sorted[len(sorted)-1])
		}
		keys.AppendNull()
		slices.Sort(sorted)
		sorted = slices.Compact(sorted)
		for offset := range int64(1200) {
			probes.AppendInt(base - 100 + offset) // wraps around at either end
		}
		probes.AppendNull()
		bitmap := NewBitmap(keys, 1<<10)
		memberships := bitmap.TestMembership(nil, probes)
		for row, index := range bitmap.Find(nil, probes) {
			rank, isFound := slices.BinarySearch(sorted, probes.Ints[row])
			expected := uint32(rank)
			if !isFound || probes.IsNull(row) {
				expected = NotFound
			}
			if (memberships[row] == 1) != (expected != NotFound) {
				t.Fatalf("seed %d, key %d: got the membership %d, expected index %d", seed, probes.Ints[row], memberships[row], expected)
			}
			if index != expected {
				t.Fatalf("seed %d, key %d: got index %d, expected %d", seed, probes.Ints[row], index, expected)
			}
		}
	}
}
