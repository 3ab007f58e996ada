package stats

import "log/slog"

// Version is that of a report's JSON form. Within a version, fields are added but
// never removed or given another meaning.
const Version = 1

// Format marks a JSON file as a report.
const Format = "riffle-report"

// Result is what an engine measures. It is filled during the run, so that a
// failed run has one too.
type Result struct {
	Engine string
	// Memory and Workers are the values used, after defaults and limits.
	Memory  int64
	Workers int
	Stages  []*Stage
}

// Records counts what a job or stage read, rejected, and wrote to its main output.
type Records struct {
	In       int64 `json:"in"`
	Rejected int64 `json:"rejected"`
	Out      int64 `json:"out"`
}

// Trim reduces the hot keys and rejections of s to those that a report shows. No
// stage may be merged into s afterwards.
func Trim(s *Stage) {
	delete(s.Counters, CheckGroup)
	s.dropTiedKeys()
	s.trimRejected()
}

// LevelNotice is for what a command shows by default although nothing is wrong,
// such as the address at which a cluster tracks the job.
const LevelNotice = slog.LevelInfo + 2

// The messages that are logged at the end of a run.
const (
	LogFinding = "finding"
	LogDone    = "job done"
	LogFailed  = "job failed"
)
