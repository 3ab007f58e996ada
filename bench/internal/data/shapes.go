package data

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
)

const shapeBytes = 250 * MB

// Inputs that differ in their keys, order or layout.
var (
	// URLs are a million long keys that share their first 64 bytes.
	URLs = Set{Name: "urls.txt", Bytes: shapeBytes, Row: longURL}
	// UUIDs are all distinct.
	UUIDs = Set{Name: "uuids.txt", Bytes: shapeBytes, Row: uuid}
	// Integers are drawn from five million.
	Integers = Set{Name: "integers.txt", Bytes: shapeBytes, Row: func(b []byte, r *rand.Rand, _ int) []byte {
		return number(b, int(scramble(r.IntN(5_000_000))))
	}}
	// NonASCII has one word a line, in Cyrillic, Devanagari or Chinese characters.
	NonASCII = Set{Name: "non-ascii.txt", Bytes: shapeBytes, Row: foreignWord}
	// Equal repeats one line.
	Equal = Set{Name: "equal.txt", Bytes: shapeBytes, Row: func(b []byte, _ *rand.Rand, _ int) []byte {
		return append(b, "every line is just the same"...)
	}}
	// Ascending is already sorted.
	Ascending = Set{Name: "ascending.txt", Bytes: shapeBytes, Row: counted(1)}
	// Descending is sorted in reverse.
	Descending = Set{Name: "descending.txt", Bytes: shapeBytes, Row: counted(-1)}
	// LongLines are about 100 KB each.
	LongLines = Set{Name: "long-lines.txt", Bytes: shapeBytes, Row: func(b []byte, r *rand.Rand, n int) []byte {
		return words(append(uuid(b, r, n), ' '), r, 17_000, 50_000, ' ')
	}}
	// SmallFiles is text in 20,000 files.
	SmallFiles = Set{Name: "small-files", Bytes: 100 * MB, Files: 20_000, Row: sentence}
	// TinyFiles is records in 100,000 files.
	TinyFiles = Set{Name: "tiny-files", Bytes: 100 * MB, Files: 100_000, Row: record}
	// Serials are 100 million distinct keys in no order.
	Serials = Set{Name: "serials.txt", Bytes: 900 * MB, Row: func(b []byte, _ *rand.Rand, n int) []byte {
		var raw [4]byte
		binary.BigEndian.PutUint32(raw[:], scramble(n))
		return hex.AppendEncode(b, raw[:])
	}}
)

func longURL(b []byte, r *rand.Rand, _ int) []byte {
	page := r.IntN(1_000_000)
	b = append(b, "https://www.shop.example/catalogue/departments/home-and-kitchen/"...)
	return number(text(b, vocabulary()[page%1000], "/item?id="), page)
}

func uuid(b []byte, r *rand.Rand, _ int) []byte {
	var raw [8]byte
	for _, size := range [...]int{4, 2, 2, 2, 6} {
		binary.BigEndian.PutUint64(raw[:], r.Uint64())
		b = append(hex.AppendEncode(b, raw[:size]), '-')
	}
	return b[:len(b)-1]
}

func foreignWord(b []byte, r *rand.Rand, _ int) []byte {
	rank := zipf(r, len(vocabulary()))
	alphabet := [...]rune{'А', 'अ', '一'}[rank%3]
	for _, letter := range vocabulary()[rank] {
		b = append(b, string(alphabet+letter-'A')...)
	}
	return b
}

// counted gives records whose first 10 characters count up or down.
func counted(step int) Row {
	return func(b []byte, r *rand.Rand, n int) []byte {
		start := len(b)
		b = record(b, r, n)
		number(b[:start], 5_000_000_000+step*n) // in place
		return b
	}
}
