package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/internal/memory"
)

// Run runs job as the process's main work: it holds the Go heap to the memory
// budget too, and tells standard error how the job went.
func (o *Options) Run(ctx context.Context, job riffle.Runner) error {
	config := o.Config
	if config.Storage == nil {
		config.Storage = o.storage()
	}
	if task := getClusterTask(); task != nil && o.OnCluster() {
		o.runTask(ctx, task, job, config)
	}
	if err := o.chooseEngine(&config); err != nil {
		return err
	}
	if info, err := os.Stdout.Stat(); config.Stdout == nil && err == nil && !info.Mode().IsRegular() {
		config.Stdout = interrupt.Writer(ctx, os.Stdout)
	}
	tuneCollector(config.Memory)
	if os.Getenv("GOMAXPROCS") == "" {
		memory.AddIOProcessors()
	}
	finish, err := o.display.start(&config)
	if err != nil {
		return err
	}
	if o.Report, err = job.Run(ctx, config); o.Report != nil {
		o.describeCommand(o.Report)
	}
	return errors.Join(err, finish(o.Report))
}

func tuneCollector(total int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		total = cmp.Or(total, memory.DefaultTotal())
		memory.LimitProcess(total)
		memory.AdviseHugeHeap(total)
	}
	raiseGCPercent()
}

func raiseGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}
