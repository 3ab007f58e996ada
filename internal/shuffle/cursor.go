package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/riffle-mr/riffle/internal/memory"
)

// A Range is the stored keys from Low up to, but not including, High. A nil High
// has no end. Neither may be longer than the keys that Store.Cuts returns.
type Range struct{ Low, High []byte }

// A cursor reads the segments of one run that lie in a range.
type cursor struct {
	block          []byte // from the current segment on; nil at the end
	key, body, end int    // the bounds of the current segment

	run         *run
	pos, stop   int64
	above, near int64 // blocks before above may hold keys too low; from near on, too high
	window      []byte
	windowPos   int64
}

var errCorrupt = errors.New("a spill file is corrupt (checksum mismatch); check the disk, or choose another with --temp-dir")

func (c *cursor) seek(r *run, keys Range, window []byte) {
	*c = cursor{run: r, stop: r.end, near: r.end, window: window[:0]}
	c.pos, c.above = r.locate(keys.Low)
	if keys.High != nil {
		c.near, c.stop = r.locate(keys.High)
	}
}

// nextBlock moves to the next block that holds keys in the range.
func (c *cursor) nextBlock(keys Range) error {
	for c.pos < c.stop {
		at := c.pos
		block, err := c.load()
		if err != nil {
			return err
		}
		c.pos += int64(blockHeader + len(block))
		if at < c.above {
			block = block[firstAtOrAbove(block, keys.Low):]
		}
		if at >= c.near {
			if n := firstAtOrAbove(block, keys.High); n < len(block) {
				block, c.stop = block[:n], at
			}
		}
		if len(block) > 0 {
			c.block = block
			return nil
		}
	}
	c.block = nil
	return nil
}

func firstAtOrAbove(block, bound []byte) int {
	at := 0
	for at < len(block) {
		key, body, end := bounds(block[at:])
		if bytes.Compare(block[at+key:at+body], bound) >= 0 {
			break
		}
		at += end
	}
	return at
}

// load returns the segments of the block at c.pos.
func (c *cursor) load() ([]byte, error) {
	if c.run.file == nil {
		b := c.run.data[c.pos:]
		return b[blockHeader:][:binary.LittleEndian.Uint32(b)], nil
	}
	header, err := c.read(blockHeader)
	if err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(header)) + blockHeader
	if size == blockHeader || size > min(int64(c.run.maxBlock), c.stop-c.pos) {
		return nil, errCorrupt
	}
	block, err := c.read(int(size))
	if err != nil {
		return nil, err
	}
	if checksum(block[blockHeader:]) != binary.LittleEndian.Uint32(block[4:]) {
		return nil, errCorrupt
	}
	return block[blockHeader:], nil
}

// read returns n bytes from c.pos, moving the window if it must.
func (c *cursor) read(n int) ([]byte, error) {
	if c.pos+int64(n) > c.windowPos+int64(len(c.window)) {
		start := c.pos &^ (memory.PageSize - 1)
		kept := copy(c.window, c.window[min(max(start-c.windowPos, 0), int64(len(c.window))):])
		c.windowPos = start
		c.window = c.window[:memory.RoundUp(int(min(c.stop-start, int64(cap(c.window)))))]
		if _, err := c.run.file.ReadAt(c.window[kept:], start+int64(kept)); err != nil {
			return nil, fmt.Errorf("reading a spill: %w", err)
		}
	}
	return c.window[c.pos-c.windowPos:][:n], nil
}

// windowSize is the least memory in which a cursor can read the run.
func (r *run) windowSize() int {
	if r.file == nil {
		return 0
	}
	return memory.RoundUp(max(r.maxBlock, blockSize)) + memory.PageSize
}
