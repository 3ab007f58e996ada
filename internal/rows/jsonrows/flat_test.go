package jsonrows_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
)

// lineInput is jsonl.Input with only the decoder of single lines.
type lineInput[T any] struct{ jsonl.Input[T] }

func (in lineInput[T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[T], error) {
	decode, err := jsonrows.NewDecoder[T]("", nil)
	if err != nil {
		return nil, err
	}
	lines, err := text.Lines{}.NewReader(ctx, s)
	return rows.Decode(s, lines, in.SkipBad, decode), err
}

// generateLines returns several blocks of records, in which 1 in period of all choices is irregular.
func generateLines(random *rand.Rand, period, paddingSize int) string {
	values := strings.Split(`null|true|""|"12"|-0|1.5|1e2|300|"a\nb"|[1]|{"a":1}|tru|01|"2024-02-30"|"4 Mar 2024"|"x`, "|")
	choose := func(usual string, others ...string) string {
		if random.IntN(period) > 0 {
			return usual
		}
		return others[random.IntN(len(others))]
	}
	var content strings.Builder
	for row := range 8000 {
		var members []string
		for _, m := range [][2]string{
			{"user_name", fmt.Sprintf(`"u%d"`, row)}, {"Count", fmt.Sprint(row % 100)}, {"amount", fmt.Sprint(float64(row) / 8)},
			{"padding", fmt.Sprintf(`"%*s"`, paddingSize, "")}, {"ok", "true"}, {"day", `"2024-03-04T05:06:07Z"`},
		} {
			name := choose(m[0], "Count", "count", "UserName", "other")
			members = append(members, fmt.Sprintf(`"%s":%s`, name, choose(m[1], values...)))
		}
		record := "{" + strings.Join(members, ",") + "}"
		content.WriteString(choose(record, "", " ", "null", "{}", "[1]", " "+record, record+"x") + choose("\n", "\r\n", "\r", "\n\n"))
	}
	return choose("\ufeff", "") + content.String()
}

func checkFlatDecoder[T any](t *testing.T, content string) {
	t.Helper()
	for _, in := range []jsonl.Input[T]{{}, {SkipBad: true}} {
		options := input.Options{FS: inputtest.Everywhere(content), SplitSize: 700 << 10}
		expected, actual := inputtest.Read(lineInput[T]{in}, options, "a.jsonl"), inputtest.Read(in, options, "a.jsonl")
		if fmt.Sprint(actual.Err) == fmt.Sprint(expected.Err) {
			actual.Err = expected.Err
		}
		if !reflect.DeepEqual(actual, expected) || in.SkipBad && len(actual.Records) == 0 {
			t.Fatalf("%T%+v: expected %d records, %d rejects and error %v; got a different result with %d, %d and %v", in, in,
				len(expected.Records), len(expected.Rejects), expected.Err, len(actual.Records), len(actual.Rejects), actual.Err)
		}
	}
}

func TestFlatDecoderAgreesWithLineDecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, period := range []int{5, 40, 300, 5000} {
		content := generateLines(random, period, 40)
		checkFlatDecoder[struct {
			UserName string
			Count    int8
			Amount   float64
			OK       bool
			Day      time.Time
		}](t, content)
		checkFlatDecoder[struct{ Count, Missing uint }](t, content)
		checkFlatDecoder[struct{ UserName, Padding, Day string }](t, content)
	}
}
