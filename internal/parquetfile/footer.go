package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"runtime"
	"strings"
	"sync"
	"weak"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	trailerBytes   = LengthBytes + len(Magic)
	maxFooterBytes = 128 << 20
	// parsedFooterRatio is about the size of parsed metadata over that of its encoding.
	parsedFooterRatio  = 16
	maxCachedTailBytes = 512 << 10
)

// readTail returns the encoded metadata, its length and the magic.
func readTail(file *io.SectionReader) ([]byte, error) {
	readLast := func(byteCount int64) ([]byte, error) {
		data := make([]byte, byteCount)
		_, err := io.ReadFull(io.NewSectionReader(file, file.Size()-byteCount, byteCount), data)
		return data, err
	}
	tail, err := readLast(min(file.Size(), 64<<10))
	switch {
	case err != nil:
		return nil, err
	case bytes.HasSuffix(tail, []byte("PARE")):
		return nil, errors.New("the Parquet file is encrypted")
	case len(tail) < len(Magic)+trailerBytes || !bytes.HasSuffix(tail, []byte(Magic)):
		return nil, errors.New("truncated, or not a Parquet file: it does not end with " + Magic)
	}
	size := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerBytes:])) + int64(trailerBytes)
	if limit := min(maxFooterBytes, file.Size()-int64(len(Magic))); size > limit {
		return nil, NewCorruptError(fmt.Errorf("invalid footer length %d: the limit is %d", size, limit))
	}
	if size > int64(len(tail)) {
		return readLast(size)
	}
	return tail[int64(len(tail))-size:], nil
}

// NewCorruptError describes a file that violates the format. It does not wrap cause,
// which may be io.EOF.
func NewCorruptError(cause error) error { return fmt.Errorf("corrupt Parquet file: %v", cause) }

// A Footer is a file's parsed metadata. It is immutable, and holds no open file.
type Footer struct {
	Metadata
	// RowGroupOffsets has the start of each row group, in non-decreasing order.
	RowGroupOffsets []int64
	FileSize        int64
	// GetRoot returns the schema as parquet-go describes it.
	GetRoot func() (*pq.Column, error)

	leaves []*field
	tail   []byte
}

// footerCache lets the planner and the splits of one file share its footer. Parsing it for
// each would take time quadratic in the file's size. A footer stays while it is in use, or
// is among the latest maxCachedTailBytes.
var footerCache = struct {
	sync.Mutex
	footers     map[uint64]weak.Pointer[Footer] // by the hash of the tail
	latest      []*Footer
	latestBytes int
	seed        maphash.Seed
}{footers: map[uint64]weak.Pointer[Footer]{}, seed: maphash.MakeSeed()}

// ReadFooter parses the end of file. If reserve is not nil, it is first called with the
// memory that the result takes.
func ReadFooter(file *io.SectionReader, reserve func(size int64) error) (*Footer, error) {
	if file == nil {
		return nil, errors.New("a Parquet file is read from its end, so it cannot come from a pipe: save it as a file")
	}
	tail, err := readTail(file)
	if err == nil && reserve != nil {
		err = reserve(parsedFooterRatio * int64(len(tail)))
	}
	if err != nil {
		return nil, err
	}
	cache := &footerCache
	hash := maphash.Bytes(cache.seed, tail)
	cache.Lock()
	f := cache.footers[hash].Value()
	cache.Unlock()
	if f != nil && f.FileSize == file.Size() && bytes.Equal(f.tail, tail) {
		return f, nil
	}
	if f, err = parseFooter(bytes.Clone(tail), file.Size()); err != nil { // tail may be part of a larger read
		return nil, err
	}
	cache.Lock()
	defer cache.Unlock()
	cache.footers[hash], cache.latest, cache.latestBytes = weak.Make(f), append(cache.latest, f), cache.latestBytes+len(tail)
	for cache.latestBytes > maxCachedTailBytes {
		cache.latestBytes -= len(cache.latest[0].tail)
		cache.latest[0], cache.latest = nil, cache.latest[1:]
	}
	runtime.AddCleanup(f, func(hash uint64) {
		cache.Lock()
		defer cache.Unlock()
		if cache.footers[hash].Value() == nil {
			delete(cache.footers, hash)
		}
	}, hash)
	return f, nil
}

func parseFooter(tail []byte, fileSize int64) (_ *Footer, err error) {
	defer RecoverCorruption(&err)
	f := &Footer{FileSize: fileSize, tail: tail}
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(tail)).Decode(&f.Metadata); err != nil {
		return nil, NewCorruptError(err)
	}
	if len(f.Schema) != 1 { // a table may have no columns
		schema, err := NewSchema(f.Schema)
		if err != nil {
			return nil, NewCorruptError(err)
		}
		f.leaves = schema.leaves
	}
	if err := f.findRowGroupOffsets(); err != nil {
		return nil, NewCorruptError(err)
	}
	elements := f.Schema
	f.GetRoot = sync.OnceValues(func() (*pq.Column, error) { return openSchema(elements) })
	return f, nil
}

// openSchema has parquet-go open a file with no rows, since it has no other way to take elements.
func openSchema(elements []format.SchemaElement) (_ *pq.Column, err error) {
	defer RecoverCorruption(&err)
	file := bytes.NewBufferString(Magic)
	if err := new(FooterBuilder).WriteFooter(file, Metadata{Version: 1, Schema: elements}); err != nil {
		return nil, NewCorruptError(err)
	}
	f, err := pq.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err == nil {
		err = checkUnits(f.Root())
	}
	if err != nil {
		return nil, NewCorruptError(err)
	}
	return f.Root(), nil
}

// GetColumnName returns the path of a column, joined by dots.
func GetColumnName(column *pq.Column) string { return strings.Join(column.Path(), ".") }

// GetLogicalType returns nil if t has no logical type.
func GetLogicalType(t pq.Type) format.LogicalTypeValue {
	if l := t.LogicalType(); l != nil {
		return l.Value
	}
	return nil
}

// checkUnits refuses a time whose unit is missing or unknown, which parquet-go
// leaves nil.
func checkUnits(c *pq.Column) error {
	var unit *format.TimeUnit
	switch l := GetLogicalType(c.Type()).(type) {
	case *format.TimeType:
		unit = &l.Unit
	case *format.TimestampType:
		unit = &l.Unit
	}
	if unit != nil && unit.Value == nil {
		return fmt.Errorf("column %s has no known unit of time", c.Name())
	}
	for _, child := range c.Columns() {
		if err := checkUnits(child); err != nil {
			return err
		}
	}
	return nil
}

func (f *Footer) findRowGroupOffsets() error {
	var offset, rowCount int64
	for index, group := range f.RowGroups {
		if group.RowCount < 0 || rowCount+group.RowCount < 0 || len(group.Columns) != len(f.leaves) {
			return fmt.Errorf("row group %d has %d rows, and %d of %d columns", index, group.RowCount, len(group.Columns), len(f.leaves))
		}
		for i := range group.Columns {
			if group.Columns[i].FilePath != "" {
				return errors.New("its columns are in other files")
			}
		}
		if len(group.Columns) > 0 {
			chunk := &group.Columns[0].Metadata
			if offset = min(max(offset, getChunkOffset(chunk)), f.FileSize-1); chunk.ValueCount < group.RowCount {
				return fmt.Errorf("row group %d has %d rows, but its first column has %d values", index, group.RowCount, chunk.ValueCount)
			}
		}
		f.RowGroupOffsets, rowCount = append(f.RowGroupOffsets, offset), rowCount+group.RowCount
	}
	// Some writers leave the total at zero.
	if f.RowCount > rowCount {
		return fmt.Errorf("its row groups hold %d of its %d rows", rowCount, f.RowCount)
	}
	f.RowCount = rowCount
	return nil
}

// RecoverCorruption turns a panic in parquet-go, over bytes it did not expect, into
// an error.
func RecoverCorruption(err *error) {
	if cause := recover(); cause != nil {
		*err = NewCorruptError(fmt.Errorf("%v", cause))
	}
}
