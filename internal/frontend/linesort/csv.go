package linesort

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// A Header is the start of a CSV file. Names is nil if it is unknown, or the file is empty.
type Header struct {
	Path string
	// Text is all that precedes the first row, with any title.
	Text      string
	Names     []string
	Separator byte
}

// csvFormat reads CSV files that share a header, and writes parts that start with it.
type csvFormat struct {
	textconv.File
	options csvrows.Input
	// minFieldCount is the highest field number at which a key starts.
	minFieldCount int

	mu     sync.Mutex
	header Header
}

func (o Order) newCSVFormat(header Header) *csvFormat {
	f := &csvFormat{options: csvrows.Input{TrustHeader: true}, header: header}
	if separator := o.getSeparator(); separator != "" {
		f.options.Separator = separator[0]
	}
	if f.Suffix = ".csv"; cmp.Or(f.options.Separator, header.Separator) == '\t' {
		f.Suffix = ".tsv"
	}
	return f
}

// ReadHeader returns the first header of the input, which tasks on a cluster cannot get from their
// own splits. It leaves that of a pipe to be read by the job.
func (o Order) ReadHeader(ctx context.Context, config riffle.Config) (Header, error) {
	f := o.newCSVFormat(Header{})
	layout, _ := f.Layout()
	plan, err := input.NewPlan(ctx, []input.Source{{Paths: config.Inputs, Layout: layout}}, input.Options{FS: config.Storage})
	if err != nil {
		return Header{}, err
	}
	for _, split := range plan.Splits {
		for _, part := range split.Parts {
			if part.Pipe || f.header.Names != nil {
				return f.header, nil
			}
			file, err := config.Storage.Open(ctx, part.Path)
			if err != nil {
				return Header{}, err
			}
			_, err = input.Inspect(file, part.Path, layout)
			if _ = file.Close(); err != nil { // it was only read
				return Header{}, err
			}
		}
	}
	return f.header, nil
}

// Layout implements format.Input.
func (f *csvFormat) Layout() (format.Layout, error) { return format.Layout{Text: f.parseHead}, nil }

var lineEndReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (f *csvFormat) parseHead(head format.Head) (format.Syntax, int, error) {
	file, headerBytes, err := f.options.ReadHeader(head)
	if err != nil || file.Names == nil {
		return file, headerBytes, err
	}
	if len(file.Names) < f.minFieldCount {
		return nil, 0, fmt.Errorf("a key starts at field %d, but the header has only %.200q; correct -k, or name the separator with -t", f.minFieldCount, file.Names)
	}
	text := strings.TrimSuffix(lineEndReplacer.Replace(head.Text[:headerBytes]), "\n") + "\n"
	header := Header{input.Name(head.Path), strings.Clone(text), nil, file.GetSeparator()}
	for _, name := range file.Names {
		header.Names = append(header.Names, strings.Clone(name))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.header.Names == nil {
		f.header = header
	} else if header.Separator != f.header.Separator || !slices.EqualFunc(header.Names, f.header.Names, strings.EqualFold) {
		return nil, 0, fmt.Errorf("the header %.200q differs from %.200q in %s; to match columns by name, use riffle convert --order", header.Text, f.header.Text, f.header.Path)
	}
	return file, headerBytes, nil
}

// NewReader implements format.Input.
func (f *csvFormat) NewReader(_ context.Context, s *format.Section) (format.Reader[*rows.Row], error) {
	return f.options.Read(s, s.Syntax.(*csvrows.File)), nil
}

// NewFile implements output.FileFormat. Reducers call it, so all heads have been parsed.
func (f *csvFormat) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	return (&textconv.File{Header: []byte(f.header.Text)}).NewFile(w, compression)
}

// csvProgram is keyProgram for CSV rows. Keys compare the fields without their quotes.
type csvProgram struct {
	keyProgram
	format *csvFormat
}

// NewMapper implements task.Program.
func (p csvProgram) NewMapper(t *task.Task) task.Mapper {
	collector := t.NewCollector(task.CollectorConfig{Rendered: !p.unique})
	return task.MapFunc(func() error {
		var sortKey, record []byte
		for batch := range task.Batches(t, p.format) {
			for i, row := range batch {
				t.Record, sortKey = i, sortKey[:0]
				for k := range p.keys {
					sortKey = p.keys[k].appendFields(sortKey, row.Fields)
				}
				record = p.addRecord(collector, sortKey, row.Record, record)
			}
		}
		return nil
	})
}

// FormatKey implements task.Program.
func (p csvProgram) FormatKey(encoded []byte) string {
	p.format.mu.Lock()
	fieldCount := len(p.format.header.Names)
	p.format.mu.Unlock()
	var fieldKeys []key // one for each field that appendFields encodes
	for _, k := range p.keys {
		count := max(min(cmp.Or(k.LastField, fieldCount), fieldCount)-k.FirstField+1, 0)
		if k.Numeric {
			count = min(count, 1)
		}
		fieldKeys = append(fieldKeys, slices.Repeat([]key{k}, count)...)
	}
	return decodeKeys(fieldKeys, string(encoded))
}
