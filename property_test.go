package riffle_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"hash/fnv"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/text"
)

var seeds = flag.Int("seeds", 14, "jobs of each key type that the property test tries")

type compound struct {
	Name string
	Rank int8
	More struct {
		Tail string
		Flag bool
	}
}

// A keyKind makes keys from numbers, and orders and spells them without the engine.
type keyKind[K any] struct {
	make    func(n uint64) K
	compare func(a, b K) int
	text    func(K) string
}

func name(n uint64) string {
	s := strconv.FormatUint(n*0x9e3779b97f4a7c15>>(n%60), 36)
	switch n % 7 {
	case 1:
		return "https://example.com/a/long/shared/prefix/" + s
	case 2:
		return strings.Repeat("k", int(n%331)) + s
	case 3:
		return strings.Repeat("\x00", int(n%5)) + s[:1] + strings.Repeat("\x00", int(n%19))
	case 4:
		return "\xffé" + s
	}
	return strings.TrimPrefix(s, "0")
}

func TestPropertySameAsNaive(t *testing.T) {
	tryKeys(t, "string", keyKind[string]{name, cmp.Compare[string], func(k string) string { return k }})
	tryKeys(t, "bytes", keyKind[[]byte]{func(n uint64) []byte { return []byte(name(n)) }, bytes.Compare, func(k []byte) string { return string(k) }})
	tryKeys(t, "int", keyKind[int]{func(n uint64) int { return int(n*0x9e3779b97f4a7c15) >> (n % 64) }, cmp.Compare[int], strconv.Itoa})
	tryKeys(t, "float", keyKind[float64]{
		func(n uint64) float64 { return float64(int32(n*2654435761)>>12) / 4 }, cmp.Compare[float64],
		func(k float64) string { return strconv.FormatFloat(k, 'f', -1, 64) },
	})
	tryKeys(t, "time", keyKind[time.Time]{
		func(n uint64) time.Time { return time.Unix(int64(int32(n*2654435761)), int64(n%3)).UTC() }, time.Time.Compare,
		func(k time.Time) string { return k.Format(time.RFC3339Nano) },
	})
	tryKeys(t, "struct", keyKind[compound]{
		func(n uint64) (k compound) {
			k.Name, k.Rank, k.More.Tail, k.More.Flag = name(n/64), int8(n*77)>>5, name(n%8), n%3 == 0
			return k
		},
		func(a, b compound) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.More.Tail, b.More.Tail),
				cmp.Compare(strconv.FormatBool(a.More.Flag), strconv.FormatBool(b.More.Flag)))
		},
		func(k compound) string {
			return fmt.Sprintf("%s\t%d\t%s\t%t", k.Name, k.Rank, k.More.Tail, k.More.Flag)
		},
	})
}

// A valueKind is the same for values. The engine treats flat ones differently.
type valueKind[V any] struct {
	make    func(n uint64) V
	combine func(a, b V) V
	rank    func(V) int64
	text    func(V) string
}

type note struct {
	N    int64
	Text string
}

var (
	flatValues = valueKind[int64]{
		func(n uint64) int64 { return int64(n%100_000) - 500 }, riffle.Sum[int64],
		func(v int64) int64 { return v % 10 }, func(v int64) string { return strconv.FormatInt(v, 10) },
	}
	textValues = valueKind[note]{
		func(n uint64) note {
			if n%4000 == 1 {
				return note{1, strings.Repeat("v", 70_000)}
			}
			return note{int64(n % 1000), name(n % 5000)}
		},
		func(a, b note) note { return note{a.N + b.N, min(a.Text, b.Text)} },
		func(v note) int64 { return v.N % 10 }, func(v note) string { return fmt.Sprintf("%d\t%s", v.N, v.Text) },
	}
)

func tryKeys[K any](t *testing.T, kind string, keys keyKind[K]) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), uint64(hashText(kind))))
			if seed%2 == 0 {
				tryJob(t, random, keys, flatValues)
			} else {
				tryJob(t, random, keys, textValues)
			}
		})
	}
}

func hashText(s string) int {
	h := fnv.New32()
	h.Write([]byte(s))
	return int(h.Sum32() >> 1)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// writeInput writes lines of "key-number value-number" into a few files.
func writeInput(t *testing.T, random *rand.Rand) (folder string, lines []string) {
	folder = t.TempDir()
	count, distinct := pick(random, 0, 3, 500, 20_000, 60_000, 60_000), pick[uint64](random, 1, 5, 3000, 1<<40)
	skew := rand.NewZipf(random, 1.2, 1, distinct)
	draw := pick(random, skew.Uint64, func() uint64 { return random.Uint64N(distinct) }, func() uint64 { return uint64(len(lines)) % distinct })
	files := 1 + random.IntN(4)
	for file := range files {
		var b bytes.Buffer
		end := pick(random, "\n", "\n", "\r\n", "\r")
		for range count / files {
			lines = append(lines, fmt.Sprint(draw(), random.Uint32()))
			b.WriteString(lines[len(lines)-1] + end)
		}
		path, data := filepath.Join(folder, strconv.Itoa(file)), b.Bytes()
		if random.IntN(2) == 0 {
			data = bytes.TrimSuffix(data, []byte(end))
		}
		if random.IntN(4) == 0 {
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
			_, _ = w.Write(data)
			w.Close()
			path, data = path+".gz", packed.Bytes()
		}
		writeFile(t, path, string(data))
	}
	return folder, lines
}

type pair[K, V any] struct {
	key   K
	value V
}

func tryJob[K, V any](t *testing.T, random *rand.Rand, keys keyKind[K], values valueKind[V]) {
	input, lines := writeInput(t, random)
	mapLine := func(_ *riffle.Context, line string, emit func(K, V)) error {
		left, right, _ := strings.Cut(line, " ")
		k, _ := strconv.ParseUint(left, 10, 64)
		v, _ := strconv.ParseUint(right, 10, 64)
		for i := range v % 3 {
			emit(keys.make(k), values.make(v>>2+i))
		}
		return nil
	}
	var pairs []pair[K, V]
	for _, line := range lines {
		_ = mapLine(nil, line, func(k K, v V) { pairs = append(pairs, pair[K, V]{k, v}) })
	}
	job := riffle.Job[K, V]{Map: riffle.Lines(mapLine)}
	switch random.IntN(6) {
	case 0:
		job.Map = riffle.MapTask(text.Lines{}, func(c *riffle.Context, lines iter.Seq[string], emit func(K, V)) error {
			for line := range lines {
				_ = mapLine(c, line, emit)
			}
			return nil
		})
	case 1:
		job.Map = riffle.After(riffle.Job[K, V]{Map: job.Map, MapOnly: true}, func(_ *riffle.Context, k K, v V, emit func(K, V)) error {
			emit(k, v)
			return nil
		})
	}
	model := chooseFeatures(random, &job, keys, values)
	want := naive(model, pairs, keys, values)

	var first map[string]string
	for range 3 {
		var stdout bytes.Buffer
		config := riffle.Config{
			Inputs: []string{input}, Output: filepath.Join(t.TempDir(), "out"), TempDir: t.TempDir(), Stdout: &stdout,
			Workers: pick(random, 1, 2, 3, 8), Memory: pick[int64](random, 1<<20, 3<<20, 16<<20, 0),
			SplitSize: pick[int64](random, 0, int64(len(lines)/8+1), 70_001),
		}
		if job.Folders == nil && random.IntN(4) == 0 {
			config.Output = "-"
		}
		report, err := job.Run(t.Context(), config)
		settings := fmt.Sprintf("%+v on %d lines with %d workers, %d bytes, splits of %d", model, len(lines), config.Workers, config.Memory, config.SplitSize)
		if err != nil {
			t.Fatalf("%s: %v", settings, err)
		}
		if n := report.Stages[len(report.Stages)-1].Counters[taskCounters]["MAP_OUTPUT_RECORDS"]; n != int64(len(pairs)) {
			t.Errorf("%s: counted %d pairs, want %d", settings, n, len(pairs))
		}
		if config.Output == "-" {
			sameText(t, settings, stdout.String(), concatenate(want))
			continue
		}
		got := readOutput(t, config.Output)
		if job.MapOnly || model.partitioner == "total" {
			sameText(t, settings, concatenate(got), concatenate(want))
		} else {
			sameFiles(t, settings, got, want)
		}
		if first == nil {
			first = got
		} else if !job.MapOnly {
			sameFiles(t, settings+", against the first run", got, first)
		}
	}
}

// A model is what a job does, for the naive implementation to follow.
type model struct {
	partitioner                                                string
	parts                                                      int
	mapOnly, combine, sortKeys, sortValues, folders, omitEmpty bool
	// take is how many of a key's values a reducer writes, or 0 if there is none.
	take int
}

func chooseFeatures[K, V any](random *rand.Rand, job *riffle.Job[K, V], keys keyKind[K], values valueKind[V]) (m model) {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	if m.parts = 1; oneIn(10) {
		m.mapOnly, job.MapOnly = true, true
		return m
	}
	switch m.partitioner = pick(random, "default", "function", "function", "total"); m.partitioner {
	case "function":
		m.parts = pick(random, 1, 3, 7, 270)
		job.Partition = riffle.PartitionFunc(m.parts, func(k K, n int) int { return hashText(keys.text(k)) % n })
	case "total":
		job.Partition = riffle.TotalOrder[K](pick(random, 2, 9))
	}
	if m.combine = oneIn(2); m.combine {
		job.Combine = values.combine
	} else if m.sortValues = oneIn(3); m.sortValues {
		job.SortValues = riffle.Descending(values.rank)
	}
	if m.sortKeys = oneIn(4); m.sortKeys {
		job.SortKeys = riffle.Descending(func(k K) int { return len(keys.text(k)) })
	}
	if m.folders = m.partitioner != "total" && m.parts < 10 && oneIn(4); m.folders {
		job.Folders = []riffle.Folder[K]{{Column: "f", Value: func(k K) string { return folderOf(keys.text(k)) }}}
	}
	m.omitEmpty = m.parts > 10 || oneIn(4)
	job.OmitEmptyParts = m.omitEmpty
	m.take = pick(random, 0, 0, 2, 1<<30)
	reduce := func(_ *riffle.Context, k K, all iter.Seq[V], emit func(K, V)) error {
		var kept []V // to show that values may be kept
		for v := range all {
			if kept = append(kept, v); len(kept) == m.take {
				break
			}
		}
		for _, v := range kept {
			emit(k, v)
		}
		return nil
	}
	if m.take > 0 {
		job.Reduce = pick(random, riffle.Reduce(reduce), riffle.ReduceTask(func(c *riffle.Context, groups iter.Seq2[K, iter.Seq[V]], emit func(K, V)) error {
			for k, all := range groups {
				_ = reduce(c, k, all, emit)
			}
			return nil
		}))
	}
	return m
}

func folderOf(key string) string { return strconv.Itoa(hashText(key) / 7 % 3) }

// naive is MapReduce in memory, with a stable sort.
func naive[K, V any](m model, pairs []pair[K, V], keys keyKind[K], values valueKind[V]) map[string]string {
	type item struct {
		pair[K, V]
		text string
	}
	items := make([]item, len(pairs))
	for i, p := range pairs {
		items[i] = item{p, keys.text(p.key)}
	}
	if !m.mapOnly {
		slices.SortStableFunc(items, func(a, b item) int {
			if m.sortKeys && len(a.text) != len(b.text) {
				return len(b.text) - len(a.text)
			}
			if order := keys.compare(a.key, b.key); order != 0 || !m.sortValues {
				return order
			}
			return cmp.Compare(values.rank(b.value), values.rank(a.value))
		})
	}
	written := map[string][]byte{}
	for part := 0; part < m.parts && !m.omitEmpty && !m.folders; part++ {
		written[fmt.Sprintf("part-r-%05d", part)] = nil
	}
	for len(items) > 0 {
		key, group := items[0].text, []V{}
		for ; len(items) > 0 && items[0].text == key; items = items[1:] {
			if m.combine && len(group) > 0 {
				group[0] = values.combine(group[0], items[0].value)
			} else if m.take == 0 || len(group) < m.take {
				group = append(group, items[0].value)
			}
		}
		file := fmt.Sprintf("part-r-%05d", hashText(key)%m.parts)
		if m.folders {
			file = "f=" + folderOf(key) + "/" + file
		}
		for _, v := range group {
			written[file] = append(written[file], key+"\t"+values.text(v)+"\n"...)
		}
	}
	files := map[string]string{}
	for name, data := range written {
		files[name] = string(data)
	}
	return files
}
