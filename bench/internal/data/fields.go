package data

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// zipf returns a rank below n, with a probability close to 1/(rank+1).
func zipf(r *rand.Rand, n int) int {
	return min(int(math.Exp(math.Log(float64(n+1))*r.Float64())), n) - 1
}

// popular picks from a list whose first items are the commonest.
func popular(r *rand.Rand, from []string) string { return from[zipf(r, len(from))] }

// vocabulary holds distinct words by rank. As in English, common words are
// short, letters are unevenly used and some words have a capital.
var vocabulary = sync.OnceValue(makeVocabulary)

func makeVocabulary() []string {
	const (
		size    = 900_000
		letters = "eeeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnsssssshhhhhrrrrrrddddllllcccuuummmwwffggyyppbbvkjxqz"
	)
	r := rand.New(rand.NewPCG(3, 4))
	words := make([]string, 0, size)
	seen := make(map[string]bool, size)
	for len(words) < size {
		rarity := float64(bits.Len(uint(len(words) + 1)))
		word := make([]byte, 1+int(rarity/4+r.Float64()*2+r.ExpFloat64()*rarity/8))
		for i := range word {
			word[i] = letters[r.IntN(len(letters))]
		}
		if r.IntN(8) == 0 {
			word[0] -= 'a' - 'A'
		}
		if w := string(word); !seen[w] {
			seen[w] = true
			words = append(words, w)
		}
	}
	return words
}

// words appends n words from the commonest of the vocabulary.
func words(b []byte, r *rand.Rand, n, commonest int, separator byte) []byte {
	from := vocabulary()[:commonest]
	for range n {
		b = append(append(b, popular(r, from)...), separator)
	}
	return b[:len(b)-1]
}

func text(b []byte, parts ...string) []byte {
	for _, p := range parts {
		b = append(b, p...)
	}
	return b
}

func number(b []byte, n int) []byte { return strconv.AppendInt(b, int64(n), 10) }

// scramble maps distinct numbers to distinct numbers that look random.
func scramble(n int) uint32 {
	x := uint32(n+1) * 0x9e3779b1
	return (x ^ x>>15) * 0x85ebca6b
}

// address appends the IPv4 address of one of the given number of visitors.
func address(b []byte, r *rand.Rand, visitors int) []byte {
	ip := scramble(r.IntN(visitors))
	for shift := 24; shift >= 0; shift -= 8 {
		b = append(number(b, int(ip>>shift&255)), '.')
	}
	return b[:len(b)-1]
}

// moment returns a time in the years 2010 to 2016.
func moment(r *rand.Rand) time.Time {
	const from, to = 1262304000, 1483228800
	return time.Unix(from+r.Int64N(to-from), 0).UTC()
}

var countries = []string{
	"USA", "India", "China", "Brazil", "Germany", "United Kingdom", "Japan", "France", "Canada", "Indonesia",
	"Mexico", "Italy", "Spain", "Australia", "South Korea", "Netherlands", "Nigeria", "Poland", "Turkey", "Sweden",
	"Argentina", "Vietnam", "Egypt", "South Africa", "Switzerland", "Kenya", "Norway", "Chile", "Ireland", "New Zealand",
}

var sites = []string{
	"https://search.example/", "https://news.example/", "https://social.example/", "https://mail.example/",
	"https://video.example/", "https://blog.example.org/", "https://forum.example.net/", "https://www.example.com/",
}

var agents = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/53.0.2785.116",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 10_0) Mobile/14A345 Safari/602.1",
	"Mozilla/5.0 (Linux; Android 6.0.1) Chrome/52.0.2743.98 Mobile",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_12) Safari/602.1.50",
	"Mozilla/5.0 (X11; Linux x86_64; rv:49.0) Gecko/20100101 Firefox/49.0",
	"Mozilla/5.0 (Windows NT 6.1; Trident/7.0; rv:11.0) like Gecko",
	"Mozilla/5.0 (compatible; ExampleBot/2.1)",
	"curl/7.50.3",
}
