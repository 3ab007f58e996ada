package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// A session runs workloads one after another.
type session struct {
	options
	report    *report
	root      string // the checkout
	dir       string // the inputs' directory, where commands run
	work      string // this session's own directory, relative to dir
	prepared  map[string]func() (string, error)
	generated []string // inputs that this session made, relative to dir
}

func measureAll(ctx context.Context, o options, chosen []workload, r *report) error {
	s, err := newSession(ctx, o, r)
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.path(s.work))

	for i, w := range chosen {
		if o.generate {
			if _, err := s.provideInput(ctx, w); err != nil {
				return err
			}
			continue
		}
		result, err := s.measure(ctx, w)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", w.name, err), s.discardInputs(nil))
		}
		r.Results = append(r.Results, result)
		if err := errors.Join(r.save(o.json), s.discardInputs(chosen[i+1:])); err != nil {
			return err
		}
	}
	return nil
}

func newSession(ctx context.Context, o options, r *report) (*session, error) {
	r.Machine, r.Peers = machine(), map[string]string{}
	s := &session{options: o, report: r, prepared: map[string]func() (string, error){}}
	var err error
	if s.root, err = output(ctx, "go", "list", "-m", "-f", "{{.Dir}}"); err != nil {
		return nil, err
	}
	if s.dir, err = filepath.Abs(o.data); err != nil {
		return nil, err
	}
	if o.scale != 1 {
		s.dir = s.path(fmt.Sprint("scale-", o.scale))
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(s.dir, "run-")
	s.work = filepath.Base(work)
	return s, err
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

// scratch holds one run's output and temporary files.
func (s *session) scratch() string { return path.Join(s.work, "scratch") }
func (s *session) out() string     { return path.Join(s.scratch(), "out") }

// measure runs the engines in turn, round after round, so that a slow spell
// of the machine falls on all of them. The first round's outputs are checked.
// An engine's failure is part of the result, not an error.
func (s *session) measure(ctx context.Context, w workload) (result, error) {
	res := result{Group: w.group, Workload: w.name}
	in, err := s.provideInput(ctx, w)
	if err != nil {
		return res, err
	}
	var v outputVerifier = &tableVerifier{shape: w.result}
	if w.tables == nil && w.result.columnKinds != "" {
		v = &floatVerifier{tableVerifier{shape: w.result}}
	} else if w.tables == nil {
		if v, err = newVerifier(w.expect, s.path(w.input.Name)); err != nil {
			return res, err
		}
	}
	// Reading the inputs loads them into the page cache.
	for name := range strings.FieldsSeq(in) {
		byteCount, _, err := scanFiles(s.path(name))
		if err != nil {
			return res, err
		}
		res.InputBytes += byteCount
	}
	for _, c := range w.engines {
		res.Entries = append(res.Entries, entry{Engine: c.name})
	}
	for round := range s.repeats {
		for i, c := range w.engines {
			e := &res.Entries[i]
			if e.Failure != "" || e.Refusal != "" || round > 0 && e.Seconds[0] > s.slow.Seconds() {
				continue
			}
			used, err := s.execute(ctx, w, c, in, s.out())
			switch {
			case err != nil || round > 0 || used.refusal != "" || w.isUnchecked:
			case w.tables == nil:
				err = s.verifyOutput(ctx, v, c.name, &res)
			case len(w.engines) > 1:
				err = v.check(c.name, s.path(s.out()))
			}
			if ctx.Err() != nil {
				return res, context.Cause(ctx)
			}
			if err != nil {
				e.Failure = err.Error()
				log.Printf("%-26s %-16s FAILED: %v", w.name, c.name, err)
				continue
			}
			e.addRun(used)
			log.Printf("%-26s %-16s %8.3f s %8.3f s CPU %6d MiB %s", w.name, c.name, used.Seconds, used.CPUSeconds, used.peakBytes>>20, used.refusal)
		}
		if res.OutputBytes > 0 && (round == 0 || res.WriteSeconds[0] <= s.slow.Seconds()) {
			seconds, err := s.measureSyncedWrite(res.OutputBytes)
			if err != nil {
				return res, err
			}
			res.WriteSeconds = append(res.WriteSeconds, seconds)
		}
	}
	res.Checked = v.isCompared()
	return res, nil
}

func (e *entry) addRun(used usage) {
	if len(e.Seconds) == 0 || used.Seconds < slices.Min(e.Seconds) {
		e.Profile = used.profile
	}
	e.Seconds, e.CPUSeconds = append(e.Seconds, used.Seconds), append(e.CPUSeconds, used.CPUSeconds)
	e.PeakBytes, e.Refusal = max(e.PeakBytes, used.peakBytes), used.refusal
}

// verifyOutput passes the last run's output to v, and records the size of the
// workload's first output. DuckDB converts Parquet to CSV with a header.
func (s *session) verifyOutput(ctx context.Context, v outputVerifier, engineName string, res *result) error {
	out := s.out()
	byteCount, isParquet, err := scanFiles(s.path(out))
	if err != nil {
		return err
	}
	res.OutputBytes = cmp.Or(res.OutputBytes, byteCount)
	if isParquet {
		pattern := out
		if info, err := os.Stat(s.path(out)); err == nil && info.IsDir() {
			pattern += "/part*"
		}
		out += ".csv"
		toText := duckdb("COPY (FROM read_parquet('$IN')) TO '$OUT' (FORMAT csv)")
		if _, err := s.runEngine(ctx, workload{}, toText, pattern, out); err != nil {
			return err
		}
	}
	return v.check(engineName, s.path(out))
}

// scanFiles reads the files under root, and returns their total size and whether any is Parquet.
func scanFiles(root string) (byteCount int64, isParquet bool, err error) {
	buffered := bufio.NewReaderSize(nil, 1<<20)
	err = eachFile(root, func(_ string, r io.Reader) error {
		buffered.Reset(r)
		magic, _ := buffered.Peek(4) // a shorter file is not Parquet
		isParquet = isParquet || string(magic) == "PAR1"
		n, err := buffered.WriteTo(io.Discard)
		byteCount += n
		return err
	})
	return byteCount, isParquet, err
}

// provideInput returns the space-separated names of the workload's inputs, creating those that are missing.
func (s *session) provideInput(ctx context.Context, w workload) (string, error) {
	if w.tables != nil {
		var names []string
		for _, file := range w.tables {
			if err := s.provideTable(ctx, file); err != nil {
				return "", err
			}
			names = append(names, file.name)
		}
		return strings.Join(names, " "), nil
	}
	generate := func(set data.Set) error {
		return s.makeMissing(set.Name, func() error { return set.Generate(s.dir, s.scale) })
	}
	err := generate(w.input)
	if err == nil && w.side.Name != "" {
		err = generate(w.side)
	}
	if err != nil || w.convertTo == "" {
		return w.input.Name, err
	}
	return w.convertTo, s.makeMissing(w.convertTo, func() error {
		return s.createWithEngine(ctx, w.converter, w.input.Name, w.convertTo)
	})
}

func (s *session) makeMissing(name string, create func() error) error {
	if _, err := os.Stat(s.path(name)); err == nil {
		return nil
	}
	log.Printf("generating %s", s.path(name))
	s.generated = append(s.generated, name)
	return create()
}

func (s *session) discardInputs(remaining []workload) error {
	for _, name := range s.generated {
		needs := func(w workload) bool {
			return w.input.Name == name || w.side.Name == name || w.convertTo == name ||
				slices.ContainsFunc(w.tables, func(file tableFile) bool { return file.name == name })
		}
		if s.discard && !slices.ContainsFunc(remaining, needs) {
			if err := os.RemoveAll(s.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// clearScratch removes the last run's files.
func (s *session) clearScratch() error {
	return errors.Join(os.RemoveAll(s.path(s.scratch())), os.Mkdir(s.path(s.scratch()), 0o777))
}

// resetScratch removes the last run's files and waits for the disk, so that neither
// its dirty pages nor its deletion is charged to the next run.
func (s *session) resetScratch() error {
	defer syncDisks()
	return s.clearScratch()
}

// program returns the start of a tool's command, preparing it on first use.
func (s *session) program(ctx context.Context, t tool) (string, error) {
	if s.prepared[t.name] == nil {
		s.prepared[t.name] = sync.OnceValues(func() (string, error) { return t.prepare(ctx, s) })
	}
	return s.prepared[t.name]()
}

// Files that an engine may write in the scratch directory.
const (
	timingFile = "timing.json" // a usage, which replaces the times of the whole process
	reportFile = "report.json" // Riffle's JSON report
	reportFlag = "--report $TMPDIR/" + reportFile
)

// usage holds the measurements of one run.
type usage struct {
	Seconds, CPUSeconds float64
	peakBytes           int64
	refusal             string
	profile             *profile
}

// execute runs an engine once, in an empty scratch directory.
func (s *session) execute(ctx context.Context, w workload, c engine, in, out string) (usage, error) {
	if err := s.resetScratch(); err != nil {
		return usage{}, err
	}
	used, err := s.runEngine(ctx, w, c, in, out)
	if err != nil {
		return used, err
	}
	var job *jobReport
	err = errors.Join(s.decodeScratchFile(timingFile, &used), s.decodeScratchFile(reportFile, &job))
	if job != nil {
		used.profile = newProfile(*job, runtime.NumCPU())
	}
	return used, err
}

// decodeScratchFile decodes a JSON file into value, if the file exists.
func (s *session) decodeScratchFile(name string, value any) error {
	encoded, err := os.ReadFile(s.path(path.Join(s.scratch(), name)))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}

func (s *session) runEngine(ctx context.Context, w workload, c engine, in, out string) (usage, error) {
	program, err := s.program(ctx, c.tool)
	if err != nil {
		return usage{}, err
	}
	script := strings.NewReplacer(
		"$IN", in, "$SIDE", w.side.Name, "$OUT", out, "$TMPDIR", s.scratch(), "$CORES", strconv.Itoa(runtime.NumCPU()),
	).Replace(program + " " + c.args)
	if w.openFiles > 0 {
		script = fmt.Sprintf("ulimit -n %d; %s", w.openFiles, script)
	}

	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var messages strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &messages, &messages
	cmd.Env = append(os.Environ(), "LC_ALL=C", "ROOT="+s.root, "TMPDIR="+s.path(s.scratch()))
	isolate(cmd)
	start := time.Now()
	err = cmd.Run()
	used := usage{Seconds: time.Since(start).Seconds()}
	state := cmd.ProcessState
	if err != nil {
		if !w.allowRefusal || state.ExitCode() != 1 || !strings.Contains(messages.String(), "raise --memory") {
			return usage{}, fmt.Errorf("%w\n%s", errors.Join(ctx.Err(), err), tail(messages.String()))
		}
		used.refusal = tail(messages.String())
	}
	used.CPUSeconds, used.peakBytes = (state.UserTime() + state.SystemTime()).Seconds(), peakBytes(state)
	return used, nil
}

// measureSyncedWrite times writing byteCount bytes from memory to one file, and syncing it.
func (s *session) measureSyncedWrite(byteCount int64) (float64, error) {
	if err := s.resetScratch(); err != nil {
		return 0, err
	}
	// Random bytes keep the storage from compressing or skipping the blocks.
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block) // it never returns an error
	start := time.Now()
	out, err := os.Create(s.path(s.out()))
	if err != nil {
		return 0, err
	}
	for remaining := byteCount; remaining > 0 && err == nil; remaining -= int64(len(block)) {
		_, err = out.Write(block[:min(remaining, int64(len(block)))])
	}
	err = errors.Join(err, out.Sync(), out.Close())
	return time.Since(start).Seconds(), err
}

func machine() string {
	description := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(cpuinfo)) {
		if name, model, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			description += ", " + strings.TrimSpace(model)
			break
		}
	}
	return description + ", " + runtime.Version()
}
