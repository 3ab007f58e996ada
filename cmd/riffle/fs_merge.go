package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/storage"
)

// mergeSampleBytes is how much of each part is read to find its format and header.
const mergeSampleBytes = 256 << 10

// mergeOptions holds the flags of getmerge.
type mergeOptions struct{ newline, skipEmpty, header, noHeader bool }

// A mergePart is one source file of getmerge.
type mergePart struct {
	storage.Info
	codec *compress.Codec
	// container names a binary format that cannot be concatenated, or is empty.
	container string
	// table is nil unless the part is CSV or TSV, and has a row.
	table *tableSample
	// skipBytes is the length of the decompressed prefix to omit.
	skipBytes int64
}

func (s *fsShell) getmerge() *cobra.Command {
	var options mergeOptions
	cmd := s.command("getmerge [flags] SOURCE... FILE", "Merge data files into one file, which replaces any old one", 2, func(args []string) error {
		if options.header && options.noHeader {
			return cli.Usagef("give either --header or --no-header")
		}
		target := args[len(args)-1]
		var files, directories []storage.Info
		err := s.each(args[:len(args)-1], func(_, path string) error {
			found, err := input.List(s.ctx, s.fs, path)
			files = append(files, found...)
			if info, err := s.fs.Stat(s.ctx, path); err == nil && info.Dir {
				directories = append(directories, info)
			}
			return err
		})
		if err == nil {
			err = s.checkMergeTarget(files, target)
		}
		if err != nil {
			return err
		}
		merge, err := s.planMerge(files, target, options)
		if err != nil {
			return err
		}
		if target == "-" || target == "/dev/stdout" {
			return merge(s.out)
		}
		return s.writeFile(s.ctx, target, append(directories, files...), merge)
	})
	cmd.Long = `Merges the data files of each SOURCE into FILE, which replaces any old one.

CSV and TSV files get one header, and Parquet files one footer. Other text is
concatenated. The extension of FILE selects its compression.`
	flags := cmd.Flags()
	flags.BoolVar(&options.header, "header", false, "each file starts with the same header row; write it once")
	flags.BoolVar(&options.noHeader, "no-header", false, "the first row of each file is data; keep every row")
	flags.BoolVar(&options.newline, "newline", false, "add a line break after each file")
	flags.BoolVar(&options.skipEmpty, "skip-empty", false, "add none after an empty file")
	return cmd
}

// checkMergeTarget refuses to replace a source, or the last match of a shell glob
// over a job's output, which is the target if FILE was forgotten.
func (s *fsShell) checkMergeTarget(files []storage.Info, target string) error {
	for _, file := range files {
		if same, err := s.sameFile(s.ctx, file.Path, target); err != nil {
			return err
		} else if same {
			return fmt.Errorf("%s is one of the files to merge; choose another name for the result", target)
		}
	}
	exists := func(path string) bool { _, err := s.fs.Stat(s.ctx, path); return err == nil }
	if len(files) > 0 && storage.Dir(files[0].Path) == storage.Dir(target) && exists(target) && exists(storage.Join(storage.Dir(target), output.Success)) {
		return fmt.Errorf("%s is in the job's output, and would be replaced; add the name of the result as the last argument", target)
	}
	return nil
}

// planMerge checks that files can be merged, and returns the function that does it.
func (s *fsShell) planMerge(files []storage.Info, target string, options mergeOptions) (func(io.Writer) error, error) {
	parts := make([]mergePart, len(files))
	var nonEmpty []*mergePart
	for i, file := range files {
		if parts[i].Info = file; file.Size > 0 || file.Stream {
			if err := s.inspectPart(&parts[i], target, options); err != nil {
				return nil, addPathToError(file.Path, err)
			}
			if parts[i].table != nil && len(nonEmpty) > 0 {
				parts[i].skipBytes = parts[i].table.bomBytes
			}
			nonEmpty = append(nonEmpty, &parts[i])
		}
	}
	if i := slices.IndexFunc(nonEmpty, func(p *mergePart) bool { return p.container != "" }); i >= 0 {
		return s.planContainerMerge(nonEmpty, nonEmpty[i], options)
	}
	if !options.noHeader {
		if err := skipRepeatedHeaders(nonEmpty, options.header); err != nil {
			return nil, err
		}
	}
	codec := compress.ForPath(target)
	if len(nonEmpty) > 0 && path.Ext(storage.Base(target)) == "" &&
		!slices.ContainsFunc(nonEmpty, func(p *mergePart) bool { return p.codec != nonEmpty[0].codec }) {
		codec = nonEmpty[0].codec // as in Hadoop, since the name selects no format
	}
	// Concatenated compressed streams are a valid stream.
	verbatim := len(nonEmpty) > 0 && !options.newline &&
		!slices.ContainsFunc(nonEmpty, func(p *mergePart) bool { return p.codec != codec || p.needsLineEnd() })
	return func(w io.Writer) error {
		if verbatim {
			return s.concatenateParts(w, nonEmpty)
		} else if codec == nil {
			return s.mergeText(w, parts, options)
		}
		compressor, err := codec.NewWriter(w)
		if err != nil {
			return err
		}
		if err := s.mergeText(compressor, parts, options); err != nil {
			return err // without Close, so that a truncated stream is not valid
		}
		return compressor.Close()
	}, nil
}

func (s *fsShell) planContainerMerge(parts []*mergePart, first *mergePart, options mergeOptions) (func(io.Writer) error, error) {
	other := slices.IndexFunc(parts, func(p *mergePart) bool { return p.container != first.container })
	switch {
	case options.newline || options.header:
		return nil, cli.Usagef("--newline and --header apply to text, but the format of %s is %s", first.Path, first.container)
	case len(parts) == 1:
		return func(w io.Writer) error { return s.concatenateParts(w, parts) }, nil
	case other >= 0:
		return nil, fmt.Errorf("cannot merge %s with %s: only the first has the format %s; select files of one format with a glob", first.Path, parts[other].Path, first.container)
	case first.container == "Parquet":
		return func(w io.Writer) error { return s.mergeParquet(w, parts) }, nil
	case first.container == "SequenceFile":
		return nil, fmt.Errorf("cannot merge %s: concatenated SequenceFiles are not a valid SequenceFile; print the records with riffle fs text, or copy the directory with riffle fs get", first.Path)
	}
	return nil, fmt.Errorf("cannot merge %s: concatenated %s files are not a valid file; copy the directory with riffle fs get", first.Path, first.container)
}

// inspectPart sets the codec, the container and the table of part.
func (s *fsShell) inspectPart(part *mergePart, target string, options mergeOptions) error {
	if part.Stream { // it can be read only once
		if part.codec = compress.ForPath(part.Path); options.header || !options.noHeader && isTableName(part.Path) {
			return errors.New("cannot inspect the header of a pipe; save it as a file, or pass --no-header")
		}
		return nil
	}
	return s.read(s.ctx, part.Path, func(r *bufio.Reader) error {
		start, err := r.Peek(compress.HeadSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if part.container = detectContainer(start); part.container != "" {
			return nil
		}
		part.codec = compress.Detect(part.Path, start)
		// Parts without an extension may be Streaming's or Spark's CSV.
		isTable := options.header || isTableName(part.Path) || getFormatExtension(part.Path) == "" && isTableName(target)
		if !isTable {
			return nil
		}
		return readDecompressed(part.codec, r, func(plain io.Reader) error {
			sample, err := io.ReadAll(io.LimitReader(plain, mergeSampleBytes))
			if err == nil {
				part.table, err = parseTableSample(sample)
			}
			return err
		})
	})
}

// detectContainer names the binary format whose signature is in start, or returns "".
func detectContainer(start []byte) string {
	if isSequenceFile(start) {
		return "SequenceFile"
	}
	// These signatures can also begin text, but without a control character.
	if bytes.ContainsFunc(start, func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }) {
		for signature, name := range map[string]string{"PAR1": "Parquet", "PARE": "encrypted Parquet", "ORC": "ORC", "Obj\x01": "Avro", "ARROW1": "Arrow", "PK\x03\x04": "zip"} {
			if bytes.HasPrefix(start, []byte(signature)) {
				return name
			}
		}
	}
	return ""
}

// getFormatExtension returns the extension before any codec's, in lower case.
func getFormatExtension(name string) string {
	if name = storage.Base(name); compress.ForPath(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(path.Ext(name))
}

func isTableName(name string) bool {
	return slices.Contains([]string{".csv", ".tsv"}, getFormatExtension(name))
}

// needsLineEnd reports whether the part consists of rows, so that its last one
// must not join the first row of the next part.
func (p *mergePart) needsLineEnd() bool {
	return p.table != nil || slices.Contains([]string{".csv", ".tsv", ".jsonl", ".ndjson", ".json"}, getFormatExtension(p.Path))
}

func (s *fsShell) concatenateParts(w io.Writer, parts []*mergePart) error {
	for _, part := range parts {
		if err := s.read(s.ctx, part.Path, func(r *bufio.Reader) error { return fsCopy(w, r) }); err != nil {
			return err
		}
	}
	return nil
}

// mergeText writes the decompressed content of parts.
func (s *fsShell) mergeText(w io.Writer, parts []mergePart, options mergeOptions) error {
	for i, part := range parts {
		tracker := lineEndTracker{Writer: w}
		err := s.read(s.ctx, part.Path, func(r *bufio.Reader) error {
			return readDecompressed(part.codec, r, func(plain io.Reader) error {
				if _, err := io.CopyN(io.Discard, plain, part.skipBytes); err != nil {
					return err
				}
				return fsCopy(&tracker, plain)
			})
		})
		if err == nil && (options.newline && (part.Size > 0 || !options.skipEmpty) || tracker.inLine && part.needsLineEnd() && i < len(parts)-1) {
			_, err = io.WriteString(w, "\n")
		}
		if err != nil {
			return addPathToError(part.Path, err)
		}
	}
	return nil
}

// lineEndTracker records whether the last byte written leaves a line unterminated.
type lineEndTracker struct {
	io.Writer
	inLine bool
}

func (t *lineEndTracker) Write(p []byte) (int, error) {
	if len(p) > 0 {
		t.inLine = p[len(p)-1] != '\n' && p[len(p)-1] != '\r'
	}
	return t.Writer.Write(p)
}

// checkPartitionColumns refuses parts that differ in a Hive partition column that
// is not among columns, as in Spark's output, since merging would lose its values.
func checkPartitionColumns(parts []*mergePart, columns []string) error {
	values := map[string]string{}
	for _, part := range parts {
		for directory := storage.Dir(part.Path); strings.Contains(storage.Base(directory), "="); directory = storage.Dir(directory) {
			column, value, _ := strings.Cut(storage.Base(directory), "=")
			if previous, found := values[column]; found && previous != value && !slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, column) }) {
				return fmt.Errorf("cannot merge %s: the column %s is only in the directory names, and would be lost; merge each %[2]s= directory separately", part.Path, column)
			}
			values[column] = value
		}
	}
	return nil
}
