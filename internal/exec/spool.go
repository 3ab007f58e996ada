package exec

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/storage"
)

// maxHeldBytes is the most of one key's rows that a worker keeps in memory. Reading more
// from disk costs little beside joining them.
const maxHeldBytes = 2 << 20

// A rowSpool holds rows that are read many times, and spills them in blocks of maxBytes.
type rowSpool struct {
	createTemp func() (storage.TempFile, error)
	maxBytes   int
	// The first rows are in the blocks of file, and the last in buffer, each after its length.
	buffer, readBuffer []byte
	file               storage.TempFile
	fileSize           int64
	blocks             []spooledBlock
}

type spooledBlock struct {
	size     int
	checksum uint32
}

func (w *worker) newRowSpool() *rowSpool {
	s := &rowSpool{createTemp: w.Env.CreateTemp, maxBytes: min(w.Env.Budget.WorkerShare()/8, maxHeldBytes)}
	w.OnClose(s.close)
	return s
}

func (s *rowSpool) reset()        { s.buffer, s.blocks, s.fileSize = s.buffer[:0], s.blocks[:0], 0 }
func (s *rowSpool) isEmpty() bool { return len(s.buffer) == 0 }

func (s *rowSpool) add(row []byte) (err error) {
	if len(s.buffer) > s.maxBytes {
		if s.file == nil {
			if s.file, err = s.createTemp(); err != nil {
				return err
			}
		}
		if _, err := s.file.WriteAt(s.buffer, s.fileSize); err != nil {
			return fmt.Errorf("spilling: %w", err)
		}
		s.blocks = append(s.blocks, spooledBlock{len(s.buffer), crc32.ChecksumIEEE(s.buffer)})
		s.buffer, s.fileSize = s.buffer[:0], s.fileSize+int64(len(s.buffer))
	}
	s.buffer = append(binary.AppendUvarint(s.buffer, uint64(len(row))), row...)
	return nil
}

// visitRows calls visit with each row, in order. A row is valid only during the call.
func (s *rowSpool) visitRows(visit func(row []byte)) error {
	var offset int64
	for _, block := range s.blocks {
		s.readBuffer = slices.Grow(s.readBuffer[:0], block.size)[:block.size]
		if _, err := s.file.ReadAt(s.readBuffer, offset); err != nil {
			return fmt.Errorf("reading a spill: %w", err)
		}
		if offset += int64(block.size); crc32.ChecksumIEEE(s.readBuffer) != block.checksum {
			return intermediate.ErrCorrupt
		}
		visitBlock(s.readBuffer, visit)
	}
	visitBlock(s.buffer, visit)
	return nil
}

func visitBlock(block []byte, visit func(row []byte)) {
	for len(block) > 0 {
		var row []byte
		row, block = shuffle.NextValue(block)
		visit(row)
	}
}

func (s *rowSpool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
