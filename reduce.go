package riffle

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// Reducer turns keys and their values into output. Make one with [Reduce] or
// [ReduceTask].
type Reducer[K, V any] struct {
	reduce     func(*typed.Worker, *typed.Groups[K, V]) error
	whole      bool
	key, value reflect.Type
}

// Reduce calls fn for each key. The values are streamed, so there may be more than
// fit in memory, and they can be ranged over only once. An error from fn stops the
// job, unless it comes from [Reject]. Only fn's own goroutine may call emit.
func Reduce[K, V, A, B any](fn func(c *Context, key K, values iter.Seq[V], emit func(A, B)) error) Reducer[K, V] {
	return newReducer(false, func(c *Context, groups *typed.Groups[K, V], emit func(A, B)) error {
		for {
			key, values, ok := groups.Next()
			if !ok {
				return nil
			}
			if err := fn(c, key, values, emit); err != nil {
				if err = c.getWorker().Handle(err); err != nil {
					return err
				}
			}
		}
	})
}

// ReduceTask calls fn once for each part file, with all its keys in order, so that
// fn can set things up, keep state and emit at the end. One part then runs on one
// core, where [Reduce] would use them all. If the job fails, the loop does not end
// normally; see [MapTask].
func ReduceTask[K, V, A, B any](fn func(c *Context, groups iter.Seq2[K, iter.Seq[V]], emit func(A, B)) error) Reducer[K, V] {
	return newReducer(true, func(c *Context, groups *typed.Groups[K, V], emit func(A, B)) error {
		ranged := false
		defer func() { ranged = true }() // the merger does not outlive the task
		return fn(c, func(yield func(K, iter.Seq[V]) bool) {
			if ranged {
				c.getWorker().Fail(errors.New("a task's keys can be ranged over only once"))
			}
			for ranged = true; ; {
				key, values, ok := groups.Next()
				if !ok {
					break
				}
				if !yield(key, values) {
					return
				}
			}
			c.getWorker().ExitIfStopped()
		}, emit)
	})
}

func newReducer[K, V, A, B any](whole bool, fn func(*Context, *typed.Groups[K, V], func(A, B)) error) Reducer[K, V] {
	return Reducer[K, V]{
		whole: whole, key: reflect.TypeFor[A](), value: reflect.TypeFor[B](),
		reduce: func(w *typed.Worker, groups *typed.Groups[K, V]) error {
			return fn(newContext(w), groups, typed.GetWriter[A, B](w, w.Output).Emit)
		},
	}
}

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number is any integer or floating-point type.
type Number interface{ Integer | ~float32 | ~float64 }

// Sum is a combiner that adds. If an integer sum overflows, even part way, the
// job fails.
func Sum[N Number](a, b N) N {
	sum := a + b
	if b > 0 && sum < a || b < 0 && sum > a {
		overflow(a, b)
	}
	return sum
}

func overflow(a, b any) {
	panic(task.Failure{Err: fmt.Errorf("the sum of %v and %v overflows %[1]T; use a wider type", a, b)})
}

// Min is a combiner that keeps the least value.
func Min[T cmp.Ordered](a, b T) T { return min(a, b) }

// Max is a combiner that keeps the greatest value.
func Max[T cmp.Ordered](a, b T) T { return max(a, b) }
