package riffle

import "github.com/riffle-mr/riffle/internal/task"

// Error is a failure in user code, with the record or key that it was given. Find
// it in the error of [Job.Run] with errors.As, on any engine.
type Error struct {
	// Stage counts the stages that ran from 1. It is 0 if the job has only one.
	Stage int
	// StageName is set in a pipeline.
	StageName string
	// Phase is "map", "combine", "partition" or "reduce".
	Phase string
	// File and Line locate the record being mapped, if there was one.
	File string
	Line int64
	// Key is the current key, quoted, if there was one. In a mapper given to After,
	// it is the key that the earlier job wrote.
	Key string
	// Err is the cause. From a cluster, only its text is preserved.
	Err error
	// Stack is set if user code panicked.
	Stack string
}

// Error returns the stage, phase, record or key, and cause.
func (e *Error) Error() string { return (*task.Error)(e).Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
