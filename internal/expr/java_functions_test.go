package expr

import (
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

func TestJavaFunctions(t *testing.T) {
	newFixture(t,
		newColumn("a", vector.Int, "7", "-7", "7", "<null>", "-9223372036854775808"),
		newColumn("b", vector.Int, "2", "2", "0", "1", "-1"),
		newColumn("f", vector.Float, "1", "1e7", "0.0001", "<null>", "-inf"),
	).checkResults(t, map[string]string{
		"div(a, b)":                        "3|-3|||!does not fit",
		"javaString(f)":                    "1.0|1.0E7|1.0E-4||-Infinity",
		`java("/", f, b)`:                  "0.5|5000000|Infinity||Infinity",
		`java("intValue", a * 1073741824)`: "-1073741824|1073741824|-1073741824||!does not fit",
		`java("substring", "a😀b", b + 1)`:  "b|b|😀b|!splits a surrogate pair|a😀b",
		`java("lenght", "a")`:              "!length",
		`java("length")`:                   "!takes (text)",
		"java()":                           "!takes a method name",
		"javaString(b)":                    "2|2|0|1|-1",
	})
}
