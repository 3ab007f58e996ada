//go:build linux

package cluster_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

// The test binary is also, by the name that it is given, a job program and a
// stand-in for Hadoop's commands.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "job":
		jobMain()
	case "own-flags":
		ownFlagsMain()
	case "mapred", "hadoop":
		os.Exit(mockHadoop(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// jobMain is "job NAME [flags] INPUT... OUTPUT".
func jobMain() {
	fmt.Println("what a program prints must not reach the shuffle")
	var options cli.Options
	cmd := &cobra.Command{Use: "job", RunE: func(cmd *cobra.Command, args []string) error {
		if err := options.SetPaths(args[1:]); err != nil {
			return err
		}
		var err error
		if label, err = cli.Ship("label", func() (string, error) { return os.Getenv("CLIENT_LABEL"), nil }); err != nil {
			return err
		}
		if args[0] == "fickle" && os.Getenv("CLIENT_LABEL") != "" {
			options.Partitions = 2
		}
		options.SingleFile = filepath.Ext(options.Output) == ".csv" || filepath.Ext(options.Output) == ".gz"
		return options.Run(cmd.Context(), jobs[args[0]])
	}}
	options.AddFlags(cmd.Flags())
	cli.Execute(cmd)
}

// ownFlagsMain is "own-flags -label TEXT [-password TEXT] [-token TEXT] [-require VARIABLE] -- [flags] INPUT... OUTPUT".
// It uses its arguments, environment and standard streams before it calls package cli.
func ownFlagsMain() {
	flags := flag.NewFlagSet("own-flags", flag.ExitOnError)
	label, required := flags.String("label", "", ""), flags.String("require", "PATH", "")
	password, token := flags.String("password", "", ""), flags.String("token", "", "")
	check(flags.Parse(os.Args[1:]))
	if os.Getenv(*required) == "" {
		log.Fatal(*required, " is not set")
	}
	prefix := fmt.Sprintf("%q %s %s %s ", *label, *password, *token, os.Getenv("TZ"))
	fmt.Println(prefix, string(must(io.ReadAll(os.Stdin))))
	os.Args = append([]string{os.Args[0]}, flags.Args()...)
	if os.Getenv("CLIENT_LABEL") == "" { // in a task
		if commandLine := must(os.ReadFile("/proc/self/cmdline")); bytes.Count(commandLine, []byte{0}) != 1 {
			log.Fatalf("expected no arguments on the task's command line, got %q", commandLine)
		}
		check(os.Chdir("/"))
	}
	cli.Main(riffle.Job[string, string]{Map: visits(func(c *riffle.Context, v visit, emit func(string, string)) {
		emit(v.User, prefix+c.Setting("db.password")+c.Setting("token"))
	})})
}

// label is known only to the client.
var label string

// A visit is a line of input: "user page seconds".
type visit struct {
	User, Page string
	Seconds    int
}

func visits[K, V any](fn func(c *riffle.Context, v visit, emit func(K, V))) riffle.Mapper[K, V] {
	return riffle.Lines(func(c *riffle.Context, line string, emit func(K, V)) error {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			return riffle.Reject(errors.New("not three fields"))
		}
		seconds, err := strconv.Atoi(fields[2])
		if err == nil {
			fn(c, visit{fields[0], fields[1], seconds}, emit)
		}
		return err
	})
}

type userPage struct{ User, Page string }

var (
	long  = riffle.Named[string, int]("long", text.Output{})
	heavy = riffle.Named[string, int]("heavy/part", text.Output{})
	greet = riffle.Load("greeting", io.ReadAll)
)

// totals has a struct key, a combiner, a Go partitioner, counters and named
// outputs in both phases.
var totals = riffle.Job[userPage, int]{
	Map: visits(func(c *riffle.Context, v visit, emit func(userPage, int)) {
		hold(c, "map")
		if c.Count("visits", v.Page, 1); v.Seconds > 990 {
			long.Emit(c, v.User, v.Seconds)
		}
		emit(userPage{v.User, v.Page}, v.Seconds)
	}),
	Combine:   riffle.Sum[int],
	Partition: riffle.PartitionFunc(3, func(k userPage, n int) int { return int(k.User[len(k.User)-1]) % n }),
	Reduce: riffle.Reduce(func(c *riffle.Context, k userPage, sums iter.Seq[int], emit func(userPage, int)) error {
		hold(c, "reduce")
		for sum := range sums {
			if c.Count("visits", "seconds", int64(sum)); sum > 5000 {
				heavy.Emit(c, k.User, sum)
			}
			emit(k, sum)
		}
		return nil
	}),
}

func byUser(_ *riffle.Context, v visit, emit func(string, visit)) { emit(v.User, v) }

func crashing(how func()) riffle.Runner {
	return riffle.Job[string, int]{Map: visits(func(*riffle.Context, visit, func(string, int)) { how() })}
}

var jobs = map[string]riffle.Runner{
	"totals": totals,
	"fickle": totals,
	"in-order": riffle.Job[string, string]{Map: visits(func(c *riffle.Context, v visit, emit func(string, string)) {
		emit(v.Page, fmt.Sprint(c.File(), "@", c.Offset(), label, c.Setting("db.password")))
	})},
	"secondary": riffle.Job[string, visit]{
		Map: visits(byUser), Partition: riffle.Hash[string](4), SortValues: riffle.Descending(func(v visit) int { return v.Seconds / 100 }),
	},
	"total-order": riffle.Job[string, visit]{Map: visits(byUser), Partition: riffle.TotalOrder[string](5)},
	"folders": riffle.Job[string, visit]{
		Map: visits(byUser), Partition: riffle.Hash[string](2), Folders: []riffle.Folder[string]{{Column: "last", Value: func(user string) string { return user[len(user)-1:] }}},
	},
	"map-only": riffle.Job[string, visit]{Map: visits(byUser), MapOnly: true},
	"large-values": riffle.Job[int, string]{Partition: riffle.Hash[int](2), Map: visits(func(_ *riffle.Context, v visit, emit func(int, string)) {
		if v.Seconds == 999 {
			emit(len(v.User), strings.Repeat(v.User, 200_000))
		}
	})},
	"chain": riffle.Job[string, int]{
		Map: riffle.After(totals, func(c *riffle.Context, k userPage, sum int, emit func(string, int)) error {
			emit(string(greet.Get(c))+k.Page, sum)
			return nil
		}),
		Partition: riffle.TotalOrder[string](2),
	},
	"panic":  crashing(func() { go panic("on another goroutine"); time.Sleep(time.Minute) }),
	"fatal":  crashing(func() { log.Fatal("no database") }),
	"vanish": crashing(func() { os.Exit(0) }),
}

var announced sync.Once

// hold keeps a task waiting for as long as the directory in -D gate has a file named
// for its phase, and says so with a file "PHASE-PID".
func hold(c *riffle.Context, phase string) {
	gate := c.Setting("gate")
	if gate == "" {
		return
	}
	announced.Do(func() {
		_ = os.WriteFile(filepath.Join(gate, fmt.Sprint(phase, "-", os.Getpid())), nil, 0o666)
		for c.Err() == nil {
			if _, err := os.Stat(filepath.Join(gate, phase)); err != nil {
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
}
