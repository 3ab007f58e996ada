package avrofile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro/ocf"

	"github.com/riffle-mr/riffle/internal/compress"
)

const (
	// LengthBytes is the size of the little-endian length before each record that a file is given.
	LengthBytes = 4
	// MaxRecordBytes keeps a block within MaxBlockBytes, even if its codec expands it.
	MaxRecordBytes = MaxBlockBytes / 2

	targetBlockBytes = 256 << 10
	deflateLevel     = 5
	// codecWorkingBytes is about what a deflate or snappy encoder holds.
	codecWorkingBytes = 1 << 20
)

// FileFormat is the output.FileFormat of files with one schema, which is JSON text.
type FileFormat struct{ Schema string }

type blockCodec struct {
	name         string
	compress     func(records []byte) ([]byte, error)
	workingBytes int64
}

func getCodec(compression string) (blockCodec, error) {
	switch compression {
	case "", "none":
		return blockCodec{"null", func(records []byte) ([]byte, error) { return records, nil }, 0}, nil
	case "deflate", "gzip":
		return blockCodec{"deflate", ocf.DeflateCodec(deflateLevel).Compress, codecWorkingBytes}, nil
	case "snappy":
		return blockCodec{"snappy", ocf.SnappyCodec().Compress, codecWorkingBytes}, nil
	case "zstd":
		codec := compress.ForPath(".zst")
		return blockCodec{"zstandard", func(records []byte) ([]byte, error) { return codec.AppendStream(nil, records) }, codec.WorkingBytes()}, nil
	}
	return blockCodec{}, fmt.Errorf("an Avro file cannot be compressed with %s; use deflate, snappy or zstd", compression)
}

// Extension is the same for all codecs, which apply to blocks.
func (FileFormat) Extension(compression string) (string, error) {
	_, err := getCodec(compression)
	return ".avro", err
}

// NewFile starts a file on w. Each Write holds whole records, each after its length.
func (f FileFormat) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	codec, err := getCodec(compression)
	if err != nil {
		return nil, err
	}
	file := &fileWriter{w: w, schema: f.Schema, codec: codec}
	file.pipeline = compress.NewPipeline(w, file.writeBlock)
	return file, nil
}

// A fileWriter ends blocks at offsets that depend on the records alone.
type fileWriter struct {
	w        io.Writer
	schema   string
	codec    blockCodec
	pipeline *compress.Pipeline
	// marker is nil until the header is written.
	marker []byte
}

func (f *fileWriter) Write(records []byte) (int, error) {
	for rest := records; len(rest) > 0; {
		size, available := 0, targetBlockBytes-len(f.pipeline.Block())
		for size < len(rest) && size < available {
			size += LengthBytes + int(binary.LittleEndian.Uint32(rest[size:]))
		}
		f.pipeline.Append(rest[:size])
		if rest = rest[size:]; size >= available {
			if err := f.pipeline.Submit(f.encodeBlock, f.codec.workingBytes, false); err != nil {
				return 0, err
			}
		}
	}
	return len(records), nil
}

func (f *fileWriter) Close() (err error) {
	if len(f.pipeline.Block()) > 0 {
		err = f.pipeline.Submit(f.encodeBlock, f.codec.workingBytes, true)
	}
	if err = cmp.Or(err, f.pipeline.Close()); err == nil && f.marker == nil {
		err = f.writeHeader(nil)
	}
	return err
}

// encodeBlock is a compress.BlockFunc. It removes the lengths from block in place.
func (f *fileWriter) encodeBlock(dst, block []byte) ([]byte, error) {
	records, recordCount := block[:0], int64(0)
	for ; len(block) > 0; recordCount++ {
		end := LengthBytes + int(binary.LittleEndian.Uint32(block))
		records, block = append(records, block[LengthBytes:end]...), block[end:]
	}
	stored, err := f.codec.compress(records)
	return AppendBytes(binary.AppendVarint(dst, recordCount), stored), err
}

// AppendBytes appends the Avro encoding of a string or of bytes.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func (f *fileWriter) writeBlock(block []byte) (err error) {
	if f.marker == nil {
		err = f.writeHeader(block)
	}
	if err == nil && bytes.Contains(block, f.marker) {
		err = errors.New("a record contains the sync marker of its own Avro file, so the file could not be split; choose another compression to change the marker")
	}
	if err == nil {
		_, err = f.w.Write(block)
	}
	if err == nil {
		_, err = f.w.Write(f.marker)
	}
	return err
}

// writeHeader derives the marker from the start of the file, so that equal jobs write equal
// bytes, and a value may still hold another Avro file.
func (f *fileWriter) writeHeader(firstBlock []byte) error {
	metadata := []string{"avro.schema", f.schema, "avro.codec", f.codec.name}
	header := binary.AppendVarint([]byte(magic), int64(len(metadata)/2))
	for _, text := range metadata {
		header = AppendBytes(header, text)
	}
	header = append(header, 0)
	hash := sha256.New()
	hash.Write(header)
	hash.Write(firstBlock)
	f.marker = hash.Sum(nil)[:markerSize]
	_, err := f.w.Write(append(header, f.marker...))
	return err
}
