package linesort

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/frontend/sortkey"
)

// A key is a range of a line, and how it compares.
type key struct {
	sortkey.Spec
	separator string
	// isFloat makes Numeric compare as -g does.
	isFloat bool
}

func (o Order) parseKey(text string) (key, error) {
	spec, ok := sortkey.ParseSpec(strings.ReplaceAll(text, "g", "n")) // Hadoop shares the syntax, but has no g
	if !ok || spec.LastField == 0 && strings.Contains(text, ",") {    // POSIX has no field 0
		return key{}, fmt.Errorf("cannot read the key %q; write it like 2,2 or 3,3nr or 1.5,1.8, counting from 1", text)
	}
	isDecimal, isFloat := strings.Contains(text, "n"), strings.Contains(text, "g")
	if !spec.Numeric && !spec.Reverse {
		isDecimal, isFloat = o.Numeric, o.GeneralNumeric
	}
	if isDecimal && isFloat {
		return key{}, errors.New("a key cannot have both -n and -g; use -g for numbers with exponents")
	}
	spec.ApplyDefaults(isDecimal || isFloat, o.Reverse)
	return key{spec, o.getSeparator(), isFloat}, nil
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

// findFieldEnd returns the end of the field that starts at i.
func (k *key) findFieldEnd(line string, i int) int {
	if k.separator != "" {
		if n := strings.IndexByte(line[i:], k.separator[0]); n >= 0 {
			return i + n
		}
		return len(line)
	}
	for i < len(line) && isBlank(line[i]) {
		i++
	}
	for i < len(line) && !isBlank(line[i]) {
		i++
	}
	return i
}

// skipFields returns the start of the field that is n after the one at i.
func (k *key) skipFields(line string, i, n int) int {
	for ; n > 0 && i < len(line); n-- {
		i = min(k.findFieldEnd(line, i)+len(k.separator), len(line))
	}
	return i
}

func (k *key) extractText(line string) string {
	start, end := k.skipFields(line, 0, k.FirstField-1), len(line)
	if k.LastField > 0 {
		if k.LastField >= k.FirstField {
			end = k.skipFields(line, start, k.LastField-k.FirstField)
		} else {
			end = k.skipFields(line, 0, k.LastField-1)
		}
		if k.LastByte == 0 {
			end = k.findFieldEnd(line, end)
		}
		end = min(end+k.LastByte, len(line))
	}
	return line[min(start+k.FirstByte-1, end):end]
}

// appendEncoded adds prefix-free bytes that sort as the line's key does.
func (k *key) appendEncoded(dst []byte, line string) []byte {
	return k.appendText(dst, k.extractText(line))
}

// appendFields is appendEncoded for a CSV row. A key of several fields compares them in turn,
// but a numeric one only the first. A byte offset stays within its field.
func (k *key) appendFields(dst []byte, fields []string) []byte {
	last := min(cmp.Or(k.LastField, len(fields)), len(fields))
	for number := k.FirstField; number <= last; number++ {
		text := fields[number-1]
		if number == k.LastField && k.LastByte > 0 {
			text = text[:min(k.LastByte, len(text))]
		}
		if number == k.FirstField {
			text = text[min(k.FirstByte-1, len(text)):]
		}
		if dst = k.appendText(dst, text); k.Numeric {
			break
		}
	}
	return dst
}

func (k *key) appendText(dst []byte, text string) []byte {
	start := len(dst)
	switch {
	case k.isFloat:
		dst = sortkey.AppendFloat(dst, text)
	case k.Numeric:
		dst = sortkey.AppendNumber(dst, text)
	default:
		dst = codec.AppendString(dst, text)
	}
	if k.Reverse {
		codec.Invert(dst[start:])
	}
	return dst
}

// decodeKeys returns the text of what keys encoded.
func decodeKeys(keys []key, encoded string) string {
	texts := make([]string, len(keys))
	for i, k := range keys {
		if k.Reverse {
			encoded = sortkey.Invert(encoded)
		}
		switch {
		case k.isFloat:
			texts[i], encoded = sortkey.ReadFloat(encoded)
		case k.Numeric:
			texts[i], encoded = sortkey.ReadNumber(encoded)
		default:
			texts[i], encoded, _ = codec.ReadString(encoded) // appendEncoded wrote it
		}
		if k.Reverse {
			encoded = sortkey.Invert(encoded)
		}
	}
	return strings.Join(texts, " ")
}
