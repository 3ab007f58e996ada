package accumulator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

// A fixture applies functions to column 0, with column 1 as the rank of top.
type fixture struct {
	columns     vector.Columns
	value, rank *vector.Column
	calls       []Call
	// tempFileCount counts the spill files.
	tempFileCount int
}

func newFixture(valueType vector.Type, names ...string) *fixture {
	f := &fixture{}
	f.value, f.rank = f.columns.New("value", valueType), f.columns.New("rank", vector.Of(vector.Int))
	for _, name := range names {
		function, args := &Function{Name: name, Type: valueType}, []*vector.Column{f.value}
		switch name {
		case "count", "distinct", "approxDistinct":
			function.Type = vector.Of(vector.Int)
		case "mean", "stddev":
			function.Type = vector.Of(vector.Float)
		case "median", "percentile":
			function.Type, function.quantile, function.quantileScale = vector.Of(max(valueType.Kind, vector.Decimal)), big.NewInt(500), 3
			if name == "percentile" {
				function.quantile = big.NewInt(975)
			}
		case "corr": // which is exactly 1 only if the products agree with the squares
			function.Type, args = vector.Of(vector.Float), append(args, f.value)
		case "join":
			function.Type, function.separator = vector.Of(vector.Text), "; "
		case "list":
			function.Type = vector.ListOf(valueType)
		case "top":
			function.Type, function.limit, args = vector.ListOf(valueType), 3, append(args, f.rank)
		}
		f.calls = append(f.calls, Call{function, args, f.columns.New(name, function.Type)})
	}
	return f
}

// An inputRow has a value of one row, so that each has its own scale.
type inputRow struct {
	group uint32
	value *vector.Vector
	rank  int64
}

// aggregate divides rows at random among batches, workers and flushes, merges their states in a
// random order, and returns a batch with one row for each group.
func (f *fixture) aggregate(t *testing.T, random *rand.Rand, rows []inputRow, groupCount int) (*vector.Batch, error) {
	t.Helper()
	set, states := NewSet(f.calls), make([][][]byte, groupCount)
	partials := []*Partial{set.NewPartial(), set.NewPartial(), set.NewPartial()}
	hasRows := make([]bool, len(partials)*groupCount)
	flush := func(worker int) {
		for group := range groupCount {
			if hasRows[worker*groupCount+group] {
				partials[worker].Encode(uint32(group), func(value []byte, _ int64) {
					if len(value) > 2*maxChunkBytes*len(f.calls) {
						t.Fatalf("a state has %d bytes", len(value))
					}
					states[group] = append(states[group], bytes.Clone(value))
				})
			}
			hasRows[worker*groupCount+group] = false
		}
		partials[worker].Reset()
	}
	for start := 0; start < len(rows); {
		b, worker := vector.NewBatch(f.columns.Count), random.IntN(len(partials))
		b.Len = min(1+random.IntN(1+len(rows)/8), len(rows)-start, 1024)
		values, ranks, groups := b.Reset(f.value), b.Reset(f.rank), []uint32{}
		for _, row := range rows[start:][:b.Len] {
			values.AppendCopy(row.value, 0)
			ranks.AppendInt(row.rank)
			groups = append(groups, row.group)
		}
		if partials[worker].NeedsFlush(b) || random.IntN(20) == 0 {
			flush(worker)
		}
		partials[worker].Update(b, groups, groupCount, &RowOrder{Split: start / 100, Chunk: start / 10 % 10 * 1000, FirstRow: start})
		for _, group := range groups {
			hasRows[worker*groupCount+int(group)] = true
		}
		start += b.Len
	}
	for worker, partial := range partials {
		flush(worker)
		partial.Close()
	}
	budget := memory.NewBudget(64<<20, 1)
	account := budget.NewGroup(t.Context(), 1)[0]
	defer account.Close()
	final := set.NewFinal(Resources{Context: t.Context(), Account: account, MaxResultBytes: 8 << 20, CreateTemp: func() (storage.TempFile, error) {
		f.tempFileCount++
		return storage.Local{}.Temp(t.TempDir())
	}})
	defer func() {
		if final.Close(); budget.Pool.Used() != 0 {
			t.Errorf("%d bytes are still reserved", budget.Pool.Used())
		}
	}()
	results := vector.NewBatch(f.columns.Count)
	for _, call := range f.calls {
		results.Reset(call.Result)
	}
	for _, values := range states {
		random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		for _, value := range values {
			final.Merge(value)
		}
		if err := final.Evaluate(results); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func toRat(v *vector.Vector, row int) *big.Rat {
	if v.Type.Kind == vector.Float {
		return new(big.Rat).SetFloat64(v.Floats[row])
	}
	return new(big.Rat).SetFrac(v.GetBig(row), vector.ShiftBig(big.NewInt(1), v.Scale))
}

func formatRat(r *big.Rat, kind vector.Kind) string {
	if kind != vector.Float {
		return strings.TrimSuffix(strings.TrimRight(r.FloatString(60), "0"), ".")
	}
	f, _ := r.Float64()
	return parseValue(vector.Float, fmt.Sprint(f)).GetText(0)
}

// computeExpected is the naive reference. It returns the text of a result, which is empty for null.
func computeExpected(f *Function, rows []inputRow) string {
	if len(rows) == 0 && f.Name != "count" && f.Name != "distinct" && f.Name != "approxDistinct" {
		return ""
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row inputRow) bool { return row.value.IsEmpty(0) })
	switch f.Name {
	case "top":
		slices.SortStableFunc(rows, func(a, b inputRow) int { return cmp.Compare(b.rank, a.rank) })
		rows = rows[:min(len(rows), f.limit)]
	case "min", "max", "median", "percentile":
		slices.SortFunc(rows, func(a, b inputRow) int { return bytes.Compare(a.value.AppendKey(nil, 0), b.value.AppendKey(nil, 0)) })
	}
	var texts, items []string
	for _, row := range rows {
		item, _ := row.value.AppendJSON(nil, 0)
		texts, items = append(texts, row.value.GetText(0)), append(items, string(item))
	}
	switch count := len(rows); {
	case f.Name == "count":
		return fmt.Sprint(count)
	case f.Name == "corr":
		if len(slices.Compact(texts)) < 2 {
			return ""
		}
		return "1"
	case f.Name == "distinct", f.Name == "approxDistinct":
		return fmt.Sprint(len(slices.Compact(slices.Sorted(slices.Values(texts)))))
	case f.Name == "list", f.Name == "top":
		return "[" + strings.Join(items, ",") + "]"
	case f.Name == "join":
		return strings.Join(texts, f.separator)
	case count == 0, count == 1 && f.Name == "stddev":
		return ""
	case f.Name == "first", f.Name == "min":
		return texts[0]
	case f.Name == "last", f.Name == "max":
		return texts[count-1]
	case f.quantile != nil:
		position := f.quantile.Int64() * int64(count-1)
		low, high, weight := rows[position/1000].value, rows[(position+999)/1000].value, big.NewRat(position%1000, 1000)
		result := toRat(low, 0)
		offset := new(big.Rat).Sub(toRat(high, 0), result)
		if fraction, _ := weight.Float64(); f.Type.Kind == vector.Float && offset.Sign() != 0 {
			return formatRat(result.SetFloat64(float64(low.Floats[0]*(1-fraction))+float64(high.Floats[0]*fraction)), vector.Float)
		}
		return formatRat(result.Add(result, offset.Mul(offset, weight)), f.Type.Kind)
	}
	sum, squares := new(big.Rat), new(big.Rat)
	for _, row := range rows {
		sum.Add(sum, toRat(row.value, 0))
	}
	mean := new(big.Rat).Quo(sum, big.NewRat(int64(len(rows)), 1))
	switch f.Name {
	case "sum":
		return formatRat(sum, f.Type.Kind)
	case "mean":
		return formatRat(mean, vector.Float)
	}
	for _, row := range rows {
		deviation := new(big.Rat).Sub(toRat(row.value, 0), mean)
		squares.Add(squares, deviation.Mul(deviation, deviation))
	}
	variance := new(big.Float).SetPrec(400).SetRat(squares.Quo(squares, big.NewRat(int64(len(rows)-1), 1)))
	root, _ := variance.Sqrt(variance).Rat(nil)
	return formatRat(root, vector.Float)
}

func (f *fixture) checkAgainstReference(t *testing.T, random *rand.Rand, rows []inputRow, groupCount int) {
	t.Helper()
	results, err := f.aggregate(t, random, rows, groupCount)
	if err != nil {
		t.Fatal(err)
	}
	for group := range groupCount {
		members := slices.DeleteFunc(slices.Clone(rows), func(row inputRow) bool { return int(row.group) != group })
		for _, call := range f.calls {
			if actual, expected := results.Get(call.Result).GetText(group), computeExpected(call.Function, members); actual != expected {
				t.Fatalf("%s of %d rows of %v: got %.200s, expected %.200s", call.Function.Name, len(members), f.value.Type, actual, expected)
			}
		}
	}
}

// parseValue returns a vector of one number.
func parseValue(kind vector.Kind, text string) *vector.Vector {
	v := vector.New(vector.Of(kind))
	if kind == vector.Float {
		var f float64
		_, _ = fmt.Sscan(text, &f)
		v.AppendFloat(f)
		return v
	}
	whole, fraction, _ := strings.Cut(text, ".")
	coefficient, _ := new(big.Int).SetString(whole+fraction, 10)
	v.AppendBigDecimal(coefficient, len(fraction))
	return v
}

// generateValue returns a value whose magnitude varies more as spread rises from 0 to 3.
func generateValue(random *rand.Rand, kind vector.Kind, spread int) *vector.Vector {
	v := vector.New(vector.Of(kind))
	n := int64(random.Uint64()) >> (61 - random.IntN(1+20*spread))
	switch {
	case random.IntN(10) == 0:
		v.AppendNull()
	case kind == vector.Int:
		v.AppendInt(n / 256)
	case kind == vector.Float:
		exponentRange := []int{1, 20, 120, 1990}[spread]
		v.AppendFloat(math.Ldexp(float64(n), random.IntN(exponentRange)-exponentRange*27/50))
	case kind == vector.Decimal:
		v.AppendDecimal(n, random.IntN(1+7*spread))
	default:
		v.AppendString(strings.Repeat("ab", random.IntN(2+3*spread)) + strings.Repeat(fmt.Sprint(n), random.IntN(2)))
	}
	return v
}

func generateRows(random *rand.Rand, kind vector.Kind, spread, rowCount, groupCount int) []inputRow {
	rows := make([]inputRow, rowCount)
	for i := range rows {
		rows[i] = inputRow{uint32(random.IntN(groupCount)), generateValue(random, kind, spread), random.Int64N(9) - 4}
	}
	return rows
}

func TestAggregatesAgreeWithReference(t *testing.T) {
	for seed := range uint64(240) {
		random, kind := rand.New(rand.NewPCG(seed, 1)), []vector.Kind{vector.Int, vector.Decimal, vector.Float, vector.Text}[seed%4]
		names := slices.DeleteFunc(slices.Clone(Names), func(name string) bool {
			return random.IntN(4) == 0 || kind == vector.Text && slices.Contains([]string{"sum", "mean", "stddev", "corr", "median", "percentile"}, name)
		})
		groupCount := 1 + random.IntN(4)
		rows := generateRows(random, kind, random.IntN(4), random.IntN(1<<random.IntN(9)), groupCount)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			newFixture(vector.Of(kind), names...).checkAgainstReference(t, random, rows, groupCount)
		})
	}
}

func TestLargeGroupsAreChunkedAndSortedExternally(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := generateRows(random, vector.Decimal, 3, 12_000, 2)
	newFixture(vector.Of(vector.Decimal), "median", "percentile", "distinct", "list", "sum").checkAgainstReference(t, random, rows, 2)
}

func TestSelectionFromSpilledOrdinals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for _, generate := range []func() int64{
		func() int64 { return int64(random.Uint64()) },
		func() int64 { return random.Int64N(2) * math.MaxInt64 },
		func() int64 { return random.Int64N(1000) << (random.IntN(100) / 99 * 50) },
	} {
		pool := make([]*vector.Vector, 500)
		for i := range pool {
			pool[i] = parseValue(vector.Int, fmt.Sprint(generate()))
		}
		rows, sorted := make([]inputRow, 300_000), make([]int64, 300_000)
		for i := range rows {
			rows[i].value = pool[random.IntN(len(pool))]
			sorted[i] = rows[i].value.Ints[0]
		}
		slices.Sort(sorted)
		f := newFixture(vector.Of(vector.Int), "median")
		results, err := f.aggregate(t, random, rows, 1)
		if err != nil || f.tempFileCount != 1 {
			t.Fatalf("got error %v and %d spill files, expected 1 file", err, f.tempFileCount)
		}
		expected := new(big.Rat).Add(big.NewRat(sorted[len(rows)/2-1], 2), big.NewRat(sorted[len(rows)/2], 2))
		if actual := toRat(results.Get(f.calls[0].Result), 0); actual.Cmp(expected) != 0 {
			t.Errorf("got median %v, expected %v", actual, expected)
		}
	}
}

func TestExtremeValues(t *testing.T) {
	nines := strings.Repeat("9", vector.MaxDigits)
	for _, test := range []struct {
		name             string
		kind             vector.Kind
		values, expected string
	}{
		{"sum", vector.Float, "1e300 1 -1e300", "1"},
		{"sum", vector.Float, "1.7e308 1.7e308 -1.7e308", "1.7e308"},
		{"sum", vector.Float, "1.7e308 1.7e308", "+Inf"},
		{"sum", vector.Float, "5e-324 5e-324", "1e-323"},
		{"sum", vector.Float, "+Inf 1 -Inf", "NaN"},
		{"mean", vector.Float, "1.7e308 1.7e308", "1.7e308"},
		{"mean", vector.Float, "-Inf 1", "-Inf"},
		{"stddev", vector.Float, "1e200 2e200 +Inf", "NaN"},
		{"min", vector.Float, "1 NaN -Inf", "NaN"},
		{"min", vector.Float, "0 -0 1", "-0"},
		{"max", vector.Float, "1 NaN -Inf", "1"},
		{"stddev", vector.Int, "1700000000000000001 1700000000000000002 1700000000000000003", "1"},
		{"stddev", vector.Decimal, "1700000000000000001 1700000000000000002.0 1700000000000000003", "1"},
		{"sum", vector.Int, "9223372036854775807 9223372036854775807 -9223372036854775807", "9223372036854775807"},
		{"sum", vector.Int, "9223372036854775807 1", "error"},
		{"sum", vector.Decimal, nines + " 1 -1", nines},
		{"sum", vector.Decimal, nines + " 1", "error"},
		{"max", vector.Decimal, "1700000000000000002 1700000000000000003 1700000000000000001", "1700000000000000003"},
		{"median", vector.Decimal, "1700000000000000002 1700000000000000003 1 " + nines, "1700000000000000002.5"},
	} {
		var rows []inputRow
		for text := range strings.FieldsSeq(test.values) {
			rows = append(rows, inputRow{value: parseValue(test.kind, text)})
		}
		for seed := range uint64(8) {
			f := newFixture(vector.Of(test.kind), test.name)
			results, err := f.aggregate(t, rand.New(rand.NewPCG(seed, 4)), rows, 1)
			if test.expected == "error" {
				if err == nil || test.kind == vector.Decimal && !errors.Is(err, vector.ErrDigits) {
					t.Fatalf("%s of %s: got error %v, expected an overflow", test.name, test.values, err)
				}
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			if v := results.Get(f.calls[0].Result); v.GetText(0) != parseValue(v.Type.Kind, test.expected).GetText(0) {
				t.Fatalf("%s of %s: got %s, expected %s", test.name, test.values, v.GetText(0), test.expected)
			}
		}
	}
}
