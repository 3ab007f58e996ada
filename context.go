package riffle

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// Context tells a mapper or reducer where it is, and lets it count and read side
// files. As a [context.Context] it ends when the job stops. Its own methods are for
// the goroutine that was given it.
type Context typed.Context

func newContext(w *typed.Worker) *Context { return (*Context)(typed.NewContext(w, true)) }

func (c *Context) getWorker() *typed.Worker { return (*typed.Context)(c).GetWorker() }

// File returns the path of the input file being mapped, or "" in or after a reducer.
func (c *Context) File() string { return (*typed.Context)(c).GetFile() }

// Offset returns where in the file, once decompressed, the current record starts.
func (c *Context) Offset() int64 {
	at, _, _ := c.getWorker().Position()
	return at.Offset
}

// Partition returns the partition being reduced or, in a mapper, the number of
// the map task.
func (c *Context) Partition() int { return c.getWorker().Partition }

// Partitions returns the number of partitions, which is 0 in a map-only job.
func (c *Context) Partitions() int { return c.getWorker().Stage.Partitions }

// Setting returns a value given with -D or in [Config.Settings], or "".
func (c *Context) Setting(key string) string { return c.getWorker().Env.Settings[key] }

// Count adds n to a counter whose name is computed. For a fixed name, use [NewCounter].
// It is cheap enough to call for every record.
func (c *Context) Count(group, name string, n int64) { c.getWorker().Count(group, name, n) }

// Reject returns an error that, from a mapper or reducer, skips the current record
// or key instead of stopping the job. It is counted, and the first few are kept
// with their file and line. Whatever was already emitted for it stands.
func Reject(reason error) error {
	if reason == nil {
		reason = errors.New("no reason given")
	}
	return task.Rejection{Reason: reason}
}

// Reject counts the current record or key as [Reject] does, for the functions of
// [MapTask] and [ReduceTask], which go on to the next.
func (c *Context) Reject(reason error) { _ = c.getWorker().Handle(Reject(reason)) }

// SidePath returns the local path of a side file, or of "archive/entry".
func (c *Context) SidePath(name string) (string, error) { return c.getWorker().Env.Side.Path(name) }

// Open opens a side file, or "archive/entry".
func (c *Context) Open(name string) (*os.File, error) {
	path, err := c.SidePath(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// SideData is a side file in parsed form. Make one with [Load].
type SideData[T any] struct {
	name  string
	parse func(io.Reader) (T, error)
}

// Load declares a side file that each process of a run parses once, on first use.
// The result is shared by all workers, so they must not change it.
func Load[T any](name string, parse func(io.Reader) (T, error)) *SideData[T] {
	return &SideData[T]{name, parse}
}

// Get returns the parsed file. If it cannot be read or parsed, the job fails.
func (s *SideData[T]) Get(c *Context) T {
	return *c.getWorker().Once(s, func() (any, error) {
		f, err := c.Open(s.name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		data, err := s.parse(f)
		if err != nil {
			return nil, fmt.Errorf("side file %s: %w", s.name, err)
		}
		return &data, nil
	}).(*T)
}
