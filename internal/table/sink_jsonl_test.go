package table

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

func TestPlainJSONCellsMatchEscapedOnes(t *testing.T) {
	random, plainCount := rand.New(rand.NewPCG(1, 2)), 0
	specials := []string{`"`, `\`, "\n", "\x00", "\x1f", "\x7f", "é", "\xff", "<", " "}
	for range 5000 {
		v := vector.New(vector.Of(vector.JSON))
		for range random.IntN(4) {
			switch text := strings.Repeat("a", random.IntN(20)); random.IntN(5) {
			case 0:
				v.AppendNull()
			case 1:
				v.AppendTagged("-1.50", vector.TagNumber)
			case 2:
				v.AppendTagged(text+specials[random.IntN(len(specials))], vector.TagString)
			default:
				v.AppendTagged(text, vector.TagString)
			}
		}
		expected, expectedEnds := v.AppendJSONRows(nil, nil, func(int, error) {})
		if got, ends, ok := appendPlainJSONCells(nil, nil, v); ok {
			if plainCount++; string(got) != string(expected) || !slices.Equal(ends, expectedEnds) {
				t.Fatalf("got %q, expected %q", got, expected)
			}
		}
	}
	if plainCount < 2500 {
		t.Errorf("only %d of 5000 vectors were plain", plainCount)
	}
}
