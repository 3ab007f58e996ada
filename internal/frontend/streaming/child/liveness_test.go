//go:build unix

package child

import (
	"testing"
	"time"

	"github.com/riffle-mr/riffle/internal/liveness"
)

func TestStatusIsProgress(t *testing.T) {
	hasProgress := make(chan bool, 1)
	liveness.Poll()
	p, err := Start(t.Context(), Config{
		Args: []string{"/bin/sh", "-c", "echo reporter:status:busy >&2; read line"}, Prefix: "reporter:", Timeout: time.Minute,
		FindRecordsEnd: func(string, bool) (int, error) { return 0, nil }, Status: func(string) { hasProgress <- liveness.Poll() },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Stop()
	if !<-hasProgress {
		t.Error("expected a status line to report progress")
	}
}
