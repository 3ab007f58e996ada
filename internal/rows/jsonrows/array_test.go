package jsonrows

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzArray compares the conversion of two blocks with encoding/json, wherever the read ends.
func FuzzArray(f *testing.F) {
	f.Add("[\n {\"a\": [1, {}], \"b\": \"\\\\\\\" ,]\"},\r\n {}, 1 ]", uint(40))
	f.Add(`[{"a":1 2},{"b`, uint(12))
	f.Fuzz(func(t *testing.T, text string, readSize uint) {
		boundary := arraySyntax{}.Whole(text[:readSize%uint(len(text)+1)])
		first, offsets, firstErr := convertArrayBlock(text[:boundary], nil)
		second, offsets, secondErr := convertArrayBlock(text[boundary:], offsets)
		var elements []json.RawMessage
		if json.Unmarshal([]byte(text), &elements) != nil || elements == nil {
			return
		}
		var expected bytes.Buffer
		for _, element := range elements {
			if err := json.Compact(&expected, element); err != nil {
				t.Fatal(err)
			}
			expected.WriteByte('\n')
		}
		if first+second != expected.String() || len(offsets) != len(elements) || firstErr != nil || secondErr != nil {
			t.Errorf("got %q, offsets %v and errors %v, %v; expected %q", first+second, offsets, firstErr, secondErr, &expected)
		}
	})
}
