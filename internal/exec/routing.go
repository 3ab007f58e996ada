package exec

import (
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A routing says what an exchange sorts by, and where each key goes.
type routing struct {
	keys []plan.SortKey
	// order sorts the values of each key.
	order        []plan.SortKey
	partitioning plan.Partitioning
}

func (r *routing) isLayered() bool { return len(r.order)+len(r.partitioning.Directories) > 0 }

// configure implements exchange.
func (r *routing) configure(stage *task.Stage) {
	p := &r.partitioning
	stage.Partitions, stage.Partitioner, stage.CatchAll = max(p.Count, 1), p.Name, p.CatchAll
	if stage.TotalOrder = p.Name == "total order" && p.Count > 1 && len(r.keys) > 0; p.Name == "" {
		stage.Partitioner = "hash"
	}
	stage.Keys = task.KeyLayout{Layered: r.isLayered(), SortsValues: len(r.order) > 0, DirectoryColumns: p.DirectoryNames}
}

// getRawKey returns the key's last column if that needs no encoding, since it is text that
// nothing follows.
func (r *routing) getRawKey() *vector.Column {
	if n := len(r.keys); n > 0 && !r.isLayered() && !r.keys[n-1].Descending {
		if column := r.keys[n-1].Column; column.Type.Kind == vector.Text && !column.Type.DistinctNull {
			return column
		}
	}
	return nil
}

// appendSortKeys adds the keys that a row has in some columns. The raw column ends them.
func appendSortKeys(dst []byte, b *vector.Batch, keys []plan.SortKey, raw *vector.Column, row int) []byte {
	for _, key := range keys {
		v, start := b.Get(key.Column), len(dst)
		if key.Column == raw {
			return append(dst, v.Strings[row]...)
		}
		if dst = v.AppendKey(dst, row); key.Descending {
			codec.Invert(dst[start:])
		}
	}
	return dst
}

// readKey adds the parts of a key from Groups.Key to the vectors of its columns in b. Strings
// are shared with key.
func (r *routing) readKey(b *vector.Batch, key string) {
	raw := r.getRawKey()
	for _, part := range r.keys {
		switch v := b.Get(part.Column); {
		case part.Column == raw:
			v.AppendString(key)
		case part.Descending:
			ascending := v.Keep(view.Bytes(key))
			codec.Invert(view.Bytes(ascending)) // no one else has seen the copy yet
			key = key[len(key)-len(v.ReadKey(ascending)):]
		default:
			key = v.ReadKey(key)
		}
	}
}

// formatKey implements exchange.
func (r *routing) formatKey(key []byte) string {
	if len(r.keys) == 0 {
		return stats.NoKey
	}
	b := vector.NewBatch(slices.MaxFunc(r.keys, func(a, b plan.SortKey) int { return a.Column.ID - b.Column.ID }).Column.ID + 1)
	var vectors []*vector.Vector
	for _, part := range r.keys {
		vectors = append(vectors, b.Reset(part.Column))
	}
	r.readKey(b, string(key))
	return formatValues(vectors, 0)
}

func formatValues(vectors []*vector.Vector, row int) string {
	parts := make([]string, len(vectors))
	for i, v := range vectors {
		parts[i] = v.GetText(row)
	}
	return strings.Join(parts, ", ")
}

// A router adds one worker's rows to the shuffle, under their keys.
type router struct {
	*routing
	worker    *worker
	collector *task.Collector
	raw       *vector.Column
	// computeNumbers is nil unless the partitioning has a Number.
	computeNumbers expr.Evaluator

	batch    *vector.Batch
	row      int
	numbers  *vector.Vector // of batch, once needed
	failures []vector.Failure
	sortKey  []byte
	scratch  []byte
}

// newRouter makes the task's collector. It fills in config.Partition.
func (r *routing) newRouter(w *worker, config task.CollectorConfig) *router {
	rt := &router{routing: r, worker: w, raw: r.getRawKey()}
	switch p := &r.partitioning; {
	case p.Number != nil:
		rt.computeNumbers, config.Partition = p.Number.NewEvaluator(w.countForCheck), rt.getNumber
	case p.Count > 1 && p.Name != "total order" && len(r.keys) > 0:
		config.Partition = func([]byte) int {
			rt.scratch = AppendHashKey(rt.scratch[:0], rt.batch, r.keys, rt.row)
			return hadoophash.Part(hadoophash.Text(view.String(rt.scratch)), p.Count)
		}
	}
	rt.collector = w.NewCollector(config)
	return rt
}

// setBatch starts on a batch that has the columns of the keys and the order.
func (rt *router) setBatch(b *vector.Batch) { rt.batch, rt.numbers = b, nil }

func (rt *router) getNumber([]byte) int {
	if rt.numbers == nil {
		// A copy, since a key with no partition stops the job, and only once it is reached.
		b := vector.Batch{Len: rt.batch.Len, Vectors: rt.batch.Vectors}
		rt.numbers, rt.failures = rt.computeNumbers(&b), b.Failures
	}
	for _, failure := range rt.failures {
		if failure.Row == rt.row {
			rt.worker.Fail(rt.worker.program.TranslateError(failure.Err))
		}
	}
	return int(rt.numbers.Ints[rt.row])
}

// getSortKey returns the shuffle's key for a row of the batch. It is valid until the next call.
func (rt *router) getSortKey(row int) string {
	b := rt.batch
	if rt.row = row; len(rt.keys) == 1 && rt.raw != nil {
		return b.Get(rt.raw).Strings[row]
	}
	key := rt.sortKey[:0]
	for _, column := range rt.partitioning.Directories {
		rt.scratch = b.Get(column).AppendText(rt.scratch[:0], row)
		key = codec.AppendString(key, view.String(rt.scratch))
	}
	start := len(key)
	if key = appendSortKeys(key, b, rt.keys, rt.raw, row); rt.isLayered() {
		end := len(key)
		key = appendSortKeys(key, b, rt.order, nil, row)
		key = task.AppendKeyLengths(key, end-start, len(key)-end)
	}
	rt.sortKey = key
	return view.String(key)
}

// add copies a value to the shuffle, under the key of a row of the batch.
func (rt *router) add(row int, value []byte) {
	rt.collector.Add(rt.getSortKey(row), view.String(value))
}

// AppendHashKey adds the bytes whose Hadoop hash chooses the partition of a row. They are part
// of the job file format: strings count as plain text, which is not encoded if it ends the key.
func AppendHashKey(dst []byte, b *vector.Batch, keys []plan.SortKey, row int) []byte {
	for i, key := range keys {
		v, start := b.Get(key.Column), len(dst)
		switch {
		case !v.Type.Kind.IsString():
			dst = v.AppendKey(dst, row)
		case i == len(keys)-1 && !key.Descending:
			return append(dst, v.Strings[row]...)
		default:
			dst = codec.AppendString(dst, v.Strings[row])
		}
		if key.Descending {
			codec.Invert(dst[start:])
		}
	}
	return dst
}
