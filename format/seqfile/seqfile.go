// Package seqfile reads and writes Hadoop's SequenceFiles: uncompressed, or
// compressed by record or by block.
//
// Go's strings, bytes, numbers and bools stand for the standard Writables, and
// struct{} for NullWritable. A type that implements [writable.Writable] stands
// for its own Java class, and [Raw] for any class.
package seqfile

import (
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/writable"
)

// Magic begins every SequenceFile.
const Magic = "SEQ"

const (
	version    = 6
	markerSize = 16
	// A sync is syncEscape and then the file's marker. It stands where a
	// record's length would, and lets a reader start in the middle of a file.
	syncEscape = "\xff\xff\xff\xff"
)

// header is what precedes a file's records.
type header struct {
	keyClass, valueClass string
	codec                *compress.Codec // nil if uncompressed
	blocks               bool
	metadata             map[string]string
	sync                 string
}

// encode returns the header up to its marker.
func (h *header) encode() ([]byte, error) {
	var w writable.Writer
	w.Raw(Magic)
	w.Byte(version)
	w.Text(h.keyClass)
	w.Text(h.valueClass)
	w.Bool(h.codec != nil)
	w.Bool(h.blocks)
	if h.codec != nil {
		w.Text(h.codec.HadoopClass)
	}
	w.Int(int32(len(h.metadata)))
	for _, name := range slices.Sorted(maps.Keys(h.metadata)) {
		w.Text(name)
		w.Text(h.metadata[name])
	}
	return w.Result()
}
