package text_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/text"
)

var word = regexp.MustCompile(`\w+`)

func checkSplit(t *testing.T, line string) {
	t.Helper()
	if got, want := text.Split(make([]string, len(line)%9), line, '\t'), strings.Split(line, "\t"); !slices.Equal(got, want) {
		t.Fatalf("Split(%q) = %q", line, got)
	}
	if got, want := slices.Collect(text.Words(line)), word.FindAllString(line, -1); !slices.Equal(got, want) {
		t.Fatalf("Words(%q) = %q", line, got)
	}
}

func TestSplitAndWords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\t", "\t", "a", "_", "Z9", " ", "é", "\x00", strings.Repeat("w", 64), strings.Repeat("w", 1000)}
	for n := range 400 {
		var line string
		for range n {
			line += pieces[r.IntN(len(pieces)-n%3)]
		}
		checkSplit(t, line)
	}
}

// lines returns lines of about that many words, whose lengths are hard to predict.
func lines(words, spread, letters int, separator string) []string {
	r := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for b.Len() < 4<<20 {
		for range words + r.IntN(spread) - 1 {
			b.WriteString(strings.Repeat("w", 1+r.IntN(letters)) + separator)
		}
		b.WriteString("w\n")
	}
	return strings.Split(b.String(), "\n")
}

func BenchmarkWords(b *testing.B) {
	all, count := lines(8, 10, 10, " "), 0
	b.SetBytes(4 << 20)
	for b.Loop() {
		for _, line := range all {
			count += countWords(line)
		}
	}
}

func countWords(line string) (n int) {
	for word := range text.Words(line) {
		n += len(word)
	}
	return n
}

func BenchmarkSplit(b *testing.B) {
	all := lines(16, 1, 24, "\t")
	b.SetBytes(4 << 20)
	for b.Loop() {
		for _, line := range all {
			var buf [16]string
			text.Split(buf[:], line, '\t')
		}
	}
}
