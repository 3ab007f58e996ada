package stats

// Counters holds counts by group and name.
type Counters map[string]map[string]int64

// Add adds n to a counter, creating it if need be.
func (c *Counters) Add(group, name string, n int64) {
	if *c == nil {
		*c = Counters{}
	}
	if (*c)[group] == nil {
		(*c)[group] = map[string]int64{}
	}
	(*c)[group][name] += n
}

// AddAll adds each counter of other.
func (c *Counters) AddAll(other Counters) {
	for group, names := range other {
		for name, n := range names {
			c.Add(group, name, n)
		}
	}
}

// The groups of built-in counters. The first four are Hadoop's.
const (
	TaskGroup   = "org.apache.hadoop.mapreduce.TaskCounter"
	InputGroup  = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
	OutputGroup = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
	// NamedGroup counts the records of each named output.
	NamedGroup  = "org.apache.hadoop.mapreduce.lib.output.MultipleOutputs"
	RiffleGroup = "riffle"
	// JobGroup has the counters of a job file's count steps, and UnmatchedGroup those of its joins.
	JobGroup       = "job"
	UnmatchedGroup = "unmatched"
	// CheckGroup is for task.Stage.Verify, and is left out of reports.
	CheckGroup = "riffle checks"
)

// The counters of TaskGroup.
const (
	MapInputRecords      = "MAP_INPUT_RECORDS"
	MapOutputRecords     = "MAP_OUTPUT_RECORDS"
	MapOutputBytes       = "MAP_OUTPUT_BYTES"
	MaterializedBytes    = "MAP_OUTPUT_MATERIALIZED_BYTES"
	CombineInputRecords  = "COMBINE_INPUT_RECORDS"
	CombineOutputRecords = "COMBINE_OUTPUT_RECORDS"
	ReduceInputGroups    = "REDUCE_INPUT_GROUPS"
	ReduceShuffleBytes   = "REDUCE_SHUFFLE_BYTES"
	ReduceInputRecords   = "REDUCE_INPUT_RECORDS"
	ReduceOutputRecords  = "REDUCE_OUTPUT_RECORDS"
	SpilledRecords       = "SPILLED_RECORDS"
)

// The counters of InputGroup, OutputGroup and RiffleGroup.
const (
	BytesRead       = "BYTES_READ"
	BytesWritten    = "BYTES_WRITTEN"
	RejectedRecords = "REJECTED_RECORDS"
	SkippedRows     = "SKIPPED_ROWS"
	SpilledBytes    = "SPILLED_BYTES"
)

// MaxCounters is how many counters of its own a job may have.
const MaxCounters = 10_000
