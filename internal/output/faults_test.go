package output_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-mr/riffle/internal/output"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var (
	kinds    = []Kind{Disk, HDFS, Objects}
	oldFiles = map[string]string{"part-00000": "old 0", "part-00001": "old 1", "k=a/part-00000": "old a", "_SUCCESS": ""}
	newFiles = map[string]string{"part-00000": "new 0", "part-00002": "new 2", "k=b/part-00000": "new b", "_SUCCESS": ""}
	errFault = errors.New("injected fault")
)

const out = "/jobs/day/out"

// job writes files as an output directory. One of them comes from an attempt.
func job(ctx context.Context, fsys storage.FS, path string, overwrite bool, files map[string]string) error {
	f, err := output.Begin(ctx, fsys, path, output.Options{Overwrite: overwrite})
	if err != nil {
		return err
	}
	defer f.Abort()
	attempt := output.NewAttempt(fsys, f.Attempts())
	for i, name := range slices.Sorted(maps.Keys(files))[1:] {
		create := f.Create
		if i == 0 {
			create = attempt.Create
		}
		if err := write(ctx, create, name, files[name]); err != nil {
			return err
		}
	}
	id, err := attempt.Finish(ctx)
	if err == nil {
		err = f.Promote(ctx, id)
	}
	if err != nil {
		return err
	}
	return f.Commit(ctx)
}

func write(ctx context.Context, create func(context.Context, string) (storage.Writer, error), name, text string) error {
	w, err := create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	return w.Close()
}

// eachCall runs a job once for each of its calls to the store, with that call
// failing, and all after it too if the fault is fatal.
func eachCall(t *testing.T, fatal bool, check func(t *testing.T, kind Kind, rerun func() (*Memory, error), before map[string]string)) {
	for _, kind := range kinds {
		for _, before := range []map[string]string{nil, oldFiles} {
			t.Run(fmt.Sprint(kind, "/overwrite=", before != nil), func(t *testing.T) {
				for n, reached := 1, true; reached && !t.Failed(); n++ {
					var failed string
					check(t, kind, func() (*Memory, error) {
						m, calls := NewMemory(kind), 0
						if before != nil {
							Check(t, job(t.Context(), m.FS(), out, false, before))
						}
						m.Fault = func(op, path string) error {
							if calls++; calls == n {
								failed = op + " " + path
							}
							if calls == n || fatal && calls > n {
								return errFault
							}
							return nil
						}
						err := job(t.Context(), m.FS(), out, true, newFiles)
						m.Fault, reached = nil, calls >= n
						return m, err
					}, before)
					if t.Failed() || !reached && n < 20 {
						t.Errorf("at call %d, %s", n, failed)
					}
				}
			})
		}
	}
}

// litter returns what is beside the output.
func litter(t *testing.T, fsys storage.FS, path string) (names []string) {
	entries, _ := fsys.List(t.Context(), storage.Dir(path))
	for _, e := range entries {
		if storage.Base(e.Path) != storage.Base(path) {
			names = append(names, e.Path)
		}
	}
	return names
}

// nextRun starts and gives up a job, which clears up after dead ones.
func nextRun(t *testing.T, fsys storage.FS, path string) {
	t.Helper()
	f, err := output.Begin(t.Context(), fsys, path, output.Options{Overwrite: true})
	Check(t, err)
	f.Abort()
	if left := litter(t, fsys, path); left != nil {
		t.Errorf("the next run left %q", left)
	}
}

func TestFailEachCall(t *testing.T) {
	eachCall(t, false, func(t *testing.T, _ Kind, run func() (*Memory, error), want map[string]string) {
		m, err := run()
		if err == nil {
			want = newFiles
		} else if !errors.Is(err, errFault) || !strings.Contains(err.Error(), "/jobs/day") {
			t.Errorf("the error lacks its cause or place: %v", err)
		}
		if got := Files(t, m.FS(), out); !maps.Equal(got, want) {
			t.Errorf("after %v, the output is %q", err, got)
		}
		for name := range Files(t, m.FS(), "/jobs/day") {
			if !strings.HasPrefix(name, "out/") && name != ".out.riffle/lock" { // left if deleting it is what failed
				t.Errorf("%s is left", name)
			}
		}
		nextRun(t, m.FS(), out)
	})
}

// After each kill, the clean-up is itself killed, ever later, until it gets through.
func TestKillOrCutPowerAtEachCall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	eachCall(t, true, func(t *testing.T, kind Kind, run func() (*Memory, error), before map[string]string) {
		rounds := 1
		if kind == Disk {
			rounds = 12
		}
		for round := range rounds {
			m, err := run()
			check := func(settled bool) {
				got := Files(t, m.FS(), out)
				_, marked := got["_SUCCESS"]
				// Only a disk can replace a directory in one step.
				if between := err != nil && kind != Disk && !settled && !marked; !between &&
					!maps.Equal(got, newFiles) && (err == nil || !maps.Equal(got, before)) {
					t.Errorf("after %v, the output is %q", err, got)
				}
			}
			for limit, done := 0, false; !done; limit += 1 + random.IntN(4) {
				if m.Restart(); round > 0 {
					m.CutPower(random)
				}
				check(false)
				calls := 0
				m.Fault = func(string, string) error {
					if calls++; calls > limit {
						return errFault
					}
					return nil
				}
				if f, err := output.Begin(t.Context(), m.FS(), out, output.Options{Overwrite: true}); err == nil {
					f.Abort()
					done = true
				} else if limit > 500 {
					t.Fatal(err)
				}
			}
			m.Restart()
			nextRun(t, m.FS(), out)
			check(true)
		}
	})
}

func TestCancelAtEachCall(t *testing.T) {
	for _, kind := range kinds {
		for n, calls := 1, 1; calls >= n-1; n++ {
			m := NewMemory(kind)
			Put(t, m.FS(), out, oldFiles)
			ctx, cancel := context.WithCancel(t.Context())
			calls = 0
			m.Fault = func(string, string) error {
				if calls++; calls == n {
					cancel()
				}
				return nil
			}
			want, err := newFiles, job(ctx, m.FS(), out, true, newFiles)
			if m.Fault = nil; err != nil {
				want = oldFiles
			}
			if got := Files(t, m.FS(), out); !maps.Equal(got, want) || litter(t, m.FS(), out) != nil {
				t.Fatalf("%s, call %d: after %v, the directory holds %q", kind, n, err, Files(t, m.FS(), "/jobs"))
			}
			cancel()
		}
	}
}

func checkRace(t *testing.T, fsys storage.FS, path string) {
	var winners []map[string]string
	var mu sync.Mutex
	var jobs sync.WaitGroup
	for i := range 3 {
		jobs.Go(func() {
			files := map[string]string{"_SUCCESS": "", "part-00000": fmt.Sprint(i), fmt.Sprint("part-00001", i): "x"}
			err := job(t.Context(), fsys, path, false, files)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				winners = append(winners, files)
			} else if !strings.Contains(err.Error(), "another run") && !strings.Contains(err.Error(), "already exists") {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	if got := Files(t, fsys, path); len(winners) != 1 || !maps.Equal(got, winners[0]) {
		t.Errorf("%d jobs won, and the output is %q", len(winners), got)
	}
}

func TestRace(t *testing.T) {
	for range 10 {
		checkRace(t, storage.Local{}, t.TempDir()+"/out")
		for _, kind := range kinds {
			m := NewMemory(kind)
			m.Fault = func(string, string) error { runtime.Gosched(); return nil }
			checkRace(t, m.FS(), out)
		}
	}
}

func TestLiveRunIsLeftAlone(t *testing.T) {
	for _, kind := range kinds {
		m := NewMemory(kind)
		f, err := output.Begin(t.Context(), m.FS(), out, output.Options{})
		Check(t, err)
		Check(t, write(t.Context(), f.Create, "part-00000", "mine"))
		if err := job(t.Context(), m.FS(), out, true, newFiles); !errors.Is(err, storage.ErrLocked) {
			t.Errorf("%s: the second run: %v", kind, err)
		}
		if Check(t, f.Commit(t.Context())); Files(t, m.FS(), out)["part-00000"] != "mine" {
			t.Errorf("%s: the first run's file is gone", kind)
		}
	}
}

func TestStalledRunCannotCommit(t *testing.T) {
	for _, kind := range []Kind{HDFS, Objects} {
		m := NewMemory(kind)
		stalled, err := output.Begin(t.Context(), m.FS(), out, output.Options{Overwrite: true})
		Check(t, err)
		Check(t, write(t.Context(), stalled.Create, "swept", "x"))
		m.Restart()
		next, err := output.Begin(t.Context(), m.FS(), out, output.Options{})
		Check(t, err)
		Check(t, write(t.Context(), next.Create, "part-00000", "next"))
		if err := stalled.Commit(t.Context()); err == nil || !strings.Contains(err.Error(), "stalled") {
			t.Errorf("%s: got %v", kind, err)
		}
		Check(t, next.Commit(t.Context()))
		if got := Files(t, m.FS(), out); len(got) != 2 || got["part-00000"] != "next" {
			t.Errorf("%s: the output is %q", kind, got)
		}
	}
}
