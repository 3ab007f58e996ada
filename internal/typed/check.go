package typed

import (
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/distinct"
	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

// A checker tests, on real pairs, the laws that the engine relies on.
type checker[K, V any] struct {
	*mapper[K, V]
	seen      map[string]*history
	heldBytes int
	// getResult is set for an aggregator, whose states are equivalent if their results are.
	getResult func(state *V) any
}

// A history is a key's partition and its latest few distinct values, encoded, so
// that each use gets a fresh copy for Combine to change.
type history struct {
	part   int
	values []string
}

func newChecker[K, V any](c *mapper[K, V]) *checker[K, V] {
	return &checker[K, V]{mapper: c, seen: map[string]*history{}}
}

func (c *checker[K, V]) wrap(emit func(K, V)) func(K, V) {
	return func(k K, v V) {
		c.failIfInvalid(k, c.check(k, v, nil))
		emit(k, v)
	}
}

func (c *checker[K, V]) failIfInvalid(k K, err error) {
	if err != nil {
		c.worker.Fail(&task.Error{Phase: "check", Key: fmt.Sprintf("%q", stats.Clip(c.program.describe(k))), Err: err})
	}
}

// check tests a pair. For an aggregator, v is the state of one input, which add adds to any state.
func (c *checker[K, V]) check(k K, v V, add func(state *V)) error {
	key, decoded, err := roundTrip(c.key, k, areEquivalent)
	if err != nil {
		return err
	}
	value, _, err := roundTrip(c.value, v, c.areEquivalent)
	if err != nil {
		return err
	}
	if c.heldBytes += len(value); c.heldBytes > c.worker.Env.Budget.WorkerShare()/16 {
		clear(c.seen)
		c.heldBytes = 0
	}
	h, known := c.seen[key]
	if !known {
		h = &history{}
		c.seen[key], c.heldBytes = h, c.heldBytes+len(key)+128
	}
	if c.partition != nil {
		if c.currentKey = k; !known {
			h.part = c.partition()
		}
		c.currentKey = decoded
		for range 3 {
			if part := c.partition(); part != h.part {
				return fmt.Errorf("the partitioner is not deterministic: it returned %d and then %d", h.part, part)
			}
		}
	}
	if c.merge == nil {
		return nil
	}
	if add != nil {
		if err := c.checkAdd(h.values, value, add); err != nil {
			return err
		}
	}
	if h.values = append(h.values, value); len(h.values) > 3 {
		// The oldest two are combined, so that partial results are tried too.
		partial := c.combine(c.decodeCopy(h.values[0]), c.decodeCopy(h.values[1]))
		h.values = append(h.values[:0], string(c.value.Append(nil, unsafe.Pointer(&partial))), h.values[2], h.values[3])
		if len(h.values[0]) > 4096 {
			h.values = h.values[1:]
		}
	}
	return c.checkCombine(h.values)
}

func (c *checker[K, V]) decodeCopy(encoded string) (v V) {
	if err := c.value.Decode(encoded, unsafe.Pointer(&v)); err != nil {
		c.worker.Fail(err)
	}
	return v
}

func (c *checker[K, V]) combine(a, b V) V {
	c.merge(&a, &b)
	return a
}

// observe returns what the job's result shows of v, and may change v. An aggregator's Result
// may fail on a partial state, as for a sum that overflows, and then its error is the result.
func (c *checker[K, V]) observe(v V) (result any) {
	if c.getResult == nil {
		return v
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case codec.Error:
			result = cause.Error()
		default:
			panic(cause)
		}
	}()
	return c.getResult(&v)
}

func (c *checker[K, V]) areEquivalent(a, b V) bool {
	if c.getResult == nil {
		return areEquivalent(a, b)
	}
	return areEquivalent(c.observe(a), c.observe(b))
}

// checkAdd tests that adding an input equals merging the state of that input alone, which is
// encoded in value, and that the zero state stands for no inputs.
func (c *checker[K, V]) checkAdd(earlierValues []string, value string, add func(state *V)) error {
	var zero V
	expected := c.observe(c.decodeCopy(value))
	for _, merged := range []V{c.combine(zero, c.decodeCopy(value)), c.combine(c.decodeCopy(value), zero)} {
		if actual := c.observe(merged); !areEquivalent(expected, actual) {
			return fmt.Errorf("the aggregator's zero state is not empty: merging it changes the result from %s to %s", formatValue(expected), formatValue(actual))
		}
	}
	if len(earlierValues) == 0 {
		return nil
	}
	state := c.decodeCopy(earlierValues[0])
	add(&state)
	if added, merged := c.observe(state), c.observe(c.combine(c.decodeCopy(earlierValues[0]), c.decodeCopy(value))); !areEquivalent(added, merged) {
		return fmt.Errorf("the aggregator's Add and Merge disagree: adding an input to the state %s gives the result %s, but merging that input's state gives %s",
			formatValue(c.decodeCopy(earlierValues[0])), formatValue(added), formatValue(merged))
	}
	return nil
}

func (c *checker[K, V]) checkCombine(values []string) error {
	if len(values) < 2 {
		return nil
	}
	subject, function := "combiner", "Combine"
	if c.getResult != nil {
		subject, function = "aggregator", "Merge"
	}
	at := func(i int) V { return c.decodeCopy(values[i]) }
	f, last := c.combine, len(values)-1
	if x, y := c.observe(f(at(0), at(last))), c.observe(f(at(last), at(0))); !areEquivalent(x, y) {
		return fmt.Errorf("the %[5]s is not commutative: %[6]s(%[1]s, %[2]s) is %[3]s, but %[6]s(%[2]s, %[1]s) is %[4]s", formatValue(at(0)), formatValue(at(last)), formatValue(x), formatValue(y), subject, function)
	}
	if len(values) < 3 {
		return nil
	}
	if x, y := c.observe(f(f(at(0), at(1)), at(2))), c.observe(f(at(0), f(at(1), at(2)))); !areEquivalent(x, y) {
		return fmt.Errorf("the %s is not associative: of %s, %s and %s, it makes %s starting from the left, but %s from the right", subject, formatValue(at(0)), formatValue(at(1)), formatValue(at(2)), formatValue(x), formatValue(y))
	}
	return nil
}

func formatValue(v any) string { return stats.Clip(fmt.Sprintf("%+v", v)) }

// roundTrip encodes and decodes v. Only a custom encoding can be at fault.
func roundTrip[T any](c *codec.Codec, v T, areEqual func(a, b T) bool) (encoded string, decoded T, err error) {
	encoded = string(c.Append(nil, unsafe.Pointer(&v)))
	if err := c.Decode(encoded, unsafe.Pointer(&decoded)); err != nil {
		return "", decoded, fmt.Errorf("the encoding of %T does not round-trip: decoding %s: %w", v, formatValue(v), err)
	}
	if c.Custom && !areEqual(v, decoded) {
		return "", decoded, fmt.Errorf("the encoding of %T does not round-trip: %s came back as %s", v, formatValue(v), formatValue(decoded))
	}
	return encoded, decoded, nil
}

func areEquivalent[T any](a, b T) bool {
	return areEquivalentValues(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem(), 0)
}

// areEquivalentValues is reflect.DeepEqual, except that floating-point numbers may differ
// in their last digits, times need only be the same instant, and empty is nil.
func areEquivalentValues(a, b reflect.Value, depth int) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() || depth > codec.MaxDepth {
		return a.IsValid() == b.IsValid() && (!a.IsValid() || a.Type() == b.Type())
	}
	if codec.IsTime(a.Type()) && a.CanAddr() && b.CanAddr() {
		return (*time.Time)(a.Addr().UnsafePointer()).Equal(*(*time.Time)(b.Addr().UnsafePointer()))
	}
	if a.CanInterface() { // the fields of these states depend on order
		switch a.Type() {
		case reflect.TypeFor[distinct.Set]():
			return a.Interface().(distinct.Set).Equal(b.Interface().(distinct.Set))
		case reflect.TypeFor[exact.CompactSum]():
			return areEquivalent(new(a.Interface().(exact.CompactSum)).Divide(1), new(b.Interface().(exact.CompactSum)).Divide(1))
		}
	}
	same := true
	switch a.Kind() {
	case reflect.Float32, reflect.Float64:
		x, y, tolerance := a.Float(), b.Float(), 1e-9
		if a.Kind() == reflect.Float32 {
			tolerance = 1e-4
		}
		return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y), 1)
	case reflect.Interface:
		if depth == 0 && !a.IsNil() && !b.IsNil() { // an observed result, whose times need addresses
			return areEquivalentValues(copyToVariable(a.Elem()), copyToVariable(b.Elem()), depth+1)
		}
		fallthrough
	case reflect.Pointer:
		return areEquivalentValues(a.Elem(), b.Elem(), depth+1)
	case reflect.Struct:
		for i := 0; same && i < a.NumField(); i++ {
			same = a.Type().Field(i).Tag.Get("riffle") == "-" || areEquivalentValues(a.Field(i), b.Field(i), depth+1)
		}
	case reflect.Slice, reflect.Array:
		same = a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = areEquivalentValues(a.Index(i), b.Index(i), depth+1)
		}
	case reflect.Map:
		same = a.Len() == b.Len()
		for entries := a.MapRange(); same && entries.Next(); {
			same = areEquivalentValues(entries.Value(), b.MapIndex(entries.Key()), depth+1)
		}
	case reflect.Func:
	default:
		same = a.Equal(b)
	}
	return same
}

func copyToVariable(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}
