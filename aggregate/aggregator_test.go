package aggregate_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// aggregateInputs returns the result of inputs, and checks that it is the same when they are
// shuffled, divided among states, encoded and merged in random ways.
func aggregateInputs[In, State, Out any](t *testing.T, a aggregate.Aggregator[In, State, Out], inputs ...In) Out {
	t.Helper()
	stateCodec, err := codec.ForValue(reflect.TypeFor[State]())
	if err = cmp.Or(err, a.Validate()); err != nil {
		t.Fatal(err)
	}
	var whole State
	for _, input := range inputs {
		a.Add(&whole, input)
	}
	expected, random := a.Result(&whole), rand.New(rand.NewPCG(4, uint64(len(inputs))))
	for _, stateCount := range []int{1, 2, 3, 7, 60} {
		states := make([]State, stateCount)
		for _, i := range random.Perm(len(inputs)) {
			a.Add(&states[random.IntN(1+random.IntN(stateCount))], inputs[i])
		}
		merged := fold(random, states, func(state, other State) State {
			if p := view.PointerTo(&other).Raw(); random.IntN(2) == 0 {
				if err := stateCodec.Decode(string(stateCodec.Append(nil, p)), p); err != nil {
					t.Fatal(err)
				}
			}
			a.Merge(&state, &other)
			return state
		})
		if actual := a.Result(&merged); fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Fatalf("%d inputs in %d states: expected %v, got %v", len(inputs), stateCount, expected, actual)
		}
	}
	return expected
}

func checkResult(t *testing.T, actual any, expected string) {
	t.Helper()
	if fmt.Sprint(actual) != expected {
		t.Errorf("expected %s, got %v", expected, actual)
	}
}

func TestFloatSumIsCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		var inputs []float64
		sum, exponentRange := new(big.Rat), []int{1, 60, 150, 2090}[random.IntN(4)]
		minExponent := random.IntN(2091-exponentRange) - 1074
		for range random.IntN(30) {
			x := math.Ldexp(random.NormFloat64(), minExponent+random.IntN(exponentRange))
			inputs, sum = append(inputs, x), sum.Add(sum, new(big.Rat).SetFloat64(x))
		}
		expected, _ := sum.Float64()
		checkResult(t, aggregateInputs(t, aggregate.Sum[float64](), inputs...), fmt.Sprint(expected))
	}
}

func TestResultsOfEdgeCases(t *testing.T) {
	inf, maxFloat := math.Inf(1), math.MaxFloat64
	checkResult(t, aggregateInputs(t, aggregate.Sum[float64](), maxFloat, maxFloat, 1, -maxFloat, -maxFloat), "1")
	checkResult(t, aggregateInputs(t, aggregate.Sum[float64](), inf, 1, -inf), "NaN")
	checkResult(t, aggregateInputs(t, aggregate.Sum[float32](), 1<<24, 1, 1e-30), "1.6777218e+07")
	checkResult(t, aggregateInputs(t, aggregate.Sum[int8](), 127, 127, -128, -128, -126), "-128")
	checkResult(t, aggregateInputs(t, aggregate.Sum[int64](), math.MaxInt64, math.MaxInt64, math.MinInt64), "9223372036854775806")
	checkResult(t, aggregateInputs(t, aggregate.Sum[uint64](), math.MaxUint64-1, 1), "18446744073709551615")
	checkResult(t, aggregateInputs(t, aggregate.Average[int](), 1, 2), "1.5")
	checkResult(t, aggregateInputs(t, aggregate.Min[string](), "b", "a", "c"), "a")
	checkResult(t, aggregateInputs(t, aggregate.Max[int](), -3, -2), "-2")
	checkResult(t, aggregateInputs(t, aggregate.Max[float64](), 1, math.NaN()), "NaN")
	checkResult(t, aggregateInputs(t, aggregate.TopN(3, func(a, b string) int { return len(a) - len(b) }), "b", "dd", "c", "a"), "[dd a b]")
	checkResult(t, aggregateInputs(t, aggregate.DistinctCount[float64](), 0, math.Copysign(0, -1), math.NaN(), math.NaN()), "2")
	checkResult(t, aggregateInputs(t, aggregate.Quantiles[int](0, 0.1, 0.5, 1), 40, 10, 20, 30), "[10 13 25 40]")
	checkResult(t, aggregateInputs(t, aggregate.ApproxQuantiles[float64](0, 0.5, 1), append(make([]float64, 200), inf, math.NaN(), maxFloat)...), "[NaN 0 +Inf]")
}

func TestResultsOfEmptyInput(t *testing.T) {
	checkResult(t, aggregateInputs(t, aggregate.Three(aggregate.Count[int](), aggregate.Sum[int](), aggregate.Average[int](),
		func(count int64, sum int, mean float64) []any { return []any{count, sum, mean} })), "[0 0 NaN]")
	checkResult(t, aggregateInputs(t, aggregate.Min[int]()), "0")
	checkResult(t, aggregateInputs(t, aggregate.TopN(2, cmp.Compare[int])), "[]")
	checkResult(t, aggregateInputs(t, aggregate.Quantiles[int](0.5)), "[NaN]")
	checkResult(t, aggregateInputs(t, aggregate.ApproxQuantiles[int](0.5)), "[NaN]")
}

func TestIntegerOverflowIsAnError(t *testing.T) {
	defer func() { checkResult(t, recover(), "aggregate.Sum: the total 128 overflows int8; sum a wider type") }()
	aggregateInputs(t, aggregate.Sum[int8](), 127, 1)
}

func TestInvalidArgumentsAreErrors(t *testing.T) {
	for expected, err := range map[string]error{
		"n must be at least 1, got 0": aggregate.TopN(0, cmp.Compare[int]).Validate(),
		"from 0 to 1, got 50":         aggregate.Of(strings.Clone, aggregate.Of(func(string) int { return 0 }, aggregate.Quantiles[int](50))).Validate(),
		"at least 1 fraction":         aggregate.ApproxQuantiles[int]().Validate(),
		"compared as keys":            aggregate.DistinctCount[[]int]().Validate(),
		"needs Add":                   aggregate.Both(aggregate.Count[int](), aggregate.Aggregator[int, int, int]{}, func(int64, int) int { return 0 }).Validate(),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
	}
}

func TestDistinctCountsAtEachSize(t *testing.T) {
	for _, count := range []int{0, 1, 100, 1023, 1024, 1025, 1100, 8000, 40_000} {
		var inputs []string
		for i := range 2 * count {
			inputs = append(inputs, fmt.Sprint(i%count, strings.Repeat("x", i%count%150)))
		}
		checkResult(t, aggregateInputs(t, aggregate.DistinctCount[string](), inputs...), fmt.Sprint(count))
		estimate := aggregateInputs(t, aggregate.ApproxDistinctCount[string](), inputs...)
		if difference := math.Abs(float64(estimate) - float64(count)); difference > 0.03*float64(count) || count <= 1024 && difference != 0 {
			t.Errorf("ApproxDistinctCount: expected about %d, got %d", count, estimate)
		}
	}
}

func TestApproxQuantilesAreNearExactQuantiles(t *testing.T) {
	random, fractions := rand.New(rand.NewPCG(6, 6)), []float64{0, 0.01, 0.25, 0.75, 0.999, 1}
	for _, count := range []int{1, 127, 128, 129, 300, 20_000} {
		var inputs []float64
		for range count {
			inputs = append(inputs, math.Ldexp(random.NormFloat64(), random.IntN(60)-30))
		}
		expected := aggregateInputs(t, aggregate.Quantiles[float64](fractions...), inputs...)
		actual := aggregateInputs(t, aggregate.ApproxQuantiles[float64](fractions...), inputs...)
		if !slices.EqualFunc(expected, actual, func(x, y float64) bool { return x == y || count > 128 && math.Abs(x-y) <= 0.0101*math.Abs(x) }) {
			t.Errorf("%d inputs: expected about %v, got %v", count, expected, actual)
		}
	}
}
