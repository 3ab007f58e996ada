package typed

import (
	"sort"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/task"
)

// A mergeFinder moves through sorted files. A key's rows are read again for each find, so they
// need not fit in memory.
type mergeFinder struct {
	*keyCoder
	stage  *task.Stage
	assign func() int

	partition    int
	seeker       *intermediate.Seeker
	closeFile    func() error
	cached       intermediate.Window
	cachedOffset int64

	// first is at the first row whose key is not below sortKey, and cursor at the next to yield.
	sortKey       []byte
	first, cursor intermediate.Window
}

func (f *mergeFinder) find(key unsafe.Pointer) bool {
	sortKey := f.encodeKey(key)
	if partition := f.assign(); partition != f.partition {
		f.open(partition)
		f.search(0, sortKey)
	} else if sortKey < string(f.sortKey) {
		f.search(0, sortKey)
	}
	// The next window is the likeliest to have the key, and after that a search is cheaper.
	for readCount := 0; !f.skipLowerKeys(sortKey); readCount++ {
		end := f.first.End
		if readCount == 1 {
			f.search(end, sortKey)
		} else {
			f.first = f.readWindow(end)
		}
		if f.first.End == end {
			break
		}
	}
	f.sortKey, f.cursor = append(f.sortKey[:0], sortKey...), f.first
	return true
}

// skipLowerKeys reports whether first still has a row, once those below sortKey are dropped.
func (f *mergeFinder) skipLowerKeys(sortKey string) bool {
	payloads, step := f.first.Payloads, 1
	for ; step <= len(payloads) && f.getStoredKey(payloads[step-1]) < sortKey; step *= 2 {
		payloads = payloads[step:]
	}
	if step > 1 {
		payloads = payloads[sort.Search(min(step-1, len(payloads)), func(i int) bool { return f.getStoredKey(payloads[i]) >= sortKey }):]
	}
	f.first.Payloads = payloads
	return len(payloads) > 0
}

func (f *mergeFinder) next() (payload string, ok bool) {
	if len(f.cursor.Payloads) == 0 {
		if f.cursor = f.readWindow(f.cursor.End); len(f.cursor.Payloads) == 0 {
			return "", false
		}
	}
	if payload = f.cursor.Payloads[0]; f.getStoredKey(payload) != string(f.sortKey) {
		return "", false
	}
	f.cursor.Payloads = f.cursor.Payloads[1:]
	return payload, true
}

// readWindow keeps the last window, which a key that spans two reads once for each of its finds.
func (f *mergeFinder) readWindow(offset int64) intermediate.Window {
	if offset != f.cachedOffset {
		var err error
		f.cached, err = f.seeker.ReadWindow(offset)
		f.failOn(err)
		f.cachedOffset = offset
	}
	return f.cached
}

func (f *mergeFinder) search(from int64, sortKey string) {
	offset, err := f.seeker.Search(from, func(payload string) bool { return f.getStoredKey(payload) < sortKey })
	f.failOn(err)
	f.first = f.readWindow(offset)
}

func (f *mergeFinder) open(partition int) {
	f.close()
	file, closeFile, err := f.worker.OpenBroadcast(f.stage, partition)
	f.failOn(err)
	f.partition, f.closeFile, f.cachedOffset = partition, closeFile, -1
	f.seeker, err = intermediate.NewSeeker(file)
	f.failOn(err)
}

func (f *mergeFinder) close() {
	if f.closeFile != nil {
		_ = f.closeFile() // it was only read
		f.closeFile = nil
	}
}
