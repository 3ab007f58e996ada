// Package table reads and writes column batches in each file format. It gives an input
// of many files one schema, with a column for each level of its Hive directories.
package table

import (
	"io"

	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Options are what a job says about the layout of an input.
type Options struct {
	// Format is csv, tsv, text, jsonl, parquet, avro, seqfile, lines or files, or "" to take it
	// from extensions and signatures.
	Format    string
	Separator byte
	// These are nil unless the job states them.
	Header, Quotes *bool
	SkipLines      *int
	// Comment points to 0 if the job states that no line is a comment.
	Comment *byte
	Escape  byte
	PadRows bool
	// Encoding is as in format.Layout.
	Encoding string
	// Names are the columns of a table with no header, unless those are c1, c2 and so on.
	Names []string
	// Delimiter and KeepBlank are for lines. SkipSpaces makes a line of spaces blank.
	Delimiter             string
	KeepBlank, SkipSpaces bool
	Parse                 textconv.ParseOptions
	EmptyWords            []string
	// AssumesShortRecords makes tables faster to split. The caller must be able to repeat the
	// job without it, if that fails with ErrLongRecord.
	AssumesShortRecords bool
	// TranslateError makes an error recommend options as the job's user writes them.
	TranslateError func(error) error
}

// Schema is what an input holds. It is encoded with gob for the tasks of a cluster.
type Schema struct {
	// Format is the one that is read. IsFormatAssumed says that nothing named it, so it is csv.
	Format          string
	IsFormatAssumed bool
	// Fields are the columns of all files, unified by name, and then the Hive columns. In a
	// table, names may be empty or repeat. Text formats give untyped Text, and JSON Lines
	// gives JSON, for the members of a sample.
	Fields []vector.Field
	// HiveCount is how many of Fields come only from directory names.
	HiveCount int
	// IsOpen says that there are no rows to learn names from, so that any name is a column.
	IsOpen bool
	// IsSampleComplete says that the sample was the whole input.
	IsSampleComplete bool
	// Headers are the distinct header rows of a table's files, up to maxHeaders.
	Headers [][]string
	// Files are in input order. A pipe has only a Path.
	Files []File
}

// File is one file of an input.
type File struct {
	Path string
	// DataSize estimates its size once decompressed and decoded, and RowCount its rows.
	DataSize, RowCount int64
	// HiveValues has one entry for each Hive column, which is "" for null.
	HiveValues []string
}

// The fields that any input has beside those of its schema.
const (
	// PathField is the path of the row's file.
	PathField = -1 - iota
	// RecordField is the text of a record as it was written, for jsonl. For a table it is
	// the row without its line end if that needs no rewriting for a table with the separator
	// Request.CopySeparator and exactly the schema's fields, and otherwise "".
	RecordField
	// OtherMembersField is, for jsonl, the members of a record that Request.KnownMembers
	// lacks, each after a comma, as JSON text.
	OtherMembersField
	// NamedField is the field of the column's name, which the schema lacks: a late JSON
	// member, or an optional column that no file has, which is null.
	NamedField
	// OffsetField is, for lines, the byte offset of the line in its decompressed file.
	OffsetField
)

// A Binding fills a column from a field: an index of Schema.Fields, or one of the
// constants above. The column has the field's type.
type Binding struct {
	Column *vector.Column
	Field  int
	// MustExist makes it an error if no record has this JSON member; see Source.GetCheck.
	MustExist bool
	// RequiredMembers does the same for members within the column's values.
	RequiredMembers []RequiredMember
}

// HasCheck reports whether Source.GetCheck needs this binding read from every file.
func (b Binding) HasCheck() bool { return b.MustExist || len(b.RequiredMembers) > 0 }

// A RequiredMember is a nested JSON member that the sample lacks.
type RequiredMember struct {
	// Names is as in vector.JSONPath.
	Names       []string
	Requirement *MemberRequirement
}

// A Predicate is true of every row that the job will keep, so a reader may skip data for
// which it cannot hold. It need not drop rows.
type Predicate struct {
	Column *vector.Column
	// Op is "==", "!=", "<", "<=", ">", ">=" or "in", and Values has one row unless Op is
	// "in". Their kind is that of Column, or they are both numbers or both times.
	Op     string
	Values *vector.Vector
}

// A Filter is true of every row that the job will keep, so a reader may drop other rows before
// it decodes their remaining columns. A reader ignores a filter of a column that it does not fill.
type Filter struct {
	// Columns are those that Evaluate reads, without duplicates.
	Columns []*vector.Column
	// Evaluate returns 1 for each row of b that passes, and otherwise 0.
	Evaluate func(b *vector.Batch) []int64
}

// A Request says what to read.
type Request struct {
	// Bindings has only the columns that the job needs.
	Bindings   []Binding
	Predicates []Predicate
	Filters    []Filter
	// CountFilteredRows is called with the number of rows that Filters dropped from a batch.
	CountFilteredRows func(rowCount int)
	// SkipBad makes a reader call Section.Reject for a malformed record, instead of failing.
	SkipBad       bool
	CopySeparator byte
	// KnownMembers are the exact names that OtherMembersField leaves out. If KeepsMembers is
	// set the output is JSON, so a member never fills a column with merely a similar name.
	KnownMembers []string
	KeepsMembers bool
	// KeepsUnnamedFields says that the output has columns that the job does not name.
	KeepsUnnamedFields bool
}

// A Source is one input of a job.
type Source struct {
	Schema  Schema
	Options Options
	// Pipe, if set, is the first input, whose start Inspect has consumed. Paths are the others.
	Paths []string
	Pipe  io.Reader
}

// SinkOptions are what a job says about its output.
type SinkOptions struct {
	// Format is csv, tsv, text, jsonl, parquet, avro or seqfile.
	Format              string
	Separator           byte
	Header, Spreadsheet bool
	// Fields are the columns to write, under the names in Names.
	Fields []*vector.Column
	Names  []string
	// Record, if set, holds RecordField, and replaces the fields of any row where it is not "".
	Record *vector.Column
	// OtherMembers hold OtherMembersField. JSON output appends them, and other formats
	// fail a row where one is not "".
	OtherMembers []*vector.Column
	// UnchangedColumns have only the values that their input has, with no nulls added. Only
	// they stay required in Parquet output.
	UnchangedColumns []*vector.Column
}

// A Sink is the output format of a job.
type Sink struct {
	Files output.FileFormat
	// NewRenderer is called once for each worker.
	NewRenderer func() Renderer
}

// A Renderer appends to dst one record for each row of b, and to ends the length that dst
// has after each. A row that the format cannot hold gets b.Fail and an empty record. dst may
// have too little capacity.
type Renderer func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int)
