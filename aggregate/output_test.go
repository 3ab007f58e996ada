package aggregate_test

import (
	"cmp"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/parquet"
)

// newJob returns a job that outputs value under the key "k".
func newJob[V any](value V, output format.Output) riffle.Job[string, V] {
	return riffle.Job[string, V]{Output: output, MapOnly: true, Map: riffle.Seq(slices.Values([]int{0}), func(_ *riffle.Context, _ int, emit func(string, V)) error {
		emit("k", value)
		return nil
	})}
}

func writeJSON[V any](t *testing.T, value V) (string, error) {
	var output strings.Builder
	_, err := newJob(value, jsonl.Output{}).Run(t.Context(), riffle.Config{Output: "-", Stdout: &output})
	return output.String(), err
}

// checkOutputs checks the JSON of value, and that its Parquet file is read as expectedRow.
func checkOutputs[V, Row any](t *testing.T, value V, expectedMembers string, expectedRow Row) {
	t.Helper()
	expectedJSON := `{"key":"k",` + expectedMembers + "}\n"
	if actual, err := writeJSON(t, value); actual != expectedJSON || err != nil {
		t.Errorf("JSON: expected %s, got %s, %v", expectedJSON, actual, err)
	}
	directory := filepath.Join(t.TempDir(), "out")
	if _, err := newJob(value, parquet.Output{}).Run(t.Context(), riffle.Config{Output: directory}); err != nil {
		t.Fatal(err)
	}
	reader := riffle.Job[int, Row]{MapOnly: true, Map: riffle.Read(parquet.Input[Row]{}, func(_ *riffle.Context, row Row, emit func(int, Row)) error {
		emit(0, row)
		return nil
	})}
	pairs, getOutcome := riffle.Results[int, Row](t.Context(), reader, riffle.Config{Inputs: []string{directory}})
	var rows []Row
	for _, row := range pairs {
		rows = append(rows, row)
	}
	if _, err := getOutcome(); err != nil || !reflect.DeepEqual(rows, []Row{expectedRow}) {
		t.Errorf("Parquet: expected %+v, got %+v, %v", expectedRow, rows, err)
	}
}

func newSet[T comparable](items ...T) (set aggregate.Set[T]) {
	for _, item := range items {
		set = set.Union(aggregate.SetOf(item))
	}
	return set
}

type valueRow[T any] struct{ Value T }

func TestStatesAreWrittenAsTypedValues(t *testing.T) {
	mean := aggregate.MeanOf(1).Merge(aggregate.MeanOf(2))
	checkOutputs(t, mean, `"value":1.5`, valueRow[float64]{1.5})
	checkOutputs(t, aggregate.Mean{}, `"value":null`, valueRow[*float64]{})
	checkOutputs(t, newSet(10, -3, 9, 10), `"value":3`, valueRow[int]{3})
	checkOutputs(t, newSet[string](), `"value":0`, valueRow[int]{0})
	checkOutputs(t, aggregate.Top(2, cmp.Compare[int])([]int{1}, []int{3, 2}), `"value":[3,2]`, valueRow[[]int]{[]int{3, 2}})

	type point struct{ X, Y int }
	type states struct {
		aggregate.Mean
		Present, Absent *aggregate.Mean
		List            []aggregate.Mean
		ByName          map[string]aggregate.Mean
		Inner           struct{ Points aggregate.Set[point] }
		Sets            []*aggregate.Set[int]
	}
	type row struct {
		Mean            float64
		Present, Absent *float64
		List            []*float64
		ByName          map[string]float64
		Inner           struct{ Points int }
		Sets            []*int
	}
	value := states{Mean: mean, Present: &mean, List: []aggregate.Mean{mean, {}}, ByName: map[string]aggregate.Mean{"a": mean}, Sets: []*aggregate.Set[int]{new(newSet(2, 1)), nil}}
	expected := row{Mean: 1.5, Present: new(1.5), List: []*float64{new(1.5), nil}, ByName: map[string]float64{"a": 1.5}, Sets: []*int{new(2), nil}}
	value.Inner.Points, expected.Inner.Points = newSet(point{2, 1}, point{1, 2}), 2
	checkOutputs(t, value, `"Mean":1.5,"Present":1.5,"Absent":null,"List":[1.5,null],"ByName":{"a":1.5},"Inner":{"Points":2},"Sets":[2,null]`, expected)
}

func TestJSONRejectsUnrepresentableStates(t *testing.T) {
	if _, err := writeJSON(t, aggregate.MeanOf(math.Inf(1))); err == nil || !strings.Contains(err.Error(), "+Inf") {
		t.Errorf("expected an error for an infinite mean, got %v", err)
	}
}
