package riffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// After chains jobs: it runs first, and calls fn for each pair that it writes, in
// order of partition and key. The pairs stay typed, in memory while the budget allows,
// so the first job's Output is not used, and only the last job's output is committed.
//
// A job that is given to After several times runs once, unless [Config.Inputs] has a
// different input for each use.
func After[A, B, K, V any](first Runner, fn func(c *Context, key A, value B, emit func(K, V)) error) Mapper[K, V] {
	m := Read(typed.Pairs[A, B]{}, func(c *Context, p typed.Pair[A, B], emit func(K, V)) error {
		return fn(c, p.Key, p.Value, emit)
	})
	job, isJob := first.(upstreamJob)
	if isJob {
		m.inputCount, m.ownInputCount = job.countInputs()
	}
	m.sources[0].upstream = func(b *builder) (*task.Stage, error) {
		if !isJob {
			return nil, fmt.Errorf("only a Job can come first in After, not a %T", first)
		}
		return job.buildUpstream(b, reflect.TypeFor[A](), reflect.TypeFor[B]())
	}
	return m
}

// Seq calls fn for each record of a sequence, which is ranged over once for each
// run, on a goroutine of its own. T must be a type that a job's value could have.
func Seq[T, K, V any](records iter.Seq[T], fn func(c *Context, record T, emit func(K, V)) error) Mapper[K, V] {
	m := Read(typed.Pairs[struct{}, T]{}, func(c *Context, p typed.Pair[struct{}, T], emit func(K, V)) error {
		return fn(c, p.Value, emit)
	})
	m.sources[0].Source, m.inputCount = typed.NewSeqSource(records), 0
	return m
}

// Results returns the pairs that a job writes, of types A and B, in order of
// partition and key. Ranging over them runs the job, and breaking off stops it.
// Neither the job's Output nor the config's is used. Once the loop has ended, call
// outcome to learn whether the pairs were complete.
func Results[A, B, K, V any](ctx context.Context, job Job[K, V], config Config) (pairs iter.Seq2[A, B], outcome func() (*Report, error)) {
	report, failure := &Report{}, errors.New("the results have not been ranged over")
	pairs = func(yield func(A, B) bool) {
		job, config := job, config // each range is a run of its own
		if job, failure = job.withPairsOutput(reflect.TypeFor[A](), reflect.TypeFor[B]()); failure != nil {
			return
		}
		failure = typed.StreamPairs(ctx, func(ctx context.Context, w io.Writer) (err error) {
			config.Output, config.Stdout = "-", w
			report, err = job.Run(ctx, config)
			return err
		}, yield)
	}
	return pairs, func() (*Report, error) { return report, failure }
}
