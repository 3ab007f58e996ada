package grouptable

import (
	"math"

	"github.com/riffle-mr/riffle/internal/vector"
)

// A codeCache finds indexes without hashing, if each key column has a small domain: the codes
// of a dictionary, or a range of integers. A row's code is a mixed-radix number with one digit
// for each column.
type codeCache struct {
	domains []domain
	// entries holds, by code, the index plus 2 (so 1 for NotFound), or 0 if it is unknown.
	entries []uint32
	// credit is how many entries may be cleared. Rows earn it, which bounds the cost of
	// domains that keep changing.
	credit int
	// skipCount is the number of batches to decline, since the domains were too large.
	skipCount int

	codes        []uint32
	uncachedRows []int32
}

// A domain has size digits, of which the last is null. If dictionary is nil, digit 0 is base.
type domain struct {
	dictionary *vector.Vector
	base       int64
	size       uint64
}

const (
	maxCodeCount = 1 << 19
	creditPerRow = 16
	// retryBatchCount is the number of batches after which the cache tries again.
	retryBatchCount = 16
)

func (c *codeCache) invalidate() { c.domains = c.domains[:0] }

// find sets indexes for the cached rows of keys, and returns the other rows. If ok is false
// the cache does not apply to this batch.
func (c *codeCache) find(indexes []uint32, keys []*vector.Vector) (uncachedRows []int32, ok bool) {
	for _, key := range keys {
		if key.Dictionary == nil && !isInteger(key.Type.Kind) {
			return nil, false
		}
	}
	if c.credit += creditPerRow * len(indexes); c.skipCount > 0 {
		c.skipCount--
		return nil, false
	}
	if !c.computeCodes(keys) && (!c.fitDomains(keys) || !c.computeCodes(keys)) {
		c.invalidate()
		c.skipCount = retryBatchCount
		return nil, false
	}
	c.uncachedRows = c.uncachedRows[:0]
	if loadEntries(indexes, c.codes, c.entries) {
		for row, index := range indexes {
			if index == unknownIndex {
				c.uncachedRows = append(c.uncachedRows, int32(row))
			}
		}
	}
	return c.uncachedRows, true
}

const unknownIndex = NotFound - 1

func loadEntries(indexes, codes, entries []uint32) (hasUnknown bool) {
	indexes = indexes[:len(codes)]
	var borrows uint64
	for row, code := range codes {
		entry := entries[code]
		indexes[row], borrows = entry-2, borrows|(uint64(entry)-1)
	}
	return borrows>>63 != 0
}

// store records the index of a row that find returned.
func (c *codeCache) store(row int32, index uint32) { c.entries[c.codes[row]] = index + 2 }

// computeCodes sets c.codes, and reports whether all of keys are within the domains.
func (c *codeCache) computeCodes(keys []*vector.Vector) bool {
	if len(c.domains) == 0 {
		return false
	}
	c.codes = vector.ResizeSlice(c.codes, keys[0].Len)
	codes := c.codes
	for i, key := range keys {
		d := c.domains[i]
		switch radix := uint32(d.size); {
		case d.dictionary != getDictionary(key):
			return false
		case d.dictionary == nil:
			if i == 0 {
				clear(codes)
			}
			if !addIntegerDigits(codes, key, d) {
				return false
			}
		case i == 0:
			copy(codes, key.Codes)
		default:
			for row, digit := range key.Codes[:len(codes)] {
				codes[row] = codes[row]*radix + digit
			}
		}
	}
	return true
}

// getDictionary ignores the dictionary of an integer column if its range is no larger, since
// a range outlasts the dictionary.
func getDictionary(key *vector.Vector) *vector.Vector {
	d := key.Dictionary
	if d == nil || !isInteger(key.Type.Kind) || d.Len == 0 {
		return d
	}
	// A few entries are enough to tell, since either answer is correct.
	first, middle, last := d.Ints[0], d.Ints[d.Len/2], d.Ints[d.Len-1]
	if uint64(max(first, middle, last)-min(first, middle, last)) <= min(2*uint64(d.Len), maxCodeCount/4) {
		return nil
	}
	return d
}

func addIntegerDigits(codes []uint32, key *vector.Vector, d domain) (isInRange bool) {
	radix, nullDigit, base := uint32(d.size), d.size-1, d.base
	if len(key.Nulls) == 0 {
		for row, n := range key.Ints[:len(codes)] {
			digit := uint64(n - base)
			if digit >= nullDigit {
				return false
			}
			codes[row] = codes[row]*radix + uint32(digit)
		}
		return true
	}
	nulls := key.Nulls[:len(codes)]
	for row, n := range key.Ints[:len(codes)] {
		digit, limit := uint64(n-base), nullDigit
		if nulls[row] {
			digit, limit = nullDigit, math.MaxUint64
		}
		if digit >= limit {
			return false
		}
		codes[row] = codes[row]*radix + uint32(digit)
	}
	return true
}

// fitDomains empties the cache, and chooses domains that hold keys. It reports whether they
// are small enough.
func (c *codeCache) fitDomains(keys []*vector.Vector) bool {
	previous, codeCount := c.domains, uint64(1)
	c.domains = vector.ResizeSlice(c.domains, len(keys))
	for i, key := range keys {
		d := domain{dictionary: getDictionary(key)}
		if d.dictionary != nil {
			d.size = uint64(d.dictionary.Len) + 1
		} else {
			low, high := int64(math.MaxInt64), int64(math.MinInt64)
			for row, n := range key.Ints[:key.Len] {
				if !key.IsNull(row) {
					low, high = min(low, n), max(high, n)
				}
			}
			if low > high {
				low, high = 0, 0
			}
			if i < len(previous) && previous[i].dictionary == nil {
				low, high = min(low, previous[i].base), max(high, previous[i].base+int64(previous[i].size-2))
			}
			span := uint64(high - low)
			if span >= maxCodeCount {
				return false
			}
			margin := span / 8 // for the values that later batches add
			d.base, d.size = low-int64(margin), span+2*margin+2
		}
		if c.domains[i], codeCount = d, codeCount*d.size; codeCount > maxCodeCount {
			return false
		}
	}
	if int(codeCount) > c.credit {
		return false
	}
	c.credit -= int(codeCount)
	c.entries = vector.ResizeSlice(c.entries, int(codeCount))
	clear(c.entries)
	return true
}
