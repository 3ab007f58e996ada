package riffle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/typed"
)

// Partitioner assigns each key to a part file. It sees only the key and knows its
// own number of partitions, so one key never reaches two reducers.
// [Config.Partitions] replaces that number, except for [Ranges] and [Lookup].
type Partitioner[K any] typed.Partitioner[K]

// Hash spreads keys evenly over n partitions. A string or integer goes to the same
// one as on Hadoop.
func Hash[K any](n int) Partitioner[K] { return HashBy(n, func(key K) K { return key }) }

// HashBy is [Hash] of something derived from the key, such as one of its fields.
func HashBy[K, T any](n int, by func(K) T) Partitioner[K] {
	return Partitioner[K](typed.NewHashPartitioner(n, by))
}

// Modulo sends a key to by(key) modulo n, which is never negative.
func Modulo[K any, I Integer](n int, by func(K) I) Partitioner[K] {
	return newPartitioner(typed.PartitionSpec[K]{Kind: "modulo", Count: n}, func(key K, n int) int {
		x := by(key)
		if x >= 0 {
			return int(uint64(x) % uint64(n))
		}
		return n - 1 - int(uint64(^int64(x))%uint64(n))
	})
}

// Ranges sends a key to partition 0 if by(key) is below the first bound, to 1 if it
// is below the second, and so on. The last partition takes the rest.
func Ranges[K any, T cmp.Ordered](by func(K) T, bounds ...T) Partitioner[K] {
	bounds = slices.Clone(bounds)
	spec := typed.PartitionSpec[K]{Kind: "ranges", Count: len(bounds) + 1, IsFixed: true}
	for i := 1; i < len(bounds); i++ {
		if cmp.Compare(bounds[i-1], bounds[i]) >= 0 {
			spec.Err = fmt.Errorf("Ranges: bounds must be strictly increasing, got %v after %v", bounds[i], bounds[i-1])
		}
	}
	return newPartitioner(spec, func(key K, _ int) int {
		i, found := slices.BinarySearch(bounds, by(key))
		if found {
			i++
		}
		return i
	})
}

// Lookup sends a key to table[by(key)], or to the partition other if the table has
// no such entry.
func Lookup[K any, T comparable](by func(K) T, table map[T]int, other int) Partitioner[K] {
	table = maps.Clone(table)
	numbers := append(slices.Collect(maps.Values(table)), other)
	spec := typed.PartitionSpec[K]{Kind: "lookup", Count: slices.Max(numbers) + 1, IsFixed: true}
	if !slices.Contains(numbers[:len(table)], other) {
		spec.CatchAll = &other
	}
	if least := slices.Min(numbers); least < 0 {
		spec.Err = fmt.Errorf("partitions count from 0, but Lookup names %d", least)
	}
	return newPartitioner(spec, func(key K, _ int) int {
		if part, ok := table[by(key)]; ok {
			return part
		}
		return other
	})
}

// PartitionFunc sends a key to fn(key, n), which must depend on nothing else. A
// result outside 0 to n-1 stops the job.
func PartitionFunc[K any](n int, fn func(key K, n int) int) Partitioner[K] {
	return newPartitioner(typed.PartitionSpec[K]{Kind: "function", Count: n}, fn)
}

// TotalOrder makes n partitions of about equal size that are in order, so that
// their concatenation is sorted. It finds the bounds by mapping a sample of the
// input first, so the mapper sees those records twice. Only the second time counts.
func TotalOrder[K any](n int) Partitioner[K] {
	return Partitioner[K](typed.NewPartitioner(typed.PartitionSpec[K]{Kind: typed.TotalOrderKind, Count: n}))
}

func newPartitioner[K any](spec typed.PartitionSpec[K], assign func(key K, count int) int) Partitioner[K] {
	spec.NewAssigner = func(key *K, count int) func() int {
		return func() int { return assign(*key, count) }
	}
	return Partitioner[K](typed.NewPartitioner(spec))
}
