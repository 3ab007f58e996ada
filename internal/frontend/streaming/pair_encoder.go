package streaming

import (
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// maxScratchSize bounds the scratch space that outlasts a pair, so that each worker
// does not keep a copy of the longest.
const maxScratchSize = 256 << 10

// A pairEncoder adds one worker's pairs to the shuffle.
type pairEncoder struct {
	*run
	collector *task.Collector
	layered   bool
	// currentKey is the key being added, for the collector's partition function.
	currentKey          string
	sortKey, orderBytes []byte
}

func (r *run) newPairEncoder(t *task.Task) *pairEncoder {
	e := &pairEncoder{run: r, layered: r.isLayered()}
	var config task.CollectorConfig
	if r.reduceCount > 1 {
		config.Partition = e.getPartition
	}
	e.collector = t.NewCollector(config)
	return e
}

func (e *pairEncoder) getPartition([]byte) int {
	switch {
	case e.partitioner != nil:
		return int(binary.BigEndian.Uint32(view.Bytes(e.currentKey)))
	case e.hash != nil:
		return hadoophash.Part(e.hash(e.currentKey), e.reduceCount)
	}
	return hadoophash.Part(hadoophash.Text(e.currentKey), e.reduceCount)
}

// add is an emitFunc. Values are not rendered even if there is no reducer: a record
// repeats its key, which costs more memory than the reduce side saves in time.
func (e *pairEncoder) add(key, value string) {
	sortKey := key
	if e.layered {
		e.sortKey = e.appendSortKey(e.sortKey[:0], key, value)
		sortKey = view.String(e.sortKey)
	}
	e.currentKey = key
	if e.collector.Add(sortKey, value); len(sortKey) > maxScratchSize {
		e.currentKey, e.sortKey, e.orderBytes = "", nil, nil
	}
}

// appendSortKey adds the layers that task.KeyLayout describes.
func (e *pairEncoder) appendSortKey(dst []byte, key, value string) []byte {
	if e.order != nil {
		e.orderBytes = e.order(e.orderBytes[:0], e.trimPartition(key))
		dst = codec.AppendString(dst, view.String(e.orderBytes))
	}
	keyStart := len(dst)
	dst = codec.AppendString(dst, key)
	keyEnd := len(dst)
	if e.aggregate {
		dst = codec.AppendString(dst, value)
	}
	return task.AppendKeyLengths(dst, keyEnd-keyStart, len(dst)-keyEnd)
}

// isLayered reports whether a sort key holds more than the key.
func (p *plan) isLayered() bool { return p.order != nil || p.aggregate }

// decodeKey returns the key that a command printed, given task.Groups.Key. The result
// may share the memory of encoded.
func (p *plan) decodeKey(encoded []byte) string {
	key := view.String(encoded)
	if p.isLayered() {
		key, _, _ = codec.ReadString(key) // appendSortKey wrote it
	}
	return p.trimPartition(key)
}

// trimPartition removes the prefix that holds a partitioner command's result.
func (p *plan) trimPartition(key string) string {
	if p.partitioner != nil {
		return key[partitionWidth:]
	}
	return key
}
