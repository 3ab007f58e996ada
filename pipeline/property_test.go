package pipeline_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

type record = pipeline.Pair[int64, int64]

var sumAggregator = aggregate.Aggregator[int64, int64, int64]{
	Add:    func(sum *int64, x int64) { *sum += x },
	Merge:  func(sum, other *int64) { *sum += *other },
	Result: func(sum *int64) int64 { return *sum },
}

// A twin is a collection with its naive implementation, which reads the current loop states.
type twin struct {
	collection pipeline.Collection[record]
	evaluate   func() []record
}

// A generator builds one random graph.
type generator struct {
	*rand.Rand
	pipeline       *pipeline.Pipeline
	partitionCount int64
	keyCount       int64
	// generation changes whenever a loop state does, and expires memoized results.
	generation int
}

const maxRecordCount = 20_000

func mix(a, b int64) int64 { return (a*31 + b + 7) % 1_000_003 }

func (g *generator) newTwin(c pipeline.Collection[record], evaluate func() []record) twin {
	var result []record
	generation := -1
	return twin{c, func() []record {
		if generation != g.generation {
			result = evaluate()
			generation = g.generation
		}
		return result
	}}
}

// sortByKey orders records as a shuffle does. The hash of a small integer is itself.
func (g *generator) sortByKey(records []record) []record {
	return slices.SortedStableFunc(slices.Values(records), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.Key%g.partitionCount, b.Key%g.partitionCount), cmp.Compare(a.Key, b.Key))
	})
}

func groupValues(records []record) map[int64][]int64 {
	groups := map[int64][]int64{}
	for _, r := range records {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

func (g *generator) reduceNaively(records []record, reduce func(key int64, values []int64) []record) (reduced []record) {
	groups := groupValues(records)
	for _, r := range slices.CompactFunc(g.sortByKey(records), func(a, b record) bool { return a.Key == b.Key }) {
		reduced = append(reduced, reduce(r.Key, groups[r.Key])...)
	}
	return reduced
}

// digest depends on the order of values.
func digest(values iter.Seq[int64]) (sum int64) {
	for value := range values {
		sum = mix(sum, value)
	}
	return sum
}

func sumValues(records []record) (sum int64) {
	for _, r := range records {
		sum += r.Value
	}
	return sum
}

func getTotal(c pipeline.Collection[record]) pipeline.Value[int64] {
	return pipeline.Aggregate(pipeline.Map(c, func(r record) int64 { return r.Value }), sumAggregator)
}

func (g *generator) addAggregate(a twin) twin {
	return g.newTwin(pipeline.AggregateByKey(a.collection, sumAggregator), func() []record {
		return g.reduceNaively(a.evaluate(), func(key int64, values []int64) []record {
			var sum int64
			for _, value := range values {
				sum += value
			}
			return []record{{key, sum}}
		})
	})
}

func (g *generator) addTransform(a, b twin) twin {
	mapNaively := func(fn func(record) []record) (mapped []record) {
		for _, r := range a.evaluate() {
			mapped = append(mapped, fn(r)...)
		}
		return mapped
	}
	switch g.IntN(5) {
	case 0:
		rekey := func(r record) record { return record{r.Value % g.keyCount, mix(r.Key, r.Value)} }
		return g.newTwin(pipeline.Map(a.collection, rekey), func() []record { return mapNaively(func(r record) []record { return []record{rekey(r)} }) })
	case 1:
		modulus := 2 + g.Int64N(4)
		return g.newTwin(pipeline.Filter(a.collection, func(r record) bool { return r.Value%modulus != 0 }), func() []record {
			return slices.DeleteFunc(slices.Clone(a.evaluate()), func(r record) bool { return r.Value%modulus == 0 })
		})
	case 2:
		expand := func(r record) []record { return []record{r, {(r.Key + 1) % g.keyCount, r.Value + 1}}[:r.Value%3] }
		return g.newTwin(pipeline.FlatMapPairs(a.collection, func(_ *riffle.Context, r record, emit func(int64, int64)) error {
			for _, out := range expand(r) {
				emit(out.Key, out.Value)
			}
			return nil
		}), func() []record { return mapNaively(expand) })
	case 3:
		return g.newTwin(pipeline.Union(a.collection, b.collection), func() []record { return slices.Concat(a.evaluate(), b.evaluate()) })
	}
	addTotal := func(r record, total int64) record { return record{r.Key, mix(total%1000, r.Value)} }
	return g.newTwin(pipeline.MapWith(a.collection, getTotal(b.collection), addTotal), func() []record {
		total := sumValues(b.evaluate())
		return mapNaively(func(r record) []record { return []record{addTotal(r, total)} })
	})
}

func (g *generator) addShuffle(a twin) twin {
	reduce := func(_ *riffle.Context, key int64, values iter.Seq[int64], emit func(record)) error {
		emit(record{key, digest(values)})
		return nil
	}
	reduceNaively := func(records []record) []record {
		return g.reduceNaively(records, func(key int64, values []int64) []record { return []record{{key, digest(slices.Values(values))}} })
	}
	switch g.IntN(6) {
	case 0:
		return g.addAggregate(a)
	case 1:
		return g.newTwin(pipeline.Keyed(a.collection).Sort(), func() []record { return g.sortByKey(a.evaluate()) })
	case 2:
		return g.newTwin(pipeline.ReduceGroups(a.collection, reduce), func() []record { return reduceNaively(a.evaluate()) })
	case 3:
		getDigit := func(value int64) int64 { return value % 10 }
		return g.newTwin(pipeline.Keyed(a.collection).SortValues(riffle.Descending(getDigit)), func() []record {
			return g.sortByKey(slices.SortedStableFunc(slices.Values(a.evaluate()), func(x, y record) int { return cmp.Compare(getDigit(y.Value), getDigit(x.Value)) }))
		})
	case 4:
		keys := pipeline.Distinct(pipeline.Map(a.collection, func(r record) int64 { return r.Key }))
		return g.newTwin(pipeline.Map(keys, func(key int64) record { return record{key, key} }), func() []record {
			return g.reduceNaively(a.evaluate(), func(key int64, _ []int64) []record { return []record{{key, key}} })
		})
	}
	job := riffle.Job[int64, int64]{
		Map: riffle.Read(recordLines, func(_ *riffle.Context, r record, emit func(int64, int64)) error {
			emit(r.Key, r.Value)
			return nil
		}),
		Reduce: riffle.Reduce(func(_ *riffle.Context, key int64, values iter.Seq[int64], emit func(int64, int64)) error {
			emit(key, digest(values))
			return nil
		}),
	}
	return g.newTwin(pipeline.RunJob[int64, int64](g.pipeline, job, a.collection), func() []record { return reduceNaively(a.evaluate()) })
}

func dereference(value *int64) int64 {
	if value == nil {
		return 5
	}
	return *value
}

func (g *generator) addJoin(a, b twin) twin {
	joinNaively := func(keys func() []record, join func(lefts, rights []int64) []int64) func() []record {
		return func() []record {
			lefts, rights := groupValues(a.evaluate()), groupValues(b.evaluate())
			return g.reduceNaively(keys(), func(key int64, _ []int64) (joined []record) {
				for _, value := range join(lefts[key], rights[key]) {
					joined = append(joined, record{key, value})
				}
				return joined
			})
		}
	}
	multiply := func(keepsLeft, keepsRight bool) func(lefts, rights []int64) []int64 {
		return func(lefts, rights []int64) (product []int64) {
			if keepsLeft && rights == nil {
				rights = []int64{dereference(nil)}
			} else if keepsRight && lefts == nil {
				lefts = []int64{dereference(nil)}
			}
			for _, l := range lefts {
				for _, r := range rights {
					product = append(product, mix(l, r))
				}
			}
			return product
		}
	}
	allKeys := func() []record { return slices.Concat(a.evaluate(), b.evaluate()) }
	kind, pairCount, rights := g.IntN(7), 0, groupValues(b.evaluate())
	for _, r := range a.evaluate() {
		pairCount += len(rights[r.Key])
	}
	if pairCount > maxRecordCount {
		b = g.addAggregate(b)
	}
	left, right := a.collection, b.collection
	switch kind {
	case 0, 1:
		return g.newTwin(pipeline.Map(pipeline.Join(left, right), func(p pipeline.Pair[int64, pipeline.Joined[int64, int64]]) record {
			return record{p.Key, mix(p.Value.Left, p.Value.Right)}
		}), joinNaively(allKeys, multiply(false, false)))
	case 2:
		return g.newTwin(pipeline.Map(pipeline.LeftJoin(left, right), func(p pipeline.Pair[int64, pipeline.Joined[int64, *int64]]) record {
			return record{p.Key, mix(p.Value.Left, dereference(p.Value.Right))}
		}), joinNaively(allKeys, multiply(true, false)))
	case 3:
		return g.newTwin(pipeline.Map(pipeline.FullJoin(left, right), func(p pipeline.Pair[int64, pipeline.Joined[*int64, *int64]]) record {
			return record{p.Key, mix(dereference(p.Value.Left), dereference(p.Value.Right))}
		}), joinNaively(allKeys, multiply(true, true)))
	case 4, 5:
		join := []func(_, _ pipeline.Collection[record]) pipeline.KeyedCollection[int64, int64]{pipeline.SemiJoin[int64, int64, int64], pipeline.AntiJoin[int64, int64, int64]}[kind-4]
		return g.newTwin(join(left, right), joinNaively(allKeys, func(lefts, rights []int64) []int64 {
			if (rights != nil) != (kind == 4) {
				return nil
			}
			return lefts
		}))
	}
	return g.newTwin(pipeline.CoGroup(left, right, func(_ *riffle.Context, key int64, lefts, rights iter.Seq[int64], emit func(record)) error {
		emit(record{key, mix(mix(digest(lefts), digest(rights)), digest(lefts))})
		return nil
	}), joinNaively(allKeys, func(lefts, rights []int64) []int64 {
		return []int64{mix(mix(digest(slices.Values(lefts)), digest(slices.Values(rights))), digest(slices.Values(lefts)))}
	}))
}

func (g *generator) addLoop(initial twin, twins []twin, depth int) twin {
	state, maxRounds := initial.evaluate(), 1+g.IntN(3)
	hasConverged := func(total int64) bool { return total%4 == 0 }
	var next twin
	result := pipeline.Loop(initial.collection, maxRounds, func(c pipeline.Collection[record]) (pipeline.Collection[record], pipeline.Value[int64]) {
		body := g.addSteps(append(slices.Clip(twins), twin{c, func() []record { return state }}), 1+g.IntN(3), depth+1)
		next = g.addShuffle(g.addAggregate(body[len(body)-1])) // which bounds the size
		return next.collection, getTotal(next.collection)
	}, hasConverged)
	return g.newTwin(result, func() []record {
		state = initial.evaluate()
		for range maxRounds {
			g.generation++
			if state = next.evaluate(); hasConverged(sumValues(state)) {
				break
			}
		}
		return state
	})
}

// addSteps appends steps that read the last of twins more often than the others.
func (g *generator) addSteps(twins []twin, stepCount, depth int) []twin {
	for range stepCount {
		a, b := twins[len(twins)-1], twins[g.IntN(len(twins))]
		if g.IntN(4) == 0 {
			a = twins[g.IntN(len(twins))]
		}
		if g.IntN(3) == 0 {
			a, b = b, a
		}
		switch kind := g.IntN(10); {
		case kind == 0 && depth < 2:
			twins = append(twins, g.addLoop(a, twins, depth))
		case kind < 4:
			twins = append(twins, g.addJoin(a, b))
		case kind < 7:
			twins = append(twins, g.addShuffle(a))
		default:
			twins = append(twins, g.addTransform(a, b))
		}
	}
	return twins
}

func (g *generator) addInput(t *testing.T, name string) twin {
	records := make([]record, []int{0, 5, 300, 3000}[g.IntN(4)])
	hotShare := g.IntN(2) * g.IntN(100)
	for i := range records {
		if records[i] = (record{g.Int64N(g.keyCount), g.Int64N(1000)}); g.IntN(100) < hotShare {
			records[i].Key = 1
		}
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(formatRecords(records)), 0o600); err != nil {
		t.Fatal(err)
	}
	return twin{pipeline.Read(g.pipeline, name, recordLines, path), func() []record { return records }}
}

func formatRecords(records []record) string {
	var b strings.Builder
	for _, r := range records {
		fmt.Fprintf(&b, "%d\t%d\n", r.Key, r.Value)
	}
	return b.String()
}

func TestPropertyRandomGraphsMatchNaive(t *testing.T) {
	seedCount := 100
	if count, err := strconv.Atoi(os.Getenv("RIFFLE_SEEDS")); err == nil {
		seedCount = count
	}
	for seed := range seedCount {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 16)), pipeline: pipeline.New()}
			g.partitionCount, g.keyCount = []int64{1, 1, 3}[g.IntN(3)], []int64{4, 200, 5000}[g.IntN(3)]
			twins := g.addSteps([]twin{g.addInput(t, "a"), g.addInput(t, "b")}, 1+g.IntN(7), 0)
			last := twins[len(twins)-1]
			outputs := []twin{g.addAggregate(last), twins[g.IntN(len(twins))], last}[:1+g.IntN(3)]
			for i, o := range outputs {
				pipeline.Write(o.collection, strconv.Itoa(i), text.Output{})
			}
			config := riffle.Config{
				Output: filepath.Join(t.TempDir(), "output"), Partitions: int(g.partitionCount), Workers: 1 + g.IntN(4),
				Memory: []int64{1 << 20, 256 << 20}[g.IntN(2)], SplitSize: []int64{0, 5000}[g.IntN(2)],
			}
			if _, err := g.pipeline.Run(t.Context(), config); err != nil {
				t.Fatal(err)
			}
			for i, o := range outputs {
				g.generation++
				actual := strings.Join(readParts(t, filepath.Join(config.Output, strconv.Itoa(i))), "")
				if expected := formatRecords(o.evaluate()); actual != expected {
					t.Errorf("output %d: expected %d bytes %.200q, got %d bytes %.200q", i, len(expected), expected, len(actual), actual)
				}
			}
		})
	}
}
