package seqfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// Record is a key and its value.
type Record[K, V any] struct {
	Key   K
	Value V
}

// Input reads SequenceFiles, split at their sync marks.
//
// Any integer type reads any class of integers, and a value that does not fit
// is an error. A string or []byte reads Text or BytesWritable. The type
// struct{} passes over a key or value of any class.
type Input[K, V any] struct{}

// Layout implements [format.Input].
func (Input[K, V]) Layout() (format.Layout, error) {
	_, keyErr := classOf(reflect.TypeFor[K]())
	_, valueErr := classOf(reflect.TypeFor[V]())
	return format.Layout{Ranges: true}, cmp.Or(keyErr, valueErr)
}

// NewReader implements [format.Input].
func (Input[K, V]) NewReader(_ context.Context, section *format.Section) (format.Reader[Record[K, V]], error) {
	start := section.Data
	if section.File != nil {
		start = io.NewSectionReader(section.File, 0, section.File.Size())
	}
	s, err := newScanner(start, section.MaxRecord, section.Reserve)
	if err != nil {
		return nil, section.Fail(format.Position{}, err)
	}
	r := &reader[K, V]{scanner: s, section: section}
	if r.readKey, err = readerOf[K](s.keyClass); err != nil {
		return nil, section.Fail(format.Position{}, fmt.Errorf("the key class %w", err))
	}
	if r.readValue, err = readerOf[V](s.valueClass); err != nil {
		return nil, section.Fail(format.Position{}, fmt.Errorf("the value class %w", err))
	}
	if section.File != nil {
		s.limit(section.File, section.Offset, section.End)
	}
	return r, nil
}

func readerOf[T any](class string) (func(*writable.Reader, view.Pointer), error) {
	t := reflect.TypeFor[T]()
	if own, _ := classOf(t); own == NullWritable {
		return func(r *writable.Reader, _ view.Pointer) { r.Raw(r.Len()) }, nil
	}
	b, err := bind(t, class)
	return b.read, err
}

const (
	batchRecords = 256
	batchBytes   = 1 << 20
)

type reader[K, V any] struct {
	*scanner
	section            *format.Section
	readKey, readValue func(*writable.Reader, view.Pointer)
	before             int64 // records before the last batch
	n                  int   // records in it
	batch              [batchRecords]Record[K, V]
	encoded            [batchRecords]encodedRecord
}

type encodedRecord struct {
	key, value string
	offset     int64
}

func (r *reader[K, V]) Read() ([]Record[K, V], error) {
	clear(r.batch[:r.n])
	r.before, r.n = r.before+int64(r.n), 0
	for size := 0; r.n < batchRecords && size < batchBytes && r.err == nil; r.n++ {
		key, value := r.next()
		if r.err != nil {
			break
		}
		r.encoded[r.n], size = encodedRecord{key, value, r.start}, size+len(key)+len(value)
		r.decode(r.readKey, key, view.PointerTo(&r.batch[r.n].Key), r.keyClass)
		r.decode(r.readValue, value, view.PointerTo(&r.batch[r.n].Value), r.valueClass)
		if r.err != nil {
			break
		}
	}
	switch {
	case r.n > 0: // an error waits for the next call
		return r.batch[:r.n], nil
	case errors.Is(r.err, errEnd):
		return nil, io.EOF
	}
	return nil, r.section.Fail(format.Position{Offset: r.start, Line: r.before + 1}, r.err)
}

func (r *reader[K, V]) decode(read func(*writable.Reader, view.Pointer), data string, p view.Pointer, class string) {
	r.fields.Reset(data)
	read(&r.fields, p)
	if err := finished(&r.fields); err != nil {
		r.fail(fmt.Errorf("reading a %s: %w", class, err))
	}
}

func (r *reader[K, V]) Locate(i int) (format.Position, string) {
	e := r.encoded[i]
	line, _ := r.appendLine(nil, e.key, e.value) // a damaged record shows what it can
	return format.Position{Offset: e.offset, Line: r.before + int64(i) + 1}, string(line)
}

func (h *header) appendLine(dst []byte, key, value string) ([]byte, error) {
	dst, keyErr := Raw{h.keyClass, key}.AppendText(dst)
	dst, valueErr := Raw{h.valueClass, value}.AppendText(append(dst, '\t'))
	return dst, cmp.Or(keyErr, valueErr)
}

// maxDumpRecord is the size in bytes past which Dump refuses a record.
const maxDumpRecord = 1 << 30

// Dump prints the SequenceFile in r as "hadoop fs -text" does: for each record
// the key, a tab and the value, as [Raw.AppendText] gives them.
func Dump(w io.Writer, r io.Reader) error {
	s, err := newScanner(r, maxDumpRecord, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	out := bufio.NewWriterSize(w, 64<<10)
	for key, value := s.next(); s.err == nil; key, value = s.next() {
		line, err := s.appendLine(out.AvailableBuffer(), key, value)
		if s.fail(err); err != nil {
			break
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	if errors.Is(s.err, errEnd) {
		return out.Flush()
	}
	return errors.Join(fmt.Errorf("at byte %d: %w", s.start, s.err), out.Flush())
}
