package task_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/engine/local"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// A node describes a stage, and is its task.Program. A record's key is its first
// keySize bytes. Mappers and reducers append a digest of the broadcasts to each record.
type node struct {
	// sources holds nil for the input file.
	sources, broadcasts     []*node
	keySize, partitionCount int
	totalOrder              bool
	subdirectory            string
	onRecord                func(*task.Task)

	stage       *task.Stage
	mappedCount atomic.Int64
}

func (n *node) getKey(record string) string { return record[:min(n.keySize, len(record))] }

func (n *node) getPartition(key []byte) int { return int(crc32.ChecksumIEEE(key)) % n.partitionCount }

// rotateRecord gives each stage other keys.
func rotateRecord(record, digest string) string { return record[1:] + record[:1] + digest }

func computeDigest(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return fmt.Sprintf("%04x", uint16(crc32.ChecksumIEEE([]byte(strings.Join(records, "\n")))))
}

func (n *node) readDigest(t *task.Task, phase string) string {
	return t.Once([2]any{n, phase}, func() (any, error) {
		var records []string
		for _, stage := range t.Stage.Broadcasts {
			if err := t.ReadBroadcast(stage, func(record string) error { records = append(records, record); return nil }); err != nil {
				return nil, err
			}
		}
		return computeDigest(records), nil
	}).(string)
}

func (n *node) writeRecord(t *task.Task, record string) {
	if n.onRecord != nil {
		n.onRecord(t)
	}
	if buffer := t.GetOutput(t.Stage.Output); t.Stage.Final {
		buffer.Commit(append(append(buffer.Data, record...), '\n'), 1)
	} else {
		buffer.Commit(intermediate.AppendRecord(buffer.Data, []byte(record)), 1)
	}
}

type payloadInput struct{}

func (payloadInput) Layout() (format.Layout, error) { return intermediate.Layout(), nil }

func (payloadInput) NewReader(_ context.Context, section *format.Section) (format.Reader[string], error) {
	return &intermediate.Reader{Next: section.Next}, nil
}

func getInputFormat(upstream *node) format.Input[string] {
	if upstream == nil {
		return text.Lines{}
	}
	return payloadInput{}
}

func (n *node) NewMapper(t *task.Task) task.Mapper {
	digest, emit := n.readDigest(t, "map"), func(record string) { n.writeRecord(t, record) }
	if n.partitionCount > 0 {
		var config task.CollectorConfig
		if !n.totalOrder {
			config.Partition = n.getPartition
		}
		collector := t.NewCollector(config)
		emit = func(record string) {
			if n.onRecord != nil {
				n.onRecord(t)
			}
			key := n.getKey(record)
			collector.Add(key, record[len(key):])
		}
	}
	return task.MapFunc(func() error {
		for batch := range task.Batches(t, getInputFormat(n.sources[t.Work.Source])) {
			if !t.IsSampling() {
				n.mappedCount.Add(int64(len(batch)))
			}
			for i, record := range batch {
				t.Record = i
				emit(rotateRecord(record, digest))
			}
		}
		return nil
	})
}

func (n *node) NewReducer(t *task.Task, groups *task.Groups) func() error {
	digest := n.readDigest(t, "reduce")
	return func() error {
		for groups.Next() {
			for value, ok := groups.NextValue(); ok; value, ok = groups.NextValue() {
				n.writeRecord(t, string(groups.Key())+string(value)+digest)
			}
		}
		return nil
	}
}

func (*node) FormatKey(key []byte) string { return string(key) }

// buildGraph takes nodes in dependency order. Those with a subdirectory are final.
func buildGraph(nodes []*node) riffle.Graph {
	return func(config *riffle.Config) (task.Graph, error) {
		var finals []*task.Stage
		for _, n := range nodes {
			n.stage = &task.Stage{
				Program: n, Partitions: n.partitionCount, TotalOrder: n.totalOrder, Subdirectory: n.subdirectory,
				Output: &output.Series{Format: intermediate.Format{}},
			}
			if n.subdirectory != "" {
				n.stage.Output.Format, finals = &textconv.File{}, append(finals, n.stage)
			}
			for _, upstream := range n.sources {
				var source task.Source
				var err error
				if source.Layout, err = getInputFormat(upstream).Layout(); err != nil {
					return nil, err
				}
				if upstream == nil {
					source.Paths = config.Inputs
				} else {
					source.Upstream = upstream.stage
				}
				n.stage.Sources = append(n.stage.Sources, source)
			}
			for _, broadcast := range n.broadcasts {
				n.stage.Broadcasts = append(n.stage.Broadcasts, broadcast.stage)
			}
		}
		return task.NewGraph(finals...), nil
	}
}

// evaluateNaively returns each node's records, in order of part.
func evaluateNaively(nodes []*node, lines []string) map[*node][]string {
	results := map[*node][]string{nil: lines}
	for _, n := range nodes {
		var records, broadcastRecords []string
		for _, broadcast := range n.broadcasts {
			broadcastRecords = append(broadcastRecords, results[broadcast]...)
		}
		digest := computeDigest(broadcastRecords)
		for _, source := range n.sources {
			for _, record := range results[source] {
				records = append(records, rotateRecord(record, digest))
			}
		}
		if n.partitionCount > 0 {
			groups := map[string][]string{}
			for _, record := range records {
				sortKey := n.getKey(record)
				if !n.totalOrder {
					sortKey = string(rune(n.getPartition([]byte(sortKey)))) + sortKey
				}
				groups[sortKey] = append(groups[sortKey], record+digest)
			}
			records = nil
			for _, sortKey := range slices.Sorted(maps.Keys(groups)) {
				records = append(records, groups[sortKey]...)
			}
		}
		results[n] = records
	}
	return results
}

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generateNodes returns a graph in which each node without a consumer is final.
func generateNodes(random *rand.Rand) (nodes []*node) {
	isConsumed := map[*node]bool{}
	for range 2 + random.IntN(4) {
		n := &node{keySize: choose(random, 0, 1, 3, 12), partitionCount: choose(random, 0, 1, 2, 7)}
		n.totalOrder = n.partitionCount > 1 && random.IntN(2) == 0
		for range 1 + random.IntN(2) {
			n.sources = append(n.sources, choose(random, append([]*node{nil}, nodes...)...))
		}
		for range min(random.IntN(3), len(nodes)) {
			n.broadcasts = append(n.broadcasts, choose(random, nodes...))
		}
		for _, dependency := range slices.Concat(n.sources, n.broadcasts) {
			isConsumed[dependency] = true
		}
		nodes = append(nodes, n)
	}
	for i, n := range nodes {
		if !isConsumed[n] {
			n.subdirectory = "result" + strconv.Itoa(i)
		}
	}
	return nodes
}

// leakCheckingEngine is the local engine, and fails the test if a reservation outlives a run.
type leakCheckingEngine struct{ t *testing.T }

func (e leakCheckingEngine) Run(ctx context.Context, job *engine.Job, report *stats.Result) error {
	err := local.Engine{}.Run(ctx, job, report)
	if used := job.Env.Budget.Pool.Used(); used != 0 {
		e.t.Errorf("%d bytes are reserved after a run that returned %v", used, err)
	}
	return err
}

func generateInput(t *testing.T, random *rand.Rand, lineCount, paddingSize int) (config riffle.Config, lines []string) {
	var content []byte
	for range lineCount {
		line := strconv.FormatUint(random.Uint64()|1<<63, 36) + strings.Repeat("x", paddingSize)
		lines, content = append(lines, line), append(append(content, line...), '\n')
	}
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return riffle.Config{
		Inputs: []string{path}, Output: filepath.Join(t.TempDir(), "output"), TempDir: t.TempDir(), Engine: leakCheckingEngine{t},
		Workers: choose(random, 1, 2, 3, 8), Memory: choose[int64](random, 1<<20, 4<<20, 256<<20), SplitSize: choose[int64](random, 0, 20_000, 150_000),
	}, lines
}

func checkOutputs(t *testing.T, directory string, nodes []*node, results map[*node][]string) {
	t.Helper()
	for _, n := range nodes {
		if n.subdirectory == "" {
			continue
		}
		paths, _ := filepath.Glob(filepath.Join(directory, n.subdirectory, "part-*"))
		if n.partitionCount > 0 && len(paths) != n.partitionCount {
			t.Errorf("%s: expected %d parts, got %d", n.subdirectory, n.partitionCount, len(paths))
		}
		var records []string
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			records = append(records, strings.Fields(string(data))...)
		}
		if !slices.Equal(records, results[n]) {
			t.Errorf("%s: expected %d records with digest %s, got %d with %s", n.subdirectory, len(results[n]), computeDigest(results[n]), len(records), computeDigest(records))
		}
	}
}

func runSeeds(t *testing.T, seedCount int, test func(*testing.T, *rand.Rand)) {
	for seed := range seedCount {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), uint64(seedCount)))) })
	}
}

func TestPropertyGraphMatchesNaiveEvaluator(t *testing.T) {
	runSeeds(t, 30, func(t *testing.T, random *rand.Rand) {
		nodes := generateNodes(random)
		config, lines := generateInput(t, random, choose(random, 0, 1, 500, 4000, 4000), choose(random, 0, 100))
		report, err := buildGraph(nodes).Run(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		results := evaluateNaively(nodes, lines)
		checkOutputs(t, config.Output, nodes, results)
		var expected struct{ In, Rejected, Out int64 }
		for i, n := range nodes {
			if mappedCount := n.mappedCount.Load(); mappedCount != int64(len(results[n])) {
				t.Errorf("node %d: expected %d mapped records, got %d", i, len(results[n]), mappedCount)
			}
			for _, source := range n.sources {
				if source == nil {
					expected.In += int64(len(lines))
				}
			}
			if n.subdirectory != "" {
				expected.Out += int64(len(results[n]))
			}
		}
		if records := report.Records; records.In != expected.In || records.Out != expected.Out {
			t.Errorf("expected records %+v, got %+v", expected, records)
		}
	})
}

func TestPropertyInterruptedGraphCommitsAndLeaksNothing(t *testing.T) {
	errInjected := errors.New("injected failure")
	runSeeds(t, 30, func(t *testing.T, random *rand.Rand) {
		const lineCount = 3000
		nodes := generateNodes(random)
		config, _ := generateInput(t, random, lineCount, 100)
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		var remainingCount atomic.Int64
		remainingCount.Store(1 + random.Int64N(lineCount))
		target, mode := choose(random, nodes[len(nodes)-1], choose(random, nodes...)), random.IntN(3)
		if target.partitionCount > 0 && random.IntN(2) == 0 { // reach the reduce phase
			remainingCount.Add(lineCount)
		}
		target.onRecord = func(current *task.Task) {
			switch {
			case remainingCount.Add(-1) != 0:
			case mode == 0:
				current.Fail(errInjected)
			case mode == 1:
				panic(errInjected)
			default:
				cancel(errInjected)
			}
		}
		_, err := buildGraph(nodes).Run(ctx, config)
		if err == nil || !errors.Is(err, context.Canceled) && !strings.Contains(err.Error(), errInjected.Error()) {
			t.Errorf("expected the injected failure, got %v", err)
		}
		for _, directory := range []string{filepath.Dir(config.Output), config.TempDir} {
			if entries, err := os.ReadDir(directory); err != nil || len(entries) > 0 {
				t.Errorf("expected an empty directory, got %v, %v", entries, err)
			}
		}
	})
}

// Which goroutine takes a range depends on the scheduler, so this counts the ranges.
func TestSortHasRangeForEachWorker(t *testing.T) {
	const workerCount = 64
	config, lines := generateInput(t, rand.New(rand.NewPCG(1, 1)), 100_000, 290)
	config.Workers, config.Memory, config.SplitSize = workerCount, 2<<30, 0
	nodes := []*node{{sources: []*node{nil}, keySize: 12, partitionCount: 1, subdirectory: "sorted"}}
	report, err := buildGraph(nodes).Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	checkOutputs(t, config.Output, nodes, evaluateNaively(nodes, lines))
	rangeCount := 0
	for _, span := range report.Stages[0].Tasks {
		if span.Phase == "reduce" {
			rangeCount++
		}
	}
	if report.Workers != workerCount || rangeCount < workerCount {
		t.Errorf("expected %d workers and at least as many ranges, got %d and %d", workerCount, report.Workers, rangeCount)
	}
}

func TestFinalStageCannotBeConsumed(t *testing.T) {
	config, _ := generateInput(t, rand.New(rand.NewPCG(1, 1)), 1, 0)
	first := &node{sources: []*node{nil}, subdirectory: "first"}
	_, err := buildGraph([]*node{first, {sources: []*node{first}, subdirectory: "second"}}).Run(t.Context(), config)
	if err == nil || !strings.Contains(err.Error(), "stage 2 reads a final stage") {
		t.Errorf("expected a refusal, got %v", err)
	}
}
