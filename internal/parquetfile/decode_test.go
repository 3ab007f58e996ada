package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func addPadding(data []byte) []byte { return slices.Grow(data, paddingBytes) }

func TestDeltasOf33Bits(t *testing.T) {
	encoded, err := new(delta.BinaryPackedEncoding).EncodeInt64(nil, []int64{math.MinInt32, math.MaxInt32, math.MinInt32, 5})
	if err != nil {
		t.Fatal(err)
	}
	got, expected := make([]int32, 4), []int32{math.MinInt32, math.MaxInt32, math.MinInt32, 5}
	if _, err := decodeDeltas(got, addPadding(encoded)); err != nil || !slices.Equal(got, expected) {
		t.Errorf("expected %v, got %v and the error %v", expected, got, err)
	}
}

func TestLegacyLevels(t *testing.T) {
	got, expected := make([]byte, 8), []byte{0, 1, 2, 3, 4, 5, 6, 7}
	if err := decodeLegacyLevels(got, addPadding([]byte{0b00000101, 0b00111001, 0b01110111}), 7); err != nil || !slices.Equal(got, expected) {
		t.Errorf("expected %v, got %v and the error %v", expected, got, err)
	}
}

func TestLz4WithAndWithoutHadoopFraming(t *testing.T) {
	const text = "abcabcabcabcabcabcabcabcabcabcabc"
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	size, err := lz4.CompressBlock([]byte(text), block, nil)
	if err != nil {
		t.Fatal(err)
	}
	frame := append(binary.BigEndian.AppendUint64(nil, uint64(len(text)<<32|size)), block[:size]...)
	for expected, src := range map[string][]byte{text: block[:size], text + text: slices.Concat(frame, frame)} {
		got := make([]byte, len(expected))
		if _, err := decompress(format.Lz4, got, src); err != nil || string(got) != expected {
			t.Errorf("expected %q, got %q and the error %v", expected, got, err)
		}
	}
}

func TestInt96WrapsAroundAsInSpark(t *testing.T) {
	const microsPerDay = 24 * 60 * 60 * 1e6
	for _, micros := range []int64{0, -1, 253402225200000000, math.MaxInt64 - 1} {
		julian := micros + 2440588*microsPerDay
		data := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(julian%microsPerDay*1e3)), uint32(julian/microsPerDay))
		if got := (&Values{Count: 1, Width: 12, Data: data}).GetInt96Time(0).UnixMicro(); got != micros {
			t.Errorf("expected %d microseconds, got %d", micros, got)
		}
	}
}
