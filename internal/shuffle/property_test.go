package shuffle_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/storage"
)

type valueMode int

const (
	plainValues valueMode = iota
	renderedValues
	combinedValues
	tableValues
	modeCount
)

type pair struct{ key, value string }

// A group is one key's merged result. In a combining mode, values is their sum.
type group struct {
	partition   int
	key, values string
	pairCount   int64
}

type scenario struct {
	mode           valueMode
	partitionCount int
	// splits is indexed by split, chunk and pair.
	splits [][][]pair
}

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// checkError may be called on any goroutine.
func checkError(err error) {
	if err != nil {
		panic(err)
	}
}

func generateKey(random *rand.Rand, shape int) string {
	switch shape {
	case 0: // empty keys, and keys that differ only in trailing zero bytes
		return strings.Repeat(choose(random, "\x00", "\xff", "a"), random.IntN(20))
	case 1: // skewed
		return strconv.Itoa(random.IntN(1 << random.IntN(14)))
	case 2: // unique
		return string(binary.BigEndian.AppendUint64(nil, random.Uint64()))
	case 3: // shared prefixes around word sizes
		return strings.Repeat("p", choose(random, 6, 7, 8, 14, 15, 16, 31, 300)) + strconv.Itoa(random.IntN(200))
	case 4:
		return "only"
	case 5: // few varying bits in a long prefix, and rarely a shorter key or a wider field
		key := fmt.Sprintf("id%03d/id%010d/%d", random.IntN(20), random.IntN(50), random.IntN(1<<random.IntN(40)))
		if random.IntN(3000) == 0 {
			return choose(random, key[:random.IntN(len(key))], "\xff"+key, key[:9]+"\x00"+key[10:])
		}
		return key
	}
	if random.IntN(1000) == 0 {
		return strings.Repeat("long", choose(random, 300, 17_000)) + strconv.Itoa(random.IntN(3))
	}
	return generateKey(random, random.IntN(6))
}

func generateScenario(random *rand.Rand, mode valueMode) scenario {
	s := scenario{mode: mode, partitionCount: choose(random, 1, 1, 3, 257, 70_000), splits: make([][][]pair, 1+random.IntN(6))}
	shape, paddingSize := random.IntN(8), choose(random, 0, 20, 150)
	for split := range s.splits {
		s.splits[split] = make([][]pair, 1+random.IntN(4))
		for chunk := range s.splits[split] {
			for range choose(random, 0, 1, 300, 4000) {
				value := string(binary.LittleEndian.AppendUint64(nil, random.Uint64()))
				if mode < combinedValues {
					value += strings.Repeat("v", random.IntN(paddingSize+1))
					if random.IntN(15_000) == 0 {
						value = strings.Repeat("V", choose(random, 70_000, 600_000))
					} else if mode == plainValues && random.IntN(10) == 0 {
						value = ""
					}
				}
				s.splits[split][chunk] = append(s.splits[split][chunk], pair{generateKey(random, shape), value})
			}
		}
	}
	return s
}

func (s scenario) getPartition(key string) int {
	hash := uint32(0)
	for i := max(len(key)-8, 0); i < len(key); i++ {
		hash = hash*31 + uint32(key[i])
	}
	return int(hash % uint32(s.partitionCount))
}

// appendValues adds values to the encoded values of a group.
func (s scenario) appendValues(dst, values []byte) []byte {
	switch {
	case s.mode == plainValues:
		return append(binary.AppendUvarint(dst, uint64(len(values))), values...)
	case s.mode == renderedValues || len(dst) == 0:
		return append(dst, values...)
	}
	return binary.LittleEndian.AppendUint64(dst[:0], binary.LittleEndian.Uint64(dst)+binary.LittleEndian.Uint64(values))
}

// sortNaively is the reference: values in input order, grouped by key.
func (s scenario) sortNaively() (groups []group) {
	values, pairCounts := map[string][]byte{}, map[string]int64{}
	for _, p := range slices.Concat(slices.Concat(s.splits...)...) {
		values[p.key] = s.appendValues(values[p.key], []byte(p.value))
		pairCounts[p.key]++
	}
	for key := range values {
		groups = append(groups, group{s.getPartition(key), key, string(values[key]), pairCounts[key]})
	}
	slices.SortFunc(groups, func(a, b group) int { return cmp.Or(a.partition-b.partition, strings.Compare(a.key, b.key)) })
	return groups
}

type sumCombiner struct{ sum uint64 }

func (c *sumCombiner) CombineValues(values []byte, first bool) error {
	if first {
		c.sum = 0
	}
	for len(values) > 0 {
		var value []byte
		value, values = shuffle.NextValue(values)
		c.sum += binary.LittleEndian.Uint64(value)
	}
	return nil
}

func (c *sumCombiner) AppendResult(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(dst, c.sum)
}

func (s scenario) newTable(buffer *shuffle.Buffer, batch *[shuffle.BatchSize]uint64) *shuffle.Table {
	return shuffle.NewTable(buffer, shuffle.TableCombiner{
		Batch: unsafe.Pointer(batch), Size: 8, Fail: checkError,
		Combine: func(rows unsafe.Pointer, offsets []uint32, _ *int) {
			for i, offset := range offsets {
				if offset != 0 {
					*(*uint64)(unsafe.Add(rows, offset)) += batch[i]
				}
			}
		},
		AppendValue: func(dst []byte, v unsafe.Pointer) []byte { return binary.LittleEndian.AppendUint64(dst, *(*uint64)(v)) },
		Partition:   func(key []byte) int { return s.getPartition(string(key)) },
	})
}

// collectChunks is one map worker. It forces an eviction after some chunks.
func (s scenario) collectChunks(store *shuffle.Store, account *memory.Account, positions []memory.Position, evictionInterval int) {
	defer account.Close()
	var combiner shuffle.ValueCombiner
	if s.mode >= combinedValues {
		combiner = &sumCombiner{}
	}
	buffer := store.NewBuffer(account, combiner, s.mode == renderedValues)
	defer buffer.Close()
	var table *shuffle.Table
	batch := new([shuffle.BatchSize]uint64)
	if s.mode == tableValues {
		table = s.newTable(buffer, batch)
		defer table.Close()
	}
	for i, position := range positions {
		account.SetPosition(position)
		buffer.Begin(position[0], position[1])
		for _, p := range s.splits[position[0]][position[1]] {
			switch s.mode {
			case tableValues:
				if index := table.Add(p.key); index >= 0 {
					batch[index] = binary.LittleEndian.Uint64([]byte(p.value))
					continue
				}
			case renderedValues:
				if space := buffer.FindSpace(p.key); len(p.value) < cap(space) {
					buffer.Extend(copy(space[:len(p.value)], p.value))
					continue
				}
			default:
				if _, ok := buffer.Append(p.key, p.value); ok {
					continue
				}
			}
			checkError(buffer.Insert(s.getPartition(p.key), p.key, p.value))
		}
		checkError(buffer.ReleaseOversized())
		if evictionInterval > 0 && i%evictionInterval == 0 {
			if table == nil {
				checkError(buffer.Flush())
			}
			var reservation memory.Reservation
			store.Budget.Pool.TryResize(&reservation, store.Budget.Pool.Capacity())
			reservation.Release()
		}
	}
	if account.SetPosition(memory.Idle); table != nil {
		table.Flush()
	}
	checkError(buffer.Flush())
}

// fillStore interleaves the splits at random, and gives each chunk to a random worker.
func (s scenario) fillStore(t *testing.T, random *rand.Rand, store *shuffle.Store, splitNumbers []int) {
	var order []int
	for _, split := range splitNumbers {
		order = append(order, slices.Repeat([]int{split}, len(s.splits[split]))...)
	}
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	positions, nextChunk := make([][]memory.Position, store.Budget.Workers), map[int]int{}
	for _, split := range order {
		worker := random.IntN(len(positions))
		positions[worker] = append(positions[worker], memory.Position{split, nextChunk[split]})
		nextChunk[split]++
	}
	evictionInterval := random.IntN(3)
	var wg sync.WaitGroup
	for worker, account := range store.Budget.NewGroup(t.Context(), len(positions)) {
		wg.Go(func() { s.collectChunks(store, account, positions[worker], evictionInterval) })
	}
	wg.Wait()
}

func (s scenario) newStore(t *testing.T, random *rand.Rand) *shuffle.Store {
	budget, directory := memory.NewBudget(choose[int64](random, 1<<20, 1<<20, 8<<20, 256<<20), 1+random.IntN(4)), t.TempDir()
	store := shuffle.NewStore(t.Context(), shuffle.Config{
		Budget: budget, Partitions: s.partitionCount,
		Temp: func() (storage.TempFile, error) { return os.CreateTemp(directory, "") },
	})
	t.Cleanup(func() {
		if store.Close(); budget.Pool.Used() != 0 {
			t.Errorf("%d bytes are reserved after Close", budget.Pool.Used())
		}
	})
	return store
}

func (s scenario) mergeRange(store *shuffle.Store, merger *shuffle.Merger, keys shuffle.Range) (groups []group) {
	var values [][]byte
	for merger.Seek(keys); merger.Next(); {
		if merger.First {
			partition, key := store.SplitKey(merger.Key)
			groups, values = append(groups, group{partition: partition, key: string(key)}), append(values, nil)
		}
		last := len(groups) - 1
		switch {
		case merger.RenderedCount > 0:
			groups[last].pairCount += int64(merger.RenderedCount)
			values[last] = s.appendValues(values[last], merger.Values)
			continue
		case s.mode >= combinedValues:
			groups[last].pairCount += shuffle.CountPairs(merger.Tag, merger.Values)
		default:
			groups[last].pairCount += shuffle.CountValues(merger.Values)
		}
		for rest := merger.Values; len(rest) > 0; {
			var value []byte
			value, rest = shuffle.NextValue(rest)
			values[last] = s.appendValues(values[last], value)
		}
	}
	checkError(merger.Err())
	for i := range groups {
		groups[i].values = string(values[i])
	}
	return groups
}

// checkMerge merges the ranges between the store's cuts on two workers.
func (s scenario) checkMerge(t *testing.T, store *shuffle.Store) {
	checkError(store.Seal())
	edges := slices.Concat([][]byte{nil}, store.Cuts(), [][]byte{nil})
	results := make([][]group, len(edges)-1)
	var wg sync.WaitGroup
	for worker := range 2 {
		wg.Go(func() {
			merger := store.NewMerger()
			defer merger.Close()
			for i := worker; i < len(results); i += 2 {
				results[i] = s.mergeRange(store, merger, shuffle.Range{Low: edges[i], High: edges[i+1]})
			}
		})
	}
	wg.Wait()
	actual, expected := slices.Concat(results...), s.sortNaively()
	for i := range min(len(actual), len(expected)) {
		if actual[i] != expected[i] {
			t.Fatalf("group %d: expected %s, got %s", i, formatGroup(expected[i]), formatGroup(actual[i]))
		}
	}
	if len(actual) != len(expected) {
		t.Fatalf("expected %d groups, got %d", len(expected), len(actual))
	}
}

func formatGroup(g group) string {
	return fmt.Sprintf("partition %d, key %.40q, %d pairs, values %.40q", g.partition, g.key, g.pairCount, g.values)
}

func runSeeds(t *testing.T, seedCount int, test func(*testing.T, *rand.Rand, scenario)) {
	for seed := range seedCount {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(seedCount)))
			test(t, random, generateScenario(random, valueMode(seed)%modeCount))
		})
	}
}

func TestPropertyMergeMatchesStableSort(t *testing.T) {
	spilledCount, cutCount := 0, 0
	runSeeds(t, 64, func(t *testing.T, random *rand.Rand, s scenario) {
		store := s.newStore(t, random)
		s.fillStore(t, random, store, random.Perm(len(s.splits)))
		s.checkMerge(t, store)
		if spilledBytes, _ := store.Spilled(); spilledBytes > 0 {
			spilledCount++
		}
		cutCount += len(store.Cuts())
	})
	if spilledCount == 0 || cutCount == 0 {
		t.Errorf("expected spills and cuts, got %d spilled stores and %d cuts", spilledCount, cutCount)
	}
}

func TestPropertyExportImportMatchesStableSort(t *testing.T) {
	runSeeds(t, 20, func(t *testing.T, random *rand.Rand, s scenario) {
		destination := s.newStore(t, random)
		importer := destination.NewImporter()
		for _, split := range random.Perm(len(s.splits)) {
			source := s.newStore(t, random)
			s.fillStore(t, random, source, []int{split})
			var stream bytes.Buffer
			checkError(source.Export(func(_ int, _, segment []byte) error {
				_, err := stream.Write(segment)
				return err
			}))
			checkError(importer.Import(&stream))
		}
		importer.Close()
		s.checkMerge(t, destination)
	})
}
