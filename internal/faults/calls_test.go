package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/riffle-mr/riffle"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var errFault = errors.New("injected fault")

// A scenario is a job that overwrites /job/out on a store in memory.
type scenario struct {
	name     string
	kind     Kind
	job      riffle.Runner
	compress string
	shuffles bool
}

var scenarios = []scenario{
	{"chain", Disk, chainJob(), "gzip", true},
	{"sort", HDFS, sortJob, "", true},
	{"sort", Objects, sortJob, "lz4", true},
	{"map-only", Disk, riffle.Job[string, string]{Map: riffle.Lines(cutLine), MapOnly: true}, "", false},
}

func (s scenario) store(t *testing.T) *Memory {
	m := NewMemory(s.kind)
	Put(t, m.FS(), "/in", inputs)
	if tree, ok := m.FS().(storage.Tree); ok {
		Check(t, errors.Join(tree.Sync(t.Context(), "/in"), tree.Sync(t.Context(), "/")))
	}
	putOld(t, m.FS(), "/job/out")
	return m
}

func (s scenario) run(ctx context.Context, m *Memory) (*riffle.Report, error) {
	return s.job.Run(ctx, riffle.Config{
		Storage: m.FS(), Inputs: []string{"/in"}, Output: "/job/out", Overwrite: true, TempDir: "/temp",
		Compress: s.compress, Memory: smallMemory, Workers: 2, SplitSize: 100 << 10,
	})
}

// A call is the nth of its kind on a path. Workers' calls come in any order, so
// their place in the whole run would name a different one each time.
type call struct {
	op, path string
	n        int
}

var runIDs = regexp.MustCompile(`lease-.*|[0-9a-f]{16}`)

// watch sets a store's Fault to a function that is given each call.
func watch(m *Memory, see func(call) error) {
	counts := map[call]int{}
	m.Fault = func(op, path string) error {
		c := call{op: op, path: runIDs.ReplaceAllString(path, "ID")}
		counts[c]++
		c.n = counts[c]
		return see(c)
	}
}

// rehearse returns the output and the calls of a run with no fault.
func (s scenario) rehearse(t *testing.T) (want map[string]string, calls []call) {
	m := s.store(t)
	watch(m, func(c call) error {
		calls = append(calls, c)
		return nil
	})
	report, err := s.run(t.Context(), m)
	m.Fault = nil
	want = Files(t, m.FS(), "/job/out")
	if Check(t, err); spilled(report) != s.shuffles || len(want) < 3 {
		t.Fatalf("the job wrote %d files; it spilled: %v", len(want), spilled(report))
	}
	return want, calls
}

// A trial is one run, in which something happens at one call to the store.
type trial struct {
	*testing.T
	scenario
	*Memory
	number int
	want   map[string]string
	err    error
}

// eachCall has a trial for each call of each scenario. strike is given the trial's
// own call and all after it. A goroutine that outlives its run fails the trial.
func eachCall(t *testing.T, strike func(first bool, cancel func()) error, check func(trial)) {
	for _, s := range scenarios {
		t.Run(fmt.Sprint(s.name, "/", s.kind), func(t *testing.T) {
			t.Parallel()
			want, calls := s.rehearse(t)
			struck := 0
			for number, target := range calls {
				synctest.Test(t, func(t *testing.T) {
					t.Cleanup(func() {
						if t.Failed() {
							t.Logf("at the call %v", target)
						}
					})
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					m, reached := s.store(t), false
					watch(m, func(c call) error {
						if c == target {
							reached, struck = true, struck+1
						} else if !reached {
							return nil
						}
						return strike(c == target, cancel)
					})
					_, err := s.run(ctx, m)
					if m.Fault = nil; m.Unclosed() != 0 {
						t.Errorf("%d files are open after %v", m.Unclosed(), err)
					}
					check(trial{t, s, m, number, want, err})
				})
			}
			// The number of reads and writes of spills varies a little.
			if t.Logf("%d of %d calls", struck, len(calls)); struck < len(calls)*3/4 {
				t.Error("too few of the calls were made again")
			}
		})
	}
}

// checkClean checks a run that lived to clean up.
func (t trial) checkClean(cause error) {
	if t.err != nil {
		if t.want = oldFiles; !errors.Is(t.err, cause) {
			t.Errorf("the error lacks its cause: %v", t.err)
		}
	}
	checkOneOf(t.T, Files(t, t.FS(), "/job/out"), t.want)
	for name := range Files(t, t.FS(), "/") {
		// An empty lock file stays if deleting it is what failed.
		if !strings.HasPrefix(name, "in/") && !strings.HasPrefix(name, "job/out/") && storage.Base(name) != "lock" {
			t.Errorf("%s is left after %v", name, t.err)
		}
	}
}

func TestEachCallFails(t *testing.T) {
	eachCall(t, func(first bool, _ func()) error {
		if first {
			return errFault
		}
		return nil
	}, func(t trial) {
		if t.checkClean(errFault); t.err != nil && !strings.Contains(" "+t.err.Error(), " /") {
			t.Errorf("the error names no path: %v", t.err)
		}
	})
}

func TestCancelAtEachCall(t *testing.T) {
	eachCall(t, func(_ bool, cancel func()) error {
		cancel()
		return nil
	}, func(t trial) { t.checkClean(context.Canceled) })
}

func TestPowerCutAtEachCall(t *testing.T) {
	eachCall(t, func(bool, func()) error { return errFault }, func(t trial) {
		t.CutPower(rand.New(rand.NewPCG(uint64(t.number), 0)))
		got := Files(t, t.FS(), "/job/out")
		if _, marked := got["_SUCCESS"]; t.err == nil {
			checkOneOf(t.T, got, t.want)
		} else if marked || t.kind == Disk { // only a disk replaces a folder in one step
			checkOneOf(t.T, got, t.want, oldFiles)
		}
		// The next run restores and clears what this one left, even if it gets no further.
		quitter := chainJob()
		quitter.Map = riffle.After(riffle.Job[string, int]{Map: riffle.Lines(func(*riffle.Context, string, func(string, int)) error { return errFault })},
			func(*riffle.Context, string, int, func(string, int)) error { return nil })
		t.job = quitter
		if _, err := t.run(t.Context(), t.Memory); !errors.Is(err, errFault) {
			t.Fatal(err)
		}
		checkOneOf(t.T, Files(t, t.FS(), "/job/out"), t.want, oldFiles)
		checkOnly(t.T, t.FS(), "/job", "out")
		checkOnly(t.T, t.FS(), "/temp", "")
	})
}

// blockMarker tells the pages of an intermediate result from the runs of a shuffle.
var blockMarker = regexp.MustCompile(`=[A-Z2-7]{15}`)

func TestFlippedBitInTemporaryFile(t *testing.T) {
	s := scenarios[0]
	want, _ := s.rehearse(t)
	random, caught := rand.New(rand.NewPCG(5, 6)), map[bool]int{}
	for range 60 {
		m, spill, skip := s.store(t), random.IntN(2) == 0, random.IntN(2)
		m.Damage = func(path string, stored []byte) {
			if path == "/temp" && len(stored) > 0 && blockMarker.Match(stored) != spill {
				if skip--; skip == -1 {
					stored[random.IntN(len(stored))] ^= 1 << random.IntN(8)
				}
			}
		}
		_, err := s.run(t.Context(), m)
		got := Files(t, m.FS(), "/job/out")
		switch {
		case err == nil && maps.Equal(got, want): // the bit was in padding
		case err != nil && strings.Contains(err.Error(), "corrupt") && maps.Equal(got, oldFiles):
			caught[spill]++
		default:
			t.Fatalf("after %v, the output is %.20q", err, got)
		}
	}
	if caught[true] < 10 || caught[false] < 10 {
		t.Errorf("damage was found in %d spills and %d intermediate files", caught[true], caught[false])
	}
}
