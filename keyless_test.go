package riffle_test

import (
	"io"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle"
)

func TestEmptyStructKeyIsNotHot(t *testing.T) {
	job := riffle.Job[struct{}, int]{Map: riffle.Seq(slices.Values(make([]int, 100)), func(_ *riffle.Context, n int, emit func(struct{}, int)) error {
		emit(struct{}{}, n)
		return nil
	})}
	if report, err := job.Run(t.Context(), riffle.Config{Output: "-", Stdout: io.Discard}); len(report.Findings) > 0 || err != nil {
		t.Errorf("expected no findings, got %v, %v", report.Findings, err)
	}
}
