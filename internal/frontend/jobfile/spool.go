package jobfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/storage"
)

// isPipe reports whether path can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// hasPipe reports whether some of an input can be read only once.
func hasPipe(source *table.Source) bool {
	_, isSpooled := source.Pipe.(*io.SectionReader)
	return source.Pipe != nil && !isSpooled || slices.ContainsFunc(source.Paths, isPipe)
}

// rewindSpools precedes each attempt.
func (j *Job) rewindSpools() {
	for _, source := range j.sources {
		if spool, ok := source.Pipe.(*io.SectionReader); ok {
			source.Pipe = io.NewSectionReader(spool.Outer())
		}
	}
}

// spoolFiles are the temporary copies of a job's pipes.
type spoolFiles []*os.File

// spoolPipes copies the job's pipes to temporary files, if its plan may need another attempt. The
// caller must remove the files, even after an error.
func (j *Job) spoolPipes(ctx context.Context, config riffle.Config) (files spoolFiles, err error) {
	if !j.mayRerun || j.IsOnCluster {
		return nil, nil
	}
	for _, source := range j.sources {
		if !hasPipe(source) {
			continue
		}
		if source.Pipe != nil {
			file, size, err := files.addCopy(ctx, config.TempDir, source.Pipe)
			if err != nil {
				return files, err
			}
			source.Pipe = io.NewSectionReader(file, 0, size)
			_ = os.Remove(file.Name()) // where an open file can be removed, not even a crash leaves it
		}
		source.Paths = slices.Clone(source.Paths)
		for i, path := range source.Paths {
			if isPipe(path) {
				if source.Paths[i], err = files.addCopyOfPath(ctx, config, path); err != nil {
					return files, fmt.Errorf("%s: %w", input.Name(path), err)
				}
			}
		}
	}
	return files, nil
}

// addCopyOfPath returns the path of the copy.
func (f *spoolFiles) addCopyOfPath(ctx context.Context, config riffle.Config, path string) (string, error) {
	pipe := cmp.Or[io.Reader](config.Stdin, os.Stdin)
	if path != "-" {
		opened, err := storage.Local{}.Open(ctx, path)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		pipe = opened
	}
	file, _, err := f.addCopy(ctx, config.TempDir, pipe)
	if err != nil {
		return "", err
	}
	return file.Name(), nil
}

func (f *spoolFiles) addCopy(ctx context.Context, directory string, pipe io.Reader) (file *os.File, size int64, err error) {
	if directory == "" {
		directory = storage.DefaultTempDir()
	}
	path, err := storage.LocalPath(directory)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err == nil {
		file, err = os.CreateTemp(path, "riffle-pipe-")
	}
	if err != nil {
		return nil, 0, storage.TempError(directory, err)
	}
	*f = append(*f, file)
	size, err = io.Copy(file, interrupt.Reader(ctx, pipe))
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == file.Name() {
		err = storage.TempError(directory, err)
	}
	return file, size, err
}

func (f spoolFiles) remove() {
	for _, file := range f {
		_ = file.Close() // nothing reads it any more
		_ = os.Remove(file.Name())
	}
}
