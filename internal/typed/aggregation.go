package typed

import (
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/heapsize"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/task"
)

// An Aggregation is a Program whose mappers emit inputs, which it adds to each key's state in
// a hash table. The zero State has no inputs.
type Aggregation[K, In, State any] struct {
	// Program takes neither Maps nor Combine.
	Program[K, State]
	Maps  []func(w *Worker, emit func(K, In)) error
	Add   func(state *State, input In)
	Merge func(state, other *State)
	// Result is used only to check the aggregator's laws.
	Result func(state *State) any
}

// Bind is Program.Bind.
func (a *Aggregation[K, In, State]) Bind(stage *task.Stage) error {
	a.Combine = func(state, other State) State {
		a.Merge(&state, &other)
		return state
	}
	err := a.Program.Bind(stage)
	stage.Program = a
	return err
}

// NewReducer implements task.Program.
func (a *Aggregation[K, In, State]) NewReducer(t *task.Task, groups *task.Groups) func() error {
	return a.newReducer(t, groups, a.Merge)
}

// NewMapper implements task.Program.
func (a *Aggregation[K, In, State]) NewMapper(t *task.Task) task.Mapper {
	w := &Worker{Task: t, Output: a.Output}
	m := a.newPairMapper(w, a.Merge)
	var emit func(K, In)
	switch {
	case w.IsSampling(): // only keys are sampled
		emit = func(key K, _ In) {
			m.currentKey = key
			m.add()
		}
	case w.Env.Check:
		emit = a.wrapInChecker(m, a.newTableEmit(m))
	default:
		emit = a.newTableEmit(m)
	}
	return task.MapFunc(func() error { return a.Maps[t.Work.Source](w, emit) })
}

func (a *Aggregation[K, In, State]) wrapInChecker(m *mapper[K, State], emit func(K, In)) func(K, In) {
	c := newChecker(m)
	c.getResult = a.Result
	return func(key K, input In) {
		var state State
		a.Add(&state, input)
		c.failIfInvalid(key, c.check(key, state, func(state *State) { a.Add(state, input) }))
		emit(key, input)
	}
}

// newCombiner returns a combiner that adds the inputs of batch to the states of a table.
func (a *Aggregation[K, In, State]) newCombiner(batch *[shuffle.BatchSize]In) shuffle.TableCombiner {
	add, stateType := a.Add, reflect.TypeFor[State]()
	combiner := shuffle.TableCombiner{Size: stateType.Size(), CountedSize: stateType.Size(), AppendValue: a.value.Append}
	if combiner.Size > shuffle.MaxTableValue { // a row points to its state, so that empty rows are small
		combiner.Size, combiner.Heap = unsafe.Sizeof(&batch), shuffle.NewHeapValues[*State]()
		combiner.AppendValue = func(dst []byte, p unsafe.Pointer) []byte { return a.value.Append(dst, *(*unsafe.Pointer)(p)) }
		combiner.Combine = func(rows unsafe.Pointer, offsets []uint32, current *int) {
			for i, offset := range offsets {
				state := (**State)(unsafe.Add(rows, offset))
				if *current = i; *state == nil {
					*state = new(State)
				}
				add(*state, batch[i])
			}
		}
		return combiner
	}
	if heapsize.HasPointers(stateType) {
		combiner.Heap = shuffle.NewHeapValues[State]()
	}
	combiner.Combine = func(rows unsafe.Pointer, offsets []uint32, current *int) {
		for i, offset := range offsets {
			*current = i
			add((*State)(unsafe.Add(rows, offset)), batch[uint8(i)])
		}
	}
	return combiner
}

func (a *Aggregation[K, In, State]) newTableEmit(m *mapper[K, State]) func(K, In) {
	batch := new([shuffle.BatchSize]In)
	table := m.newTable(a.newCombiner(batch))
	// addAsState sends one input to the shuffle as a state of its own.
	addAsState := func(key K, sortKey string, input In) {
		m.currentKey, m.currentValue = key, *new(State) // Table.Add may have partitioned other keys
		a.Add(&m.currentValue, input)
		m.addUncombined(sortKey, m.encodeValue(), int(unsafe.Sizeof(m.currentValue)))
	}
	if inputType := reflect.TypeFor[In](); heapsize.HasPointers(inputType) {
		copier, current := newInputCopier(m.worker, table, inputType, reflect.TypeFor[State]()), new(In)
		return func(key K, input In) {
			m.currentKey, *current = key, input
			sortKey := m.getLookupKey()
			if i := copier.addKey(sortKey, unsafe.Pointer(current)); i >= 0 {
				batch[i] = input
				copier.detach(unsafe.Pointer(&batch[i]))
			} else {
				addAsState(key, sortKey, input)
			}
		}
	}
	emit := func(key K, input In) {
		m.currentKey = key
		sortKey := m.getLookupKey()
		if i := table.Add(sortKey); i >= 0 {
			batch[i] = input
		} else {
			addAsState(key, sortKey, input)
		}
	}
	return addFastPath(&m.pairEncoder, table, batch, emit)
}
