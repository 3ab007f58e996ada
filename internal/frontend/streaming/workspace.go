package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// A workspace is the private directories and the environment of one task's commands.
type workspace struct {
	*run
	task *task.Task
	name string // "m_000003"
	// file is the task's input. It is "" in a reduce task.
	file string
	root string
	env  []string
	// err is a failure in a function that receives pairs, and so cannot return it.
	err error
	// discardCounters is set while --check repeats a command.
	discardCounters bool
}

// The directories of a workspace: where commands run, their TMPDIR, and where they put
// files for the job's output.
const workDirectory, tempDirectory, outputDirectory = "work", "tmp", "output"

// runInWorkspace runs a task's commands, and keeps the files that they add to the output.
func (r *run) runInWorkspace(t *task.Task, runCommands func(*workspace) error) (err error) {
	w := &workspace{run: r, task: t, name: fmt.Sprintf("r_%06d", t.Partition)}
	scratch, err := r.getScratchPath(w.task)
	if err != nil {
		return w.wrapError(err)
	}
	if w.root, err = os.MkdirTemp(scratch, ""); err != nil {
		return w.wrapError(err)
	}
	defer os.RemoveAll(w.root)
	w.setEnvironment()
	if err := w.linkFiles(); err != nil {
		return w.wrapError(err)
	}
	// A reducer that cannot start should not wait for the maps to find that out.
	if err := r.checkCommandsOnce(w); err != nil {
		return err
	}
	if err := runCommands(w); err != nil {
		return err
	}
	return w.wrapError(w.copyOutputFiles())
}

func (w *workspace) getPath(directory string) string { return filepath.Join(w.root, directory) }

// wrapError names the task. It names no record: the one being written to a command
// is seldom the one that it is reading.
func (w *workspace) wrapError(err error) error {
	switch {
	case err == nil:
		return nil
	case w.task.Stage.Partitions > 0 && w.task.Work == nil:
		return &task.Error{Phase: "reduce", Err: fmt.Errorf("partition %d: %w", w.task.Partition, err)}
	}
	return &task.Error{Phase: "map", File: w.file, Err: err}
}

// linkFiles links the shipped files into the working directory. So that a job works as it
// does under Hadoop's local runner, it links the local files that commands name too.
func (w *workspace) linkFiles() error {
	links := map[string]string{}
	for _, command := range w.listCommands() {
		for _, word := range splitWords(command.line) {
			if _, err := os.Stat(word); err == nil && filepath.IsLocal(word) && filepath.Clean(word) != "." {
				name, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(word)), "/")
				links[name], _ = filepath.Abs(name)
			}
		}
	}
	shipped := w.task.Env.Side
	for _, name := range shipped.Names() {
		links[name], _ = filepath.Abs(filepath.Join(shipped.Dir(), name))
	}
	var err error
	for _, directory := range []string{workDirectory, tempDirectory, outputDirectory} {
		err = cmp.Or(err, os.Mkdir(w.getPath(directory), 0o700))
	}
	for name, target := range links {
		err = cmp.Or(err, os.Symlink(target, filepath.Join(w.getPath(workDirectory), name)))
	}
	return err
}

func (w *workspace) setEnvironment() {
	taskProperties := map[string]string{"mapreduce.task.ismap": "false"}
	extra := w.reduceEnv
	if work := w.task.Work; work != nil {
		w.name, extra, taskProperties["mapreduce.task.ismap"] = "m"+w.name[1:], w.mapEnv, "true"
		for _, part := range work.Parts() { // there is one, unless the job is being checked
			if w.file = input.Name(part.Path); !part.Pipe && (part.Start > 0 || part.End < part.Size) {
				w.file += fmt.Sprintf(" (bytes %d to %d)", part.Start, part.End)
			}
			taskProperties["mapreduce.map.input.file"] = formatPathURI(part.Path)
			taskProperties["mapreduce.map.input.start"] = strconv.FormatInt(part.Start, 10)
			taskProperties["mapreduce.map.input.length"] = strconv.FormatInt(part.End-part.Start, 10)
		}
	}
	taskProperties["mapreduce.task.partition"] = strconv.Itoa(w.task.Partition)
	taskProperties["mapreduce.task.id"] = "task_" + w.ID + "_" + w.name
	taskProperties["mapreduce.task.attempt.id"] = "attempt_" + w.ID + "_" + w.name + "_0"
	taskProperties["mapreduce.task.output.dir"] = formatPathURI(w.getPath(outputDirectory))

	w.env = os.Environ()
	for _, variable := range extra {
		w.env = append(w.env, os.ExpandEnv(variable))
	}
	w.env = slices.Concat(w.env, w.jobEnv, w.buildVariables(taskProperties), w.Env, []string{"PWD=" + w.getPath(workDirectory), "TMPDIR=" + w.getPath(tempDirectory)})
}

// maxVariableSize is just under what Linux lets one variable hold.
const maxVariableSize = 127 << 10

// buildJobVariables returns the part of the environment that all tasks share.
func (r *run) buildJobVariables() []string {
	all := map[string]string{}
	maps.Copy(all, r.Properties)
	inputs := make([]string, len(r.Inputs))
	for i, path := range r.Inputs {
		inputs[i] = formatPathURI(path)
	}
	if list := strings.Join(inputs, ","); len(list) < maxVariableSize {
		all["mapreduce.input.fileinputformat.inputdir"] = list
	}
	all["mapreduce.output.fileoutputformat.outputdir"] = formatPathURI(r.Output)
	all["mapreduce.job.id"], all[reducesKey], all[mapsKey] = "job_"+r.ID, strconv.Itoa(r.reduceCount), strconv.Itoa(r.Maps)
	return r.buildVariables(all)
}

// buildVariables turns properties into environment variables, under old names too.
func (r *run) buildVariables(properties map[string]string) (env []string) {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		value := properties[key]
		if r.maxVariableLength >= 0 {
			value = value[:min(len(value), r.maxVariableLength)]
		}
		if env = append(env, toVariableName(key)+"="+value); oldNames[key] != "" {
			env = append(env, toVariableName(oldNames[key])+"="+value)
		}
	}
	return env
}

func toVariableName(property string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, property)
}

// formatPathURI formats a path as Hadoop does: "file:/tmp/a b", with nothing escaped.
func formatPathURI(path string) string {
	scheme, _, local := storage.SplitURL(path)
	if scheme != "" && scheme != "file" || path == "-" {
		return path
	}
	local, _ = filepath.Abs(local)
	return "file:" + filepath.ToSlash(local)
}

// copyOutputFiles adds the files in the task's output directory to the job's.
func (w *workspace) copyOutputFiles() error {
	directory := os.DirFS(w.getPath(outputDirectory))
	return fs.WalkDir(directory, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := fs.Stat(directory, name); err != nil || !info.Mode().IsRegular() {
			return errors.Join(fmt.Errorf("%s in mapreduce_task_output_dir is not a file", name), err)
		}
		source, err := directory.Open(name)
		if err != nil {
			return err
		}
		defer source.Close()
		destination, err := w.task.Create(name)
		if err != nil {
			return err
		}
		defer destination.Abort()
		if _, err := io.Copy(destination, source); err != nil {
			return err
		}
		return destination.Close()
	})
}
