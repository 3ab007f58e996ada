package jobfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// maxLateMembers bounds the columns that one input gains, since member names can be data.
const maxLateMembers = 4096

var errLateMembers = errors.New("the input has JSON members that its sample lacks, so the job runs again")

// A lateMemberCollector collects, during one attempt, the JSON members that the sampled schemas
// lack. The attempt reads all its input, so one rerun has a column for each.
type lateMemberCollector struct {
	// hasMembers means that the attempt's output is incomplete, and must be discarded.
	hasMembers atomic.Bool

	mu sync.Mutex
	// names has a set for each index of Job.Schemas.
	names map[int]map[string]bool
}

// addLateMemberCheck makes the job run again if its rows have JSON members with no field. If the
// job cannot run again, such a row is invalid.
func (r *relation) addLateMemberCheck() {
	for _, s := range r.openSources {
		if s.format != "jsonl" || s.Schema.IsSampleComplete {
			continue
		}
		r.needsAllMembers = true
		members := s.bindField("other members", vector.Of(vector.Text), table.OtherMembersField)
		if r.expressions.IsFinal {
			r.addOperator(&plan.Filter{Condition: newNoMemberCheck(members)})
			continue
		}
		collector, schemaIndex := r.lateMembers, slices.Index(r.scans, s.scan)
		r.addOperator(&plan.Transform{Name: "collect members", Reads: []*vector.Column{members}, NewFunc: func([]*vector.Column) func(*vector.Batch) {
			return collector.newCollectFunc(schemaIndex, s.Schema.Fields, members)
		}})
	}
}

// newCollectFunc returns one worker's function that adds the names in members, except those of knownFields.
func (c *lateMemberCollector) newCollectFunc(schemaIndex int, knownFields []vector.Field, members *vector.Column) func(*vector.Batch) {
	isSeen := map[string]bool{}
	for _, field := range knownFields {
		isSeen[field.Name] = true
	}
	addName := func(name, _ string, _ rows.Kind) {
		if isSeen[name] || len(isSeen) > len(knownFields)+maxLateMembers {
			return
		}
		name = strings.Clone(name)
		isSeen[name] = true
		c.hasMembers.Store(true)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.names[schemaIndex] == nil {
			c.names[schemaIndex] = map[string]bool{}
		}
		c.names[schemaIndex][name] = true
	}
	var walker jsonrows.Walker
	return func(b *vector.Batch) {
		for row, text := range b.Get(members).Strings[:b.Len] {
			if text == "" {
				continue
			}
			if err := walker.Walk("{"+text[1:]+"}", addName); err != nil {
				b.Fail(row, err)
			}
		}
	}
}

// addVerification makes the final stage fail before its commit if any member was collected.
func (c *lateMemberCollector) addVerification(final *task.Stage) {
	verify := final.Verify
	final.Verify = func(counters stats.Counters) error {
		if !c.hasMembers.Load() {
			return verify(counters)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, names := range c.names {
			if len(names) > maxLateMembers {
				return fmt.Errorf("describe is limited to %d JSON members that the start of the input lacks; select the fields to describe", maxLateMembers)
			}
		}
		return errLateMembers
	}
}

// addLateMembers adds the collected members to the job's schemas. They are sorted by name, since
// the order of their discovery depends on the workers.
func (j *Job) addLateMembers(c *lateMemberCollector) {
	for index, names := range c.names {
		source := j.sources[index]
		var fields []vector.Field
		for _, name := range slices.Sorted(maps.Keys(names)) {
			fields = append(fields, vector.Field{Name: name, Type: vector.Type{Kind: vector.JSON, DistinctNull: true, Untyped: &vector.Untyped{Parse: source.Options.Parse}}})
		}
		schema := &source.Schema
		schema.Fields = slices.Insert(slices.Clone(schema.Fields), len(schema.Fields)-schema.HiveCount, fields...)
		j.Schemas[index] = *schema
	}
}
