package jobfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/rivo/uniseg"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	// previewRecordLimit is how many records of each input a preview reads.
	previewRecordLimit = 1000
	previewRowCount    = 5
	previewCellWidth   = 40
)

// A preview collects the first rows after each step, or those of the result alone. The methods
// of a nil preview do nothing.
type preview struct {
	// recordLimit is Scan.RowLimit, and rowLimit the rows to keep of each table.
	recordLimit, rowLimit int
	// stop, if set, ends the job once its result has enough rows. The steps then have no tables.
	stop func()
	// collectsEvidence says that the job runs only to infer its output types, with no tables.
	collectsEvidence bool
	// outputPath is then the real output, whose extension may select the format.
	outputPath string

	mu       sync.Mutex
	tables   []*previewTable
	warnings []error
}

type previewTable struct {
	title string
	// cells starts with the names of the columns.
	cells    [][]string
	rowCount int
}

// Preview runs a resolved job on the start of its inputs, and prints the first
// rows after each step.
func (j *Job) Preview(ctx context.Context, config riffle.Config, w io.Writer) error {
	p := &preview{recordLimit: previewRecordLimit, rowLimit: previewRowCount}
	err := j.runPreview(ctx, config, p)
	out := bufio.NewWriter(w)
	for _, t := range p.tables {
		fmt.Fprintf(out, "%s: %d rows\n%s\n", t.title, t.rowCount, alignCells(t.cells, "  "))
	}
	fmt.Fprintf(out, "A preview reads at most %d records of each input.\n", previewRecordLimit)
	for _, warning := range p.warnings {
		fmt.Fprintf(out, "Among those, %v\n", warning)
	}
	return cmp.Or(err, out.Flush())
}

var errEnoughRows = errors.New("the table has enough rows")

// PrintTable runs a resolved job, and prints its result as an aligned table. Unless rowLimit is 0,
// the job must keep its input's rows, of which it reads only that many. The job's OutputFormat
// should be jsonl, which holds any value.
func (j *Job) PrintTable(ctx context.Context, config riffle.Config, rowLimit int, w io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := &preview{recordLimit: rowLimit, rowLimit: cmp.Or(rowLimit, math.MaxInt), stop: func() { cancel(errEnoughRows) }}
	if err := j.runPreview(ctx, config, p); err != nil && !errors.Is(context.Cause(ctx), errEnoughRows) {
		return err
	}
	_, err := io.WriteString(w, alignCells(p.tables[0].cells, ""))
	return err
}

func (j *Job) runPreview(ctx context.Context, config riffle.Config, p *preview) error {
	if config.Output, config.Stdout, config.Compress = "-", io.Discard, ""; p.recordLimit > 0 {
		config.Workers = 1
	}
	if p.recordLimit == 0 {
		spools, err := j.spoolPipes(ctx, config)
		defer spools.remove()
		if err != nil {
			return err
		}
	}
	_, err := j.runWithRetries(ctx, config, p, func() bool { return false })
	return err
}

// alignCells returns a line for each row, with its cells padded to their width on a terminal.
func alignCells(rows [][]string, indent string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := []byte(indent)
		for i, cell := range row {
			line = append(append(line, cell...), strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2)...)
		}
		b.WriteString(strings.TrimRight(string(line), " ") + "\n")
	}
	return b.String()
}

// reset discards the rows of an earlier attempt.
func (p *preview) reset() {
	if p != nil {
		p.tables, p.warnings = nil, nil
	}
}

func (p *preview) addWarning(warning error) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.warnings = append(p.warnings, warning)
	}
}

// addTap adds an operator that records the rows of r. node, which may be nil, gives the line.
func (p *preview) addTap(r *relation, title string, node *spec.Node) {
	if p == nil || p.stop != nil || p.collectsEvidence {
		return
	}
	if node != nil && r.Document == nil {
		title = fmt.Sprintf("%s (line %d)", title, cmp.Or(node.Key, node).Line)
	}
	p.addTable(r, title)
}

// addResultTap records the rows of the job's result, if the steps have no tables.
func (p *preview) addResultTap(r *relation) {
	if p != nil && p.stop != nil {
		p.addTable(r, "")
	}
}

func (p *preview) addTable(r *relation, title string) {
	var columns []*vector.Column
	var names []string
	for _, f := range r.getVisibleFields() {
		columns, names = append(columns, f.column), append(names, formatCell(f.name))
	}
	t := &previewTable{title: title, cells: [][]string{names}}
	p.tables = append(p.tables, t)
	recordRows := func(b *vector.Batch) {
		p.mu.Lock()
		defer p.mu.Unlock()
		for row := range min(b.Len, p.rowLimit-t.rowCount) {
			var cells []string
			for _, column := range columns {
				cells = append(cells, formatCell(b.Get(column).GetText(row)))
			}
			t.cells = append(t.cells, cells)
		}
		if t.rowCount += b.Len; p.stop != nil && t.rowCount >= p.rowLimit && len(b.Failures) == 0 {
			p.stop()
		}
	}
	r.addOperator(&plan.Transform{Name: "preview", Reads: columns, NewFunc: func([]*vector.Column) func(*vector.Batch) { return recordRows }})
}

// formatCell returns an escaped and truncated copy of text.
func formatCell(text string) string {
	runes := []rune(stats.Escape(text))
	if len(runes) > previewCellWidth {
		runes = append(runes[:previewCellWidth-1], '…')
	}
	return string(runes)
}
