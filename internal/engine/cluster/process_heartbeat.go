package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http/httptrace"
	"os"
	"time"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/storage"
)

// sendHeartbeats writes a status line for Hadoop Streaming after each interval with progress, so
// that mapreduce.task.timeout applies. Under another backend the variable is unset, and it returns.
func (t *Task) sendHeartbeats(status io.Writer, fsys func() storage.FS) {
	timeout, err := time.ParseDuration(os.Getenv("mapreduce_task_timeout") + "ms")
	if err != nil || timeout <= 0 {
		return
	}
	// Hadoop's client prints no diagnostic for a task's last attempt, so an only attempt posts its own.
	mustPostTimeout := os.Getenv("mapreduce_"+t.Phase+"_maxattempts") == "1"
	liveness.Report() // main has reached package cli
	lastProgress := time.Now()
	for now := range time.Tick(min(max(timeout/20, 10*time.Millisecond), 5*time.Second)) {
		if liveness.Poll() {
			lastProgress = now
			_, _ = io.WriteString(status, "reporter:status:running\n") // waitForHangup detects a dead backend
		} else if mustPostTimeout && now.Sub(lastProgress) >= timeout/5*4 {
			mustPostTimeout = false
			t.fail(context.Background(), fsys(), fmt.Errorf("stopped making progress, and times out after %v; %s", timeout, TimeoutRemedy))
		}
	}
}

// TimeoutRemedy ends the message of a task that timed out.
const TimeoutRemedy = "if one record takes that long, add to a counter while processing it, or raise -D mapreduce.task.timeout=MILLISECONDS"

// createReportingFile calls create, and reports each write to the file as progress. An object store
// uploads buffered parts during Close, so each HTTP response for the file also counts.
func createReportingFile(ctx context.Context, name string, create func(context.Context, string) (storage.Writer, error)) (storage.Writer, error) {
	w, err := create(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: liveness.Report}), name)
	if err != nil {
		return nil, err
	}
	return reportingWriter{w}, nil
}

type reportingWriter struct{ storage.Writer }

func (w reportingWriter) Write(data []byte) (int, error) {
	defer liveness.Report()
	return w.Writer.Write(data)
}

func (w reportingWriter) Close() error {
	defer liveness.Report()
	return w.Writer.Close()
}
