package table

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

const (
	// sampleSize is how many bytes of text are read from the start of an input to infer types.
	sampleSize = 64 << 10
	// maxOpenFiles is how many files are inspected at a time.
	maxOpenFiles = 16
	// maxLargeDecoders limits those whose codec, unlike gzip, takes megabytes.
	maxLargeDecoders = 2
	// compressionRatio is assumed of compressed files. It is high, since an underestimate
	// would broadcast a join's side that does not fit in memory.
	compressionRatio = 20
	// pipeSize is the DataSize of a pipe: larger than any budget, but safe to add up.
	pipeSize = 1 << 50
	// assumedRowSize gives the RowCount of a file of which no row was seen.
	assumedRowSize = 16
)

// fileSchema is what the header, footer or sample of one file says.
type fileSchema struct {
	// Fields is empty if the file has no rows to learn names from.
	Fields []vector.Field
	// DataSize and RowCount are as in File.
	DataSize, RowCount int64
}

// inputFile is a listed file, and then the result of inspecting it.
type inputFile struct {
	storage.Info
	fileSchema
	// argument is the path or glob that listed it.
	argument string
	// isSampled says that the file starts within sampleSize bytes of the input's start, and
	// isComplete that all of its rows were sampled.
	isSampled, isComplete bool
}

// inspector holds the state of one call of Inspect.
type inspector struct {
	ctx     context.Context
	fsys    storage.FS
	stdin   io.Reader
	options Options
	format  string
	files   []inputFile
	// decoderSlots is a semaphore of maxLargeDecoders.
	decoderSlots chan struct{}
	// pipe is the rest of the first input, if that is a pipe, and pipeHead all that was read of it.
	pipe     io.Reader
	pipeHead bytes.Buffer
}

// Inspect lists paths, which are files, directories, globs or "-" for stdin, and reads the
// header or footer of each file.
func Inspect(ctx context.Context, fsys storage.FS, stdin io.Reader, paths []string, options Options) (*Source, error) {
	in := &inspector{ctx: ctx, fsys: cmp.Or[storage.FS](fsys, storage.Local{}), stdin: cmp.Or[io.Reader](stdin, os.Stdin), options: options}
	in.decoderSlots = make(chan struct{}, maxLargeDecoders)
	source := &Source{Options: options, Paths: paths}
	err := in.listFiles(paths)
	if err == nil {
		err = in.selectFormat()
	}
	if err == nil {
		source.Schema, err = in.inferSchema()
	}
	if err != nil {
		return nil, options.translate(err)
	}
	if in.pipe != nil {
		source.Pipe, source.Paths = io.MultiReader(&in.pipeHead, in.pipe), paths[1:]
	}
	return source, nil
}

func (o Options) translate(err error) error {
	if err == nil || o.TranslateError == nil {
		return err
	}
	if binary, ok := errors.AsType[*input.BinaryFormatError](err); ok {
		binary.RecommendFormatOption()
	}
	return o.TranslateError(err)
}

func (in *inspector) listFiles(paths []string) error {
	if err := storage.CheckNoSecret(paths...); err != nil {
		return err
	}
	var offset int64
	for _, argument := range paths {
		infos := []storage.Info{{Path: "-", Stream: true}}
		if argument != "-" {
			var err error
			if infos, err = input.List(in.ctx, in.fsys, argument); err != nil {
				return err
			}
		}
		for _, info := range infos {
			in.files = append(in.files, inputFile{Info: info, argument: argument, isSampled: offset < sampleSize})
			offset += info.Size
		}
	}
	return nil
}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
	".parquet": "parquet", ".avro": "avro", ".seq": "seqfile",
}

// GetFormatOfPath returns the format that a file's extension names, or "".
func GetFormatOfPath(name string) string {
	if name = strings.ToLower(name); compress.ForPath(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return formatsByExtension[path.Ext(name)]
}

// IsDelimited reports whether a format is a table of separated fields.
func IsDelimited(format string) bool { return format == "csv" || format == "tsv" || format == "text" }

// selectFormat sets in.format from the option or the extensions, or leaves it empty.
func (in *inspector) selectFormat() error {
	if in.format = in.options.Format; in.format != "" {
		return nil
	}
	for _, file := range in.files {
		own := GetFormatOfPath(file.Path)
		// A TSV file among CSV files is valid: each has its own separator.
		if in.format = cmp.Or(in.format, own); own != "" && own != in.format && (!IsDelimited(own) || !IsDelimited(in.format)) {
			return fmt.Errorf("%s is %s, but other inputs are %s; pick the files with a glob, or set Format", file.Path, own, in.format)
		}
	}
	return nil
}

func (in *inspector) inferSchema() (Schema, error) {
	failedIndex, err := in.inspectFiles()
	if errors.Is(err, errJSONDetected) {
		in.format = "jsonl"
		failedIndex, err = in.inspectFiles()
	}
	if binary, ok := errors.AsType[*input.BinaryFormatError](err); ok {
		if in.options.Format != "" || binary.Format == "" || slices.ContainsFunc(in.files[:failedIndex], hasFields) {
			return Schema{}, binary
		}
		in.format = binary.Format
		_, err = in.inspectFiles()
	}
	if err != nil {
		return Schema{}, err
	}
	schema := Schema{Format: cmp.Or(in.format, "csv"), IsFormatAssumed: in.format == "", IsSampleComplete: true}
	if IsDelimited(schema.Format) {
		if schema.Headers, err = reconcileHeaders(in.files, in.options); err != nil {
			return schema, in.addFormatHint(err)
		}
	}
	var types []fileType
	isListed := map[*vector.Field]bool{}
	for _, file := range in.files {
		schema.Files = append(schema.Files, File{Path: file.Path, DataSize: file.DataSize, RowCount: file.RowCount})
		if schema.IsSampleComplete = schema.IsSampleComplete && file.isComplete; hasFields(file) && (file.isSampled || !IsDelimited(schema.Format) || !isListed[&file.Fields[0]]) {
			isListed[&file.Fields[0]] = true
			types = append(types, fileType{input.Name(file.Path), &vector.Type{Fields: file.Fields}})
		}
	}
	if schema.Fields, err = unifyFields("", types); err != nil {
		return schema, err
	}
	schema.IsOpen = len(schema.Fields) == 0
	return schema, addHiveColumns(&schema, in.files, in.options)
}

func hasFields(file inputFile) bool { return len(file.Fields) > 0 }

func (in *inspector) addFormatHint(err error) error {
	if err != nil && in.format == "" {
		return fmt.Errorf("%w; the input is read as CSV, so for another format set Format", err)
	}
	return err
}

// inspectFiles returns the first error in input order, and the index of its file.
func (in *inspector) inspectFiles() (failedIndex int, err error) {
	errs := make([]error, len(in.files))
	var nextIndex atomic.Int64
	var group errgroup.Group
	for range min(maxOpenFiles, len(in.files)) {
		group.Go(func() error {
			var previousFields []vector.Field
			for i := int(nextIndex.Add(1)) - 1; i < len(in.files); i = int(nextIndex.Add(1)) - 1 {
				if errs[i] = in.inspectFile(i); errs[i] != nil {
					nextIndex.Store(int64(len(in.files))) // every earlier file has been started
					return errs[i]
				}
				// Files with equal fields share them, so that memory does not grow with files times columns.
				if file := &in.files[i]; reflect.DeepEqual(file.Fields, previousFields) {
					file.Fields = previousFields
				} else {
					previousFields = file.Fields
				}
			}
			return nil
		})
	}
	if group.Wait() != nil {
		failedIndex = slices.IndexFunc(errs, func(err error) bool { return err != nil })
		return failedIndex, errs[failedIndex]
	}
	// Only the first input can be replayed, so a later pipe must have the columns of earlier files.
	for i, file := range in.files {
		if hasFields(file) {
			break
		} else if file.Stream && !in.isLeadingPipe(i) {
			return i, fmt.Errorf("the columns cannot be learned from the pipe %s; name it first, or save it as a file", input.Name(file.Path))
		}
	}
	return 0, nil
}

func (in *inspector) isLeadingPipe(index int) bool {
	return index == 0 && in.files[0].Stream && in.files[0].Path == in.files[0].argument
}

func (in *inspector) inspectFile(index int) error {
	file := &in.files[index]
	if err := in.ctx.Err(); err != nil {
		return err
	}
	size := file.Size
	if file.Stream {
		size = pipeSize
	} else if compress.ForPath(file.Path) != nil || in.format == "seqfile" {
		size *= compressionRatio
	}
	file.fileSchema, file.isComplete = fileSchema{Fields: newFixedFields(in.format, in.options), DataSize: size, RowCount: size / assumedRowSize}, false
	switch {
	case in.format == "files":
		file.RowCount = 1
		return nil
	case in.format == "seqfile" && !file.isSampled, file.Stream && in.format != "parquet" && !in.isLeadingPipe(index):
		return nil
	case file.Stream && in.format == "parquet":
		return fmt.Errorf("%s: a Parquet file is read from its end, so it cannot come from a pipe; save it as a file", input.Name(file.Path))
	case file.Stream:
		return in.inspectPipe(file)
	}
	f, err := in.fsys.Open(in.ctx, file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if in.format != "parquet" {
		return in.inspectStream(file, f, file.Path)
	}
	if file.fileSchema, err = inspectParquet(io.NewSectionReader(f, 0, file.Size), in.options); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

// inspectPipe reads the start of the first input, which it keeps in in.pipeHead.
func (in *inspector) inspectPipe(file *inputFile) (err error) {
	if in.pipe == nil {
		if in.pipe = in.stdin; file.Path != "-" {
			if in.pipe, err = in.fsys.Open(in.ctx, file.Path); err != nil {
				return err
			}
		}
	}
	replayed := bytes.NewReader(in.pipeHead.Bytes())
	err = in.inspectStream(file, io.MultiReader(replayed, io.TeeReader(interrupt.Reader(in.ctx, in.pipe), &in.pipeHead)), "-")
	if binary, ok := errors.AsType[*input.BinaryFormatError](err); ok {
		binary.Path = file.Path
	}
	return err
}

// inspectStream reads the start of a file from r. name selects its codec and default separator.
func (in *inspector) inspectStream(file *inputFile, r io.Reader, name string) error {
	if in.format == "avro" {
		return inspectAvro(file, r, in.options)
	}
	if in.format == "seqfile" {
		sampleSeqfile(in.ctx, r, file.Fields, in.options)
		return nil
	}
	stored, isWholeFile := bufio.NewReaderSize(r, compress.HeadSize), false
	signature, err := stored.Peek(compress.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", input.Name(file.Path), err)
	}
	codec := compress.Detect(name, signature)
	if codec != nil && codec.Name != "gzip" {
		in.decoderSlots <- struct{}{}
		defer func() { <-in.decoderSlots }()
	}
	_, err = input.Inspect(stored, name, format.Layout{Encoding: in.options.Encoding, Text: func(head format.Head) (format.Syntax, int, error) {
		isWholeFile = head.Complete
		return nil, 0, in.inspectHead(file, head)
	}})
	if err != nil || isWholeFile || file.Stream {
		return in.addFormatHint(err)
	}
	// The estimates are of the head so far.
	size := file.Size
	if codec != nil {
		size *= compressionRatio
	}
	if size > file.DataSize {
		file.DataSize, file.RowCount = size, int64(float64(max(file.RowCount, 1))*float64(size)/float64(max(file.DataSize, 1)))
	}
	return nil
}

// inspectHead sets the schema of file, with the DataSize and RowCount of head alone unless
// file is a pipe that has more.
func (in *inspector) inspectHead(file *inputFile, head format.Head) (err error) {
	if in.format == "" && file == &in.files[0] && in.options.Separator == 0 && hasJSONSignature(head.Text) {
		return errJSONDetected
	}
	isArray := false
	if in.format == "jsonl" {
		if isArray, err = jsonrows.IsArray(head); err != nil {
			return err
		}
	}
	hasLine := isArray || strings.ContainsAny(strings.TrimSpace(head.Text), "\r\n")
	if !head.Complete && (file.isSampled && len(head.Text) < sampleSize || !hasLine && in.format != "lines") {
		return format.ErrShortHead
	}
	var schema fileSchema
	isSampled := file.isSampled
	switch in.format {
	case "jsonl":
		if !isSampled {
			size := min(sampleSize, maxTotalSampleSize/len(in.files))
			if !head.Complete && len(head.Text) < size {
				return format.ErrShortHead
			}
			if !isArray {
				head = truncateHead(head, size)
			}
		}
		sample := head
		if isArray {
			if sample.Text, err = jsonrows.ConvertHead(head); err != nil {
				return err
			}
		}
		if schema, err = inspectJSON(sample, in.options); err != nil && (isArray || file != &in.files[0]) {
			head.Complete, err = false, nil // the job reports or skips the malformed records
		}
		isSampled = true
	case "lines":
		schema, err = inspectLines(head, in.options, isSampled)
	default:
		schema, err = inspectDelimited(head, in.options, isSampled)
	}
	if schema.DataSize = int64(len(head.Text)); file.Stream && !head.Complete {
		schema.DataSize, schema.RowCount = file.DataSize, file.RowCount
	}
	file.fileSchema, file.isComplete = schema, head.Complete && isSampled
	return err
}

// newUntypedFields returns text fields with empty samples.
func newUntypedFields(options Options, names ...string) []vector.Field {
	fields, untyped := make([]vector.Field, len(names)), make([]vector.Untyped, len(names))
	for i, name := range names {
		untyped[i].Parse = options.Parse
		fields[i] = vector.Field{Name: name, Type: vector.Type{Kind: vector.Text, Untyped: &untyped[i]}}
	}
	return fields
}

// addSample counts text in the sample of an untyped field.
func addSample(field vector.Field, text string, options Options) {
	if !slices.Contains(options.EmptyWords, strings.TrimSpace(text)) {
		field.Type.Untyped.Sample.Add(text, options.Parse)
	}
}

// newSampleSection returns a section of text, whose malformed records are left for the job to report.
func newSampleSection(text string) *format.Section {
	return &format.Section{
		MaxRecord: input.DefaultMaxRecord,
		Reserve:   func(int64) error { return nil },
		Reject:    func(format.Position, string, error) {},
		Fail:      func(_ format.Position, reason error) error { return reason },
		Next: func() (block string, err error) {
			if block, text = text, ""; block == "" {
				err = io.EOF
			}
			return block, err
		},
	}
}
