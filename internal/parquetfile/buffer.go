package parquetfile

import (
	"math/bits"
	"sync"

	"github.com/parquet-go/bitpack"
)

const (
	// paddingBytes follow the contents of every buffer, since bitpack reads past its input.
	paddingBytes = 2 * bitpack.PaddingInt64
	// maxPooledBytes keeps rare large buffers from outliving their reservation.
	maxPooledBytes = 8 << 20
)

// bufferPools has a pool for each of four sizes in each power of two. Reuse across splits
// saves the page faults of fresh memory, which cost more than decoding does.
var bufferPools [4 * bits.UintSize]sync.Pool

func getSizeClass(size int) (class, classBytes int) {
	size = max(size, 512) - 1
	shift := bits.Len(uint(size)) - 3
	return 4*shift + size>>shift&3, (size>>shift + 1) << shift
}

// A buffer is memory that a Reader has reserved.
type buffer struct{ block *[]byte }

// resizeBuffer returns size bytes of b, with unspecified contents.
func (r *Reader) resizeBuffer(b *buffer, size int) ([]byte, error) {
	if b.block == nil || len(*b.block) < size+paddingBytes {
		r.releaseBuffers(b)
		class, classBytes := getSizeClass(size + paddingBytes)
		if err := r.addHeldBytes(int64(classBytes)); err != nil {
			return nil, err
		}
		if b.block, _ = bufferPools[class].Get().(*[]byte); b.block == nil {
			b.block = new(make([]byte, classBytes))
		}
	}
	return (*b.block)[:size], nil
}

func (r *Reader) releaseBuffers(buffers ...*buffer) {
	for _, b := range buffers {
		if b.block == nil {
			continue
		}
		if class, classBytes := getSizeClass(len(*b.block)); classBytes <= maxPooledBytes {
			bufferPools[class].Put(b.block)
		}
		r.heldBytes, b.block = r.heldBytes-int64(len(*b.block)), nil
	}
}

// pageBuffers hold one data page and its dictionary.
type pageBuffers struct{ dictionary, body, levels, values buffer }

func (r *Reader) releasePageBuffers(b *pageBuffers) {
	r.releaseBuffers(&b.dictionary, &b.body, &b.levels, &b.values)
}
