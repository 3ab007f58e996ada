package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/input"
)

func TestJSONOnStandardInputNeedsNoFormat(t *testing.T) {
	for _, content := range []string{
		"\ufeff[\n {\n  \"a\": 1\n },\n {\"a\": [2,\n 3]}\n]\n",
		"{\"a\":1}\n{\"a\":[2,3]}\n",
		`[{"a":1},` + strings.Repeat(" ", 2*sampleSize) + `{"a":[2,3]}]`,
	} {
		source, err := Inspect(t.Context(), nil, strings.NewReader(content), []string{"-"}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		result, _ := readTextFields(t, source, input.Options{}, Request{}, 0, RecordField)
		const expected = `jsonl [[1 {"a":1}] [[2,3] {"a":[2,3]}]] <nil>`
		if actual := fmt.Sprint(source.Schema.Format, " ", result.Records, result.Err); actual != expected {
			t.Errorf("%.40q: got %s, expected %s", content, actual, expected)
		}
	}
}
