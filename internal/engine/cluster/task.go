package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/storage"
)

// Task is one attempt at a map or reduce. As an engine, it does that much of a job.
type Task struct {
	// Memory, Workers and TempDir are what the task may use.
	Memory  int64
	Workers int
	TempDir string

	taskID
	stage  int
	spec   spec
	bundle string // the directory that the backend unpacked it in
	in     io.Reader
	out    io.Writer

	// crashStatus is the exit status of an earlier process, if this one is only to
	// report that crash from logPath.
	crashStatus, logPath string
}

func (t *Task) dir() string { return getStageDirectory(t.spec.AttemptsDirectory, t.stage) }

// Shipped fills in a value that the client had in [Engine.Shipped].
func (t *Task) Shipped(name string, into any) error {
	data, ok := t.spec.Shipped[name]
	if !ok {
		return fmt.Errorf("the client shipped nothing named %q; the program must take the same course in every process", name)
	}
	return decode(data, into)
}

// findInputs prepares to read the splits that are on a shared disk.
func (a *attempt) findInputs(ctx context.Context, splits []input.Split) error {
	for _, split := range splits {
		for i := range split.Parts {
			part := &split.Parts[i]
			scheme, _, path := storage.SplitURL(part.Path)
			if scheme != "" && scheme != "file" {
				continue
			}
			var info storage.Info
			var err error
			if !filepath.IsAbs(path) { // mappers see the path as the user wrote it
				err = os.Chdir(a.spec.WorkingDir)
			}
			if err == nil {
				info, err = a.job.Env.FS.Stat(ctx, part.Path)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("the cluster's nodes cannot see the input %s; put it on HDFS, S3 or a disk that all nodes share, as in hdfs:///path", part.Path)
			} else if err != nil {
				return err
			}
			if sharedVersion(info.Version) == sharedVersion(part.Version) {
				part.Version = info.Version
			}
		}
	}
	return nil
}

// sharedVersion keeps the size and time that end a local file's version. The
// device and inode before them differ from one machine's mount to another's.
func sharedVersion(version string) string {
	fields := strings.Split(version, ":")
	return strings.Join(fields[max(len(fields)-2, 0):], ":")
}
