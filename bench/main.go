// Bench times Riffle beside its peers, as whole processes on generated data,
// checks that their outputs agree and prints Markdown tables.
//
//	go run ./bench [flags] [GROUP|WORKLOAD...]
//
// With no arguments it runs the reference group. See README.md for the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

type options struct {
	data, tools string
	only, skip  string
	scale       float64
	repeats     int
	slow        time.Duration
	timeout     time.Duration
	discard     bool
	generate    bool
	list, cpu   bool
	json, svg   string
	load        string
}

func main() {
	log.SetFlags(0)
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	var o options
	flag.StringVar(&o.data, "data", filepath.Join(cache, "riffle", "bench-data"), "`directory` that keeps the inputs, and holds outputs and spills")
	flag.StringVar(&o.tools, "tools", filepath.Join(cache, "riffle", "bench-tools"), "`directory` to install the peers in")
	flag.StringVar(&o.only, "only", "", "run only these `engines`, such as riffle*,duckdb")
	flag.StringVar(&o.skip, "skip", "", "leave out these `engines`, such as hadoop,spark")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of every input")
	flag.IntVar(&o.repeats, "repeats", 3, "runs of each engine")
	flag.DurationVar(&o.slow, "slow", 10*time.Second, "don't repeat an engine whose run takes longer than this")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "fail a run that takes longer than this")
	flag.BoolVar(&o.discard, "discard", false, "delete the inputs that this run generates, each after its last use")
	flag.BoolVar(&o.generate, "generate", false, "only generate the inputs")
	flag.BoolVar(&o.list, "list", false, "list the groups, workloads and engines")
	flag.BoolVar(&o.cpu, "cpu", false, "show CPU time, which is steadier on a busy machine")
	flag.StringVar(&o.json, "json", "", "save the results in this `file`, after each workload")
	flag.StringVar(&o.svg, "svg", "", "draw the first group's results in this `file`")
	flag.StringVar(&o.load, "load", "", "show the results saved in these `files` (a.json,b.json) instead of running")
	flag.Usage = func() {
		log.Print("Usage: go run ./bench [flags] [all|GROUP|WORKLOAD...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if o.scale <= 0 || o.repeats < 1 {
		log.Print("bench: -scale and -repeats must be above zero")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, o, flag.Args()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, o options, names []string) error {
	if o.list {
		printList(os.Stdout)
		return nil
	}
	var r report
	var err error
	if o.load != "" {
		err = r.load(commaList(o.load))
	} else {
		var chosen []workload
		if chosen, err = choose(names, commaList(o.only), commaList(o.skip)); err == nil {
			err = measureAll(ctx, o, chosen, &r)
		}
	}
	// Whatever was measured before an interruption is still shown.
	if len(r.Results) > 0 {
		if o.cpu {
			r.useCPUTime()
		}
		r.printTables(os.Stdout)
		if o.svg != "" {
			err = errors.Join(err, os.WriteFile(o.svg, r.chart(), 0o666))
		}
	}
	if n := r.failures(); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d failed", n))
	}
	return err
}

func commaList(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' })
}
