// Package linesort is the front end of "riffle sort".
package linesort

import (
	"fmt"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// Order holds the options of GNU sort.
type Order struct {
	Keys                                     []string
	Separator                                string
	Numeric, GeneralNumeric, Reverse, Unique bool
	// Header, if set, makes the input CSV with a header in each file. See ReadHeader.
	Header *Header
}

func (o Order) getSeparator() string {
	if o.Separator == `\t` {
		return "\t"
	}
	return o.Separator
}

// NewGraph returns the job that sorts lines in this order.
func (o Order) NewGraph() (riffle.Graph, error) {
	separator := o.getSeparator()
	if len(separator) > 1 {
		return nil, fmt.Errorf("the separator %q is more than one byte", separator)
	}
	if len(o.Keys) == 0 {
		if !o.Numeric && !o.GeneralNumeric && !o.Reverse && o.Header == nil {
			return newGraph(lineProgram{o.Unique}, o.Unique, text.Lines{}.Layout, &textconv.File{}), nil
		}
		o.Keys = []string{"1"}
	}
	keys := make([]key, len(o.Keys))
	for i, spec := range o.Keys {
		var err error
		if keys[i], err = o.parseKey(spec); err != nil {
			return nil, err
		}
	}
	program := keyProgram{keys, o.Unique}
	if o.Header == nil {
		return newGraph(program, false, text.Lines{}.Layout, &textconv.File{}), nil
	}
	if separator != "" {
		if err := csvrows.CheckSeparator(separator[0]); err != nil {
			return nil, err
		}
	}
	csv := o.newCSVFormat(*o.Header)
	for _, k := range keys {
		csv.minFieldCount = max(csv.minFieldCount, k.FirstField)
	}
	return newGraph(csvProgram{program, csv}, false, csv.Layout, csv), nil
}

func newGraph(program task.Program, combines bool, getLayout func() (format.Layout, error), files output.FileFormat) riffle.Graph {
	return func(config *riffle.Config) (task.Graph, error) {
		layout, err := getLayout()
		partitionCount := max(config.Partitions, 1)
		stage := &task.Stage{
			Sources: make([]task.Source, 1), Program: program, Combines: combines,
			Partitions: partitionCount, Partitioner: "total order", TotalOrder: partitionCount > 1,
			Output: &output.Series{Format: files},
		}
		stage.Sources[0].Paths, stage.Sources[0].Layout = config.Inputs, layout
		return task.NewGraph(stage), err
	}
}
