package storage_test

import (
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/riffle-mr/riffle/storage"
)

// BenchmarkWrite writes 1 GiB durably as reducers do: every core fills slices,
// and takes its turn at the one file.
func BenchmarkWrite(b *testing.B) {
	const total, slice = 1 << 30, 1<<20 - 17
	b.SetBytes(total)
	for b.Loop() {
		w, err := storage.Local{}.Create(b.Context(), filepath.Join(b.TempDir(), "part"))
		if err != nil {
			b.Fatal(err)
		}
		var turn sync.Mutex
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				data := make([]byte, slice)
				for range total / slice / runtime.GOMAXPROCS(0) {
					for i := range data {
						data[i] += byte(i)
					}
					turn.Lock()
					_, _ = w.Write(data) // Close reports it
					turn.Unlock()
				}
			})
		}
		workers.Wait()
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
	}
}
