package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/report"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/storage"
)

// prepareReports checks the files of --report, and returns what writes them.
func prepareReports(paths []string, config *riffle.Config) (save func(*riffle.Report) error, err error) {
	writers := make([]func(io.Writer, *riffle.Report) error, len(paths))
	for i, path := range paths {
		switch strings.ToLower(filepath.Ext(path)) {
		case ".json":
			writers[i] = report.WriteJSON
		case ".html", ".htm":
			writers[i] = report.WriteHTML
		default:
			return nil, Usagef("--report %s: give a name that ends in .html or .json", path)
		}
		if err := checkSideOutput("--report", path, config, isReport); err != nil {
			return nil, err
		}
	}
	return func(r *riffle.Report) (errs error) {
		for i, path := range paths {
			var b bytes.Buffer
			err := writers[i](&b, r)
			if err == nil {
				err = os.WriteFile(path, b.Bytes(), 0o666)
			}
			if err != nil {
				errs = errors.Join(errs, fmt.Errorf("writing the report: %w", err))
			}
		}
		return errs
	}, nil
}

func isReport(r io.Reader) bool { return holds(r, 512, `"`+stats.Format+`"`) }

// startProfile starts the profile of --cpuprofile, and returns what ends and writes it.
func startProfile(path string, config *riffle.Config) (save func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	if config.Engine != nil {
		return nil, Usagef("--cpuprofile cannot see into a cluster's tasks; profile a local run on part of the input")
	}
	if err := checkSideOutput("--cpuprofile", path, config, isProfile); err != nil {
		return nil, err
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return nil, fmt.Errorf("--cpuprofile: %w", err)
	}
	return func() error {
		pprof.StopCPUProfile()
		if err := os.WriteFile(path, profile.Bytes(), 0o666); err != nil {
			return fmt.Errorf("writing the profile: %w", err)
		}
		return nil
	}, nil
}

func isProfile(r io.Reader) bool {
	const unit = "\x32\x0bnanoseconds" // as an entry of the profile's string table
	inflated, err := gzip.NewReader(r)
	return err == nil && holds(inflated, 16<<20, unit)
}

func holds(r io.Reader, within int64, text string) bool {
	start, _ := io.ReadAll(io.LimitReader(r, within)) // what cannot be read does not hold it
	return bytes.Contains(start, []byte(text))
}

// checkSideOutput finds out before any work whether a flag's file can be written
// afterwards. It lets a file be replaced only by one of its kind: if the flag's
// value was forgotten, path is the first input.
func checkSideOutput(flag, path string, config *riffle.Config, sameKind func(io.Reader) bool) error {
	if scheme, _, _ := storage.SplitURL(path); scheme != "" {
		return Usagef("%s writes a local file; give a path, not a URL", flag)
	}
	if config.Output != "" && config.Output != "-" && isInside(config.Output, path) {
		if config.SingleFile {
			return Usagef("%s %s would replace the output; choose another name", flag, path)
		}
		return Usagef("%s %s is in the output directory, where it would be taken for data; put it elsewhere", flag, path)
	}
	info, err := os.Stat(path)
	exists, mode := err == nil, os.O_RDWR
	switch {
	case !exists:
		mode |= os.O_CREATE | os.O_EXCL
	case !info.Mode().IsRegular():
		return Usagef("%s %s: that is not a file; choose another name", flag, path)
	}
	f, err := os.OpenFile(path, mode, 0o666)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	foreign := exists && info.Size() > 0 && !sameKind(f)
	if err = f.Close(); !exists {
		err = os.Remove(path)
	}
	if foreign {
		return Usagef("%s %s would replace a file that %[1]s did not write; choose another name, or remove it", flag, path)
	}
	return err
}

// isInside reports whether path is in directory, after symbolic links are resolved.
func isInside(directory, path string) bool {
	directory, directoryErr := storage.Local{}.Canonical(context.Background(), directory)
	path, pathErr := storage.Local{}.Canonical(context.Background(), path)
	relative, err := filepath.Rel(directory, path)
	return errors.Join(directoryErr, pathErr, err) == nil && filepath.IsLocal(relative)
}
