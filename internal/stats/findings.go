package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Finding says in plain words what looks wrong with a job. Users' text in it is
// escaped, so it is safe to print.
type Finding struct {
	// Kind is "empty-partitions", "hot-key", "rejected-records" or "unconverged". Unlike the
	// wording of Message and Details, it is stable across releases.
	Kind string `json:"kind"`
	// Stage counts from 1.
	Stage   int      `json:"stage"`
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
}

// The kinds of finding.
const (
	KindEmptyPartitions = "empty-partitions"
	KindHotKey          = "hot-key"
	KindRejected        = "rejected-records"
	KindUnconverged     = "unconverged"
)

// NoKey is the text of the key struct{}, which holds all records by design.
const NoKey = "{}"

// What it takes for a finding to matter.
const (
	// A fair hash leaves a partition empty once in e^20 when it has 20 keys for each.
	keysPerHashPartition = 20
	minHotPairs          = 50
	manyRejected         = 10_000
	maxDetails           = 3
)

// GetFindings analyses s, whose number from 1 is stage. Partitions and keys are
// analysed only if isComplete, since partial counts would mislead.
func GetFindings(s *Stage, stage int, isComplete bool) (found []Finding) {
	add := func(kind string, check func() (string, []string)) {
		if message, details := check(); message != "" {
			found = append(found, Finding{kind, stage, message, details})
		}
	}
	if isComplete {
		add(KindEmptyPartitions, s.emptyPartitions)
		add(KindHotKey, s.hotKey)
	}
	add(KindRejected, s.manyRejected)
	add(KindUnconverged, s.describeUnconverged)
	return found
}

func (s *Stage) describeUnconverged() (message string, details []string) {
	if !s.Unconverged {
		return "", nil
	}
	return "A loop reached its maximum round count before it converged.", []string{"The output is that of the last round. To go on, raise maxRounds in pipeline.Loop."}
}

func (s *Stage) isCatchAll(p Partition) bool { return s.CatchAll != nil && *s.CatchAll == p.Number }

func (s *Stage) emptyPartitions() (message string, details []string) {
	total, n := s.Total(), int64(len(s.Partitions))
	if total.Pairs == 0 || s.Partitioner == "total order" || s.Partitioner == UpstreamPartitioner || s.Partitioner == "hash" && total.Groups < keysPerHashPartition*n {
		return "", nil
	}
	var empty []string
	var used []Partition
	for _, p := range s.Partitions {
		if p.Pairs > 0 {
			used = append(used, p)
		} else if !s.isCatchAll(p) { // an empty one means that every key was foreseen
			empty = append(empty, strconv.Itoa(p.Number))
		}
	}
	switch len(empty) {
	case 0:
		return "", nil
	case 1:
		message = "The partitioner left partition " + empty[0] + " empty"
	default:
		message = "The partitioner left partitions " + list(empty[:min(len(empty), 5)], int64(len(empty))) + " empty"
	}
	if len(used) == 1 && s.isCatchAll(used[0]) {
		message += ": no key matched its table"
	}
	slices.SortStableFunc(used, func(a, b Partition) int { return cmp.Compare(b.Pairs, a.Pairs) })
	for _, p := range used[:min(len(used), maxDetails)] {
		where := strconv.Itoa(p.Number)
		if s.isCatchAll(p) {
			where += ", the catch-all"
		}
		details = append(details, fmt.Sprintf("%s went to %s (%s of the records).", s.KeysOf(p), where, Percent(p.Pairs, total.Pairs)))
	}
	return message + ".", details
}

// KeysOf lists a few keys of a partition, quoted, with its hot keys first.
func (s *Stage) KeysOf(p Partition) string {
	var keys []string
	add := func(key string) {
		if key = strconv.Quote(key); len(keys) < MaxSampleKeys && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for _, k := range s.HotKeys {
		if k.Partition == p.Number {
			add(k.Key)
		}
	}
	for _, key := range p.Keys {
		add(key)
	}
	return list(keys, p.Groups)
}

// JoinSortName is in the name of a pipeline's stage that sorts one side of a join.
const JoinSortName = "sort for join"

// absorbsHotKey reports whether s is a stage of a pipeline whose hottest key needs no action,
// because the engine chose the key, spreads it over workers, or combines it for a later stage.
func (s *Stage) absorbsHotKey() bool {
	switch {
	case s.Name == "":
		return false
	case s.Partitioner == UpstreamPartitioner:
		return true
	case s.HotKeys[0].Key == "": // a sign of missing data, whatever it costs
		return false
	}
	return s.DividesGroups || strings.Contains(s.Name, JoinSortName) || s.Intermediate && s.Counters[TaskGroup][CombineInputRecords] > 0
}

func (s *Stage) hotKey() (message string, details []string) {
	if len(s.HotKeys) == 0 || s.absorbsHotKey() {
		return "", nil
	}
	hot, pairs := s.HotKeys[0], s.Total().Pairs
	// Of two keys that are about even, one is bound to hold most.
	rivalled := len(s.HotKeys) > 1 && hot.Pairs < 2*s.HotKeys[1].Pairs
	if hot.Pairs < minHotPairs || hot.Pairs <= pairs/2 || rivalled || hot.Key == NoKey && hot.Pairs == pairs {
		return "", nil
	}
	name := "The key " + strconv.Quote(hot.Key)
	if hot.Key == "" {
		name, details = `The empty key ""`, []string{"The field that it comes from may be blank or missing."}
	}
	if s.Counters[TaskGroup][CombineInputRecords] == 0 && !s.DividesGroups {
		details = append(details, fmt.Sprintf("One worker reduces them all, in partition %d; more workers or partitions will not spread them.", hot.Partition))
	}
	return fmt.Sprintf("%s holds %s of the records (%s of %s).", name, Percent(hot.Pairs, pairs), humanize.Comma(hot.Pairs), humanize.Comma(pairs)), details
}

func (s *Stage) manyRejected() (message string, details []string) {
	counts := map[string]int64{}
	for _, r := range s.Rejected {
		counts[r.Phase] += r.Count
	}
	var parts []string
	many := false
	add := func(n, of int64, thing string) {
		if of = max(of, n); n > 0 {
			parts = append(parts, fmt.Sprintf("%s of %s (%s)", humanize.Comma(n), Count(of, thing), Percent(n, of)))
			many = many || n >= manyRejected || n*100 >= of
		}
	}
	add(counts["map"], s.Records().In, "record")
	add(counts["reduce"], s.Total().Groups, "key")
	if !many {
		return "", nil
	}
	for _, r := range s.Rejected[:min(len(s.Rejected), maxDetails)] {
		details = append(details, r.String())
	}
	return "The job rejected " + list(parts, 0) + ".", details
}
