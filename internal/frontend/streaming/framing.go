package streaming

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// A framing is how pairs go through a pipe.
type framing struct {
	kind      framingKind
	separator string
	keyFields int  // of a line that a command prints
	omitKey   bool // of a line that a command reads
}

type framingKind int

const (
	plainText framingKind = iota
	keyOnlyText
	rawBytes
	typedBytes
)

var framingNames = []string{"text", "keyonlytext", "rawbytes", "typedbytes"}

// readFraming reads the properties for the "input" or "output" of "map" or "reduce".
func readFraming(p *properties, phase, direction string) (f framing) {
	key := "stream." + phase + "." + direction
	if name := p.getTrimmed(key); name != "" {
		if f.kind = framingKind(slices.Index(framingNames, strings.ToLower(name))); f.kind < 0 {
			p.failf("-io or %s is %q; it must be one of %s", key, name, strings.Join(framingNames, ", "))
			return framing{}
		}
	}
	if f.kind == plainText {
		if f.separator = p.getString(key+".field.separator", "\t"); direction == "output" {
			f.keyFields = max(p.getInt("stream.num."+phase+".output.key.fields", 1, 0), 1)
		}
	}
	return f
}

// classes returns those of the pairs that a command prints.
func (f *framing) classes() classes {
	return [...]classes{
		plainText:   textClasses,
		keyOnlyText: {seqfile.Text, seqfile.NullWritable},
		rawBytes:    {seqfile.BytesWritable, seqfile.BytesWritable},
		typedBytes:  {typedBytesClass, typedBytesClass},
	}[f.kind]
}

func (f *framing) append(dst []byte, key, value datum) []byte {
	switch f.kind {
	case keyOnlyText:
		return append(key.appendContent(dst), '\n')
	case rawBytes:
		return value.appendRaw(key.appendRaw(dst))
	case typedBytes:
		return value.appendTyped(key.appendTyped(dst))
	}
	if !f.omitKey {
		dst = append(key.appendContent(dst), f.separator...)
	}
	return append(value.appendContent(dst), '\n')
}

func (d datum) appendRaw(dst []byte) []byte {
	if d.class == seqfile.Text {
		return appendSized(dst, view.String(d.appendWritable(nil)))
	}
	return appendSized(dst, d.data)
}

// findRecordsEnd returns the length of the whole pairs at the front of a command's output.
func (f *framing) findRecordsEnd(output string, last bool) (n int, err error) {
	if f.kind < rawBytes {
		if last {
			return len(output), nil
		}
		return strings.LastIndexAny(strings.TrimSuffix(output, "\r"), "\r\n") + 1, nil // an LF may follow
	}
	var r writable.Reader
	for r.Reset(output); r.Len() > 0 && r.Err() == nil; {
		f.readDatum(&r, output)
		if f.readDatum(&r, output); r.Err() == nil {
			n = len(output) - r.Len()
		}
	}
	if err = r.Err(); err == nil || !last && errors.Is(err, writable.ErrShort) {
		return n, nil
	}
	return 0, fmt.Errorf("did not print pairs of %s: %w, in the pair that starts %.20q", framingNames[f.kind], err, output[n:])
}

// readDatum reads a binary key or value from r, which is reading all.
func (f *framing) readDatum(r *writable.Reader, all string) string {
	if f.kind == rawBytes {
		return r.Raw(readSize(r))
	}
	start := len(all) - r.Len()
	skipTyped(r, 0)
	return all[start : len(all)-r.Len()]
}

// forEachPair calls fn for the whole pairs in output.
func (f *framing) forEachPair(output string, fn emitFunc) {
	if f.kind >= rawBytes {
		var r writable.Reader
		for r.Reset(output); r.Len() > 0; {
			fn(f.readDatum(&r, output), f.readDatum(&r, output))
		}
		return
	}
	var ends [256 + scan.Room]uint32
	start := 0
	for at := 0; at < len(output); {
		n, scanned := scan.Find(ends[:], output[at:], '\n', '\r')
		for _, offset := range ends[:n] {
			end := at + int(offset)
			if end > start || end == 0 || output[end-1] != '\r' || output[end] != '\n' {
				fn(f.splitLine(output[start:end]))
			}
			start = end + 1
		}
		at += scanned
	}
	if start < len(output) {
		fn(f.splitLine(output[start:]))
	}
}

// splitLine divides a line at the separator that follows its key fields.
func (f *framing) splitLine(line string) (key, value string) {
	for at, left := 0, f.keyFields; left > 0; {
		i := strings.Index(line[at:], f.separator)
		if i < 0 {
			break
		}
		if at, left = at+i+len(f.separator), left-1; left == 0 {
			return line[:at-len(f.separator)], line[at:]
		}
	}
	return line, ""
}
