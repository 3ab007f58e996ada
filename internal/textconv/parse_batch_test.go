package textconv

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/internal/view"
)

// mutateText replaces one byte of a quarter of its inputs.
func mutateText(random *rand.Rand, text string) string {
	if text == "" || random.IntN(4) > 0 {
		return text
	}
	const alphabet = "0139.,-+ eTZ:/\xb0"
	mutated := []byte(text)
	mutated[random.IntN(len(text))] = alphabet[random.IntN(len(alphabet))]
	return string(mutated)
}

func generateNumberTexts(random *rand.Rand) []string {
	texts := strings.Split("|-|.|-.|-0|-0.0|.5|-.5|1.|1,|1.000|1,000|127|128|-128|-129|255|256|16777217|9007199254740993|9223372036854775807|-9223372036854775808", "|")
	for range 4000 {
		text := fmt.Sprintf("%020d", random.Uint64())[random.IntN(20):]
		if index := random.IntN(len(text) + 1); random.IntN(2) == 0 {
			text = text[:index] + []string{".", ","}[random.IntN(2)] + text[index:]
		}
		texts = append(texts, mutateText(random, "-"[:random.IntN(2)]+text))
	}
	return texts
}

// checkBatchParser verifies that each value of the batch parser of T equals the scalar parser's.
func checkBatchParser[T any](t *testing.T, options ParseOptions, texts []string) {
	t.Helper()
	type record struct {
		_     byte
		value T
	}
	valueType, records := reflect.TypeFor[T](), make([]record, len(texts))
	remaining := NewBatchParser(valueType, options)(new(BatchBuffers), texts, view.PointerTo(&records[0].value), view.SizeOf[record](), nil)
	if len(remaining) > len(texts)*99/100 {
		t.Errorf("%s %+v: the fast path left %d of %d texts", valueType, options, len(remaining), len(texts))
	}
	parse := NewScalarParser(valueType, options)
	for i, text := range texts {
		var expected record
		var err error
		if _, isRemaining := slices.BinarySearch(remaining, i); !isRemaining {
			err = parse(text, view.PointerTo(&expected.value))
		}
		if err != nil || !reflect.DeepEqual(records[i], expected) || fmt.Sprint(records[i].value) != fmt.Sprint(expected.value) {
			t.Fatalf("%s %+v %q: expected %v with error %v, got %v", valueType, options, text, expected, err, records[i])
		}
	}
}

func TestBatchParsersAgreeWithScalarParsers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := generateNumberTexts(random)
	for _, options := range []ParseOptions{{}, {Decimal: '.'}, {Decimal: ','}} {
		for _, check := range []func(*testing.T, ParseOptions, []string){
			checkBatchParser[int8], checkBatchParser[int16], checkBatchParser[int32], checkBatchParser[int],
			checkBatchParser[uint8], checkBatchParser[uint16], checkBatchParser[uint32], checkBatchParser[uint64],
			checkBatchParser[float32], checkBatchParser[float64],
		} {
			check(t, options, numbers)
		}
	}

	times := []string{"", "0000-01-01", "0001-01-01", "1900-02-29", "2000-02-29", "2023-02-29", "2024-01-00", "2024-01-01Z", "2024-01-01T24:00:00", "9999-12-31 23:59:60"}
	layouts := []string{time.DateOnly, time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z", "2006-01-02T15:04:05.000Z"}
	for range 6000 {
		times = append(times, mutateText(random, time.Unix(random.Int64N(2e10)-1e10, 0).UTC().Format(layouts[random.IntN(len(layouts))])))
	}
	for _, layout := range []string{"", time.DateOnly, time.DateTime, time.RFC3339} {
		checkBatchParser[time.Time](t, ParseOptions{TimeLayout: layout}, times)
	}
}

func TestPortableScannerAgreesWithPlatformScanner(t *testing.T) {
	texts := generateNumberTexts(rand.New(rand.NewPCG(7, 8)))
	scanAll := func(scan func([]string, byte, []int64, []int8)) (results []string) {
		coefficients, scales := make([]int64, len(texts)), make([]int8, len(texts))
		scan(texts, '.', coefficients, scales)
		for i, text := range texts {
			if results = append(results, fmt.Sprint(coefficients[i], scales[i])); scales[i] == NotPlain || strings.HasSuffix(text, ".") {
				results[i] = "left to the general parser" // either scanner may do that for a trailing point
			}
		}
		return results
	}
	expected := scanAll(scanNumbersPortable)
	for i, actual := range scanAll(ScanNumbers) {
		if actual != expected[i] {
			t.Errorf("%q: expected %s, got %s", texts[i], expected[i], actual)
		}
	}
}
