package table

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/segmentio/asm/ascii"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

func newJSONSink(options SinkOptions) (Sink, error) {
	keys, isUsed := make([][]byte, len(options.Fields)), map[string]bool{}
	for i := range keys {
		name := options.Names[i]
		key, err := textconv.AppendJSONString(nil, name)
		if err != nil {
			return Sink{}, err
		} else if isUsed[name] {
			return Sink{}, fmt.Errorf("a JSON object cannot have two members named %q", name)
		}
		keys[i], isUsed[name] = slices.Grow(append(key, ':'), cellPadding), true
	}
	return Sink{&textconv.File{Suffix: ".jsonl"}, func() Renderer { return newJSONRenderer(options, keys) }}, nil
}

// newJSONRenderer takes the text before each field's value in keys.
func newJSONRenderer(options SinkOptions, keys [][]byte) Renderer {
	// The even columns repeat a key, and the odd ones hold values and their commas.
	encoders, columns := make([]columnEncoder, len(keys)), make([]cells, 2*len(keys))
	for i, field := range options.Fields {
		columns[2*i].text = keys[i]
		isPlain := field.Type.Kind == vector.JSON || field.Type.Kind == vector.Text // until a batch needs escapes
		encoders[i] = columnEncoder{column: field, nullCell: "null,", encode: func(text []byte, offsets []int, v *vector.Vector, fail func(int, error)) ([]byte, []int) {
			if isPlain {
				plainText, plainOffsets, ok := appendPlainJSONCells(text, offsets, v)
				if isPlain = ok; ok {
					return plainText, plainOffsets
				}
			}
			return v.AppendJSONRows(text, offsets, func(row int, err error) { fail(row, fmt.Errorf("field %s: %w", options.Names[i], err)) })
		}}
	}
	var failures rowErrors
	fail := failures.add
	return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
		failures = failures[:0]
		records, needsFields := getRecords(b, options.Record)
		for i := 0; i < len(encoders) && needsFields; i++ {
			for key := &columns[2*i]; len(key.ends) < b.Len; {
				key.starts, key.ends = append(key.starts, 0), append(key.ends, len(key.text))
			}
			columns[2*i+1] = encoders[i].encodeColumn(b, fail)
		}
		for row := range b.Len {
			if start := len(dst); row < len(records) && records[row] != "" {
				dst = append(append(dst, records[row]...), '\n')
			} else if err := failures.get(row); err != nil {
				b.Fail(row, err)
			} else {
				dst = appendCells(append(dst, '{'), columns, row)
				for _, column := range options.OtherMembers {
					if members := b.Get(column).Strings[row]; members != "" {
						dst = append(append(dst, members[1:]...), ',')
					}
				}
				dst = append(dst[:max(len(dst)-1, start+1)], "}\n"...) // replaces the last comma
				if len(dst)-start > vector.MaxText {
					dst = dst[:start]
					b.Fail(row, fmt.Errorf("the JSON output row is larger than %d MiB", vector.MaxText>>20))
				}
			}
			ends = append(ends, len(dst))
		}
		return dst, ends
	}
}

// appendPlainJSONCells is AppendJSONRows for Text or JSON, unless it returns false. It copies all
// values unescaped, and then verifies at once that they are printable ASCII that needs no escape.
func appendPlainJSONCells(dst []byte, ends []int, v *vector.Vector) (_ []byte, _ []int, ok bool) {
	texts, start, size := v.Strings[:v.Len], len(dst), 2*cellPadding
	for _, text := range texts {
		size += len(text) + len("null,")
	}
	dst, ends = slices.Grow(dst, size), slices.Grow(ends, len(texts))[:len(ends)+len(texts)]
	base, newEnds, tags, nulls := view.SliceData(dst), ends[len(ends)-len(texts):], v.Tags, v.Nulls
	length, stringCount := start, 0
	for row, text := range texts {
		quoteLength := 1
		if row < len(nulls) && nulls[row] {
			text, quoteLength = "null", 0
		} else if row < len(tags) && tags[row] != vector.TagString {
			quoteLength = 0
		}
		*view.At[byte](base.Add(uintptr(length))) = '"'
		length += quoteLength
		if view.CanCopy32(text) {
			view.Copy32(base.Add(uintptr(length)), text)
		} else {
			copy(dst[length:cap(dst)], text)
		}
		length += len(text)
		*view.At[byte](base.Add(uintptr(length))) = '"'
		*view.At[byte](base.Add(uintptr(length + quoteLength))) = ','
		length, stringCount = length+quoteLength+1, stringCount+quoteLength
		newEnds[row] = length
	}
	written := dst[start:length]
	return dst[:length], ends, ascii.ValidPrint(written) && bytes.IndexByte(written, '\\') < 0 && bytes.Count(written, []byte{'"'}) == 2*stringCount
}
