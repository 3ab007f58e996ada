package jsonrows

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestKernelsMatchPortableTwins(t *testing.T) {
	type kernel = func(*pattern, string, []uint32, []uint32, *[windowCapacity]uint8) int
	random := rand.New(rand.NewPCG(1, 2))
	for _, test := range []struct {
		prefix           string
		tokens           []string
		actual, expected kernel
	}{
		{`,"a":"`, []string{"x", " !#", "é\xa2\xdc", "0123456789abcdef", `"`, `"`, `\`, "\t"}, matchStrings, matchStringsPortable},
		{`,"0123456789":`, []string{"0", "1", "789", ".", "-", "e", "E", ",", "/", ":", "\xb0"}, matchNumbers, matchNumbersPortable},
	} {
		var p pattern
		p.length = copy(p.text[:], test.prefix)
		for range 50 {
			text, starts := "", make([]uint32, maxWindowRows)
			for i := range starts {
				starts[i], text = uint32(len(text)), text+test.prefix[:len(test.prefix)-random.IntN(10)/9]
				for range random.IntN(8) {
					text += test.tokens[random.IntN(len(test.tokens))]
				}
				text += "\n"
			}
			text += strings.Repeat(" ", kernelPadding)
			var ends [2][maxWindowRows]uint32
			var exceptions [2][windowCapacity]uint8
			actual := exceptions[0][:test.actual(&p, text, starts, ends[0][:], &exceptions[0])]
			expected := exceptions[1][:test.expected(&p, text, starts, ends[1][:], &exceptions[1])]
			if ends[0] != ends[1] || !slices.Equal(actual, expected) {
				t.Fatalf("%q: got ends %v, expected %v", text, ends[0], ends[1])
			}
		}
	}
}
