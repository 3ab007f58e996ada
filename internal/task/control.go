package task

import "github.com/riffle-mr/riffle/internal/memory"

// This file holds the control flow of a graph. Only the client evaluates it: a task sees
// its outcome as splits and broadcasts, so all processes still build the same graph.

// A Choice is a decision between plans that give the same result. It is made once, or once in
// each round of a loop that changes Measured.
type Choice struct {
	// Measured, if set, runs before Test.
	Measured *Stage
	Test     func(Measurements) bool
}

// Measurements are what a Choice may depend on.
type Measurements struct {
	// InputSizes holds the stored size of the files of each Source.Name.
	InputSizes map[string]int64
	// ResultSize and RecordCount describe the result of Choice.Measured.
	ResultSize, RecordCount int64
	// Budget is that of a process that runs tasks.
	Budget memory.Budget
}

// A Condition holds if the Test of Choice returns Expected.
type Condition struct {
	Choice   *Choice
	Expected bool
}

// A Loop makes its Stage, which has no program, stand for the result of Initial in the first
// round, and afterwards for that of Next in the previous round. Each round reruns the stages
// that depend on that Stage, and no others.
type Loop struct {
	Initial, Next, Test *Stage
	MaxRounds           int
	// HasConverged is given the records that Test wrote in a round.
	HasConverged func(records []string) (bool, error)
}
