package table

import (
	"bytes"
)

// A SplitSink renders a record as a prefix and a suffix, each from its own batch. Neither is
// empty, and no row fails.
type SplitSink struct {
	NewPrefixRenderer, NewSuffixRenderer func() Renderer
	// NullSuffix is the suffix whose fields are all null.
	NullSuffix []byte

	record *delimitedSink
}

// NewSplitSink returns the sink whose prefixes have the first prefixCount fields, which must be
// some but not all. It returns nil if the records of options cannot be split.
func NewSplitSink(options SinkOptions, prefixCount int) *SplitSink {
	if options.Format != "csv" && options.Format != "tsv" || options.Record != nil || len(options.OtherMembers) > 0 {
		return nil
	}
	record := newDelimitedSink(options)
	prefix, suffix := *record, *record
	prefix.Fields, prefix.Names = record.Fields[:prefixCount], record.Names[:prefixCount]
	suffix.Fields, suffix.Names = record.Fields[prefixCount:], record.Names[prefixCount:]
	prefix.terminator, prefix.quotesBlankRows, suffix.quotesBlankRows = record.Separator, false, false
	nullSuffix := append(bytes.Repeat([]byte{record.Separator}, len(suffix.Fields)-1), '\n')
	return &SplitSink{prefix.newRenderer, suffix.newRenderer, nullSuffix, record}
}

// IsSuffix distinguishes a suffix from a prefix.
func (*SplitSink) IsSuffix(text []byte) bool { return text[len(text)-1] == '\n' }

// AppendRecord appends the record that prefix and suffix form.
func (s *SplitSink) AppendRecord(dst, prefix, suffix []byte) []byte {
	start := len(dst)
	if dst = append(append(dst, prefix...), suffix...); s.record.mayBeBlank(prefix[0]) {
		dst[len(dst)-1] = s.record.Separator
		return s.record.writer.EndRow(dst, start)
	}
	return dst
}
