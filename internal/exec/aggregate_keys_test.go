package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// generateKeyBatch returns 1 to 3 key columns whose few distinct values often repeat in adjacent rows.
func generateKeyBatch(random *rand.Rand) (*vector.Batch, []plan.SortKey) {
	types := []vector.Type{vector.Of(vector.Int), vector.Of(vector.Text), {Kind: vector.Text, DistinctNull: true}, vector.Of(vector.Decimal)}
	ints := []int64{0, 1, -70_000, math.MaxInt64, math.MinInt64}
	texts := []string{"", "a", "\x00\x01\x00\x01", "id0000012345", strings.Repeat("\x00", 1+random.IntN(150))}
	b := vector.NewBatch(3)
	b.Len = 1 + random.IntN(200)
	var keys []plan.SortKey
	for id := range 1 + random.IntN(3) {
		column := &vector.Column{ID: id, Type: types[random.IntN(len(types))]}
		keys = append(keys, plan.SortKey{Column: column, Descending: random.IntN(8) == 0})
		v, choice := b.Reset(column), 0
		for range b.Len {
			if random.IntN(3) == 0 {
				choice = random.IntN(len(ints) + 1)
			}
			switch isText := v.Type.Kind == vector.Text; {
			case choice == len(ints) && (!isText || v.Type.DistinctNull):
				v.AppendNull()
			case isText:
				v.AppendString(texts[choice%len(texts)])
			default:
				v.AppendInt(ints[choice])
			}
		}
	}
	return b, keys
}

func TestPropertyBatchKeysMatchRowKeys(t *testing.T) {
	encodedBatchCount := 0
	var encoder keyEncoder
	var runs runFinder
	for seed := range uint64(500) {
		b, keys := generateKeyBatch(rand.New(rand.NewPCG(seed, 0)))
		a := &aggregate{routing: routing{keys: keys}}
		r := &router{routing: &a.routing, raw: a.getRawKey(), batch: b}
		var expectedKeys []string
		var expectedGroups, expectedFirstRows []uint32
		for row := range b.Len {
			expectedKeys = append(expectedKeys, strings.Clone(r.getSortKey(row)))
			if row == 0 || expectedKeys[row] != expectedKeys[row-1] {
				expectedFirstRows = append(expectedFirstRows, uint32(row))
			}
			expectedGroups = append(expectedGroups, uint32(len(expectedFirstRows)-1))
		}

		if runs.findRuns(b, keys); !slices.Equal(runs.groups, expectedGroups) || !slices.Equal(runs.firstRows, expectedFirstRows) {
			t.Fatalf("seed %d: expected groups %v from rows %v, got %v from %v", seed, expectedGroups, expectedFirstRows, runs.groups, runs.firstRows)
		}

		if encoder.encodeKeys(r, b, runs.firstRows) {
			encodedBatchCount++
			for i, row := range runs.firstRows {
				if key := encoder.getKey(i); key != expectedKeys[row] {
					t.Fatalf("seed %d, row %d: expected encoded key %q, got %q", seed, row, expectedKeys[row], key)
				}
			}
		}

		r.batch = vector.NewBatch(len(keys))
		for _, key := range keys {
			r.batch.Reset(key.Column)
		}
		a.readKeyColumns(r.batch, slices.Clone(expectedKeys))
		for row, expected := range expectedKeys {
			if key := r.getSortKey(row); key != expected {
				t.Fatalf("seed %d, row %d: expected decoded key %q, got %q", seed, row, expected, key)
			}
		}
	}
	if encodedBatchCount < 100 {
		t.Errorf("expected encodeKeys to accept at least 100 batches, got %d", encodedBatchCount)
	}
}
