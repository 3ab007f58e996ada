// Package sketch wraps the libraries' sketches so that they are small for few values, and give
// one answer however their values are split, ordered and merged. The zero value of each is
// empty, and its fields are exported so that it can be encoded.
package sketch

import (
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/dgryski/go-metro"
)

// MaxExactDistinct is the count up to which a Distinct is exact, barring a 64-bit hash collision.
const MaxExactDistinct = 1024

// A Distinct estimates a distinct count in 16 KiB, with a standard error of 0.8%.
//
// The library's sparse form is not used: when it becomes dense depends on the order of the
// values, and the two forms give different estimates.
type Distinct struct {
	// Hashes is sorted, and is nil once there have been more than MaxExactDistinct.
	Hashes []uint64
	Dense  *hyperloglog.Sketch
}

// Add adds an item, and does not retain it.
func (d *Distinct) Add(item []byte) { d.AddHash(metro.Hash64(item, 0)) }

// Hash returns the hash that Add computes for an item.
func Hash(item string) uint64 { return metro.Hash64Str(item, 0) }

// AddHash adds an item by its Hash.
func (d *Distinct) AddHash(hash uint64) {
	if d.Dense != nil {
		d.Dense.InsertHash(hash)
		return
	}
	index, isPresent := slices.BinarySearch(d.Hashes, hash)
	switch {
	case isPresent:
	case len(d.Hashes) < MaxExactDistinct:
		d.Hashes = slices.Insert(d.Hashes, index, hash)
	default:
		d.Dense = hyperloglog.NewNoSparse()
		for _, earlier := range d.Hashes {
			d.Dense.InsertHash(earlier)
		}
		d.Dense.InsertHash(hash)
		d.Hashes = nil
	}
}

// AddHashes is AddHash for each of hashes.
func (d *Distinct) AddHashes(hashes []uint64) {
	for ; len(hashes) > 0 && d.Dense == nil; hashes = hashes[1:] {
		d.AddHash(hashes[0])
	}
	for _, hash := range hashes {
		d.Dense.InsertHash(hash)
	}
}

// Merge adds the items of other, and may reuse its memory.
func (d *Distinct) Merge(other *Distinct) {
	if d.Dense == nil && (other.Dense != nil || len(d.Hashes) < len(other.Hashes)) {
		*d, *other = *other, *d
	}
	for _, hash := range other.Hashes {
		d.AddHash(hash)
	}
	if other.Dense != nil {
		_ = d.Dense.Merge(other.Dense) // it fails only if the precisions differ
	}
}

// AppendDense adds the encoding of d.Dense, or nothing if that is nil.
func (d *Distinct) AppendDense(dst []byte) []byte {
	if d.Dense != nil {
		dst, _ = d.Dense.AppendBinary(dst) // it fails only if the precision is invalid
	}
	return dst
}

// MergeDense adds the items of a sketch that AppendDense encoded, and does not retain encoded.
func (d *Distinct) MergeDense(encoded []byte) error {
	other := Distinct{Dense: new(hyperloglog.Sketch)}
	if err := other.Dense.UnmarshalBinary(slices.Clone(encoded)); err != nil {
		return err
	}
	d.Merge(&other)
	return nil
}

// Estimate returns the number of distinct items.
func (d *Distinct) Estimate() int64 {
	if d.Dense == nil {
		return int64(len(d.Hashes))
	}
	return max(int64(d.Dense.Estimate()), MaxExactDistinct+1)
}
