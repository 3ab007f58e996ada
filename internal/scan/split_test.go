package scan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAppendFieldsMatchesSplitN(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var splitter Splitter
	for range 3000 {
		text, separator, maxCount := make([]byte, random.IntN(700)), []string{",", ",x"}[random.IntN(2)], random.IntN(1<<random.IntN(10))
		density := 1 + random.IntN(1<<random.IntN(8))
		for i := range text {
			text[i] = ",x"[min(random.IntN(density), 1)]
		}
		actual, rest, hasMore := splitter.AppendFields(nil, string(text), separator, maxCount)
		expected := strings.SplitN(string(text), separator, maxCount+1)
		if hasMore {
			actual = append(actual, rest)
		}
		if !slices.Equal(actual, expected) || hasMore != (len(expected) > maxCount) {
			t.Fatalf("%q by %q, at most %d: got %q and %t, expected %q", text, separator, maxCount, actual, hasMore, expected)
		}
	}
}
