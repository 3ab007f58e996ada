package parquetfile

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/memory"
)

// A row group ends before the row that would take it past these limits, so its
// boundaries depend on the rows alone. A wide schema gets larger row groups, since
// each column of each one adds to the footer.
const (
	minRowGroupBytes    = 8 << 20
	maxRowGroupBytes    = 16 << 20
	rowGroupColumnBytes = 16 << 10
	maxRowGroupRows     = 512 << 10
)

// createdBy is parsed by readers, and must not vary with the build.
const createdBy = "riffle version 1.0.0"

// openWriterCount divides the workers among the files that are being written.
var openWriterCount atomic.Int64

// A Writer writes one file. It copies rows into row groups, which are encoded in the
// background while the memory pool allows, and otherwise in the calling goroutine.
// The bytes are the same either way.
type Writer struct {
	sink          io.Writer
	schema        *Schema
	codec         Codec
	rowGroupBytes int

	current *rowGroupBuffer   // being filled; nil after Close
	pending []*rowGroupBuffer // being encoded, in file order

	dataBytes         int64 // written after the magic
	footer            FooterBuilder
	footerReservation memory.Reservation
	err               error
}

// NewWriter starts a file. The Writer must be closed. It uses sink, and the
// [memory.Account] behind it, only during its own calls.
func NewWriter(sink io.Writer, schema *Schema, codec Codec) (*Writer, error) {
	if _, err := io.WriteString(sink, Magic); err != nil {
		return nil, err
	}
	openWriterCount.Add(1)
	w := &Writer{sink: sink, schema: schema, codec: codec}
	w.rowGroupBytes = min(max(len(schema.leaves)*rowGroupColumnBytes, minRowGroupBytes), maxRowGroupBytes)
	w.current = newRowGroupBuffer(schema, codec)
	return w, nil
}

// Write takes whole rows, which must be valid for the schema.
func (w *Writer) Write(rows []byte) (int, error) {
	for rest := rows; len(rest) > 0 && w.err == nil; {
		b, size := w.current, 0
		rowCount, availableBytes := b.rowCount, w.rowGroupBytes-len(b.rows)
		for size < len(rest) && rowCount < maxRowGroupRows {
			end := size + readLength(rest, size)
			if end > availableBytes && rowCount > 0 {
				break
			}
			size, rowCount = end, rowCount+1
		}
		if w.err = b.appendRows(memory.GetAccount(w.sink), rest[:size], w.rowGroupBytes); w.err == nil {
			if b.rowCount, rest = rowCount, rest[size:]; len(rest) > 0 {
				w.err = w.endRowGroup()
			}
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(rows), nil
}

// endRowGroup leaves w.current empty.
func (w *Writer) endRowGroup() error {
	account, full := memory.GetAccount(w.sink), w.current
	maxPending := w.getMaxPending(account)
	next := newRowGroupBuffer(w.schema, w.codec)
	// An existing buffer is preferred if it is ready, since its pages are already mapped.
	if len(w.pending) >= maxPending || len(w.pending) > 0 && w.pending[0].isEncoded() || !next.tryReserve(account, full) {
		next = nil
	}
	if next == nil && len(w.pending) == 0 {
		return w.writeRowGroup(full)
	}
	if next == nil {
		next, w.pending = w.pending[0], w.pending[1:]
		w.startEncoding(account, next)
		return w.writeRowGroup(next)
	}
	w.startEncoding(account, next)
	return nil
}

// startEncoding moves w.current to the background, and replaces it with next.
func (w *Writer) startEncoding(account *memory.Account, next *rowGroupBuffer) {
	w.current.startEncoding(account)
	w.pending, w.current = append(w.pending, w.current), next
}

// getMaxPending returns how many row groups may be encoded in the background. All
// files together keep to half of the pool, so that readers and sorts can proceed.
func (w *Writer) getMaxPending(account *memory.Account) int {
	workerCount, writerCount := int64(memory.CoreCount()), openWriterCount.Load()
	if account != nil {
		workerCount = int64(account.Budget.Workers)
	}
	maxPending := workerCount / writerCount
	if maxPending < 2 {
		return 0
	}
	if account != nil {
		maxPending = min(maxPending, account.Budget.Pool.Capacity()/2/writerCount/w.current.estimateBackgroundBytes()-1)
	}
	return int(maxPending)
}

// writeRowGroup appends the rows of b to the file, and empties b.
func (w *Writer) writeRowGroup(b *rowGroupBuffer) error {
	account := memory.GetAccount(w.sink)
	if err := b.writePages(account, w.sink); err != nil {
		return err
	}
	group := RowGroup{Columns: b.encoder.chunks, RowCount: int64(b.rowCount)}
	for i := range group.Columns {
		group.ByteCount += group.Columns[i].Metadata.UncompressedBytes
	}
	if err := w.footer.AddRowGroup(&group, w.dataBytes); err != nil {
		return err
	}
	w.dataBytes += b.encoder.outputBytes
	b.rows, b.rowCount = b.rows[:0], 0
	// The footer is held until Close, so twice its size is reserved: that refuses
	// one that would leave no memory for the rows.
	return account.Resize(&w.footerReservation, 2*w.footer.byteCount)
}

// Close ends the file, and releases its memory even after an error.
func (w *Writer) Close() error {
	if w.current == nil {
		return w.err
	}
	if w.current.rowCount > 0 && len(w.pending) > 0 && w.err == nil {
		w.current.startEncoding(memory.GetAccount(w.sink))
	}
	for _, b := range append(w.pending, w.current) {
		if w.err == nil && b.rowCount > 0 {
			w.err = w.writeRowGroup(b)
		}
		b.free()
	}
	if w.err == nil {
		orders := make([]format.ColumnOrder, len(w.schema.leaves))
		for i := range orders {
			orders[i].Value = &format.TypeDefinedOrder{}
		}
		w.err = w.footer.WriteFooter(w.sink, Metadata{Version: 2, Schema: w.schema.elements, KeyValues: w.schema.KeyValues, CreatedBy: createdBy, ColumnOrders: orders})
	}
	w.footerReservation.Release()
	openWriterCount.Add(-1)
	err := w.err
	w.current, w.pending, w.footer, w.err = nil, nil, FooterBuilder{}, cmp.Or(err, errors.New("the Parquet writer is closed"))
	return err
}
