package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/riffle-mr/riffle/internal/task"
)

// abortTimeout limits the clean-up of sinks, which also follows a cancellation.
const abortTimeout = 30 * time.Second

// beginSinks gives the run an ID, and starts each sink.
func (s *Scheduler) beginSinks(ctx context.Context) error {
	for _, stage := range s.Job.Stages {
		if stage.Sink == nil || s.Job.Env.Check {
			continue
		}
		if s.Job.Env.RunID == "" {
			s.Job.Env.RunID = time.Now().UTC().Format("20060102T150405Z") + "-" + rand.Text()[:16]
		}
		if err := stage.Sink.Begin(ctx, stage.GetSinkRunID(&s.Job.Env)); err != nil {
			return fmt.Errorf("starting the sink %q: %w", stage.Sink.Name, err)
		}
		s.openSinks = append(s.openSinks, stage)
	}
	return nil
}

// commitOutputs commits the sinks in order, and then the output directory. A sink is the more
// likely to refuse, and the directory's _SUCCESS file then means that everything is committed.
func (s *Scheduler) commitOutputs(ctx context.Context) (err error) {
	batchIDs := map[*task.Stage][]string{}
	for _, stage := range s.openSinks {
		if batchIDs[stage], err = s.readRecords(ctx, s.results[stage]); err != nil {
			return err
		}
	}
	var committedNames []string
	defer func() {
		if err != nil && committedNames != nil {
			err = fmt.Errorf("%w; the sinks %q are already committed", err, committedNames)
		}
	}()
	for ; len(s.openSinks) > 0; s.openSinks = s.openSinks[1:] {
		sink := s.openSinks[0].Sink
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := sink.Commit(ctx, s.openSinks[0].GetSinkRunID(&s.Job.Env), batchIDs[s.openSinks[0]]); err != nil {
			return fmt.Errorf("committing the sink %q: %w", sink.Name, err)
		}
		// A cancellation from here on would leave only some outputs committed.
		ctx, committedNames = context.WithoutCancel(ctx), append(committedNames, sink.Name)
	}
	if s.Committer == nil {
		return nil
	}
	return s.Committer.Commit(ctx)
}

// abortSinks aborts the sinks that are not committed. It only logs a failure, which leaves
// staged records but no visible ones.
func (s *Scheduler) abortSinks(ctx context.Context) {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), abortTimeout, errors.New("the abort timed out"))
	defer cancel()
	for _, stage := range s.openSinks {
		if err := stage.Sink.Abort(ctx, stage.GetSinkRunID(&s.Job.Env)); err != nil {
			s.Job.Logger.WarnContext(ctx, fmt.Sprintf("aborting run %s of the sink %q: %v", s.Job.Env.RunID, stage.Sink.Name, err))
		}
	}
}
