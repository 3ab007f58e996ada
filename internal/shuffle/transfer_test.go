package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// BenchmarkWideReduce is the shuffle of one reduce in a sort of 10 TB: 500 KB
// from each of 10,000 maps, in the memory of a default container.
func BenchmarkWideReduce(b *testing.B) {
	const maps, records = 10_000, 5_000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		files, dir := 0, b.TempDir()
		s := NewStore(b.Context(), Config{Budget: memory.NewBudget(1<<30, 1), Partitions: 1, Temp: func() (storage.TempFile, error) {
			files++
			return os.CreateTemp(dir, "")
		}})
		importer, random := s.NewImporter(), rand.New(rand.NewPCG(1, 1))
		stream, key := []byte(nil), make([]byte, 99)
		for task := range maps {
			stream = stream[:0]
			for i := range uint64(records) {
				binary.BigEndian.PutUint64(key, i<<50|random.Uint64()>>14)
				stream = appendSegment(stream, key, orderTag(task, 0), nil)
			}
			check(importer.Import(bytes.NewReader(stream)))
		}
		importer.Close()
		merged := 0
		check(s.Export(func(int, []byte, []byte) error { merged++; return nil }))
		if merged != maps*records {
			b.Fatalf("merged %d records", merged)
		}
		spilled, _ := s.Spilled()
		b.ReportMetric(float64(spilled)/1e9, "GB-spilled")
		b.ReportMetric(float64(files), "files")
		s.Close()
	}
}
