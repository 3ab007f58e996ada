// Package stats holds what a job counts and measures. Each worker fills a Stage
// of its own, without locks, and the results are merged, in this process or
// through JSON.
package stats

import (
	"cmp"
	"slices"
)

// Stage describes one pass of map, shuffle and reduce.
type Stage struct {
	// Name says what a stage of a pipeline computes.
	Name string `json:"name,omitempty"`
	// Node is the stage's position in the job's graph, from 1. The rounds of a loop share it.
	Node int `json:"node,omitempty"`
	// DividesGroups says that several workers can reduce the values of one key.
	DividesGroups bool `json:"dividesGroups,omitempty"`
	// Round counts from 1 if a loop repeats the stage. Each round has an entry of its own.
	Round int `json:"round,omitempty"`
	// Resumed says that the stage was skipped, and that its figures come from a checkpoint.
	Resumed bool `json:"resumed,omitempty"`
	// Unconverged says that the stage's loop reached its maximum round count.
	Unconverged bool `json:"unconverged,omitempty"`
	// Partitioner is "hash", "total order", "modulo", "ranges", "lookup", "function"
	// or "upstream", and is empty if the stage only maps.
	Partitioner string `json:"partitioner,omitempty"`
	// CatchAll is the partition that takes only what a lookup table lacks.
	CatchAll *int `json:"catchAll,omitempty"`
	// Intermediate says that only later stages read what the stage wrote.
	Intermediate bool `json:"intermediate,omitempty"`
	// Reads lists the stages, counted from 1, whose results this one reads.
	Reads []int `json:"reads,omitempty"`
	// UpstreamRecords counts the input records that came from them, or that another stage counts.
	UpstreamRecords int64 `json:"upstreamRecords,omitempty"`
	// Counters holds the built-in counters, under Hadoop's names, and the job's own.
	Counters Counters `json:"counters"`
	// Partitions is sorted by number.
	Partitions []Partition `json:"partitions,omitempty"`
	// HotKeys holds the commonest keys, commonest first.
	HotKeys []HotKey `json:"hotKeys,omitempty"`
	// Rejected holds the commonest reasons for rejecting a record.
	Rejected []Rejection `json:"rejected,omitempty"`
	// Tasks is the timeline of the workers.
	Tasks []Span `json:"tasks,omitempty"`
	// PeakMemory is that of the largest process that had run the stage's tasks.
	PeakMemory int64 `json:"peakMemory"`
}

// UpstreamPartitioner keeps each record in the partition that an earlier stage gave it.
const UpstreamPartitioner = "upstream"

// Partition describes what went to one partition.
type Partition struct {
	Number int `json:"number"`
	// Pairs counts what mappers emitted, before any combining.
	Pairs int64 `json:"pairs"`
	// Groups counts its distinct keys.
	Groups int64 `json:"groups"`
	// Records counts what was written to the main output.
	Records int64 `json:"records"`
	// Keys are its first few keys, in output order.
	Keys []string `json:"keys,omitempty"`

	// rangeIndexes holds the reduce range of each of Keys, until Seal. They need not
	// leave the process, since one process reduces all of a partition.
	rangeIndexes []int
}

// AddSampleKey offers a key of the reduce range rangeIndex for Keys. Ranges may come
// in any order, but the keys of one range must come in output order.
func (p *Partition) AddSampleKey(key string, rangeIndex int) {
	i, _ := slices.BinarySearch(p.rangeIndexes, rangeIndex+1)
	p.Keys, p.rangeIndexes = slices.Insert(p.Keys, i, key), slices.Insert(p.rangeIndexes, i, rangeIndex)
	p.truncateKeys(MaxSampleKeys)
}

func (p *Partition) truncateKeys(limit int) {
	if len(p.Keys) > limit {
		p.Keys = slices.Clone(p.Keys[:limit])
		p.rangeIndexes = p.rangeIndexes[:min(len(p.rangeIndexes), limit)]
	}
}

// HotKey is one of the keys that mappers emitted most.
type HotKey struct {
	Key       string `json:"key"`
	Partition int    `json:"partition"`
	Pairs     int64  `json:"pairs"`
}

// Progress converts to riffle.Progress, which documents the fields.
type Progress struct {
	Stage, Stages int
	Phase         string
	Done, Total   int64
	Name          string
	Round         int
}

// How much a Stage keeps of what could otherwise grow with the input.
const (
	// MaxHotKeys is one more than a report shows; see dropTiedKeys.
	MaxHotKeys    = 11
	MaxSampleKeys = 5
	// manyPartitions is the number past which each keeps one sample key.
	manyPartitions = 2000
)

// Merge adds o to s.
func (s *Stage) Merge(o *Stage) {
	s.Partitioner, s.CatchAll = cmp.Or(s.Partitioner, o.Partitioner), cmp.Or(s.CatchAll, o.CatchAll)
	s.PeakMemory, s.UpstreamRecords = max(s.PeakMemory, o.PeakMemory), s.UpstreamRecords+o.UpstreamRecords
	s.Counters.AddAll(o.Counters)
	for _, p := range o.Partitions {
		s.AddPartition(p)
	}
	for _, k := range o.HotKeys {
		s.AddHotKey(k)
	}
	s.mergeRejected(o.Rejected)
	for _, span := range o.Tasks {
		s.AddSpan(span)
	}
}

// Seal adds what only the process that ran the tasks can know, once they have ended.
func (s *Stage) Seal() {
	s.trimRejected()
	s.findLines()
	for i := range s.Partitions {
		s.Partitions[i].rangeIndexes = nil
	}
	s.PeakMemory = max(s.PeakMemory, GetPeakMemory())
}

// AddPartition adds to a partition's figures. Partitions stay sorted by number.
func (s *Stage) AddPartition(p Partition) {
	i, found := slices.BinarySearchFunc(s.Partitions, p.Number, func(p Partition, n int) int { return p.Number - n })
	if !found {
		s.Partitions = slices.Insert(s.Partitions, i, Partition{Number: p.Number})
	}
	to := &s.Partitions[i]
	to.Pairs, to.Groups, to.Records = to.Pairs+p.Pairs, to.Groups+p.Groups, to.Records+p.Records
	for j, key := range p.Keys {
		rangeIndex := 0
		if p.rangeIndexes != nil {
			rangeIndex = p.rangeIndexes[j]
		}
		to.AddSampleKey(key, rangeIndex)
	}
	if len(s.Partitions) > manyPartitions {
		to.truncateKeys(1)
	}
	if !found && len(s.Partitions) == manyPartitions+1 {
		for j := range s.Partitions {
			s.Partitions[j].truncateKeys(1)
		}
	}
}

// AddHotKey offers a key for HotKeys.
func (s *Stage) AddHotKey(k HotKey) {
	s.HotKeys = append(s.HotKeys, k)
	slices.SortFunc(s.HotKeys, func(a, b HotKey) int {
		return cmp.Or(cmp.Compare(b.Pairs, a.Pairs), cmp.Compare(a.Key, b.Key))
	})
	s.HotKeys = s.HotKeys[:min(len(s.HotKeys), MaxHotKeys)]
}

// dropTiedKeys leaves the keys that are commoner than all those left out. Which
// of several tied keys were kept depends on the workers, and means nothing.
func (s *Stage) dropTiedKeys() {
	if len(s.HotKeys) == MaxHotKeys {
		last := s.HotKeys[MaxHotKeys-1].Pairs
		s.HotKeys = slices.DeleteFunc(s.HotKeys, func(k HotKey) bool { return k.Pairs == last })
	}
}

// Total returns the sums of the partitions' figures.
func (s *Stage) Total() (total Partition) {
	for _, p := range s.Partitions {
		total.Pairs, total.Groups, total.Records = total.Pairs+p.Pairs, total.Groups+p.Groups, total.Records+p.Records
	}
	return total
}

// Records returns how many records the stage read, rejected and wrote.
func (s *Stage) Records() Records {
	tasks, out := s.Counters[TaskGroup], ReduceOutputRecords
	if s.Partitioner == "" {
		out = MapOutputRecords
	}
	return Records{tasks[MapInputRecords], s.Counters[RiffleGroup][RejectedRecords], tasks[out]}
}
