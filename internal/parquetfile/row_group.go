package parquetfile

import (
	"errors"
	"io"

	"github.com/riffle-mr/riffle/internal/memory"
)

const (
	// initialRowBytes is the first size of a buffer, which keeps small files cheap.
	initialRowBytes  = 256 << 10
	outputBlockBytes = 256 << 10
)

// errPoolExhausted stops a background encoding, which cannot wait for memory.
var errPoolExhausted = errors.New("the memory pool is exhausted")

// A rowGroupBuffer holds the rows of one row group and all that encodes them, under
// one reservation. It is reused for later row groups.
type rowGroupBuffer struct {
	rows        []byte // off the Go heap
	rowCount    int
	encoder     encoder
	reservation memory.Reservation

	// done is closed when the background goroutine, which owns the buffer until then,
	// has left its pages in blocks or failed with err. It is nil if there is none.
	done       chan struct{}
	err        error
	blocks     [][]byte
	blockCount int // those in use
}

func newRowGroupBuffer(schema *Schema, codec Codec) *rowGroupBuffer {
	return &rowGroupBuffer{encoder: encoder{schema: schema, codec: codec, bufferBytes: codec.stateBytes}}
}

// getRequiredBytes returns the size of the reservation for the given buffer sizes.
func (b *rowGroupBuffer) getRequiredBytes(rowBytes int, encoderBytes int64) int64 {
	return max(b.reservation.Size(), int64(rowBytes)+encoderBytes)
}

// estimateBackgroundBytes allows for the rows, one column's values and the pages.
func (b *rowGroupBuffer) estimateBackgroundBytes() int64 {
	return b.getRequiredBytes(2*cap(b.rows), b.encoder.codec.stateBytes)
}

// tryReserve takes for b, if it is free, the memory to encode rows like those of model.
func (b *rowGroupBuffer) tryReserve(account *memory.Account, model *rowGroupBuffer) bool {
	return account.TryResize(&b.reservation, model.estimateBackgroundBytes())
}

func (b *rowGroupBuffer) appendRows(account *memory.Account, rows []byte, rowGroupBytes int) error {
	if size := len(b.rows) + len(rows); size+inlineKeyBytes > cap(b.rows) {
		capacity, encoderBytes := initialRowBytes, b.encoder.bufferBytes
		if size > initialRowBytes {
			// The encoder's usual needs are included, so that a worker waits before it holds much.
			capacity = max(size, rowGroupBytes)
			encoderBytes = max(encoderBytes, int64(capacity/4+2*len(rows)))
		}
		if err := account.Resize(&b.reservation, b.getRequiredBytes(capacity+memory.PageSize, encoderBytes)); err != nil {
			return err
		}
		block, err := memory.Alloc(capacity + inlineKeyBytes)
		if err != nil {
			return err
		}
		previous := b.rows
		b.rows = append(block[:0], previous...)
		memory.Free(previous)
	}
	b.rows = append(b.rows, rows...)
	return nil
}

func (b *rowGroupBuffer) startEncoding(account *memory.Account) {
	var pool *memory.Pool
	if account != nil {
		pool = account.Budget.Pool // unlike account, it may be used by another goroutine
	}
	b.encoder.reserve = func(encoderBytes int64) error {
		if size := b.getRequiredBytes(cap(b.rows), encoderBytes); pool != nil && !pool.TryResize(&b.reservation, size) {
			return errPoolExhausted
		}
		return nil
	}
	done := make(chan struct{})
	b.done, b.blockCount = done, 0
	go func() {
		defer close(done)
		b.err = b.encoder.encodeRows(b.rows, b.rowCount, b)
	}()
}

// Write keeps the pages of a background encoding.
func (b *rowGroupBuffer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if b.blockCount == 0 || len(b.blocks[b.blockCount-1]) == cap(b.blocks[b.blockCount-1]) {
			if b.blockCount == len(b.blocks) {
				b.blocks = append(b.blocks, nil)
			}
			if !resize(&b.encoder, &b.blocks[b.blockCount], outputBlockBytes) {
				return 0, b.encoder.err
			}
			b.blocks[b.blockCount] = b.blocks[b.blockCount][:0]
			b.blockCount++
		}
		block := &b.blocks[b.blockCount-1]
		size := min(len(rest), cap(*block)-len(*block))
		*block, rest = append(*block, rest[:size]...), rest[size:]
	}
	return len(data), nil
}

func (b *rowGroupBuffer) isEncoded() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// writePages writes the result of the background encoding. If there was none, or it
// ran out of memory, the rows are encoded straight to sink.
func (b *rowGroupBuffer) writePages(account *memory.Account, sink io.Writer) error {
	if b.done != nil {
		<-b.done
		if b.done = nil; !errors.Is(b.err, errPoolExhausted) {
			for i := 0; i < b.blockCount && b.err == nil; i++ {
				_, b.err = sink.Write(b.blocks[i])
			}
			return b.err
		}
	}
	b.encoder.reserve = func(encoderBytes int64) error {
		return account.Resize(&b.reservation, b.getRequiredBytes(cap(b.rows), encoderBytes))
	}
	return b.encoder.encodeRows(b.rows, b.rowCount, sink)
}

func (b *rowGroupBuffer) free() {
	if b.done != nil {
		<-b.done
	}
	memory.Free(b.rows)
	b.reservation.Release()
	*b = rowGroupBuffer{}
}
