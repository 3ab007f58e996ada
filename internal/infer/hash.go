package infer

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// blockSize is the number of bytes that are hashed at once.
const blockSize = 16

// blockMasks has, for each length, the bits of a block that belong to text of that length.
var blockMasks = func() (masks [2 * blockSize][2]uint64) {
	for length := range blockSize + 1 {
		masks[length] = [2]uint64{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// mixWords returns a hash that is never 0, which marks an empty cache entry.
func mixWords(a, b, seed uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	high, low = bits.Mul64(high^seed^0x8ebc6af09c88c6e3, low^0x589965cc75374cc3)
	return high ^ low | 1<<20
}

// hashText is the same in every process, so that the sketches of a cluster's tasks can be merged.
func hashText(text string) uint64 {
	seed := uint64(len(text))
	if len(text) <= blockSize {
		var block [blockSize]byte
		copy(block[:], text)
		return mixWords(binary.LittleEndian.Uint64(block[:]), binary.LittleEndian.Uint64(block[8:]), seed)
	}
	for rest := text; len(rest) > blockSize; rest = rest[blockSize:] {
		seed = mixWords(scan.Load(rest), scan.Load(rest[8:]), seed)
	}
	return mixWords(scan.Load(text[len(text)-blockSize:]), scan.Load(text[len(text)-8:]), seed)
}

// hashTexts sets hashes to the hashText of each of texts.
func hashTexts(hashes []uint64, texts []string) {
	hashes = hashes[:len(texts)]
	for row, text := range texts {
		if view.CanLoad16(text, blockSize) {
			block, mask := view.Load16(text), &blockMasks[len(text)%len(blockMasks)]
			hashes[row] = mixWords(binary.LittleEndian.Uint64(block[:])&mask[0], binary.LittleEndian.Uint64(block[8:])&mask[1], uint64(len(text)))
		} else {
			hashes[row] = hashText(text)
		}
	}
}

// getPrefix returns the first 8 bytes of text, padded with zeros, as a number that sorts as they do.
func getPrefix(text string) uint64 {
	if len(text) >= 8 {
		return bits.ReverseBytes64(scan.Load(text))
	}
	var prefix [8]byte
	copy(prefix[:], text)
	return binary.BigEndian.Uint64(prefix[:])
}
