package streaming

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// An inputFormat is one of Hadoop's, as a source of pairs.
type inputFormat struct {
	layout format.Layout
	// classes is zero if each file names its own.
	classes classes
	// omitKey says that by default a mapper reads only the values.
	omitKey bool
	// readPairs calls handle with each pair of the task's split, until that fails. It
	// also fails if the split is truncated. Without needKeys, keys may be left empty.
	readPairs func(t *task.Task, needKeys bool, handle pairHandler) error
}

// A pairHandler receives an input pair, which is valid only until it returns.
type pairHandler = func(key, value datum) error

// getLayout gives each file, or range of one, its own task, as Hadoop does, so that a
// command reads one file from the start of a split to its end.
func getLayout[T any](p *properties, in format.Input[T]) format.Layout {
	layout, err := in.Layout()
	if err != nil {
		p.failf("-inputformat: %w", err)
	}
	layout.Separate = true
	return layout
}

// getFormatName returns the short name of a stock format, which may be given as such.
func getFormatName(class, defaultValue string) string {
	return cmp.Or(getStockName(class), class, defaultValue)
}

func readInputFormat(p *properties, class string) inputFormat {
	name := getFormatName(class, "TextInputFormat")
	switch name {
	case "SequenceFileInputFormat":
		return newSequenceInput(p, classes{})
	case "SequenceFileAsTextInputFormat":
		return newSequenceInput(p, textClasses)
	}
	var lines text.Lines
	var separator string
	switch name {
	case "TextInputFormat":
		lines.Delimiter = p.getString(delimiterKey, "")
	case "NLineInputFormat":
		lines.PerSplit = p.getInt(linesPerMapKey, 1, 1)
	case "KeyValueTextInputFormat":
		separator = cmp.Or(p.getString(keyValueSeparatorKey, ""), "\t")[:1]
	default:
		p.failf("-inputformat: the Java class %s is not available; use TextInputFormat, KeyValueTextInputFormat, NLineInputFormat, "+
			"SequenceFileInputFormat or SequenceFileAsTextInputFormat, or 'riffle run' for CSV, JSON Lines and Parquet", class)
	}
	in := newLineInput(p, lines, separator)
	in.omitKey = name == "TextInputFormat"
	return in
}

// newLineInput keys each line by its offset or, given a separator, by its first field.
func newLineInput(p *properties, in text.Lines, separator string) inputFormat {
	maxLength := p.getInt(maxLineKey, 0, 0)
	classes := classes{seqfile.LongWritable, seqfile.Text}
	if separator != "" {
		classes = textClasses
	}
	readPairs := func(t *task.Task, needKeys bool, handle pairHandler) error {
		var offset [8]byte
		for lines := range task.Batches(t, in) {
			for i, line := range lines {
				t.Record = i
				var key string
				switch {
				case maxLength > 0 && len(line)+1 >= maxLength:
					t.Reject("the line reaches " + maxLineKey)
					continue
				case separator != "":
					key, line, _ = strings.Cut(line, separator)
				case needKeys:
					position, _, _ := t.Position()
					key = view.String(binary.BigEndian.AppendUint64(offset[:0], uint64(position.Offset)))
				}
				if err := handle(datum{classes.key, key}, datum{seqfile.Text, line}); err != nil {
					return err
				}
			}
		}
		return t.Err()
	}
	return inputFormat{layout: getLayout(p, in), classes: classes, readPairs: readPairs}
}

// newSequenceInput keeps each file's classes, unless pairClasses is textClasses.
func newSequenceInput(p *properties, pairClasses classes) inputFormat {
	in := seqfile.Input[seqfile.Raw, seqfile.Raw]{}
	readPairs := func(t *task.Task, _ bool, handle pairHandler) error {
		for records := range task.Batches(t, in) {
			for i, record := range records {
				t.Record = i
				key, keyErr := fromWritable(record.Key)
				value, valueErr := fromWritable(record.Value)
				if err := cmp.Or(keyErr, valueErr); err != nil {
					return err
				}
				if pairClasses == textClasses {
					key, value = datum{seqfile.Text, key.text()}, datum{seqfile.Text, value.text()}
				}
				if err := handle(key, value); err != nil {
					return err
				}
			}
		}
		return t.Err()
	}
	return inputFormat{layout: getLayout(p, in), classes: pairClasses, readPairs: readPairs}
}
