package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/internal/memory"
)

func TestBytesDoNotDependOnWorkersOrMemory(t *testing.T) {
	var row everything
	encoder, err := parquet.Output{}.NewEncoder(new(none), &row)
	if err != nil {
		t.Fatal(err)
	}
	var rows, expected []byte
	for _, row = range randomRows(2000) {
		if rows, err = encoder.Append(rows, false); err != nil {
			t.Fatal(err)
		}
	}
	for _, budget := range []memory.Budget{memory.NewBudget(1<<30, 1), memory.NewBudget(1<<30, 8), memory.NewBudget(128<<20, 8)} {
		var output bytes.Buffer
		account := budget.NewGroup(t.Context(), 1)[0]
		w, err := encoder.NewFile(&memory.Writer{Writer: &output, Account: account}, "")
		for size := 0; size < 30<<20 && err == nil; size += len(rows) {
			_, err = w.Write(rows)
		}
		if err = errors.Join(err, w.Close()); err != nil || budget.Pool.Used() != 0 {
			t.Fatalf("%d bytes are still reserved, error %v", budget.Pool.Used(), err)
		}
		if account.Close(); expected == nil {
			expected = output.Bytes()
		} else if !bytes.Equal(output.Bytes(), expected) {
			t.Errorf("%d workers and %d bytes of memory give a different file", budget.Workers, budget.Total)
		}
	}
}

func TestLargeRowGroupIsReadInWindows(t *testing.T) {
	expected := randomRows(3000)
	data := file(t, slices.Concat(expected, expected)...)
	readRows := func(maxRecord int) (maxReserved int64) {
		section := binarytest.Section(data, 0, len(data))
		section.MaxRecord = maxRecord
		section.Reserve = func(size int64) error { maxReserved = max(maxReserved, size); return nil }
		reader, err := parquet.Input[everything]{}.NewReader(t.Context(), section)
		var rows, batch []everything
		for err == nil {
			batch, err = reader.Read()
			rows = append(rows, batch...)
		}
		if errors.Is(err, io.EOF) {
			err = reader.Close()
		}
		sameRows(t, rows, slices.Concat(expected, expected), err)
		return maxReserved
	}
	if windowed, whole := readRows(16<<10), readRows(16<<20); windowed >= whole {
		t.Errorf("reserved %d bytes with windows, expected less than %d", windowed, whole)
	}
}

func TestFewerReadersRunWhenMemoryIsShort(t *testing.T) {
	type row struct{ Text string }
	const workerCount = 4
	directory, data := t.TempDir(), file(t, row{strings.Repeat("x", 16<<20)})
	for _, name := range []string{"a", "b", "c", "d"} {
		if err := os.WriteFile(filepath.Join(directory, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Each mapper holds its reader until all have started, or until the timeout.
	countConcurrentReaders := func(config riffle.Config, timeout time.Duration) (maxCount int) {
		var mu sync.Mutex
		count, allStarted := 0, make(chan struct{})
		job := riffle.Job[int, int]{MapOnly: true, Map: riffle.Read(parquet.Input[row]{}, func(*riffle.Context, row, func(int, int)) error {
			mu.Lock()
			count++
			if maxCount = max(maxCount, count); count == workerCount {
				close(allStarted)
			}
			mu.Unlock()
			select {
			case <-allStarted:
			case <-time.After(timeout):
			}
			mu.Lock()
			defer mu.Unlock()
			count--
			return nil
		})}
		config.Inputs, config.Output, config.Workers, config.SplitSize = []string{directory}, filepath.Join(t.TempDir(), "out"), workerCount, int64(len(data))
		if _, err := job.Run(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		return maxCount
	}
	if count := countConcurrentReaders(riffle.Config{Memory: 2 << 30}, 10*time.Second); count != workerCount {
		t.Errorf("2 GiB: expected %d concurrent readers, got %d", workerCount, count)
	}
	if count := countConcurrentReaders(riffle.Config{Memory: 128 << 20}, 100*time.Millisecond); count >= workerCount {
		t.Errorf("128 MiB: expected fewer than %d concurrent readers, got %d", workerCount, count)
	}
}
