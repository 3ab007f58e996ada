package parquetfile

import (
	"encoding/binary"
	"fmt"
	"io"
)

// FileFormat makes a job's part files from rows in the row encoding.
type FileFormat struct {
	// GetSchema is called for each file, perhaps concurrently.
	GetSchema func() (*Schema, error)
}

// Extension fails for a compression that Parquet does not have.
func (FileFormat) Extension(compression string) (string, error) {
	_, err := GetCodec(compression)
	return ".parquet", err
}

// NewFile returns a [Writer].
func (f FileFormat) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	codec, err := GetCodec(compression)
	if err != nil {
		return nil, err
	}
	schema, err := f.GetSchema()
	if err != nil {
		return nil, err
	}
	file, err := NewWriter(w, schema, codec)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// FinishRow sets the size prefix of the row at dst[start:]. It removes a row that exceeds MaxRowBytes.
func FinishRow(dst []byte, start int) ([]byte, error) {
	size := len(dst) - start
	if size > MaxRowBytes {
		return dst[:start], fmt.Errorf("a row of %d bytes is more than Parquet output's limit of %d", size, MaxRowBytes)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(size))
	return dst, nil
}
