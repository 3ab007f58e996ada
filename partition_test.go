package riffle_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/riffletest"
)

// partsOf returns the keys of each part, as "a b|c".
func partsOf[K any](t *testing.T, p riffle.Partitioner[K], keys ...K) string {
	t.Helper()
	pairs := make([]riffletest.Pair[K, struct{}], len(keys))
	for i, key := range keys {
		pairs[i].Key = key
	}
	files, _ := riffletest.Files(t, riffle.Job[K, struct{}]{Map: emitting(pairs...), Partition: p}, riffle.Config{}, []string{""})
	parts := make([]string, len(files))
	for i := range parts {
		parts[i] = strings.Join(strings.Fields(files[fmt.Sprintf("part-r-%05d", i)]), " ")
	}
	return strings.Join(parts, "|")
}

func TestPartitioners(t *testing.T) {
	same := func(n int64) int64 { return n }
	// Hadoop's Text hashes "a" to 31+97, and its LongWritable hashes 5 to 5.
	sameText(t, "hash", partsOf(t, riffle.Hash[string](3), "a", "b", "c"), "b|c|a")
	sameText(t, "hash", partsOf(t, riffle.Hash[int64](3), 5, 6), "6||5")
	sameText(t, "hash by", partsOf(t, riffle.HashBy(3, func(s string) string { return s[:1] }), "ax", "ay", "bx"), "bx||ax ay")
	sameText(t, "modulo", partsOf(t, riffle.Modulo(3, same), 4, -1, -3, math.MinInt64, 2), "-3|-9223372036854775808 4|-1 2")
	sameText(t, "ranges", partsOf(t, riffle.Ranges(same, 0, 10, 20), 10, 9, -1, 0, 100), "-1|0 9|10|100")
	sameText(t, "lookup", partsOf(t, riffle.Lookup(strings.ToLower, map[string]int{"in": 2, "us": 0}, 1), "IN", "in", "uk", "US"), "US|uk|IN in")
}

func TestPartitionsSetting(t *testing.T) {
	config := configFor(t, "a b c\n")
	config.Partitions = 3
	if files, _ := riffletest.Files(t, wordCount, config); len(files) != 3 {
		t.Errorf("got %q", files)
	}
	fixed := wordCount
	fixed.Partition = riffle.Ranges(strings.ToLower, "m")
	if _, err := fixed.Run(t.Context(), config); !errors.Is(err, riffle.ErrConfig) {
		t.Errorf("got %v", err)
	}
}

func TestTotalOrderIsBalanced(t *testing.T) {
	const lines, parts = 200_000, 8
	input := numbers(0, lines)
	for name, key := range map[string]func(int) int{
		"sorted":   func(n int) int { return n },
		"reversed": func(n int) int { return -n },
		"skewed":   func(n int) int { return int(math.Pow(1.0001, float64(n*7919%lines)))*1000 + n%1000 },
	} {
		job := riffle.Job[int, struct{}]{
			Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(int, struct{})) error {
				n, err := strconv.Atoi(line)
				emit(key(n), struct{}{})
				return err
			}),
			Partition: riffle.TotalOrder[int](parts),
		}
		report, err := job.Run(t.Context(), configFor(t, input))
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range report.Stages[0].Partitions {
			if share := float64(p.Records) / (lines / parts); share < 0.8 || share > 1.2 {
				t.Errorf("%s: part %d has %d records", name, p.Number, p.Records)
			}
		}
	}
}

func TestSampleKeysAreTheFirstInOutputOrder(t *testing.T) {
	for _, test := range []struct {
		name     string
		order    riffle.Order[int]
		expected []string
	}{
		{"natural", riffle.Order[int]{}, []string{"5", "6", "7", "8", "9"}},
		{"descending", riffle.Descending(func(n int) int { return n }), []string{"199999", "199998", "199997", "199996", "199995"}},
	} {
		job := riffle.Job[int, string]{SortKeys: test.order, Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(int, string)) error {
			n, err := strconv.Atoi(line)
			emit(n, line)
			return err
		})}
		for _, workerCount := range []int{1, 3, 8} {
			config := configFor(t, numbers(5, 200_000))
			config.Workers, config.SplitSize = workerCount, 64<<10
			report, err := job.Run(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			if actual := report.Stages[0].Partitions[0].Keys; !slices.Equal(actual, test.expected) {
				t.Errorf("%s order, %d workers: expected keys %q, got %q", test.name, workerCount, test.expected, actual)
			}
		}
	}
}
