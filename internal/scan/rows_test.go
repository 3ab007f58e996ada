package scan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestIndexRows(t *testing.T) {
	var fieldEnds, rowEnds [Room]uint32
	index := IndexRows(fieldEnds[:], rowEnds[:], "a,\"b,\n\"\r\n\nc,d\n5\" e\n", ',', FullQuoting)
	if !slices.Equal(index.RowEnds, []uint32{7, 13}) || !slices.Equal(index.FieldEnds[:4], []uint32{1, 7, 11, 13}) || !index.HasQuotes {
		t.Errorf("got %+v", index)
	}
}

func TestIndexRowsMatchesPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []string{",", "\n", "a,", "\r\n", "abcdefghijklmnopq,", `"a",`, "\"\n\"\"\"\n", `"a,b",`, `"` + strings.Repeat("x", 70) + `",`, `"`, "x"}
	for range 3000 {
		var text string
		choices := tokens[:1+random.IntN(len(tokens))]
		for range random.IntN(120) {
			text += choices[random.IntN(len(choices))]
		}
		size := (len(text) + 63) / 64 * Room
		quoteMask, separatorMask := -min(random.Uint64N(4), 1), -(random.Uint64N(4) / 3)
		fieldEnds, rowEnds, expectedFieldEnds, expectedRowEnds := make([]uint32, size+1), make([]uint32, size+1), make([]uint32, size), make([]uint32, size)
		fieldCount, rowCount, hasQuotes, hasEscapes := indexRows(fieldEnds[:size], rowEnds[:size], text, quoteMask, separatorMask, ',')
		expectedFieldCount, expectedRowCount, expectsQuotes, expectsEscapes := indexRowsPortable(expectedFieldEnds, expectedRowEnds, text, quoteMask, separatorMask, ',')
		if !slices.Equal(fieldEnds[:fieldCount], expectedFieldEnds[:expectedFieldCount]) || !slices.Equal(rowEnds[:rowCount], expectedRowEnds[:expectedRowCount]) || hasQuotes != expectsQuotes || hasEscapes != expectsEscapes {
			t.Fatalf("%q: got %v and %v, expected %v and %v", text, fieldEnds[:fieldCount], rowEnds[:rowCount], expectedFieldEnds[:expectedFieldCount], expectedRowEnds[:expectedRowCount])
		}
		if fieldEnds[size] != 0 || rowEnds[size] != 0 {
			t.Fatalf("%q: wrote past the destination", text)
		}
	}
}
