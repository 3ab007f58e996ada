package data

import (
	"math/rand/v2"
	"strings"
)

const (
	hugeLineBytes   = 8 * MB
	wideColumnCount = 2000
	amountsHeader   = "kind,amount\n"
)

// Inputs that need large buffers or take slow paths.
var (
	// HugeLines are 8 MB each.
	HugeLines = Set{Name: "huge-lines.txt", Bytes: 320 * MB, Row: appendHugeLine}
	// HugeCells is CSV with one column of those lines.
	HugeCells = Set{Name: "huge-cells.csv", Bytes: 320 * MB, Header: "text\n", Row: appendHugeLine}
	// Wide is CSV with 2,000 columns of integers.
	Wide = Set{Name: "wide.csv", Bytes: 100 * MB,
		Header: string(appendWideRow(nil, func(b []byte, column int) []byte { return number(append(b, 'c'), column) })) + "\n",
		Row: func(b []byte, r *rand.Rand, _ int) []byte {
			return appendWideRow(b, func(b []byte, _ int) []byte { return number(b, r.IntN(100_000)) })
		}}
	// Commas is CSV with one row of 7 million commas among valid rows.
	Commas = Set{Name: "commas.csv", Bytes: 8 * MB, Header: amountsHeader, Row: func(b []byte, r *rand.Rand, n int) []byte {
		if n == 100 {
			return append(b, strings.Repeat(",", 7_000_000)...)
		}
		return appendValidAmount(b, r)
	}}
	// InvalidAmounts is CSV with 5 million rows, of which 4 million have no numeric amount.
	InvalidAmounts = Set{Name: "invalid-amounts.csv", Bytes: 60 * MB, Header: amountsHeader, Row: func(b []byte, r *rand.Rand, n int) []byte {
		if n%5 == 0 {
			return appendValidAmount(b, r)
		}
		return append(b, "k00,unknown"...)
	}}
)

func appendHugeLine(b []byte, r *rand.Rand, n int) []byte {
	end := len(b) + hugeLineBytes
	for len(b) < end {
		b = uuid(b, r, n)
	}
	return b[:end]
}

func appendWideRow(b []byte, appendField func(b []byte, column int) []byte) []byte {
	for column := range wideColumnCount {
		b = append(appendField(b, column), ',')
	}
	return b[:len(b)-1]
}

func appendValidAmount(b []byte, r *rand.Rand) []byte {
	b = number(append(b, 'k'), 10+r.IntN(90))
	return number(append(b, ','), 1_000_000+r.IntN(9_000_000))
}
