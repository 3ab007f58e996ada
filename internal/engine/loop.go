package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/task"
)

// A loopState is a loop that is running.
type loopState struct {
	stage *task.Stage
	// body holds the stages that each round reruns.
	body map[*task.Stage]bool
	// retained are the stages whose results must last until the end of a round.
	retained []*task.Stage
	round    int
}

// enterLoop finds the stages that depend on a loop's state, and what else they read.
func (s *Scheduler) enterLoop(stage *task.Stage) *loopState {
	l := &loopState{stage: stage, body: map[*task.Stage]bool{}, retained: []*task.Stage{stage, stage.Loop.Next, stage.Loop.Test}}
	s.loops = append(s.loops, l)
	// The state of a running loop is constant during its round, so the search ends there.
	visited, consumers := map[*task.Stage]bool{}, map[*task.Stage][]*task.Stage{}
	for _, running := range s.loops {
		visited[running.stage] = true
	}
	for queue := []*task.Stage{stage.Loop.Next, stage.Loop.Test}; len(queue) > 0; queue = queue[1:] {
		if consumer := queue[0]; !visited[consumer] {
			visited[consumer] = true
			for _, dependency := range consumer.GetDependencies() {
				consumers[dependency], queue = append(consumers[dependency], consumer), append(queue, dependency)
			}
		}
	}
	for queue := slices.Clone(consumers[stage]); len(queue) > 0; queue = queue[1:] {
		if !l.body[queue[0]] {
			l.body[queue[0]], queue = true, append(queue, consumers[queue[0]]...)
		}
	}
	for member := range l.body {
		l.retained = append(l.retained, slices.DeleteFunc(member.GetDependencies(), func(d *task.Stage) bool { return l.body[d] })...)
	}
	return l
}

// runLoop leaves the result of the last round as that of stage.
func (s *Scheduler) runLoop(ctx context.Context, stage *task.Stage) error {
	state, err := s.demand(ctx, stage.Loop.Initial)
	if err != nil {
		return err
	}
	s.results[stage] = state
	l := s.enterLoop(stage)
	defer func() { s.loops = s.loops[:len(s.loops)-1] }()
	for hasEnded := false; !hasEnded; {
		l.round++
		if state, err = s.demand(ctx, stage.Loop.Next); err != nil {
			return err
		}
		if hasEnded, err = s.testConvergence(ctx, l); err != nil {
			return err
		}
		s.results[stage] = state
		maps.DeleteFunc(s.results, func(member *task.Stage, _ *Result) bool { return l.body[member] })
		maps.DeleteFunc(s.decisions, func(choice *task.Choice, _ bool) bool { return choice.Measured == stage || l.body[choice.Measured] })
		if err := s.freeUnreferenced(); err != nil {
			return err
		}
		if err := s.pruneCheckpoints(ctx); err != nil {
			return err
		}
	}
	return nil
}

// testConvergence reports whether the current round is the last.
func (s *Scheduler) testConvergence(ctx context.Context, l *loopState) (bool, error) {
	loop := l.stage.Loop
	test, err := s.demand(ctx, loop.Test)
	if err != nil {
		return false, err
	}
	records, err := s.readRecords(ctx, test)
	if err != nil {
		return false, err
	}
	hasConverged, err := loop.HasConverged(records)
	isAtLimit := l.round == loop.MaxRounds
	if isAtLimit && !hasConverged {
		test.Stats.Unconverged = true
	}
	return hasConverged || isAtLimit, err
}

// getRounds returns the round of each loop that reruns stage, outermost first.
func (s *Scheduler) getRounds(stage *task.Stage) (rounds []int) {
	for _, l := range s.loops {
		if l.body[stage] {
			rounds = append(rounds, l.round)
		}
	}
	return rounds
}
