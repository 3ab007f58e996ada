package streaming

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// errCallFailed ends the input of a call that has failed; call.err has the cause.
var errCallFailed = errors.New("the command has failed")

// NewMapper implements task.Program.
func (r *run) NewMapper(t *task.Task) task.Mapper {
	var emit emitFunc
	if r.reduceCount == 0 {
		emit = r.newOutputWriter(t)
	} else {
		emit = r.newPairEncoder(t).add
	}
	return task.MapFunc(func() error {
		return r.runInWorkspace(t, func(w *workspace) error { return w.mapSplit(emit) })
	})
}

// mapSplit passes the pairs of one split through the mapper, and then any combiner
// and partitioner command, to emit.
func (w *workspace) mapSplit(emit emitFunc) (err error) {
	var batches []*batch
	defer func() {
		for _, b := range batches {
			b.close()
		}
	}()
	prependStep := func(process func([]group, emitFunc) error) {
		next := emit
		b := w.newBatch(func(groups []group) error { return process(groups, next) })
		emit, batches = b.add, append(batches, b)
	}
	if w.partitioner != nil {
		prependStep(w.partition)
	}
	if w.combiner != nil && !w.checksCombiner {
		prependStep(w.combine)
	} else if w.aggregate {
		prependStep(w.combineAggregates)
	}
	if w.mapper == nil {
		err = w.input.readPairs(w.task, true, w.mapIdentity(emit))
	} else {
		needKeys := w.mapper.in.kind != plainText || !w.mapper.in.omitKey
		err = w.call(w.mapper, func(c *call) error {
			return w.input.readPairs(w.task, needKeys, func(key, value datum) error {
				if !c.send(key, value) {
					return errCallFailed
				}
				return nil
			})
		}, emit)
	}
	if err != nil {
		return err
	}
	for _, b := range slices.Backward(batches) {
		b.flush()
	}
	return w.err
}

// mapIdentity emits pairs unchanged. If each file has classes of its own, the output
// format is text, and it emits each pair's line as a key.
func (w *workspace) mapIdentity(emit emitFunc) pairHandler {
	var line []byte
	return func(key, value datum) error {
		switch w.shuffled {
		case classes{key.class, value.class}:
			emit(key.data, value.data)
		case classes{}:
			var ok bool
			if line, ok = appendLine(line[:0], key, value, w.output.separator); ok {
				emit(view.String(line), "")
			}
		default:
			return fmt.Errorf("the job expects pairs of %s and %s; for this file set -D mapreduce.map.output.key.class=%s -D mapreduce.map.output.value.class=%s",
				w.shuffled.key, w.shuffled.value, key.class, value.class)
		}
		return w.err
	}
}
