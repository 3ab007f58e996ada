package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/engine/cluster"
	"github.com/riffle-mr/riffle/internal/engine/spark"
	"github.com/riffle-mr/riffle/internal/engine/yarn"
)

// commandLine is copied before main can change os.Args.
var commandLine = slices.Clone(os.Args)

// main may parse its own flags before it calls this package, so a task needs its
// arguments by then. In any other process this does nothing.
func init() { cluster.RestoreArgs() }

// getClusterTask returns the task that a cluster started this process for, or nil.
// Every entry point of the package calls it before it uses storage or runs a job.
var getClusterTask = sync.OnceValue(func() *cluster.Task { return cluster.Join(new(Options).storage) })

// placement is where a command line says that a job is to run.
type placement struct {
	engine, master, binary string
	conf                   map[string]string
}

func (p *placement) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.engine, "engine", "local", "`where` to run: local, yarn or spark; on a cluster, --memory and --workers are for each task")
	flags.StringVar(&p.master, "master", "", "Spark's master `URL` (default: spark-submit's own)")
	flags.Var((*settings)(&p.conf), "conf", "a setting for Spark; repeatable")
	flags.StringVar(&p.binary, "cluster-binary", "", "a Linux build of this program, as a `file`, for a cluster whose nodes differ from this machine")
}

// OnCluster reports whether the flags send the job to a cluster.
func (o *Options) OnCluster() bool { return o.placement.engine != "" && o.placement.engine != "local" }

// submitted is set by the first run on a cluster. A task could not tell two apart.
var submitted atomic.Bool

// chooseEngine sets the engine that the flags ask for.
func (o *Options) chooseEngine(config *riffle.Config) error {
	p := &o.placement
	e := cluster.Engine{Program: p.binary, Args: commandLine, Shipped: shipped, Memory: config.Memory, Workers: config.Workers}
	switch {
	case p.engine == "yarn":
		e.Backend = yarn.Backend{}
	case p.engine == "spark":
		e.Backend = &spark.Backend{Master: p.master, Conf: p.conf}
	case o.OnCluster():
		return Usagef("there is no engine named %q; choose local, yarn or spark", p.engine)
	}
	switch {
	case p.engine != "spark" && (p.master != "" || p.conf != nil):
		return Usagef("--master and --conf are for --engine spark; give Hadoop's properties with -D")
	case e.Backend == nil && p.binary != "":
		return Usagef("--cluster-binary is for --engine yarn and --engine spark")
	case e.Backend == nil:
		return nil
	case config.Check:
		return Usagef("--check tests a sample on this machine; leave out --engine")
	case submitted.Swap(true):
		return errors.New("a program can run only one job on a cluster; chain jobs with riffle.After")
	}
	config.Engine = e
	return nil
}

// runTask does this process's task of the job, and exits.
func (o *Options) runTask(ctx context.Context, t *cluster.Task, job riffle.Runner, config riffle.Config) {
	ctx = t.Context(ctx)
	config.Engine, config.Memory, config.Workers, config.TempDir = t, t.Memory, t.Workers, t.TempDir
	o.TempDir = t.TempDir // S3 reads it when it is first used
	tuneCollector(config.Memory)
	_, err := job.Run(ctx, config)
	t.Exit(ctx, config.Storage, err)
}
