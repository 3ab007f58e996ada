package sortkey

import "testing"

func TestParseSpec(t *testing.T) {
	for text, expected := range map[string]Spec{
		"2":          {FirstField: 2, FirstByte: 1},
		"1,0":        {FirstField: 1, FirstByte: 1},
		"3r,3n":      {FirstField: 3, FirstByte: 1, LastField: 3, Numeric: true, Reverse: true},
		"1.05,2.10r": {FirstField: 1, FirstByte: 5, LastField: 2, LastByte: 10, Reverse: true},
	} {
		if actual, ok := ParseSpec(text); !ok || actual != expected {
			t.Errorf("ParseSpec(%q): expected %+v, got %+v, %t", text, expected, actual, ok)
		}
	}
	for _, text := range []string{"", "0", "1.0", "1,", "1,2x", "1,2,3", "1234567890"} {
		if _, ok := ParseSpec(text); ok {
			t.Errorf("ParseSpec(%q): expected a failure", text)
		}
	}
}
