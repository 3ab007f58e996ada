package table

import (
	"fmt"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// NewSink returns the sink for options, or says why the format cannot hold the fields.
func NewSink(options SinkOptions) (Sink, error) {
	switch options.Format {
	case "jsonl":
		return newJSONSink(options)
	case "avro":
		return newAvroSink(options)
	}
	if len(options.Fields) == 0 {
		// An input with no rows has no columns, and its output is empty.
		return Sink{new(textconv.File), func() Renderer { return renderEmptyRecords }}, nil
	}
	switch options.Format {
	case "csv", "tsv", "text":
		s := newDelimitedSink(options)
		return Sink{s.newFileFormat(), s.newRenderer}, nil
	case "seqfile":
		return newSequenceFileSink(options)
	case "parquet":
		return newParquetSink(options)
	}
	return Sink{}, fmt.Errorf("unknown output format %q", options.Format)
}

func renderEmptyRecords(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
	for range b.Len {
		ends = append(ends, len(dst))
	}
	return dst, ends
}

// checkNoOtherMembers fails for a row whose JSON record has members with no output column.
func checkNoOtherMembers(b *vector.Batch, otherMembers []*vector.Column, row int) error {
	for _, column := range otherMembers {
		if members := b.Get(column).Strings[row]; members != "" {
			return fmt.Errorf("the record has %.60s, which the first records lack; give such members a type, or select the fields to keep", members[1:])
		}
	}
	return nil
}
