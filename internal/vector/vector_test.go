package vector_test

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

func getTestTypes() []vector.Type {
	var types []vector.Type
	for kind := vector.Null; kind <= vector.JSON; kind++ {
		types = append(types, vector.Of(kind))
	}
	text := vector.Type{Kind: vector.Text, DistinctNull: true}
	pair := vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "key", Type: text}, {Name: "value", Type: vector.ListOf(vector.Of(vector.Decimal))}}}
	return append(types, text, pair, vector.ListOf(text), vector.Type{Kind: vector.Map, Fields: []vector.Field{{Name: vector.ItemName, Type: pair}}})
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func appendRandom(v *vector.Vector, random *rand.Rand) {
	switch kind := v.Type.Kind; {
	case kind == vector.Null || random.IntN(6) == 0:
		v.AppendNull()
	case kind == vector.Bool:
		v.AppendInt(random.Int64N(2))
	case kind == vector.Int:
		v.AppendInt(pick(random, math.MinInt64, math.MaxInt64, 0, random.Int64N(1000)-500))
	case kind == vector.Date || kind == vector.TimeOfDay:
		v.AppendInt(random.Int64N(20_000))
	case kind == vector.Timestamp:
		v.AppendTimestamp(random.Int64N(4)-2, vector.Clock{Nanos: random.Int32N(3)})
	case kind == vector.Float:
		v.AppendFloat(pick(random, math.Inf(-1), 0, 0.1, -2.5, 1e300))
	case kind == vector.Decimal && random.IntN(40) == 0:
		v.AppendBigDecimal(vector.ShiftBig(big.NewInt(random.Int64N(19)-9), 25), random.IntN(3))
	case kind == vector.Decimal:
		v.AppendDecimal(pick(random, 0, 10, -1200, random.Int64N(1e12)), random.IntN(8))
	case kind == vector.UUID:
		v.AppendString(strings.Repeat(pick(random, "\x00", "\xab"), 16))
	case kind == vector.JSON && random.IntN(2) == 0:
		v.AppendTagged(pick(random, "-3", "0", "0.05", "9", "10", "100.5"), vector.TagNumber)
	case kind == vector.JSON:
		v.AppendTagged(pick(random, "", "10", "a"), vector.TagString)
	case kind.IsString():
		v.AppendString(pick(random, "", "a", "a\x00", "ab", "é"))
	case kind == vector.Struct:
		for _, child := range v.Children {
			appendRandom(child, random)
		}
		v.EndRow()
	default:
		for range random.IntN(3) {
			appendRandom(v.Children[0], random)
		}
		v.EndRow()
	}
}

func TestPropertyCopiesKeepValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, valueType := range getTestTypes() {
		for range 30 {
			v, rows := vector.New(valueType), []int32(nil)
			for row := range int32(1 + random.IntN(20)) {
				appendRandom(v, random)
				rows = append(rows, row)
			}
			copied, gathered, fromValues, fromKeys := vector.New(valueType), vector.New(valueType), vector.New(valueType), vector.New(valueType)
			gathered.Gather(v, append(rows, -1))
			for row := range v.Len {
				copied.AppendCopy(v, row)
				if fromValues.ReadValue(string(v.AppendValue(nil, row))+"rest") != "rest" || fromKeys.ReadKey(string(v.AppendKey(nil, row))+"rest") != "rest" {
					t.Fatalf("%v: %q was not read to its end", valueType, v.GetText(row))
				}
			}
			for row := range v.Len {
				for i, other := range []*vector.Vector{copied, gathered, fromValues, fromKeys} {
					losesNull := other == fromKeys && valueType.Kind == vector.Text && !valueType.DistinctNull
					if other.GetText(row) != v.GetText(row) || other.IsNull(row) != v.IsNull(row) && !losesNull {
						t.Fatalf("%v, copy %d: expected %q, got %q", valueType, i, v.GetText(row), other.GetText(row))
					}
				}
			}
			if !gathered.IsNull(v.Len) {
				t.Fatalf("%v: a negative row is not null", valueType)
			}
		}
	}
}

func TestPropertyNumberKeysSortByValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, kind := range []vector.Kind{vector.Int, vector.Decimal} {
		v := vector.New(vector.Of(kind))
		for range 200 {
			appendRandom(v, random)
		}
		for a := range v.Len {
			b := random.IntN(v.Len)
			expected := cmp.Compare(len(v.GetText(a)), len(v.GetText(b))) // null is first
			if !v.IsNull(a) && !v.IsNull(b) {
				expected = v.GetBig(a).Cmp(v.GetBig(b))
			}
			if got := bytes.Compare(v.AppendKey(nil, a), v.AppendKey(nil, b)); got != expected {
				t.Fatalf("%v: %q and %q compare as %d, expected %d", kind, v.GetText(a), v.GetText(b), got, expected)
			}
		}
	}
}

func TestJSONNumbersSortByValueBeforeText(t *testing.T) {
	v := vector.New(vector.Of(vector.JSON))
	v.AppendNull()
	for _, number := range []string{"-1e3", "-9.5", "-0.0", "1E-2", "9", "10.0", "1.5e+2"} {
		v.AppendTagged(number, vector.TagNumber)
	}
	v.AppendTagged("1", vector.TagString)
	var keys [][]byte
	for row := range v.Len {
		keys = append(keys, v.AppendKey(nil, row))
	}
	if !slices.IsSortedFunc(keys, bytes.Compare) {
		t.Errorf("the keys are out of order: %q", keys)
	}
}

func TestDecimalText(t *testing.T) {
	for expected, number := range map[string][2]int64{"0": {0, 3}, "-0.005": {-5, 3}, "12.5": {1250, 2}, "100": {10000, 2}, "0.1": {10, 2}} {
		v := vector.New(vector.Of(vector.Decimal))
		if v.AppendDecimal(number[0], int(number[1])); v.GetText(0) != expected {
			t.Errorf("expected %s, got %s", expected, v.GetText(0))
		}
	}
}
