package pipeline_test

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/pipeline"
	"github.com/riffle-mr/riffle/riffletest"
)

type sortedValue struct {
	Group, Index int
	Small, Wide  int64
	Text         string
}

// The group sizes are on both sides of the limit of the reducer's sort buffer.
func TestReduceGroupsSortsValuesStably(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var values []sortedValue
	for group, size := range []int{1, 2, 30_000, 50, 3000, 20_000, 7} {
		for range size {
			values = append(values, sortedValue{Group: group, Small: random.Int64N(40) - 20, Wide: int64(random.Uint64()), Text: strconv.Itoa(random.IntN(100))})
		}
	}
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	for i := range values {
		values[i].Index = i
	}
	getSmall := func(v sortedValue) int64 { return v.Small }
	for name, c := range map[string]struct {
		order   riffle.Order[sortedValue]
		compare func(a, b sortedValue) int
	}{
		"ascending":      {riffle.Ascending(getSmall), func(a, b sortedValue) int { return cmp.Compare(a.Small, b.Small) }},
		"descending":     {riffle.Descending(getSmall), func(a, b sortedValue) int { return cmp.Compare(b.Small, a.Small) }},
		"already sorted": {riffle.Ascending(func(v sortedValue) int { return v.Index }), func(a, b sortedValue) int { return cmp.Compare(a.Index, b.Index) }},
		"64-bit range": {
			riffle.Ascending(func(v sortedValue) uint64 { return uint64(v.Wide) }),
			func(a, b sortedValue) int { return cmp.Compare(uint64(a.Wide), uint64(b.Wide)) },
		},
		"two orders": {
			riffle.Descending(func(v sortedValue) string { return v.Text }).Then(riffle.Ascending(getSmall)),
			func(a, b sortedValue) int { return cmp.Or(cmp.Compare(b.Text, a.Text), cmp.Compare(a.Small, b.Small)) },
		},
		"long sort keys": {
			riffle.Ascending(func(v sortedValue) string { return strings.Repeat("x", 200) + v.Text }),
			func(a, b sortedValue) int { return cmp.Compare(a.Text, b.Text) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			keyed := pipeline.KeyBy(pipeline.Read(pipeline.New(), "values", csv.Input[sortedValue]{}), func(v sortedValue) int { return v.Group })
			actual := riffletest.Collect(t, pipeline.ReduceGroups(keyed.SortValues(c.order),
				func(_ *riffle.Context, _ int, group iter.Seq[sortedValue], emit func(sortedValue)) error {
					for v := range group {
						emit(v)
					}
					return nil
				}), values)
			expected := slices.Clone(values)
			slices.SortStableFunc(expected, func(a, b sortedValue) int { return cmp.Or(cmp.Compare(a.Group, b.Group), c.compare(a, b)) })
			if !slices.Equal(actual, expected) {
				t.Errorf("the %d values differ from the %d of a stable sort", len(actual), len(expected))
			}
		})
	}
}

// An 8-byte value crosses the shuffle as it is, including bit patterns that are NaN as a float.
func TestReduceGroupsSortsWordValues(t *testing.T) {
	type word struct{ N int64 }
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range []int{100, 50_000} {
		values := []int64{math.MinInt64, math.MaxInt64, -1, 0, 0x7FF0_0000_0000_0001}
		for range size {
			values = append(values, int64(random.Uint64()))
		}
		keyed := pipeline.KeyBy(pipeline.Read(pipeline.New(), "values", csv.Input[word]{}), func(word) bool { return true })
		var records []word
		for _, value := range values {
			records = append(records, word{value})
		}
		actual := riffletest.Collect(t, pipeline.ReduceGroups(keyed.SortValues(riffle.Ascending(func(r word) int64 { return r.N })),
			func(_ *riffle.Context, _ bool, group iter.Seq[word], emit func(int64)) error {
				for r := range group {
					emit(r.N)
				}
				return nil
			}), records)
		if slices.Sort(values); !slices.Equal(actual, values) {
			t.Errorf("size %d: the %d values differ from the %d sorted ones", size, len(actual), len(values))
		}
	}
}
