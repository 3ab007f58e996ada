package riffle

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/riffle-mr/riffle/internal/task"
)

func TestTaskErrorMatchesError(t *testing.T) {
	cause := &task.Error{Phase: "map", File: "in", Line: 3, Err: io.EOF}
	for _, err := range []error{cause, fmt.Errorf("wrapped: %w", cause), errors.Join(io.ErrClosedPipe, cause)} {
		_, err = Graph(func(*Config) (task.Graph, error) { return nil, err }).Run(t.Context(), Config{Output: "-"})
		var failure *Error
		if !errors.As(err, &failure) || failure.Error() != "map: in:3: EOF" || !errors.Is(failure, io.EOF) {
			t.Errorf("errors.As(%q): expected %q, got %v", err, cause, failure)
		}
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("errors.AsType(%q): expected a match", err)
		}
	}
	if converted, _ := task.ToError((*Error)(cause)); converted != cause {
		t.Errorf("ToError: expected %p, got %p", cause, converted)
	}
	if converted, ok := task.ToError(fmt.Errorf("wrapped: %w", cause)); ok {
		t.Errorf("ToError: expected no match for a wrapped error, got %v", converted)
	}
}
