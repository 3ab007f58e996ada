package scan

import "strings"

// A Splitter cuts strings at a separator. It holds the buffer of Find.
type Splitter struct{ offsets [4 * Room]uint32 }

// AppendFields appends the fields of s to dst, up to maxCount of them. hasMore says that rest has
// further fields. separator is not empty.
func (p *Splitter) AppendFields(dst []string, s, separator string, maxCount int) (_ []string, rest string, hasMore bool) {
	if len(separator) > 1 {
		for hasMore = true; hasMore && maxCount > 0; maxCount-- {
			var field string
			field, s, hasMore = strings.Cut(s, separator)
			dst = append(dst, field)
		}
		return dst, s, hasMore
	}
	start := 0
	for searched := 0; maxCount > 0; {
		// A short buffer stops the search soon after the last field that is needed.
		count, scanned := Find(p.offsets[:min(maxCount-1, 3*Room)+Room], s[searched:], separator[0], separator[0])
		count = min(count, maxCount)
		for _, offset := range p.offsets[:count] {
			end := searched + int(offset)
			dst, start = append(dst, s[start:end]), end+1
		}
		if searched, maxCount = searched+scanned, maxCount-count; searched == len(s) && maxCount > 0 {
			return append(dst, s[start:]), "", false
		}
	}
	return dst, s[start:], true
}
