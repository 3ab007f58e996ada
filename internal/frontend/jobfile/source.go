package jobfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// The hidden fields: the path of a row's file, the text of a line of a log, and the byte offset of a line.
const (
	pathFieldName   = "_file"
	lineFieldName   = "_line"
	offsetFieldName = "_offset"
)

// A source is one input of a job, with the scan that reads it.
type source struct {
	*table.Source
	scan    *plan.Scan
	columns *vector.Columns
	// format is that of the schema, or else regex or apache, which are read as lines.
	format string
	// boundNames has the folded name of each bound field.
	boundNames map[string]bool
	// recordFields are the fields that a record's text holds, or nil if declarations change
	// their values.
	recordFields []field
}

// newScan returns the relation that reads paths, as the key input of owner says.
func (c *compiler) newScan(owner *spec.Node, paths []string, isLookup bool) *relation {
	input := owner.Get("input").Object("input")
	format := input.Choice("format")
	if format == "" && input.Get("pattern") != nil {
		format = "regex"
	}
	s := &source{Source: c.getSource(paths, c.parseInputOptions(input, format)), columns: &c.columns, format: format, boundNames: map[string]bool{}}
	isLog := format == "regex" || format == "apache"
	if !isLog {
		s.format = s.Schema.Format
	}
	s.checkOptions(input)
	if s.scan = (&plan.Scan{Source: s.Source, IsStrict: isLookup}); c.preview != nil && !isLookup {
		s.scan.RowLimit = c.preview.recordLimit
	}

	c.scans = append(c.scans, s.scan)
	r := &relation{compiler: c, source: s, emptyWords: s.Options.EmptyWords, canCopyRecord: true, unprojectedSources: []*source{s}}
	r.addOperator(s.scan)
	if s.Schema.IsFormatAssumed {
		r.hint = "the input is read as CSV, so for another format set " + c.getOptionNames()["Format"]
	}
	if s.format == "jsonl" && !s.Schema.IsSampleComplete {
		c.expressions.IsSampleComplete = false
	}
	if s.format == "jsonl" || s.Schema.IsOpen {
		r.openSources = []*source{s}
	}
	for i, schemaField := range s.Schema.Fields {
		if schemaField.Name != "_" || s.Options.Names == nil {
			r.fields = append(r.fields, &field{name: schemaField.Name, column: s.bindField(schemaField.Name, schemaField.Type, i)})
		}
	}
	if f, err := matchField(r.fields, pathFieldName); f == nil && err == nil {
		r.fields = append(r.fields, &field{name: pathFieldName, column: s.bindField(pathFieldName, vector.Of(vector.Text), table.PathField), isHidden: true})
	}
	if s.format == "lines" && !slices.ContainsFunc(r.fields, func(f *field) bool { return f.name == offsetFieldName }) {
		r.fields = append(r.fields, &field{name: offsetFieldName, column: s.bindField(offsetFieldName, vector.Of(vector.Int), table.OffsetField), isHidden: true})
	}
	if isLog {
		r.parseLogLines(input)
	} else {
		r.declareInputFields(input.Get("columns"))
	}
	c.preview.addTap(r, "input", input)
	return r
}

// getSource returns the job's next input.
func (c *compiler) getSource(paths []string, options table.Options) *table.Source {
	index := c.sourceCount
	if c.sourceCount++; c.inspect != nil {
		source, err := c.inspect(paths, options)
		if err != nil {
			panic(&spec.Error{Err: inputError{err}})
		}
		c.sources, c.Schemas = append(c.sources, source), append(c.Schemas, source.Schema)
	}
	if index < len(c.sources) {
		source := *c.sources[index]
		source.Options.AssumesShortRecords = c.assumesShortRecords
		return &source
	}
	return &table.Source{Schema: c.Schemas[index], Options: options, Paths: paths}
}

func (c *compiler) parseInputOptions(input *spec.Node, format string) table.Options {
	options := table.Options{
		Format: format, Separator: parseSeparator(input), Delimiter: unescapeText(input.Get("delimiter")),
		KeepBlank: input.Get("keep-blank").Bool(false), SkipSpaces: format == "apache", TranslateError: c.translateError,
	}
	if format == "regex" || format == "apache" {
		options.Format = "lines"
	}
	if mark := input.Choice("decimal"); mark != "" {
		options.Parse.Decimal = mark[0]
	}
	options.Parse.TimeLayout = parseTimeLayout(input.Get("time-layout"))
	for _, word := range input.Get("empty").Names() {
		options.EmptyWords = append(options.EmptyWords, word.Text())
	}
	if node := input.Get("header"); node != nil {
		options.Header = new(node.Bool(false))
	}
	if node := input.Get("quotes"); node != nil {
		options.Quotes = new(node.Bool(false))
	}
	if node := input.Get("skip-lines"); node != nil {
		options.SkipLines = new(node.Int(0, 1<<20, 0))
	}
	if node := input.Get("comment"); node != nil {
		options.Comment = new(parseCharacter(node))
	}
	options.Escape, options.PadRows = parseCharacter(input.Get("escape")), input.Get("pad-rows").Bool(false)
	if err := options.ValidateDialect(); err != nil {
		input.Check(err)
	}
	options.Encoding = parseEncoding(input.Get("encoding"))
	names := parseColumnNames(input.Get("columns"))
	if !input.Get("header").Bool(format != "text") && !areAllNumbered(names) {
		options.Names = names
	}
	return options
}

var numberedColumnPattern = lazy.CompileRegexp(`^c\d+$`)

// areAllNumbered reports whether names are all like those of a file with no header.
func areAllNumbered(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !numberedColumnPattern().MatchString(name) })
}

// checkOptions refuses the options that do not apply to the format.
func (s *source) checkOptions(input *spec.Node) {
	reason, isLines := "on "+s.format+" input", s.Schema.Format == "lines"
	if !table.IsDelimited(s.format) {
		if input.Refuse(reason, "header", "separator", "quotes", "comment", "escape", "pad-rows"); !isLines {
			input.Refuse(reason, "skip-lines")
		}
	}
	if s.format == "parquet" || s.format == "seqfile" || s.format == "avro" {
		input.Refuse(reason, "encoding")
	}
	if !isLines {
		input.Refuse(reason, "delimiter")
	}
	if s.format != "lines" {
		input.Refuse(reason, "keep-blank")
	}
	if s.format != "regex" {
		input.Refuse(reason, "pattern")
	}
}

// bindField returns a new column that the scan fills; see table.Binding.
func (s *source) bindField(name string, t vector.Type, index int) *vector.Column {
	column := s.columns.New(name, t)
	if t.Kind == vector.JSON && t.Untyped != nil && s.format == "jsonl" {
		column.Type.Untyped = new(*t.Untyped)
		column.Type.Untyped.Paths = []vector.JSONPath{{ColumnID: column.ID}}
	}
	s.scan.Request.Bindings = append(s.scan.Request.Bindings, table.Binding{Column: column, Field: index})
	s.boundNames[rows.Fold(name)] = true
	return column
}

// bindName is bindField for a name that the schema lacks.
func (s *source) bindName(name string, mustExist bool) *vector.Column {
	t := vector.Type{Kind: vector.Text, Untyped: &vector.Untyped{Parse: s.Options.Parse}, DistinctNull: s.format == "parquet" || s.format == "avro"}
	if s.format == "jsonl" {
		t.Kind = vector.JSON
	}
	column := s.bindField(name, t, table.NamedField)
	s.scan.Request.Bindings[len(s.scan.Request.Bindings)-1].MustExist = mustExist && !s.Schema.IsOpen
	return column
}

// requireMember makes the job fail with err if no record has a member at any of paths.
func (c *compiler) requireMember(paths []vector.JSONPath, err error) {
	requirement := &table.MemberRequirement{PathCount: len(paths), Err: err}
	for _, scan := range c.scans {
		for i := range scan.Request.Bindings {
			for _, path := range paths {
				if binding := &scan.Request.Bindings[i]; binding.Column.ID == path.ColumnID {
					binding.RequiredMembers = append(binding.RequiredMembers, table.RequiredMember{Names: path.Names, Requirement: requirement})
				}
			}
		}
	}
}

// mayHave reports whether the input may have a field that is not bound yet. A name with a dot
// is left to be read as a path.
func (s *source) mayHave(name string) bool {
	if name == "" || s.boundNames[rows.Fold(name)] {
		return false
	}
	return s.Schema.IsOpen || s.format == "jsonl" && !s.Schema.IsSampleComplete && !strings.Contains(name, ".")
}

// declareInputFields applies the input's columns and empty words. A declared name that the
// schema lacks becomes a field, if it is optional, a dotted path or a late JSON member.
func (r *relation) declareInputFields(list *spec.Node) {
	s := r.source
	for _, entry := range list.Entries() {
		name := entry.Key.Text()
		if f, err := matchField(r.fields, name); f != nil || err != nil || name == "_" {
			continue
		}
		outerName, _, isPath := strings.Cut(name, ".")
		outer, _ := matchField(r.fields, outerName)
		isPath = isPath && (outer != nil && !table.IsDelimited(s.format) || s.mayHave(outerName))
		switch isOptional := entry.Get("optional").Bool(false); {
		case isOptional && !isPath:
			r.insertInputField(&field{name: name, column: s.bindName(name, false)})
		case isOptional:
			r.insertInputField(&field{name: name, column: r.resolveOptionalPath(name), isHidden: s.format != "jsonl"})
		default:
			f := r.resolveField(entry.Key)
			f.isHidden, f.isPath = f.isPath && s.format != "jsonl", false
		}
	}
	if !r.declareFields(r.fields, list, s.Options.EmptyWords, nil) && s.Schema.HiveCount == 0 {
		s.recordFields = []field{}
		for _, f := range r.getVisibleFields() {
			s.recordFields = append(s.recordFields, *f)
		}
	}
	for _, f := range r.getVisibleFields() {
		r.excludeMember(f.name)
	}
}

// resolveOptionalPath returns the column of a dotted path, which is null if the input lacks it.
func (r *relation) resolveOptionalPath(name string) *vector.Column {
	if outerName, _, _ := strings.Cut(name, "."); r.source.mayHave(outerName) {
		r.insertInputField(&field{name: outerName, column: r.source.bindName(outerName, false), isHidden: true})
	}
	e, err := new(expr.Compiler).CompileName(name, r.findColumn)
	if err != nil {
		return r.source.bindName(name, false)
	}
	return r.addColumn(name, e, true)
}

// parseLogLines replaces the field line with those of the regex or apache format.
func (r *relation) parseLogLines(input *spec.Node) {
	line := r.fields[0]
	line.name, line.isHidden = lineFieldName, true
	parser := textParser{input: line, types: input.Get("columns"), parse: r.source.Options.Parse}
	if r.source.format == "apache" {
		r.addApacheParser(parser)
	} else if input.Get("pattern") == nil {
		input.Failf("regex input needs the key pattern")
	} else {
		r.addRegexParser(parser, input.Get("pattern"), "bad")
	}
}

func parseSeparator(options *spec.Node) byte {
	node := options.Get("separator")
	if node == nil {
		return 0
	}
	text := unescapeText(node)
	if len(text) != 1 || text[0] == 0 {
		node.Failf("the separator must be one ASCII character other than NUL, or an escape such as \\t or \\001; for a longer one, read lines and use a split step")
	}
	node.Check(csvrows.CheckSeparator(text[0]))
	return text[0]
}

// parseCharacter returns the one character of node, or 0 if it is absent or "".
func parseCharacter(node *spec.Node) byte {
	if node != nil && node.IsNull() || len(node.Text()) > 1 {
		node.Failf("%s must be one ASCII character, in quotes, such as '#' or '\\'", node.Key.Raw())
	} else if node.Text() == "" {
		return 0
	}
	return node.Text()[0]
}

func parseEncoding(node *spec.Node) string {
	if _, err := input.FindEncoding(node.Text()); err != nil {
		node.Check(err)
	}
	return node.Text()
}

var escapeSequencePattern = lazy.CompileRegexp(`\\([tnr]|[01][0-7]{2}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})`)

// unescapeText returns a separator, in which a character may be written as \t, \n, \r, \001, \x01 or \u0001.
func unescapeText(node *spec.Node) string {
	text := escapeSequencePattern().ReplaceAllStringFunc(node.Text(), func(sequence string) string {
		character, err := strconv.Unquote(`"` + sequence + `"`)
		if err != nil {
			node.Failf("%s is not a valid character", sequence)
		}
		return character
	})
	if node != nil && text == "" {
		node.Failf("%s cannot be empty; put quotes around a space or a #", node.Key.Raw())
	}
	return text
}

func parseTimeLayout(node *spec.Node) string {
	if node == nil {
		return ""
	}
	layout, err := expr.ToGoLayout(node.Text())
	node.Check(err)
	return layout
}
