package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// A task that cannot write to the work directory has only its exit status to say why.
// launch.sh knows these numbers.
const (
	exitExplained   = 111 // the cause is in the work directory
	exitUnseen      = 112
	exitDenied      = 113
	exitUnreachable = 114
	exitUnrunnable  = 115 // from launch.sh
	exitBeforeJoin  = 116 // from launch.sh
)

// A failure is why an attempt failed.
type failure struct {
	Cause string
	// Where is set for an error in user code. Its Err is Cause.
	Where *task.Error
}

// fail tells the client why a task failed, and returns the task's exit status.
func (t *Task) fail(ctx context.Context, fsys storage.FS, cause error) int {
	note := failure{Cause: cause.Error()}
	if e, ok := task.ToError(cause); ok { // a wrapped one would lose its wrapping
		where := *e
		where.Err = nil
		note = failure{e.Err.Error(), &where}
	}
	// Without the plan, this is not the client's directory, or no longer is.
	_, err := fsys.Stat(ctx, storage.Join(t.dir(), planName))
	if err == nil {
		err = post(ctx, fsys, storage.Join(t.dir(), failuresName), t.taskID, note)
	}
	switch {
	case err == nil:
		return exitExplained
	case errors.Is(err, fs.ErrNotExist):
		return exitUnseen
	case errors.Is(err, fs.ErrPermission):
		return exitDenied
	}
	return exitUnreachable
}

// explain puts a task's own reason in front of the backend's.
func (r *run) explain(ctx context.Context, dir string, backendErr error) error {
	status := 0
	if found := regexp.MustCompile(`failed with code (\d+)`).FindStringSubmatch(backendErr.Error()); found != nil {
		status, _ = strconv.Atoi(found[1])
	}
	var cause error
	switch status {
	case exitUnseen:
		cause = fmt.Errorf("the cluster's nodes cannot see the output %s; put it on HDFS, S3 or a disk that all nodes share, as in hdfs:///path", r.Output)
	case exitDenied:
		cause = fmt.Errorf("the cluster's tasks may not write beside the output %s; choose a directory that the account they run as can write", r.Output)
	case exitUnreachable:
		cause = fmt.Errorf("the cluster's nodes cannot reach or write the store that holds %s; check its address, and the credentials that they have", r.Output)
	case exitUnrunnable:
		cause = fmt.Errorf("the cluster's nodes cannot run the program, which is %s; build it for them with CGO_ENABLED=0 GOOS=linux and their GOARCH, and give it with --cluster-binary", r.bundle.platform)
	case exitBeforeJoin:
		cause = errors.New("the program failed on the cluster's nodes before it called package cli; its message is in the task's standard error, at the tracking URL. Every task runs main again, so load what only this machine has through cli.Ship")
	default:
		if cause = readFailure(ctx, r.Env.FS, dir); cause == nil {
			return backendErr
		}
	}
	if status == 0 { // the cause may be one that a retry got past
		return fmt.Errorf("%w\nEarlier, %w", backendErr, cause)
	}
	return cause
}

// readFailure returns the last error of the task that failed most often, or nil.
func readFailure(ctx context.Context, fsys storage.FS, dir string) error {
	notes, _ := listNotes(ctx, fsys, storage.Join(dir, failuresName)) // the backend's error stands in
	worstFirst := slices.SortedFunc(maps.Keys(notes), func(a, b taskID) int {
		return cmp.Or(len(notes[b])-len(notes[a]), notes[b][0].ModTime.Compare(notes[a][0].ModTime))
	})
	for _, id := range worstFirst {
		switch note, err := readNote[failure](ctx, fsys, notes[id]); {
		case err != nil:
		case note.Where != nil:
			note.Where.Err = errors.New(note.Cause)
			return note.Where
		default:
			return fmt.Errorf("%s: %s", id, note.Cause)
		}
	}
	return nil
}
