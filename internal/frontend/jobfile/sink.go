package jobfile

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// defaultOutputFormats has the output format for each input format that cannot be written.
var defaultOutputFormats = map[string]string{"lines": "text", "seqfile": "text", "files": "csv", "regex": "csv", "apache": "csv"}

// buildSink compiles the job's output. output may be nil.
func (r *relation) buildSink(output, root *spec.Node) table.SinkOptions {
	sink, node, fields := r.parseOutputOptions(output), cmp.Or(output, root), r.getVisibleFields()
	if sink.Format == "parquet" && r.partitioning != nil && len(fields) > 0 {
		if fields = slices.DeleteFunc(fields, r.isDirectoryField); len(fields) == 0 {
			node.Failf("partitioned Parquet files leave out the columns of their directories, and no other field is left; keep another field, or write csv or jsonl")
		}
	}
	if len(fields) == 0 {
		if !slices.ContainsFunc(r.openSources, func(s *source) bool { return s.Schema.IsOpen }) {
			node.Failf("no field is left to write")
		} else if sink.Format == "parquet" && r.config.SingleFile {
			node.Failf("the input is empty, and a Parquet file needs a column; name the input's columns")
		} else if sink.Format != "jsonl" && sink.Format != "avro" { // there are no rows either
			return table.SinkOptions{Format: "text", Separator: '\t'}
		}
	}

	for _, s := range r.unprojectedSources {
		s.scan.Request.KeepsUnnamedFields = true
	}
	s := r.source
	isUnchanged := r.canCopyRecord && s.recordFields != nil && slices.EqualFunc(fields, s.recordFields, func(f *field, original field) bool { return *f == original })
	switch {
	case isUnchanged && s.format == "jsonl" && sink.Format == "jsonl":
		sink.Record = s.bindField("record", vector.Of(vector.Text), table.RecordField)
		return sink
	case isUnchanged && table.IsDelimited(s.format) && table.IsDelimited(sink.Format) && !sink.Spreadsheet && len(fields) == len(s.Schema.Fields) && r.preview == nil:
		sink.Record, s.scan.Request.CopySeparator = s.bindField("record", vector.Of(vector.Text), table.RecordField), sink.Separator
	}
	for _, f := range fields {
		column := f.column
		if sink.Format == "jsonl" && column.Type.Kind == vector.Text && column.OrderedKind == vector.Decimal {
			column = r.addColumn(f.name, newJSONNumber(column), true)
		}
		sink.Fields, sink.Names = append(sink.Fields, column), append(sink.Names, f.name)
	}
	if output.Get("infer-types").Bool(false) && !table.IsDelimited(sink.Format) && sink.Format != "seqfile" {
		r.addInference(&sink)
	}
	if !table.IsDelimited(sink.Format) {
		numberDuplicates(sink.Names)
	}
	for _, s := range r.openSources {
		if s.format == "jsonl" {
			sink.OtherMembers = append(sink.OtherMembers, s.bindField("other members", vector.Of(vector.Text), table.OtherMembersField))
			s.scan.Request.KeepsMembers = sink.Format == "jsonl"
		}
	}
	sink.UnchangedColumns = getUnchangedColumns(r.node)
	_, err := table.NewSink(sink)
	node.Check(err)
	return sink
}

// numberDuplicates renames the second column called a to a_2, and so on, for a format that needs
// unique names. It avoids the names of other columns.
func numberDuplicates(names []string) {
	isTaken, lastNumbers := map[string]bool{}, map[string]int{}
	for _, name := range names {
		isTaken[name] = true
	}
	for i, name := range names {
		for lastNumbers[name]++; lastNumbers[name] > 1; lastNumbers[name]++ {
			if names[i] = name + "_" + strconv.Itoa(lastNumbers[name]); !isTaken[names[i]] {
				break
			}
		}
		isTaken[names[i]] = true
	}
}

// newJSONNumber returns the min or max of untyped numbers as a JSON number. One that JSON could
// not hold as it was written, such as 00501, stays a string.
func newJSONNumber(column *vector.Column) *expr.Expr {
	return expr.NewCall("jsonNumber", vector.Of(vector.JSON), []*expr.Expr{expr.OfColumn(column)}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for _, text := range args[0].Strings[:b.Len] {
				switch {
				case text == "":
					out.AppendNull()
				case json.Valid(view.Bytes(text)) && text == strings.TrimSpace(text):
					out.AppendTagged(text, vector.TagNumber)
				default:
					out.AppendTagged(text, vector.TagString)
				}
			}
		}
	})
}

// getUnchangedColumns returns the scanned columns under node that no outer join fills with nulls.
func getUnchangedColumns(node *plan.Node) (columns []*vector.Column) {
	for ; node != nil; node = node.Input {
		switch operator := node.Operator.(type) {
		case *plan.Scan:
			for _, binding := range operator.Request.Bindings {
				columns = append(columns, binding.Column)
			}
		case *plan.Join:
			if operator.Type == plan.Inner || operator.Type == plan.Right {
				columns = append(columns, getUnchangedColumns(operator.Right)...)
			}
			if operator.Type == plan.Right || operator.Type == plan.Full {
				return columns
			}
		}
	}
	return columns
}

// isDirectoryField reports whether the output's directory names hold f.
func (r *relation) isDirectoryField(f *field) bool {
	i := slices.Index(r.partitioning.Directories, f.column)
	return i >= 0 && rows.Fold(r.partitioning.DirectoryNames[i]) == rows.Fold(f.name)
}

// parseOutputOptions returns the layout of the output, which by default is that of the source.
// If Job.OutputFormat replaces the job's own format, the options of that one do not apply.
func (r *relation) parseOutputOptions(output *spec.Node) table.SinkOptions {
	s, requestedFormat, statedFormat := r.source, r.OutputFormat, output.Choice("format")
	if requestedFormat != "" && requestedFormat != statedFormat {
		if statedFormat = requestedFormat; !table.IsDelimited(requestedFormat) {
			output = nil
		}
	}
	// An extension that names the source's format keeps its layout, if the separator is usual for it.
	extensionFormat, separator := r.getExtensionFormat(statedFormat), s.Options.Separator
	if extensionFormat != s.format || separator != 0 && (s.format != "csv" || separator != ',' && separator != ';') {
		statedFormat = cmp.Or(statedFormat, extensionFormat)
	}
	sink := table.SinkOptions{Format: cmp.Or(statedFormat, defaultOutputFormats[s.format], s.format), Separator: parseSeparator(output)}
	if !table.IsDelimited(sink.Format) {
		if output.Refuse("on "+sink.Format+" output", "separator", "spreadsheet"); extensionFormat == "" {
			output.Refuse("on "+sink.Format+" output", "header")
		}
		return sink
	}
	if sink.Header = sink.Format != "text"; statedFormat == "" && table.IsDelimited(s.format) {
		if sink.Separator = cmp.Or(sink.Separator, s.Options.Separator); s.Options.Header != nil {
			sink.Header = *s.Options.Header
		}
	}
	if sink.Format != "csv" {
		sink.Separator = cmp.Or(sink.Separator, '\t')
	}
	sink.Separator, sink.Header, sink.Spreadsheet = cmp.Or(sink.Separator, ','), output.Get("header").Bool(sink.Header), output.Get("spreadsheet").Bool(false)
	return sink
}

// parsePartPrefix returns "" if node is nil.
func parsePartPrefix(node *spec.Node) string {
	if node == nil {
		return ""
	}
	prefix := node.Text()
	if prefix == "" || strings.ContainsAny(prefix, `/\`) || strings.ContainsAny(prefix[:1], "._") {
		node.Failf("a prefix is the start of a file name, with no slash and no leading . or _, such as part-; got %q", prefix)
	}
	return prefix
}
