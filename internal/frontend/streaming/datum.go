package streaming

import (
	"fmt"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/writable"
)

const typedBytesClass = "org.apache.hadoop.typedbytes.TypedBytesWritable"

// A datum is a key or a value of some Java class. Only its data is shuffled: the
// content if the class holdsContent, and otherwise the Writable form.
type datum struct{ class, data string }

// holdsContent reports whether a class is bytes after a length. Those sort and
// hash as a Go string does.
func holdsContent(class string) bool {
	return class == seqfile.Text || class == seqfile.BytesWritable || class == typedBytesClass
}

func fromWritable(raw seqfile.Raw) (d datum, err error) {
	if d = (datum{raw.Class, raw.Data}); !holdsContent(d.class) {
		return d, nil
	}
	if raw.Class == typedBytesClass {
		raw.Class = seqfile.BytesWritable
	}
	var ok bool
	if d.data, ok = raw.Payload(); !ok {
		return d, fmt.Errorf("a %s is corrupt: its length is wrong", d.class)
	}
	if d.class == typedBytesClass {
		var r writable.Reader
		r.Reset(d.data)
		if skipTyped(&r, 0); r.Err() != nil {
			return d, fmt.Errorf("a %s is corrupt: %w", d.class, r.Err())
		}
	}
	return d, nil
}

func (d datum) appendWritable(dst []byte) []byte {
	var w writable.Writer
	switch w.Reset(dst); {
	case d.class == seqfile.Text:
		w.VInt(int32(len(d.data)))
	case holdsContent(d.class):
		w.Int(int32(len(d.data)))
	}
	w.Raw(d.data)
	dst, _ = w.Result() // none of these can fail
	return dst
}

// appendText adds what Java's toString gives.
func (d datum) appendText(dst []byte) []byte {
	raw := seqfile.Raw{Class: d.class, Data: d.data}
	switch d.class {
	case seqfile.Text:
		return append(dst, d.data...)
	case typedBytesClass:
		var r writable.Reader
		r.Reset(d.data)
		return appendTypedText(dst, &r, 0)
	case seqfile.BytesWritable:
		raw.Class = "" // whose bytes are shown in the same way, with no length before them
	}
	dst, _ = raw.AppendText(dst) // a corrupt number shows what it can
	return dst
}

func (d datum) text() string {
	if d.class == seqfile.Text {
		return d.data
	}
	return string(d.appendText(nil))
}

// appendContent is appendText, except that bytes go as they are.
func (d datum) appendContent(dst []byte) []byte {
	if holdsContent(d.class) {
		return append(dst, d.data...)
	}
	return d.appendText(dst)
}

// getNumberKeyFuncs returns the hash and the order of a class of numbers, or nil.
func getNumberKeyFuncs(class string) (hash func(string) int32, order func([]byte, string) []byte) {
	switch class {
	case seqfile.NullWritable:
		return func(string) int32 { return 0 }, nil
	case seqfile.IntWritable:
		return newKeyFuncs(func(r *writable.Reader) int64 { return int64(r.Int()) }, hadoophash.Long, codec.AppendInt64)
	case seqfile.LongWritable:
		return newKeyFuncs((*writable.Reader).Long, hadoophash.Long, codec.AppendInt64)
	case seqfile.VIntWritable, seqfile.VLongWritable:
		return newKeyFuncs((*writable.Reader).VLong, hadoophash.Long, codec.AppendInt64)
	case seqfile.DoubleWritable:
		return newKeyFuncs((*writable.Reader).Double, hadoophash.Double, codec.AppendFloat64)
	case seqfile.FloatWritable:
		return newKeyFuncs((*writable.Reader).Float, hadoophash.Float, func(dst []byte, v float32) []byte { return codec.AppendFloat64(dst, float64(v)) })
	}
	return nil, nil
}

func newKeyFuncs[T any](read func(*writable.Reader) T, hash func(T) int32, order func([]byte, T) []byte) (func(string) int32, func([]byte, string) []byte) {
	decode := func(data string) T {
		var r writable.Reader
		r.Reset(data)
		return read(&r)
	}
	return func(data string) int32 { return hash(decode(data)) },
		func(dst []byte, data string) []byte { return order(dst, decode(data)) }
}
