package seqfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// Output writes SequenceFiles. As in Hadoop, their names have no extension.
type Output struct {
	// KeyClass and ValueClass override the class that a Go type is written as:
	// an int as IntWritable, say, or a string as BytesWritable. Raw needs them.
	KeyClass, ValueClass string
	// CompressRecords compresses each value alone, as Hadoop does by default.
	// Otherwise blocks of records are compressed, which is smaller and faster.
	CompressRecords bool
	// Metadata goes in each file's header.
	Metadata map[string]string
}

// NewEncoder implements [format.Output].
func (o Output) NewEncoder(key, value any) (format.Encoder, error) {
	e := &encoder{options: o}
	var keyErr, valueErr error
	e.key, keyErr = newField(key, o.KeyClass, "KeyClass")
	e.value, valueErr = newField(value, o.ValueClass, "ValueClass")
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	return e, nil
}

type field struct {
	binding
	at    view.Pointer
	class string
}

func newField(variable any, class, option string) (field, error) {
	v := reflect.ValueOf(variable)
	own, err := classOf(v.Type().Elem())
	if err != nil {
		return field{}, err
	}
	if class = cmp.Or(class, own); class == "" {
		return field{}, errors.New("seqfile.Raw can be any class: set " + option + " in seqfile.Output")
	}
	b, err := bind(v.Type().Elem(), class)
	return field{b, view.PointerOf(v), class}, err
}

// encoder writes records as an uncompressed file holds them: the size of key
// and value, the size of the key, the key and the value.
type encoder struct {
	options    Output
	key, value field
	w          writable.Writer
}

const recordPrefix = 8

func (e *encoder) Append(dst []byte, _ bool) ([]byte, error) {
	e.w.Reset(dst)
	e.w.Long(0)
	e.key.write(&e.w, e.key.at)
	withKey, err := e.w.Result()
	if err != nil {
		return dst, fmt.Errorf("writing the key: %w", err)
	}
	e.value.write(&e.w, e.value.at)
	out, err := e.w.Result()
	if err != nil {
		return dst, fmt.Errorf("writing the value: %w", err)
	}
	if err := putSizes(out[len(dst):], len(withKey)-len(dst)-recordPrefix); err != nil {
		return dst, err
	}
	return out, nil
}

func putSizes(record []byte, keySize int) error {
	size := len(record) - recordPrefix
	if size > math.MaxInt32 {
		return fmt.Errorf("a record of %d bytes is more than a SequenceFile can hold", size)
	}
	binary.BigEndian.PutUint32(record, uint32(size))
	binary.BigEndian.PutUint32(record[4:], uint32(keySize))
	return nil
}

func (e *encoder) Extension(compression string) (string, error) {
	_, err := e.header(compression)
	return "", err
}

func (e *encoder) header(compression string) (h header, err error) {
	h = header{keyClass: e.key.class, valueClass: e.value.class, metadata: e.options.Metadata}
	if compression != "" {
		h.codec, err = compress.Named(compression)
		h.blocks = !e.options.CompressRecords
	} else if e.options.CompressRecords {
		err = errors.New("seqfile.Output has CompressRecords but the job has no compression: choose one, such as deflate")
	}
	return h, err
}

func (e *encoder) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	h, err := e.header(compression)
	if err != nil {
		return nil, err
	}
	f := &fileWriter{header: h, w: w}
	f.pipeline = compress.NewPipeline(w, f.writeBody)
	return f, nil
}
