package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// A tableFile is an input of the table workloads.
type tableFile struct {
	name string
	// create writes the file, which is missing, into the session's directory.
	create func(ctx context.Context, s *session) error
}

// provideTable creates file unless it exists.
func (s *session) provideTable(ctx context.Context, file tableFile) error {
	return s.makeMissing(file.name, func() error { return file.create(ctx, s) })
}

func newGeneratedTable(set data.Set) tableFile {
	return tableFile{set.Name, func(_ context.Context, s *session) error { return set.Generate(s.dir, s.scale) }}
}

// newDerivedTable has DuckDB copy source, in the format that the extension of name implies.
func newDerivedTable(name string, source tableFile, orderBy string) tableFile {
	return tableFile{name, func(ctx context.Context, s *session) error {
		if err := s.provideTable(ctx, source); err != nil {
			return err
		}
		return s.createWithEngine(ctx, duckdb("COPY (FROM '$IN' "+orderBy+") TO '$OUT'"), source.name, name)
	}}
}

// convertTable returns a CSV file's rows in format.
func convertTable(source tableFile, format string) tableFile {
	if format == "csv" {
		return source
	}
	return newDerivedTable(strings.TrimSuffix(source.name, "csv")+format, source, "")
}

// sortTable returns a CSV file's rows in the order of columns.
func sortTable(source tableFile, columns string) tableFile {
	return newDerivedTable(strings.TrimSuffix(source.name, ".csv")+"-sorted.csv", source, "ORDER BY "+columns)
}

// minTPCHScaleFactor is the smallest scale factor at which every query returns rows.
const minTPCHScaleFactor = 0.01

func newTPCHTable(tableName, format string) tableFile {
	generator := tool{"tpchgen-cli", func(ctx context.Context, s *session) (string, error) {
		python, err := s.program(ctx, pythonTool)
		return quote(filepath.Join(filepath.Dir(python), "tpchgen-cli")), err
	}}
	name := tableName + "." + format
	return tableFile{name, func(ctx context.Context, s *session) error {
		args := fmt.Sprintf("%s --quiet --scale-factor %g --tables %s --output-dir $TMPDIR", format, max(s.scale, minTPCHScaleFactor), tableName)
		return s.createWithEngine(ctx, engine{tool: generator, args: args}, "", name)
	}}
}

// createWithEngine runs an engine that writes the file name in the scratch directory,
// and moves that file among the inputs.
func (s *session) createWithEngine(ctx context.Context, creator engine, in, name string) error {
	staged := path.Join(s.scratch(), name)
	if err := s.clearScratch(); err != nil {
		return err
	}
	if _, err := s.runEngine(ctx, workload{}, creator, in, staged); err != nil {
		return err
	}
	return os.Rename(s.path(staged), s.path(name))
}
