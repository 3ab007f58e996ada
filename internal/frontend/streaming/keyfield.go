package streaming

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/frontend/sortkey"
	"github.com/riffle-mr/riffle/internal/hadoophash"
)

// keyFields is the options of KeyFieldBasedPartitioner or KeyFieldBasedComparator.
type keyFields struct {
	ranges    []sortkey.Spec
	separator string
}

// parseKeyFields also returns the words that Hadoop ignores.
func parseKeyFields(options, separator string) (f keyFields, ignored []string, _ error) {
	if f.separator = separator; separator == "" {
		return f, nil, fmt.Errorf("%s is empty", fieldSeparatorKey)
	}
	all := sortkey.Spec{FirstField: 1, FirstByte: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		spec, isRange := strings.CutPrefix(words[0], "-k")
		switch word := words[0]; {
		case word == "-n" || word == "-r" || word == "-nr":
			all.Numeric, all.Reverse = all.Numeric || word != "-r", all.Reverse || word != "-n"
			continue
		case !isRange:
			ignored = append(ignored, word)
			continue
		case spec == "" && len(words) > 1:
			spec, words = words[1], words[1:]
		}
		r, ok := sortkey.ParseSpec(spec)
		if !ok {
			return f, nil, fmt.Errorf("cannot read -k%s; write it like -k2,2 or -k3,3nr or -k1.5,1.8, counting from 1", spec)
		}
		f.ranges = append(f.ranges, r)
	}
	for i := range f.ranges {
		f.ranges[i].ApplyDefaults(all.Numeric, all.Reverse)
	}
	if len(f.ranges) == 0 && (all.Numeric || all.Reverse) {
		f.ranges = []sortkey.Spec{all}
	}
	return f, ignored, nil
}

// getLastField returns the highest field that a range names.
func (f keyFields) getLastField() (field int) {
	for _, r := range f.ranges {
		field = max(field, r.FirstField, r.LastField)
	}
	return field
}

// findField returns where field n starts and ends. The search for each separator
// resumes step bytes after the start of the last.
func (f keyFields) findField(key string, n, step int) (start, end int, ok bool) {
	for at := 0; ; n-- {
		length := strings.Index(key[at:], f.separator)
		if ok = length >= 0; !ok {
			length = len(key) - at
		}
		if n == 1 || !ok {
			return start, start + length, n == 1
		}
		at, start = at+length+step, start+length+len(f.separator)
	}
}

// extractRange returns a range of a key, unless the key ends before the range starts.
func (f keyFields) extractRange(key string, r sortkey.Spec, step int) (text string, ok bool) {
	start, end, ok := f.findField(key, r.FirstField, step)
	last := start
	if start += r.FirstByte - 1; !ok || start >= len(key) {
		return "", false
	}
	if r.LastField != r.FirstField {
		last, end, ok = f.findField(key, r.LastField, step)
	}
	if !ok {
		end = len(key)
	} else if r.LastByte > 0 {
		end = last + r.LastByte
	}
	return key[start:max(min(end, len(key)), start)], true
}

// hash is KeyFieldBasedPartitioner's. Hadoop steps over only the first byte of a
// separator, and so must this, for keys to go to the same parts. Its offsets then
// drift, but here never into the next field, which would split a group.
func (f keyFields) hash(key string) (h int32) {
	if !utf8.ValidString(key) {
		key, _ = unicode.UTF8.NewDecoder().String(key) // it replaces what Java does
	}
	if len(f.ranges) == 0 {
		return hadoophash.String(key)
	}
	for _, r := range f.ranges {
		prefix := key
		if len(f.separator) > 1 && r.LastField > 0 && r.LastByte == 0 {
			if _, end, ok := f.findField(key, r.LastField, len(f.separator)); ok {
				prefix = key[:min(end+len(f.separator), len(key))]
			}
		}
		text, _ := f.extractRange(prefix, r, 1)
		h = hadoophash.Extend(h, text)
	}
	return h
}

// appendOrder adds bytes that sort as KeyFieldBasedComparator sorts the key.
func (f keyFields) appendOrder(dst []byte, key string) []byte {
	const absent, present = 1, 2
	for _, r := range f.ranges {
		start := len(dst)
		switch text, ok := f.extractRange(key, r, len(f.separator)); {
		case !ok:
			dst = append(dst, absent)
		case r.Numeric:
			dst = sortkey.AppendNumber(append(dst, present), text)
		default:
			dst = codec.AppendString(append(dst, present), text)
		}
		if r.Reverse {
			codec.Invert(dst[start:])
		}
	}
	return dst
}
