package jsonrows

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// A kernel matches a pattern and then a value of one class at each of starts, and stores
// the offset past the value in ends. It lists in exceptions the indexes at which anything
// else is found, including rare forms of its class, and returns their count.
//
// Kernels do not check bounds. A line end must be at or after each of starts, and text
// must have kernelPadding bytes from there on.
const (
	kernelPadding    = 64
	maxPatternLength = 16
)

// A pattern is text with no line end, followed by zeros.
type pattern struct {
	text   [maxPatternLength]byte
	length int
}

// getWords returns the pattern as two words, and the bits of each that it fills.
func (p *pattern) getWords() (low, high, lowMask, highMask uint64) {
	text := view.String(p.text[:])
	return scan.Load(text), scan.Load(text[8:]), 1<<(8*p.length) - 1, 1<<(8*max(p.length-8, 0)) - 1
}

func loadWord(base view.Pointer, offset uint32) uint64 {
	return binary.LittleEndian.Uint64(view.At[[8]byte](base.Add(uintptr(offset)))[:])
}

func loadByte(base view.Pointer, offset uint32) byte {
	return *view.At[byte](base.Add(uintptr(offset)))
}

// findSpecialByte returns the offset of the first quote, backslash or control character.
func findSpecialByte(base view.Pointer, offset uint32) uint32 {
	for ; ; offset += 8 {
		if mask := scan.MarkJSONEscapes(loadWord(base, offset)); mask != 0 {
			return offset + uint32(bits.TrailingZeros64(mask)/8)
		}
	}
}

// matchStringsPortable is the kernel for strings with no escapes, whose opening quote ends
// the pattern.
func matchStringsPortable(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int) {
	base, length := view.SliceData(view.Bytes(text)), uint32(p.length)
	low, high, lowMask, highMask := p.getWords()
	for index, start := range starts {
		if (loadWord(base, start)^low)&lowMask|(loadWord(base, start+8)^high)&highMask == 0 {
			if end := findSpecialByte(base, start+length); loadByte(base, end) == '"' {
				ends[index] = end + 1
				continue
			}
		}
		exceptions[count] = uint8(index)
		count++
	}
	return count
}

func countDigits(base view.Pointer, offset uint32) (count uint32) {
	for {
		n := uint32(scan.Digits(loadWord(base, offset+count)))
		if count += n; n < 8 {
			return count
		}
	}
}

// matchNumbersPortable is the kernel for numbers with no exponent.
func matchNumbersPortable(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int) {
	base, length := view.SliceData(view.Bytes(text)), uint32(p.length)
	low, high, lowMask, highMask := p.getWords()
	for index, start := range starts {
		if (loadWord(base, start)^low)&lowMask|(loadWord(base, start+8)^high)&highMask == 0 {
			end := start + length
			if loadByte(base, end) == '-' {
				end++
			}
			digitCount := countDigits(base, end)
			if loadByte(base, end) == '0' {
				digitCount = 1 // more digits then fail to match what follows
			}
			if end += digitCount; digitCount > 0 && loadByte(base, end) == '.' {
				digitCount = countDigits(base, end+1)
				end += 1 + digitCount
			}
			if digitCount > 0 && loadByte(base, end)|0x20 != 'e' {
				ends[index] = end
				continue
			}
		}
		exceptions[count] = uint8(index)
		count++
	}
	return count
}

// matchBools is the kernel for true and false.
func matchBools(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int) {
	base, length := view.SliceData(view.Bytes(text)), uint32(p.length)
	low, high, lowMask, highMask := p.getWords()
	// The tables are indexed by a bit in which 't' and 'f' differ, so that no branch depends on the value.
	words, masks := [2]uint64{scan.Load("true\x00\x00\x00\x00"), scan.Load("false\x00\x00\x00")}, [2]uint64{1<<32 - 1, 1<<40 - 1}
	for index, start := range starts {
		word := loadWord(base, start+length)
		isFalse := word >> 1 & 1
		ends[index] = start + length + 4 + uint32(isFalse)
		if (loadWord(base, start)^low)&lowMask|(loadWord(base, start+8)^high)&highMask|(word^words[isFalse])&masks[isFalse] != 0 {
			exceptions[count] = uint8(index)
			count++
		}
	}
	return count
}
