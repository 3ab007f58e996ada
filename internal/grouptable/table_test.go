package grouptable

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

var keyTypes = []vector.Type{
	vector.Of(vector.Int), vector.Of(vector.Int), vector.Of(vector.Text), {Kind: vector.Text, DistinctNull: true},
	vector.Of(vector.Float), vector.Of(vector.Decimal), vector.Of(vector.Timestamp), vector.Of(vector.JSON),
}

// appendNthValue adds value n of a column's domain. Some are equal as keys, but written differently.
func appendNthValue(v *vector.Vector, n int, stride int64) {
	switch kind := v.Type.Kind; {
	case n == 1:
		v.AppendNull()
	case kind == vector.Int:
		v.AppendInt(int64(n-3) * stride)
	case kind == vector.Float:
		v.AppendFloat([]float64{float64(n), math.NaN(), -math.NaN(), 0, math.Copysign(0, -1)}[n%5])
	case kind == vector.Decimal:
		v.AppendDecimal(int64(n)*10, n%3)
	case kind == vector.Timestamp:
		v.AppendTimestamp(int64(n/4), vector.Clock{Nanos: int32(n % 2), Zone: int16(n % 4)})
	case kind == vector.JSON:
		v.AppendTagged(fmt.Sprint(n/4, ".0"[:n%2*2]), vector.Tag(n/2%2))
	default:
		v.AppendString(strings.Repeat(fmt.Sprint(n, "\x00"), n%9))
	}
}

func encodeKey(keys []*vector.Vector, row int) (key []byte) {
	for _, v := range keys {
		key = v.AppendKey(key, row)
	}
	return key
}

func TestTableAgreesWithMap(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		types := make([]vector.Type, 1+random.IntN(3))
		for i := range types {
			types[i] = keyTypes[random.IntN(len(keyTypes))]
		}
		domainSize := []int{4, 40, 5000}[random.IntN(3)]
		stride := []int64{1, 1, 37, math.MinInt64 / 2}[random.IntN(4)]
		dictionaries := make([]*vector.Vector, len(types))
		generateKeys := func() (keys []*vector.Vector) {
			rowCount := random.IntN(400)
			for i, keyType := range types {
				if dictionaries[i] == nil || random.IntN(8) == 0 {
					dictionaries[i] = vector.New(keyType)
					for range min(domainSize, 300) {
						appendNthValue(dictionaries[i], 2+random.IntN(domainSize), stride)
					}
				}
				v, dictionary, usesDictionary := vector.New(keyType), dictionaries[i], seed%2 == 0 && random.IntN(10) > 0
				for range rowCount {
					if !usesDictionary {
						appendNthValue(v, random.IntN(domainSize)+int(seed&2), stride)
						continue
					}
					code := random.IntN(dictionary.Len + 1)
					if v.Dictionary, v.Codes = dictionary, append(v.Codes, uint32(code)); code == dictionary.Len {
						v.AppendNull()
					} else {
						v.AppendCopy(dictionary, code)
					}
				}
				keys = append(keys, v)
			}
			return keys
		}
		table, expected := New(types), map[string]uint32{}
		for range 16 {
			if random.IntN(12) == 0 {
				table.Reset()
				clear(expected)
			}
			keys := generateKeys()
			indexes := table.Insert(keys)
			var stored []*vector.Vector
			for _, keyType := range types {
				stored = append(stored, vector.New(keyType))
			}
			table.AppendKeys(stored, indexes)
			for row, index := range indexes {
				key := encodeKey(keys, row)
				if _, ok := expected[string(key)]; !ok {
					expected[string(key)] = uint32(len(expected))
				}
				if index != expected[string(key)] || !bytes.Equal(encodeKey(stored, row), key) {
					t.Fatalf("seed %d, key %q: got index %d and key %q, expected index %d", seed, key, index, encodeKey(stored, row), expected[string(key)])
				}
			}
		}
		prober := table.NewProber()
		for range 6 {
			keys := generateKeys()
			for row, index := range prober.Find(keys) {
				expectedIndex, ok := expected[string(encodeKey(keys, row))]
				if ok && index != expectedIndex || !ok && index != NotFound {
					t.Fatalf("seed %d, key %q: Find returned %d, expected %d (present: %v)", seed, encodeKey(keys, row), index, expectedIndex, ok)
				}
			}
		}
		table.Close()
	}
}

func BenchmarkInsert(b *testing.B) {
	for _, kind := range []vector.Kind{vector.Text, vector.Int} {
		for _, keyCount := range []int{100, 100_000} {
			b.Run(fmt.Sprint(kind, "/", keyCount), func(b *testing.B) {
				random, batches := rand.New(rand.NewPCG(1, 1)), make([]*vector.Vector, max(keyCount/400, 16))
				for i := range batches {
					for batches[i] = vector.New(vector.Of(kind)); batches[i].Len < 1024; {
						if n := random.IntN(keyCount); kind == vector.Int {
							batches[i].AppendInt(int64(n))
						} else {
							batches[i].AppendString(batches[i].Keep(fmt.Appendf(nil, "id%010d", n)))
						}
					}
				}
				table := New([]vector.Type{vector.Of(kind)})
				defer table.Close()
				for i := 0; b.Loop(); i++ {
					table.Insert(batches[i%len(batches):][:1])
				}
			})
		}
	}
}
