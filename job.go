package riffle

import (
	"context"

	"github.com/riffle-mr/riffle/format"
)

// Job is a MapReduce job whose mappers emit keys of type K and values of type V.
// Only Map is required. A Job can be run any number of times, also at once.
//
// Keys and values need no serialization code. Strings, bytes, numbers, bools,
// times and structs of them can be keys, and sort field by field. Values can also
// hold slices, maps and pointers.
type Job[K, V any] struct {
	Map Mapper[K, V]
	// MapOnly writes pairs as they are emitted, in input order.
	MapOnly bool

	// Combine merges two values of one key, and may reuse their memory. It must
	// be associative and commutative. Reduce then sees one value for each key.
	Combine func(a, b V) V
	// Partition decides which part file a key goes to. The default is [Hash], with
	// one partition.
	Partition Partitioner[K]
	// Folders puts the output in one directory for each value, nested in this order.
	Folders []Folder[K]
	// SortKeys replaces the natural order of keys, which still breaks ties.
	SortKeys Order[K]
	// SortValues is secondary sort: it orders each key's values. Input order
	// breaks ties.
	SortValues Order[V]
	// Reduce turns each key and its values into output. If it is left out, the
	// pairs are written as they are, after Combine.
	Reduce Reducer[K, V]

	// Output is the format of the part files. The default is [text.Output].
	Output format.Output
	// OmitEmptyParts leaves out the part files that would hold no record.
	OmitEmptyParts bool
	// PartPrefix replaces "part-r-" or "part-m-" in the names of part files.
	PartPrefix string
	// KeyText formats a key in errors and reports. The default is fmt's %+v.
	KeyText func(K) string
}

// Run runs the job, and commits its output whole or not at all. It stops early if
// ctx ends, and leaves no goroutine or temporary file behind. The report is never
// nil: after a failure it describes what was done.
func (j Job[K, V]) Run(ctx context.Context, config Config) (*Report, error) {
	return Graph(j.buildGraph).Run(ctx, config)
}

// Folder is one level of directories in Hive's layout, such as "country=India".
type Folder[K any] struct {
	Column string
	// Value may return any text. It is escaped as Hive does.
	Value func(key K) string
}
