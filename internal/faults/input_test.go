package faults

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func stored(name, text string) []byte {
	if !strings.HasSuffix(name, ".gz") {
		return []byte(text)
	}
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	_, _ = io.WriteString(w, text) // a Builder never fails
	_ = w.Close()
	return []byte(packed.String())
}

// Whenever an input changes, the job fails and names it, or gives the result of
// the file as it was.
func TestInputChanges(t *testing.T) {
	const records = 20_000
	before, after := lines(1, records), lines(2, records)
	for how, change := range map[string]func(path string) error{
		"shrinks":   func(path string) error { return os.Truncate(path, int64(len(before)/2)) },
		"deleted":   os.Remove,
		"rewritten": func(path string) error { return os.WriteFile(path, stored(path, after), 0o600) },
		"replaced": func(path string) error {
			return errors.Join(os.WriteFile(path+"~", stored(path, after), 0o600), os.Rename(path+"~", path))
		},
	} {
		failures := 0
		for _, name := range []string{"in.txt", "in.txt.gz"} {
			for _, at := range []int64{1, records / 2} {
				dir := t.TempDir()
				path := dir + "/" + name
				Check(t, os.WriteFile(path, stored(path, before), 0o600))
				Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
				var seen atomic.Int64
				var out strings.Builder
				job := riffle.Job[string, struct{}]{MapOnly: true, Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, struct{})) error {
					if emit(line, struct{}{}); seen.Add(1) == at {
						return change(path)
					}
					return nil
				})}
				_, err := job.Run(t.Context(), riffle.Config{Inputs: []string{path}, Output: dir + "/out", SplitSize: 1 << 20, Workers: 2})
				files := Files(t, storage.Local{}, dir+"/out")
				for i := range len(files) {
					out.WriteString(files[fmt.Sprintf("part-m-%05d", i)])
				}
				if err == nil && out.String() != before || err != nil && (files != nil || !strings.Contains(err.Error(), path)) {
					t.Errorf("%s %s at record %d: %d bytes of output; %v", name, how, at, out.Len(), err)
				}
				if err != nil {
					failures++
				}
			}
		}
		if failures == 0 {
			t.Errorf("no job noticed a file that %s", how)
		}
	}
}
