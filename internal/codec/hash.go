package codec

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"unsafe"
)

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Hash returns a well-spread hash of the key *p. It is the same for equal keys,
// in every process and on every machine. It panics as Append does.
func (c *Codec) Hash(p unsafe.Pointer) uint64 {
	buf := scratch.Get().(*[]byte)
	b := c.Append((*buf)[:0], p)
	n := len(b)
	b = binary.LittleEndian.AppendUint64(b, 0)
	h := uint64(n)
	for i := 0; i < n; i += 8 {
		h = mix(h ^ binary.LittleEndian.Uint64(b[i:]))
	}
	*buf = b
	scratch.Put(buf)
	return mix(h)
}

func mix(v uint64) uint64 {
	hi, lo := bits.Mul64(v^0xA0761D6478BD642F, 0x9E3779B97F4A7C15)
	return hi ^ lo
}
