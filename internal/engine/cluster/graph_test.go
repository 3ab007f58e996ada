//go:build linux

package cluster_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
)

func init() { jobs["graph"] = riffle.Graph(buildDiamondGraph) }

type payloadInput struct{}

func (payloadInput) Layout() (format.Layout, error) { return intermediate.Layout(), nil }

func (payloadInput) NewReader(_ context.Context, section *format.Section) (format.Reader[string], error) {
	return &intermediate.Reader{Next: section.Next}, nil
}

// A distinctProgram writes each distinct prefix of its records. Its mapper and its
// reducer each append the record count of every broadcast.
type distinctProgram struct {
	input      format.Input[string]
	prefixSize int
}

func formatBroadcastCounts(t *task.Task) (suffix string) {
	for _, stage := range t.Stage.Broadcasts {
		recordCount := 0
		if err := t.ReadBroadcast(stage, func(string) error { recordCount++; return nil }); err != nil {
			t.Fail(err)
		}
		suffix += " " + strconv.Itoa(recordCount)
	}
	return suffix
}

func writeRecord(t *task.Task, record string) {
	if buffer := t.GetOutput(t.Stage.Output); t.Stage.Final {
		buffer.Commit(fmt.Appendln(buffer.Data, record), 1)
	} else {
		buffer.Commit(intermediate.AppendRecord(buffer.Data, []byte(record)), 1)
	}
}

func (p distinctProgram) NewMapper(t *task.Task) task.Mapper {
	suffix, emit := formatBroadcastCounts(t), func(record string) { writeRecord(t, record) }
	if t.Stage.Partitions > 0 {
		collector := t.NewCollector(task.CollectorConfig{})
		emit = func(record string) { collector.Add(record, "") }
	}
	return task.MapFunc(func() error {
		for batch := range task.Batches(t, p.input) {
			for _, record := range batch {
				emit(record[:min(p.prefixSize, len(record))] + suffix)
			}
		}
		return nil
	})
}

func (distinctProgram) NewReducer(t *task.Task, groups *task.Groups) func() error {
	suffix := formatBroadcastCounts(t)
	return func() error {
		for groups.Next() {
			writeRecord(t, string(groups.Key())+suffix)
		}
		return nil
	}
}

func (distinctProgram) FormatKey(key []byte) string { return string(key) }

// buildDiamondGraph has a stage with three consumers, a broadcast, and two final stages.
func buildDiamondGraph(config *riffle.Config) (task.Graph, error) {
	newStage := func(upstream *task.Stage, prefixSize, partitionCount int, subdirectory string, broadcasts ...*task.Stage) *task.Stage {
		program, source := distinctProgram{payloadInput{}, prefixSize}, task.Source{Upstream: upstream}
		if upstream == nil {
			program.input, source.Paths = text.Lines{}, config.Inputs
		}
		source.Layout = must(program.input.Layout())
		series := &output.Series{Format: intermediate.Format{}}
		if subdirectory != "" {
			series.Format = &textconv.File{}
		}
		return &task.Stage{
			Sources: []task.Source{source}, Broadcasts: broadcasts, Program: program, Output: series,
			Partitions: partitionCount, TotalOrder: partitionCount > 1, Subdirectory: subdirectory,
		}
	}
	shared := newStage(nil, 4, 1, "")
	initials := newStage(shared, 1, 1, "") // "n" of "noise", and "u"
	return task.NewGraph(newStage(shared, 1, 2, "sorted", initials), newStage(shared, 4, 0, "mapped", initials)), nil
}

func TestGraphWithBroadcastAndTwoOutputsMatchesLocal(t *testing.T) {
	c := newMocked(t, "")
	actual := c.yarn("graph", "in", "out").succeeds()
	if sorted := actual.Files["sorted/part-r-00000"] + actual.Files["sorted/part-r-00001"]; sorted != "n 2 2\nu 2 2\n" {
		t.Errorf("expected both initials with the broadcast's record count, got %q", sorted)
	}
	if mapped := actual.Files["mapped/part-m-00000"]; !strings.HasPrefix(mapped, "nois 2\nu0 / 2\n") {
		t.Errorf("expected the distinct prefixes with the broadcast's record count, got %.40q", mapped)
	}
	actual.mustEqual(t, c.local("graph", "in", "out").succeeds())
}
