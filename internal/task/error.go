package task

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/stats"
)

// Error is a failure in a task, with the record or key that caused it. It converts
// to riffle.Error, which documents the fields.
type Error struct {
	Stage     int
	StageName string
	Phase     string
	File      string
	Line      int64
	Key       string
	Err       error
	Stack     string
}

// ToError returns err itself, without unwrapping it, if it is an *Error or a *riffle.Error.
func ToError(err error) (e *Error, ok bool) {
	ok = convertInto(&e, err)
	return e, ok
}

// As lets errors.As match a wrapped *Error as a *riffle.Error.
func (e *Error) As(target any) bool { return convertInto(target, e) }

// convertInto stores err in *target if both are pointers to identical struct types.
// It uses reflection because this package cannot import riffle.
func convertInto(target any, err error) bool {
	to, from := reflect.ValueOf(target).Elem(), reflect.ValueOf(err)
	ok := from.Kind() == reflect.Pointer && from.CanConvert(to.Type())
	if ok {
		to.Set(from.Convert(to.Type()))
	}
	return ok
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.Stage > 0 && e.StageName != "" {
		fmt.Fprintf(&b, "stage %d (%s): ", e.Stage, e.StageName)
	} else if e.Stage > 0 {
		fmt.Fprintf(&b, "stage %d: ", e.Stage)
	}
	b.WriteString(e.Phase)
	if e.File != "" {
		b.WriteString(": " + e.File)
	}
	if e.Line > 0 && e.File != "" {
		fmt.Fprintf(&b, ":%d", e.Line)
	} else if e.Line > 0 {
		fmt.Fprintf(&b, ": record %d", e.Line)
	}
	if e.Key != "" {
		b.WriteString(": key " + e.Key)
	}
	return b.String() + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Rejection marks an error that skips a record instead of stopping the job.
type Rejection struct{ Reason error }

func (r Rejection) Error() string { return r.Reason.Error() }

// Unwrap returns the reason.
func (r Rejection) Unwrap() error { return r.Reason }

// Failure is a panic that stands for an error in data, not in code. It is how
// functions with no error result, such as emit and Combine, stop the job.
type Failure struct{ Err error }

func (f Failure) Error() string { return f.Err.Error() }

// Fail stops the task. The error stands even if user code recovers the panic.
func (t *Task) Fail(err error) {
	if t.failed == nil {
		t.failed = t.locate(err)
		t.cancel(t.failed)
	}
	panic(Failure{err})
}

// FailWithoutRecord is Fail for an error that no record or key caused.
func (t *Task) FailWithoutRecord(err error) {
	if t.failed == nil {
		t.position = firstPosition // no earlier record could explain it
	}
	t.Fail(&Error{Phase: t.phase, Err: err})
}

// FailAtRow is Fail for a row of a batch that only its text can locate.
func (t *Task) FailAtRow(err error, text string) {
	t.Fail(&Error{Phase: t.phase, Err: fmt.Errorf("row %s: %w", stats.Clip(text), err)})
}

// Stop is Fail for iterators, which may be running on another goroutine and so
// must not panic.
func (t *Task) Stop(err error) {
	if t.stopped == nil && t.failed == nil {
		t.stopped = err
		t.cancel(err)
	}
}

// StopAtRecord is Stop for an error that the current record or key caused.
func (t *Task) StopAtRecord(err error) { t.Stop(t.locate(err)) }

// Stopped reports whether Stop has been called.
func (t *Task) Stopped() bool { return t.stopped != nil }

// ExitIfStopped ends the calling goroutine if the task's input was cut short, so
// that user code cannot mistake a part of it for the whole. Unlike a panic, the exit
// cannot be recovered, and is harmless on a goroutine that user code started.
func (t *Task) ExitIfStopped() {
	if err := t.Err(); err != nil {
		t.Stop(err)
		runtime.Goexit()
	}
}

// guard runs user code, and reports how it failed, however it ends.
func (t *Task) guard(run func() error) {
	err := errors.New("the goroutine was ended by runtime.Goexit")
	defer func() {
		switch p := recover().(type) {
		case nil:
		case Failure:
			err = p.Err
		case codec.Error:
			err = p.Err
		default:
			e := t.locate(fmt.Errorf("panic: %v%s", p, panicSite()))
			e.Stack, err = string(debug.Stack()), e
		}
		switch {
		case t.stopped != nil: // first, since user code may have failed for lack of input
			err = t.stopped
		case t.failed != nil:
			err = t.failed
		case err != nil && t.Err() == nil:
			err = t.locate(err)
		}
		if err != nil && t.pass.ctx.Err() == nil {
			t.failures.fail(t.worker, t.position, err)
		}
		t.closeReader()
	}()
	err = run()
}

// panicSite names the line of the innermost caller outside the standard library.
func panicSite() string {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		root, _, nested := strings.Cut(f.Function, "/")
		if strings.HasPrefix(f.Function, "main.") || nested && strings.Contains(root, ".") {
			return fmt.Sprintf(" (at %s:%d)", f.File, f.Line)
		}
	}
	return ""
}

// locate adds what the task was doing to an error.
func (t *Task) locate(err error) *Error {
	if e, ok := ToError(err); ok { // a wrapped one is from another job
		e.Stage, e.StageName = cmp.Or(e.Stage, t.Stage.Label), cmp.Or(e.StageName, t.Stage.Name)
		return e
	}
	e := &Error{Stage: t.Stage.Label, StageName: t.Stage.Name, Phase: t.phase, Err: err}
	if phase, key := t.getCurrentKey(); phase != "" {
		// A job with no key has an empty encoded key, unlike one whose key is the text "{}".
		if text := t.formatKey(key); text != stats.NoKey || len(t.Stage.Keys.GetKey(key)) > 0 {
			e.Key = fmt.Sprintf("%q", text)
		}
		e.Phase = phase
		return e
	}
	if s, ok := t.sampleRecord(); ok {
		e.File, e.Line = s.File, s.FindLine()
		if s.Key != "" {
			e.Key = fmt.Sprintf("%q", s.Key)
		}
	}
	return e
}
