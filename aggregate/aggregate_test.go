package aggregate_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle/aggregate"
)

// fold combines the states in a random order and grouping.
func fold[T any](random *rand.Rand, states []T, combine func(a, b T) T) T {
	for len(states) > 1 {
		random.Shuffle(len(states), func(i, j int) { states[i], states[j] = states[j], states[i] })
		states = append(states[2:], combine(states[0], states[1]))
	}
	return states[0]
}

func TestMeanIsRightInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var states []aggregate.Mean
		sum, n, scale := new(big.Rat), 1+random.IntN(20), random.IntN(1800)-900
		for range n {
			x := math.Ldexp(random.NormFloat64(), scale+random.IntN(40))
			states, sum = append(states, aggregate.MeanOf(x)), sum.Add(sum, new(big.Rat).SetFloat64(x))
		}
		want, _ := sum.Quo(sum, big.NewRat(int64(n), 1)).Float64()
		if got := fold(random, states, aggregate.Mean.Merge).Value(); got != want {
			t.Fatalf("the mean of %d numbers is %v, want %v", n, got, want)
		}
	}
}

func TestMeanOfExtremes(t *testing.T) {
	for want, m := range map[string]aggregate.Mean{
		"-0.5":                 aggregate.MeanOf(math.MaxInt64).Merge(aggregate.MeanOf(math.MinInt64)),
		"9223372036854776000":  aggregate.MeanOf(math.MaxInt64).Merge(aggregate.MeanOf(math.MaxInt64)),
		"1.5":                  aggregate.MeanOf(0).Merge(aggregate.MeanOf(3)),
		"+Inf":                 aggregate.MeanOf(math.Inf(1)).Merge(aggregate.MeanOf(1)),
		"0.25":                 aggregate.MeanOf(1e300).Merge(aggregate.MeanOf(1)).Merge(aggregate.MeanOf(-1e300)).Merge(aggregate.MeanOf(0)),
		"18446744073709552000": aggregate.MeanOf(uint64(math.MaxUint64)),
		"NaN":                  {},
	} {
		if got, _ := m.MarshalText(); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTopKeepsTheSameItemsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	byTens := func(a, b uint8) int { return cmp.Compare(a/10, b/10) }
	for range 200 {
		var all []uint8
		var states [][]uint8
		for range 2 + random.IntN(20) {
			item := uint8(random.IntN(50))
			all, states = append(all, item), append(states, []uint8{item})
		}
		n := 1 + random.IntN(6)
		slices.SortFunc(all, func(a, b uint8) int { return cmp.Or(byTens(b, a), cmp.Compare(a, b)) })
		if got := fold(random, states, aggregate.Top(n, byTens)); !slices.Equal(got, all[:min(n, len(all))]) {
			t.Fatalf("the top %d of %v is %v", n, all, got)
		}
	}
}

func TestUnion(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		states, items := []aggregate.Set[int]{{}}, []int(nil)
		for range random.IntN(12) {
			item := random.IntN(5)
			states, items = append(states, aggregate.SetOf(item)), append(items, item)
		}
		slices.Sort(items)
		want, got := slices.Compact(items), fold(random, states, aggregate.Set[int].Union)
		if got.Len() != len(want) || !slices.Equal(slices.Sorted(got.All()), want) {
			t.Fatalf("got %+v, want %v", got, want)
		}
	}
}
