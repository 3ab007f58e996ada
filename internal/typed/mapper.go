package typed

import (
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// A mapper takes what one worker's map functions emit.
type mapper[K, V any] struct {
	pairEncoder
	program *Program[K, V]
	// merge combines other into state. It is nil unless the program combines.
	merge func(state, other *V)

	// Codecs work on pointers, so pairs are put here to keep them off the heap.
	currentKey                   K
	currentValue, next, combined V
}

// NewMapper implements task.Program.
func (p *Program[K, V]) NewMapper(t *task.Task) task.Mapper {
	w := &Worker{Task: t, Output: p.Output}
	var emit func(K, V)
	if t.Stage.Partitions == 0 {
		emit = GetWriter[K, V](w, p.Output).Emit
	} else {
		emit = p.newEmit(w)
	}
	return task.MapFunc(func() error { return p.Maps[t.Work.Source](w, emit) })
}

// getMerge returns Combine as a function that works in place, or nil.
func (p *Program[K, V]) getMerge() func(state, other *V) {
	combine := p.Combine
	if combine == nil {
		return nil
	}
	return func(state, other *V) { *state = combine(*state, *other) }
}

func (p *Program[K, V]) newPairMapper(w *Worker, merge func(state, other *V)) *mapper[K, V] {
	m := &mapper[K, V]{program: p, merge: merge}
	m.pairEncoder = pairEncoder{codecs: &p.codecs, worker: w, keyPointer: unsafe.Pointer(&m.currentKey), valuePointer: unsafe.Pointer(&m.currentValue)}
	m.bindKeys()
	config := task.CollectorConfig{Rendered: p.rendered}
	if m.partition != nil {
		config.Partition = func([]byte) int { return m.partition() }
	}
	if merge != nil {
		config.Combiner = m
	}
	m.collector = w.NewCollector(config)
	m.buffer = m.collector.Buffer
	return m
}

func (p *Program[K, V]) newEmit(w *Worker) (emit func(K, V)) {
	m := p.newPairMapper(w, p.getMerge())
	switch {
	case p.rendered:
		var err error
		if m.renderer, err = p.Output.format.NewEncoder(&m.currentKey, &m.currentValue); err != nil {
			w.Fail(err)
		}
		emit = func(key K, value V) {
			m.currentKey, m.currentValue = key, value
			m.addRendered()
		}
	case p.Combine != nil && unsafe.Sizeof(m.next) <= shuffle.MaxTableValue && !w.IsSampling():
		emit = m.newTableEmit()
	default:
		emit = func(key K, value V) {
			m.currentKey, m.currentValue = key, value
			m.add()
		}
	}
	if w.Env.Check && !w.IsSampling() {
		return newChecker(m).wrap(emit)
	}
	return emit
}

// bindKeys gives the pairEncoder the job's partitioner, directories and orders.
func (m *mapper[K, V]) bindKeys() {
	p := m.program
	if p.newAssigner != nil {
		m.partition = p.newAssigner(&m.currentKey)
	}
	for _, level := range p.Directories {
		m.keyLayers = append(m.keyLayers, func(dst []byte) []byte { return codec.AppendString(dst, level.Value(&m.currentKey, &m.currentValue)) })
	}
	for _, order := range p.SortKeys.newAppenders {
		m.keyLayers = append(m.keyLayers, order(&m.currentKey))
	}
	for _, order := range p.SortValues.newAppenders {
		m.valueOrders = append(m.valueOrders, order(&m.currentValue))
	}
	if w := m.worker; w.Stage.DividesGroups {
		m.valueOrders = append(m.valueOrders, func(dst []byte) []byte {
			return codec.AppendUint64(codec.AppendUint64(dst, uint64(w.Work.Split)), uint64(w.Work.Chunk))
		})
	}
	m.layered = m.worker.Stage.Keys.Layered
	m.rawKey = p.key.Raw && !m.layered
	if zero := reflect.ValueOf(m.currentKey); (zero.CanInt() || zero.CanUint()) && p.key.Flat && !m.layered {
		m.keyAlias = unsafe.String((*byte)(m.keyPointer), unsafe.Sizeof(m.currentKey))
	}
}

// newTable returns the table in front of the mapper's buffer. It fills in the combiner's Partition.
func (m *mapper[K, V]) newTable(combiner shuffle.TableCombiner) *shuffle.Table {
	var partition func([]byte) int
	if m.partition != nil {
		partition = m.decodeAndPartition
	}
	combiner.Partition = func(sortKey []byte) int { return m.collector.GetPartition(sortKey, partition) }
	if m.keyAlias != "" {
		combiner.EncodeKey = func(alias []byte) []byte {
			copy(view.Bytes(m.keyAlias), alias)
			return view.Bytes(m.encodeKey())
		}
	}
	return m.collector.NewTable(combiner)
}

// addFastPath returns emit, which adds a pair to table, behind a faster function if K has one.
func addFastPath[K, V any](e *pairEncoder, table *shuffle.Table, batch *[shuffle.BatchSize]V, emit func(K, V)) func(K, V) {
	switch {
	case e.rawKey:
		return shuffle.NewAddFunc(table, batch, emit)
	case e.keyAlias != "" || unsafe.Sizeof(*new(K)) == 0 && e.key.Flat && !e.layered:
		return shuffle.NewWordAddFunc(table, batch, emit)
	}
	return emit
}

// newTableEmit returns a function that combines pairs with Program.Combine in a table.
func (m *mapper[K, V]) newTableEmit() func(K, V) {
	batch, combine := new([shuffle.BatchSize]V), m.program.Combine
	combiner := shuffle.TableCombiner{
		Batch: unsafe.Pointer(batch), Size: unsafe.Sizeof(batch[0]), AppendValue: m.value.Append,
		Combine: func(rows unsafe.Pointer, offsets []uint32, current *int) {
			for i, offset := range offsets {
				if offset != 0 {
					*current = i
					v := (*V)(unsafe.Add(rows, offset))
					*v = combine(*v, batch[uint8(i)])
				}
			}
		},
	}
	if !m.value.Flat {
		combiner.Heap = shuffle.NewHeapValues[V]()
		copier := newValueCopier(&m.pairEncoder, m.newTable(combiner), reflect.TypeFor[V]())
		return func(key K, value V) {
			m.currentKey, m.currentValue = key, value
			sortKey, encoded := m.getLookupKey(), m.encodeValue()
			if i := copier.addKey(sortKey, encoded); i >= 0 {
				batch[i] = value
				copier.detach(unsafe.Pointer(&batch[i]), encoded)
			} else {
				m.currentKey = key // addKey may have partitioned other keys
				m.addUncombined(sortKey, encoded, len(encoded))
			}
		}
	}
	combiner.CountedSize = combiner.Size
	table := m.newTable(combiner)
	emit := func(key K, value V) {
		m.currentKey = key
		sortKey := m.getLookupKey()
		if i := table.Add(sortKey); i >= 0 {
			batch[i] = value
		} else {
			m.currentKey, m.currentValue = key, value // Add may have partitioned other keys
			m.addUncombined(sortKey, m.encodeValue(), int(unsafe.Sizeof(value)))
		}
	}
	return addFastPath(&m.pairEncoder, table, batch, emit)
}

// CombineValues implements shuffle.ValueCombiner.
func (m *mapper[K, V]) CombineValues(values []byte, first bool) error {
	for len(values) > 0 {
		var value []byte
		value, values = shuffle.NextValue(values)
		if err := m.worker.decode(m.value, value, unsafe.Pointer(&m.next)); err != nil {
			return err
		}
		if first {
			m.combined, first = m.next, false
		} else {
			m.merge(&m.combined, &m.next)
		}
	}
	return nil
}

// AppendResult implements shuffle.ValueCombiner.
func (m *mapper[K, V]) AppendResult(dst []byte) []byte {
	return m.value.Append(dst, unsafe.Pointer(&m.combined))
}
