package infer

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/sketch"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// maxBoundBytes is the length at which a minimum or maximum is truncated.
const maxBoundBytes = 1024

// A Bound is a minimum or maximum. Bounds are ordered by their fields in turn.
type Bound struct {
	Number    float64
	Key, Text string
}

func (b Bound) compare(other Bound) int {
	return cmp.Or(cmp.Compare(b.Number, other.Number), strings.Compare(b.Key, other.Key), strings.Compare(b.Text, other.Text))
}

// A Range holds the least and the greatest of some values.
type Range struct {
	IsSet    bool
	Min, Max Bound
}

// add copies the strings of b if it keeps them.
func (r *Range) add(b Bound) {
	b.Key, b.Text = b.Key[:min(len(b.Key), maxBoundBytes)], b.Text[:min(len(b.Text), maxBoundBytes)]
	isMin, isMax := !r.IsSet || b.compare(r.Min) < 0, !r.IsSet || b.compare(r.Max) > 0
	if isMin || isMax {
		b.Key, b.Text, r.IsSet = strings.Clone(b.Key), strings.Clone(b.Text), true
	}
	if isMin {
		r.Min = b
	}
	if isMax {
		r.Max = b
	}
}

// isInterior reports whether a Bound with that Number would leave r unchanged.
func (r *Range) isInterior(number float64) bool {
	return r.Min.Number < number && number < r.Max.Number
}

func (r *Range) merge(other Range) {
	if other.IsSet {
		r.add(other.Min)
		r.add(other.Max)
	}
}

// A Summary is the state of one column's description. Its fields are exported for encoding.
type Summary struct {
	Evidence Evidence
	// Tags has the bit 1<<tag for each vector.Tag of a JSON column.
	Tags uint8
	// MarkerCount counts the null markers of untyped text, which are values if the column is Text.
	NullCount, MarkerCount int64
	Values, Markers        sketch.Distinct
	// Natural is the range in the column's own order, which for untyped text is that of its bytes.
	Natural, Bools, Numbers Range
	// Times reads ambiguous dates day first, and MonthFirstTimes month first.
	Times, MonthFirstTimes Range
}

// Merge adds the values of other, and may reuse its memory.
func (s *Summary) Merge(other *Summary) {
	s.Evidence.Merge(other.Evidence)
	s.Tags, s.NullCount, s.MarkerCount = s.Tags|other.Tags, s.NullCount+other.NullCount, s.MarkerCount+other.MarkerCount
	s.Values.Merge(&other.Values)
	s.Markers.Merge(&other.Markers)
	s.Natural.merge(other.Natural)
	s.Bools.merge(other.Bools)
	s.Numbers.merge(other.Numbers)
	s.Times.merge(other.Times)
	s.MonthFirstTimes.merge(other.MonthFirstTimes)
}

// A Description is what a Summary says of a column. Min and Max are as they were written.
type Description struct {
	Type, Min, Max           string
	NullCount, DistinctCount int64
}

// Describe returns the description of a column of type t.
func (s *Summary) Describe(t vector.Type) Description {
	d, bounds := Description{Type: t.String(), NullCount: s.NullCount, DistinctCount: s.Values.Estimate()}, s.Natural
	switch kind := s.Evidence.GetType().Kind; {
	case t.Kind == vector.JSON:
		d.Type = s.getJSONTypeName()
	case !IsUntyped(t) || kind == vector.Text:
		d.DistinctCount += s.Markers.Estimate()
	default:
		if d.Type, d.NullCount, bounds = kind.String(), s.NullCount+s.MarkerCount, s.Bools; kind.IsNumber() {
			bounds = s.Numbers
		} else if kind.IsTime() && s.Evidence.getDateOrder() == textconv.MonthFirst {
			bounds = s.MonthFirstTimes
		} else if kind.IsTime() {
			bounds = s.Times
		}
	}
	d.Min, d.Max = bounds.Min.Text, bounds.Max.Text
	return d
}

// getJSONTypeName follows the types that Parquet output gives JSON values.
func (s *Summary) getJSONTypeName() string {
	kind := vector.JSON
	switch s.Tags {
	case 0, 1 << vector.TagString:
		kind = vector.Text
	case 1 << vector.TagBool:
		kind = vector.Bool
	case 1 << vector.TagArray:
		kind = vector.List
	case 1 << vector.TagObject:
		kind = vector.Struct
	case 1 << vector.TagNumber:
		if kind = vector.Float; s.Evidence.Flags&needsFloat == 0 {
			kind = vector.Int
		}
	}
	return kind.String()
}

// A Summarizer is one worker's Summary of each of some columns.
type Summarizer struct {
	Summaries []Summary
	// recentHashes has a direct-mapped cache for each column. A value that it holds can change no
	// Summary, so most rows of a column with few values cost only their hash.
	recentHashes [][]uint64
	scanner      Scanner
	// texts are the values of a batch that are not in the cache.
	texts  []string
	hashes []uint64
	rows   []int32
	floats []float64
	key    []byte
}

// NewSummarizer returns a Summarizer with no rows.
func NewSummarizer(columnCount int) *Summarizer {
	const maxCacheLength, minCacheLength, totalCacheLength = 1 << 13, 1 << 8, 1 << 17
	cacheLength := maxCacheLength
	for cacheLength > minCacheLength && cacheLength*columnCount > totalCacheLength {
		cacheLength /= 2
	}
	s := &Summarizer{Summaries: make([]Summary, columnCount)}
	for range columnCount {
		s.recentHashes = append(s.recentHashes, make([]uint64, cacheLength))
	}
	return s
}

// GetSize estimates the bytes in use.
func (s *Summarizer) GetSize() (size int) {
	const denseSketchBytes = 16 << 10
	for i := range s.Summaries {
		if size += 8 * (len(s.recentHashes[i]) + cap(s.Summaries[i].Values.Hashes)); s.Summaries[i].Values.Dense != nil {
			size += denseSketchBytes
		}
	}
	return size
}

// Add adds the first rowCount rows of v to the column with that index, whose type is t.
func (s *Summarizer) Add(index int, t vector.Type, v *vector.Vector, rowCount int) {
	summary, cache := &s.Summaries[index], s.recentHashes[index]
	switch {
	case IsUntyped(t):
		s.addTexts(summary, cache, v.Strings[:rowCount])
		s.addUntyped(summary, t.Untyped)
	case t.Kind == vector.Text && !t.DistinctNull:
		s.addTexts(summary, cache, v.Strings[:rowCount])
	default:
		s.addTyped(summary, cache, v, rowCount)
	}
}

// addTexts adds texts in the order of their bytes, and sets s.texts.
func (s *Summarizer) addTexts(summary *Summary, cache []uint64, texts []string) {
	s.hashes, s.rows = vector.ResizeSlice(s.hashes, len(texts)), vector.ResizeSlice(s.rows, len(texts))
	hashTexts(s.hashes, texts)
	missedRows := findMisses(s.rows, cache, s.hashes)
	values, valueCount := vector.ResizeSlice(s.texts, len(missedRows)), 0
	least, greatest := summary.Natural.Min.Text, summary.Natural.Max.Text
	minPrefix, maxPrefix := getPrefix(least), getPrefix(greatest)
	for _, row := range missedRows {
		text := texts[row]
		if text == "" {
			continue
		}
		var prefix uint64
		if view.CanLoad16(text, blockSize) { // getPrefix, which is too large to be inlined
			prefix = bits.ReverseBytes64(binary.LittleEndian.Uint64(view.Load16(text)[:]) & blockMasks[len(text)%len(blockMasks)][0])
		} else {
			prefix = getPrefix(text)
		}
		if least == "" || prefix <= minPrefix && text < least {
			least, minPrefix = text, prefix
		}
		if prefix >= maxPrefix && text > greatest {
			greatest, maxPrefix = text, prefix
		}
		if text[0]-'0' <= 9 || !isNullMarker(text) {
			values[valueCount], s.hashes[valueCount] = text, s.hashes[row]
			valueCount++
		}
	}
	summary.Values.AddHashes(s.hashes[:valueCount])
	if least != "" {
		summary.Natural.merge(Range{true, Bound{Text: least}, Bound{Text: greatest}})
	}
	if s.texts = values[:valueCount]; valueCount < len(missedRows) {
		s.countNulls(summary, cache, texts)
	}
}

// findMisses adds hashes to cache, and returns in rows the indexes of those that it lacked. It has
// no branch on them, since hits are unpredictable.
//
//go:noinline
func findMisses(rows []int32, cache, hashes []uint64) []int32 {
	missCount, mask := 0, uint64(len(cache)-1)
	for row, hash := range hashes {
		entry := &cache[hash&mask]
		difference := *entry ^ hash
		rows[missCount], *entry = int32(row), hash
		missCount += int((difference | -difference) >> 63)
	}
	return rows[:missCount]
}

// countNulls also removes null markers from the cache, so that a later batch with one has a miss.
func (s *Summarizer) countNulls(summary *Summary, cache []uint64, texts []string) {
	evict := func(text string) { cache[hashText(text)&uint64(len(cache)-1)] = 0 }
	evict("")
	for _, text := range texts {
		if text == "" {
			summary.NullCount++
		} else if text[0]-'0' > 9 && isNullMarker(text) {
			summary.MarkerCount++
			summary.Markers.AddHash(hashText(text))
			evict(text)
		}
	}
}

// addUntyped adds s.texts to the evidence, and to the range of each type that they may have.
func (s *Summarizer) addUntyped(summary *Summary, untyped *vector.Untyped) {
	scanner, options := &s.scanner, untyped.Parse
	options.DateOrder = textconv.DayFirst
	scanner.Scan(s.texts, options, &summary.Evidence)
	if summary.Evidence.Flags&notBool == 0 {
		for _, text := range s.texts {
			summary.Bools.add(Bound{Key: strings.ToLower(text), Text: text})
		}
	}
	if summary.Evidence.Flags&notTime == 0 {
		s.addTimes(&summary.Times)
		if options.DateOrder = textconv.MonthFirst; summary.Evidence.Flags&hasAmbiguousDate != 0 {
			scanner.Scan(s.texts, options, &summary.Evidence)
		}
		s.addTimes(&summary.MonthFirstTimes)
	}
	if summary.Evidence.Flags&notNumber == 0 {
		s.floats = vector.ResizeSlice(s.floats, len(s.texts))
		scanner.convertFloats(s.floats)
		least, greatest := math.Inf(1), math.Inf(-1)
		for _, number := range s.floats { // unlike min and max, comparisons skip NaN
			if number < least {
				least = number
			}
			if number > greatest {
				greatest = number
			}
		}
		for row, number := range s.floats {
			if number != least && number != greatest || summary.Numbers.isInterior(number) {
				continue
			}
			// The key orders the numbers that round to the same float.
			if s.key = s.key[:0]; !math.IsInf(number, 0) {
				exact := vector.Vector{Type: vector.Of(vector.JSON), Strings: []string{scanner.normalize(s.texts[row])}, Tags: []vector.Tag{vector.TagNumber}}
				s.key = exact.AppendKey(s.key, 0)
			}
			summary.Numbers.add(Bound{number, view.String(s.key), s.texts[row]})
		}
	}
}

// addTimes adds the times of the last Scan to bounds.
func (s *Summarizer) addTimes(bounds *Range) {
	clocks := s.scanner.clocks
	for row, seconds := range s.scanner.seconds {
		if !bounds.isInterior(float64(seconds)) {
			if s.key = s.key[:0]; len(clocks) > 0 && clocks[row].Nanos > 0 {
				s.key = binary.BigEndian.AppendUint32(s.key, uint32(clocks[row].Nanos))
			}
			bounds.add(Bound{float64(seconds), view.String(s.key), s.texts[row]})
		}
	}
}

func (s *Summarizer) addTyped(summary *Summary, cache []uint64, v *vector.Vector, rowCount int) {
	kind, bounds := v.Type.Kind, &summary.Natural
	isWord := kind == vector.Bool || kind == vector.Int || kind == vector.Date || kind == vector.TimeOfDay
	for row := range rowCount {
		var hash uint64
		switch {
		case v.IsNull(row):
			summary.NullCount++
			continue
		case isWord:
			hash = mixWords(uint64(v.Ints[row]), 0, 8)
		case kind == vector.Float:
			hash = mixWords(math.Float64bits(v.Floats[row]), 0, 8)
		case kind == vector.JSON:
			hash = hashText(v.Strings[row]) ^ uint64(v.Tags[row])<<60
		case kind.IsString():
			hash = hashText(v.Strings[row])
		default:
			s.key = v.AppendKey(s.key[:0], row)
			hash = hashText(view.String(s.key))
		}
		entry := &cache[hash&uint64(len(cache)-1)]
		if *entry == hash && kind != vector.Timestamp { // equal times may differ in their zones
			continue
		}
		*entry = hash
		if summary.Values.AddHash(hash); kind == vector.JSON {
			summary.addTag(v.Strings[row], v.Tags[row])
		}
		s.key = v.AppendKey(s.key[:0], row)
		key := view.String(s.key[:min(len(s.key), maxBoundBytes)])
		if (key <= bounds.Min.Key || key >= bounds.Max.Key) && (kind != vector.Float || !math.IsNaN(v.Floats[row])) {
			bounds.add(Bound{Key: key, Text: v.GetText(row)})
		}
	}
}

func (s *Summary) addTag(text string, tag vector.Tag) {
	if s.Tags |= 1 << tag; tag == vector.TagNumber && s.Evidence.Flags&needsFloat == 0 {
		if _, err := strconv.ParseInt(text, 10, 64); err != nil {
			s.Evidence.Flags |= needsFloat
		}
	}
}
