package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

// The environment variables and the log file of launch.sh.
const (
	// taskVariable is "PID STAGE PHASE NUMBER MIB CORES", followed by an exit status
	// if the process is to report the crash of an earlier one.
	taskVariable      = "RIFFLE_TASK"
	directoryVariable = "RIFFLE_TASK_DIR"
	logName           = "riffle-log"

	taskFieldCount = 6
)

// loadTask returns the task that launch.sh started this process for, or nil. It exits
// if the task's spec is unreadable.
var loadTask = sync.OnceValue(func() *Task {
	fields := strings.Fields(os.Getenv(taskVariable))
	if len(fields) < taskFieldCount || fields[0] != strconv.Itoa(os.Getpid()) {
		return nil
	}
	t, err := openTask(os.Getenv(directoryVariable), fields[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "riffle:", err)
		os.Exit(1)
	}
	if len(fields) > taskFieldCount {
		t.crashStatus = fields[taskFieldCount]
	}
	return t
})

// RestoreArgs sets os.Args[1:] to the client's arguments if this process is a task.
// launch.sh passes none, since any of them may be a secret and every user of a node
// can read its process list. It must be called once, before main.
func RestoreArgs() {
	if t := loadTask(); t != nil {
		os.Args = slices.Concat(os.Args[:1], t.spec.Args[1:])
	}
}

// Join returns the task that launch.sh started this process for, or nil. For a task
// it takes ownership of the frame descriptors, starts heartbeats and limits GOMAXPROCS.
// It must be called at most once.
func Join(fsys func() storage.FS) *Task {
	t := loadTask()
	if t == nil {
		return nil
	}
	t.useClientHadoopConf()
	if t.crashStatus != "" {
		os.Exit(t.fail(context.Background(), fsys(), describeCrash(t.crashStatus, t.logPath)))
	}
	t.in, t.out = openPipes()
	go t.sendHeartbeats(openStatusPipe(), fsys)
	// A container may have one core of many, and threads cost memory.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), t.Workers+1))
	return t
}

// openTask returns the task whose working directory is dir, an absolute path.
func openTask(dir string, args []string) (*Task, error) {
	t := &Task{logPath: filepath.Join(dir, logName)}
	var mib int64
	if _, err := fmt.Sscan(strings.Join(args, " "), &t.stage, &t.Phase, &t.Number, &mib, &t.Workers); err != nil {
		return nil, fmt.Errorf("%s: parsing %q: %w", taskVariable, args, err)
	}
	err := t.spec.readFile(filepath.Join(dir, SpecFile))
	t.bundle, t.TempDir = filepath.Join(dir, BundleDirectory), cmp.Or(t.spec.TempDir, dir)
	t.Memory, t.Workers = GetBudget(mib), cmp.Or(t.spec.Workers, max(t.Workers, 1))
	if t.spec.Memory > 0 {
		t.Memory = min(t.Memory, t.spec.Memory)
	}
	return t, err
}

// GetBudget returns the memory budget of a task that has taskMiB. It is three quarters: the
// rest is for overruns, and for commands that the task starts.
func GetBudget(taskMiB int64) int64 { return max(taskMiB, MinTaskMiB) << 20 * 3 / 4 }

func getTaskMiB(budget int64) (mib int) {
	if budget == 0 {
		return defaultTaskMiB
	}
	return max(int((budget*4/3+1<<20-1)>>20), MinTaskMiB)
}

// The memory that a task has in its container, in MiB.
const (
	MinTaskMiB     = 172 // for the smallest budget that can be kept
	defaultTaskMiB = 1536
)

// Context returns a context that also ends if the backend dies.
func (t *Task) Context(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		waitForHangup()
		cancel()
	}()
	return ctx
}

// Exit ends the process, after telling the client of an error. An attempt that was
// stopped from outside has nothing to tell.
func (t *Task) Exit(ctx context.Context, fsys storage.FS, err error) {
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", t.taskID, err)
	if ctx.Err() != nil {
		os.Exit(exitExplained)
	}
	os.Exit(t.fail(ctx, fsys, err))
}

// describeCrash returns the error of an attempt that exited with status, from its log.
func describeCrash(status, logPath string) error {
	what := "the program exited with status " + status
	if status == "137" {
		what = "the program was killed, perhaps for taking more memory than its container has"
	}
	log, err := os.Open(logPath)
	if err != nil {
		return errors.New(what)
	}
	defer log.Close()
	const window = 256 << 10
	_, _ = log.Seek(-window, io.SeekEnd) // a shorter log is read from its start
	data, _ := io.ReadAll(log)
	return errors.New(strings.TrimSpace(what + "\n" + extractCrashMessage(string(data))))
}

// extractCrashMessage returns the start of a Go crash report, or else the log's last lines.
func extractCrashMessage(log string) string {
	const keep = 12
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		if strings.HasPrefix(lines[i], "panic: ") || strings.HasPrefix(lines[i], "fatal error: ") {
			return strings.Join(lines[i:min(i+keep, len(lines))], "\n")
		}
	}
	return strings.Join(lines[max(len(lines)-keep, 0):], "\n")
}
