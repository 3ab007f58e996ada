package shuffle

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/view"
)

// A fingerprint stands for a key in a hash table. A key of up to maxInline bytes
// is held whole, with its length plus one in the last byte, so no fingerprint is
// zero. For a longer key, lo is a hash, and hi is longKey plus its length.
type fingerprint struct{ lo, hi uint64 }

const (
	maxInline = 15
	longKey   = 0xff << 56
)

// Random seeds keep crafted keys from colliding, and keep the tables' hash
// unrelated to the partitioner's.
var (
	longSeed       = maphash.MakeSeed()
	seedLo, seedHi = rand.Uint64(), rand.Uint64() | 1<<63
)

var inlineMasks = func() (m [maxInline + 1]struct{ lo, hi, length, _ uint64 }) {
	for n := range m {
		var b [16]byte
		for i := range n {
			b[i] = 0xff
		}
		m[n].lo, m[n].hi, m[n].length = binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), uint64(n+1)<<56
	}
	return m
}()

// quickInline reports whether key is short and 16 bytes can be read from its
// start without leaving its page.
func quickInline(key string) bool {
	return view.CanLoad16(key, maxInline)
}

// inline fingerprints a key that passed quickInline. Reading past the key and
// masking avoids a branch on its length, which would often be mispredicted.
func inline(key string) fingerprint {
	p, m := (*fingerprint)(unsafe.Pointer(unsafe.StringData(key))), &inlineMasks[len(key)]
	return fingerprint{p.lo & m.lo, p.hi&m.hi | m.length}
}

func fingerprintOf(key string) fingerprint {
	if len(key) > maxInline {
		return fingerprint{maphash.String(longSeed, key), longKey | uint64(len(key))}
	}
	var b [16]byte
	copy(b[:], key)
	b[15] = byte(len(key) + 1)
	return fingerprint{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

func (f fingerprint) hash() uint64 {
	hi, lo := bits.Mul64(f.lo^seedLo, f.hi^seedHi)
	return (hi ^ lo) * 0x9e3779b97f4a7c15 >> 32
}

func (f fingerprint) long() bool { return f.hi >= longKey }

// inlineKey returns the key that a short fingerprint holds, stored in buf.
func (f fingerprint) inlineKey(buf *[16]byte) []byte {
	binary.LittleEndian.PutUint64(buf[:], f.lo)
	binary.LittleEndian.PutUint64(buf[8:], f.hi)
	return buf[:buf[15]-1]
}
