package faults

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// smallMemory is the least budget that a job takes. The inputs here spill in it.
const smallMemory = 1 << 20

// lines returns "key value" lines of 200 bytes.
func lines(seed uint64, n int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%04d %0194d\n", random.IntN(1000), i)
	}
	return b.String()
}

var inputs = map[string]string{"a": lines(1, 700), "b": lines(2, 500)}

func cutLine(_ *riffle.Context, line string, emit func(string, string)) error {
	key, value, _ := strings.Cut(line, " ")
	emit(key, value)
	return nil
}

var sortJob = riffle.Job[string, string]{Map: riffle.Lines(cutLine), Partition: riffle.TotalOrder[string](2)}

// chainJob has intermediate files, named outputs from both stages, and folders.
func chainJob() riffle.Job[string, int] {
	noted := riffle.Named[string, string]("notes/noted", text.Output{})
	counts := riffle.Job[string, string]{
		Map:       riffle.Lines(cutLine),
		Partition: riffle.Hash[string](2),
		Reduce: riffle.Reduce(func(c *riffle.Context, key string, values iter.Seq[string], emit func(string, int)) error {
			n := 0
			for value := range values {
				if n++; n == 4 {
					noted.Emit(c, key, value)
				}
			}
			emit(key+strings.Repeat(" ", 300), n) // large enough to be evicted
			return nil
		}),
	}
	return riffle.Job[string, int]{
		Map: riffle.After(counts, func(_ *riffle.Context, key string, n int, emit func(string, int)) error {
			emit(key[2:4], n)
			return nil
		}),
		Combine: riffle.Sum[int],
		Folders: []riffle.Folder[string]{{Column: "odd", Value: func(key string) string { return fmt.Sprint(key[1] % 2) }}},
	}
}

var oldFiles = map[string]string{"_SUCCESS": "", "part-r-00000": "old", "part-r-00007": "old too", "odd=0/part-r-00000": "old"}

// putOld commits oldFiles, durably.
func putOld(t *testing.T, fsys storage.FS, path string) {
	folder, err := output.Begin(t.Context(), fsys, path, output.Options{Overwrite: true})
	Check(t, err)
	for name, data := range oldFiles {
		if name != output.Success {
			w, err := folder.Create(t.Context(), name)
			Check(t, err)
			_, err = w.Write([]byte(data))
			Check(t, err)
			Check(t, w.Close())
		}
	}
	Check(t, folder.Commit(t.Context()))
}

func spilled(report *riffle.Report) bool {
	return report.Counter(stats.RiffleGroup, stats.SpilledBytes) > 0
}

// checkOneOf fails unless a folder holds exactly one of the given sets of files.
func checkOneOf(t *testing.T, got map[string]string, wants ...map[string]string) {
	t.Helper()
	for _, want := range wants {
		if maps.Equal(got, want) {
			return
		}
	}
	t.Fatalf("the output is %.20q", got)
}

// checkOnly fails if a folder has anything in it but the given name.
func checkOnly(t *testing.T, fsys storage.FS, dir, name string) {
	t.Helper()
	entries, _ := fsys.List(t.Context(), dir) // a missing folder is as good
	for _, entry := range entries {
		// Stat, because SeaweedFS lists a folder for a while after it is gone.
		if _, err := fsys.Stat(t.Context(), entry.Path); err == nil && storage.Base(entry.Path) != name {
			t.Fatalf("%s is left", entry.Path)
		}
	}
}
