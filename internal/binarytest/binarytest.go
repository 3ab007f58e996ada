// Package binarytest drives a binary format, in memory or through a whole job.
package binarytest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/memory"
)

const (
	// Pipe is the split size that reads a file as a stream.
	Pipe = 0
	// MaxRecord is the limit of every section.
	MaxRecord = 4 << 20
)

// Section returns the bytes of a file from start up to end. A rejected record
// panics, unless the caller replaces Reject.
func Section(data []byte, start, end int) *format.Section {
	return &format.Section{
		Offset: int64(start), End: int64(end), MaxRecord: MaxRecord,
		Data: bytes.NewReader(data[start:end]),
		File: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))),
		Reserve: func(size int64) error {
			if size > 16*MaxRecord {
				return memory.TooLargeError{Size: size, Budget: 16 * MaxRecord}
			}
			return nil
		},
		Reject: func(_ format.Position, _ string, reason error) { panic(reason) },
		Fail: func(at format.Position, reason error) error {
			return fmt.Errorf("record %d at byte %d: %w", at.Line, at.Offset, reason)
		},
	}
}

// Read returns all the records of a file, read in splits of about splitSize.
func Read[T any](in format.Input[T], data []byte, splitSize int) (records []T, err error) {
	ctx := context.Background()
	layout, err := in.Layout()
	if err != nil {
		return nil, err
	}
	var cuts []int64
	if layout.Cuts != nil && splitSize != Pipe {
		if cuts, err = layout.Cuts(ctx, Section(data, 0, 0).File); err != nil {
			return nil, err
		}
	}
	for at := splitSize; layout.Ranges && splitSize != Pipe && at < len(data); at += splitSize {
		cuts = append(cuts, int64(at))
	}
	start := 0
	for _, cut := range append(cuts, int64(len(data))) {
		end := min(int(cut), len(data))
		if end < len(data) && end-start < splitSize || end == start && start > 0 {
			continue
		}
		section := Section(data, start, end)
		if start = end; splitSize == Pipe {
			section.File, section.End = nil, 0
		}
		if records, err = readSection(records, in, section); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func readSection[T any](records []T, in format.Input[T], s *format.Section) ([]T, error) {
	r, err := in.NewReader(context.Background(), s)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		batch, err := r.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, batch...)
	}
}

// Write returns a file of count pairs, which it receives perWrite at a time.
func Write[K, V any](out format.Output, compression string, perWrite, count int, pair func(i int) (K, V)) ([]byte, error) {
	var key K
	var value V
	e, err := out.NewEncoder(&key, &value)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	w, err := e.NewFile(&file, compression)
	if err != nil {
		return nil, err
	}
	var buf []byte
	for i := 0; i < count && err == nil; i++ {
		key, value = pair(i)
		if buf, err = e.Append(buf, false); err == nil && ((i+1)%perWrite == 0 || i == count-1) {
			_, err = w.Write(buf)
			clear(buf) // the file may not keep it
			buf = buf[:0]
		}
	}
	if closeErr := w.Close(); err == nil {
		err = closeErr
	}
	return file.Bytes(), err
}
