package intermediate_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

func checkError(err error) {
	if err != nil {
		panic(err)
	}
}

func generateRecords(random *rand.Rand, recordCount int) (records []string) {
	for i := range recordCount {
		size := random.IntN(100)
		if random.IntN(200) == 0 { // around and above the block size
			size = 16<<10<<random.IntN(3) - random.IntN(64)
		}
		records = append(records, strings.Repeat(strconv.Itoa(i%10), size))
	}
	return records
}

// writeRecords writes a file with up to maxBatchSize records in each Write.
func writeRecords(w io.Writer, random *rand.Rand, records []string, maxBatchSize int) {
	file, err := intermediate.Format{}.NewFile(w, "")
	checkError(err)
	for len(records) > 0 {
		var data []byte
		for range min(1+random.IntN(maxBatchSize), len(records)) {
			data, records = intermediate.AppendRecord(data, []byte(records[0])), records[1:]
		}
		_, err = file.Write(data)
		checkError(err)
	}
	checkError(file.Close())
}

func readRecords(t *testing.T, source input.Source, splitSize int64) (records []string, err error) {
	plan, err := input.NewPlan(t.Context(), []input.Source{source}, input.Options{SplitSize: splitSize, Workers: 1})
	if err != nil {
		return nil, err
	}
	scheduler := plan.Schedule(t.Context(), plan.Splits)
	defer scheduler.Close()
	for {
		work, err := scheduler.Next(nil)
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		for section, err := range work.Sections() {
			if err == nil {
				err = intermediate.ReadSection(section, func(record string) error { records = append(records, record); return nil })
			}
			if err != nil {
				return nil, err
			}
		}
	}
}

func newSource(data []byte) input.Source {
	return input.Source{Layout: intermediate.Layout(), Files: []input.File{{Name: "part", Size: int64(len(data)), Data: bytes.NewReader(data)}}}
}

func TestPropertyRoundTripAtAnySplitSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, recordCount := range []int{0, 1, 5, 1500} {
		records := generateRecords(random, recordCount)
		var file bytes.Buffer
		writeRecords(&file, random, records, 50)
		// Every size for the small files, and about 60 for the large one.
		for splitSize := 1 + file.Len()/500; splitSize <= file.Len()+1; splitSize += 1 + splitSize/10*(recordCount/1500) {
			if actual, err := readRecords(t, newSource(file.Bytes()), int64(splitSize)); err != nil || !slices.Equal(actual, records) {
				t.Fatalf("split size %d: expected %d records, got %d, %v", splitSize, len(records), len(actual), err)
			}
		}
	}
}

func TestPropertyBytesAreIndependentOfWriteSizes(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 2))
		records := generateRecords(random, 3000)
		encodeFile := func(maxBatchSize int) []byte {
			var file bytes.Buffer
			writeRecords(&file, random, records, maxBatchSize)
			return bytes.ReplaceAll(file.Bytes(), file.Bytes()[:16], nil) // the marker is random
		}
		if expected := encodeFile(1); !bytes.Equal(encodeFile(20), expected) || !bytes.Equal(encodeFile(10_000), expected) {
			t.Errorf("seed %d: the file depends on write sizes", seed)
		}
	}
}

func TestPropertyCorruptionNeverChangesRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	records := generateRecords(random, 700)
	var file bytes.Buffer
	writeRecords(&file, random, records, 50)
	data := file.Bytes()
	for offset := range data {
		// Each header byte, and a sample of the rest.
		if !bytes.Contains(data[max(offset-31, 0):min(offset+16, len(data))], data[:16]) && random.IntN(1000) > 0 {
			continue
		}
		corrupted := bytes.Clone(data)
		corrupted[offset] ^= 1 << random.IntN(8)
		for _, splitSize := range []int64{0, 10_000} {
			if actual, err := readRecords(t, newSource(corrupted), splitSize); err == nil && !slices.Equal(actual, records) {
				t.Fatalf("offset %d, split size %d: expected an error or %d records, got %d", offset, splitSize, len(records), len(actual))
			}
		}
	}
}

func TestTruncatedStreamIsNotEOF(t *testing.T) {
	var file bytes.Buffer
	writeRecords(&file, rand.New(rand.NewPCG(4, 4)), []string{"record"}, 1)
	for size := 1; size < file.Len(); size++ {
		if _, err := intermediate.ReadBlock(bytes.NewReader(file.Bytes()[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d of %d bytes: expected io.ErrUnexpectedEOF, got %v", size, file.Len(), err)
		}
	}
}

func TestPropertyStoreIsReadableDuringEviction(t *testing.T) {
	for seed := range uint64(8) {
		pool, directory := memory.NewPool(256<<10<<seed), t.TempDir()
		store := intermediate.NewStore(pool, func() (storage.TempFile, error) { return os.CreateTemp(directory, "") })
		files := make([][]string, 3)
		var wg sync.WaitGroup
		for i := range files {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				w, err := store.Create(t.Context(), strconv.Itoa(i))
				checkError(err)
				files[i] = generateRecords(random, 5000)
				writeRecords(w, random, files[i], 100)
				checkError(w.Close())
			})
		}
		wg.Wait()
		for range 2 {
			wg.Go(func() {
				if actual, err := readRecords(t, store.GetSource(), 100_000); err != nil || !slices.Equal(actual, slices.Concat(files...)) {
					t.Errorf("seed %d: the records differ from those written; error %v", seed, err)
				}
			})
		}
		var reservation memory.Reservation
		for step := range int64(64) {
			pool.TryResize(&reservation, pool.Capacity()/64*(step+1))
		}
		reservation.Release()
		wg.Wait()
		spilledBytes := store.GetSpilledBytes()
		if store.Close(); spilledBytes == 0 || pool.Used() != 0 {
			t.Errorf("seed %d: expected a spill and an empty pool, got %d bytes spilled and %d used", seed, spilledBytes, pool.Used())
		}
	}
}
