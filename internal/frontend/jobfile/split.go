package jobfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A textParser describes a step that parses one text field into several.
type textParser struct {
	input *field
	// names has a name for each substring, which is "" or "_" if that is discarded.
	names []string
	// types, defaults and parse say how the substrings are read.
	types    *spec.Node
	defaults map[string]expr.Declaration
	parse    textconv.ParseOptions
	// dropsInvalid drops a row that cannot be parsed, instead of failing it.
	dropsInvalid bool
}

// A parseFunc returns the substrings of text, in a slice that is valid until its next call.
type parseFunc func(text string) ([]string, error)

// addParser adds the fields of p. newParseFunc is called once for each worker, with the number of
// leading substrings that the job uses.
func (r *relation) addParser(operatorName string, p textParser, newParseFunc func(usedCount int) parseFunc) {
	input, inputName, isWholeRecord := p.input.column, p.input.name, p.input.isHidden && p.input.name == lineFieldName
	var fields []*field
	var writes []*vector.Column
	indexes := map[*vector.Column]int{}
	for i, name := range p.names {
		if name != "" && name != "_" {
			column := r.columns.New(name, vector.Type{Kind: vector.Text, Untyped: &vector.Untyped{Parse: p.parse}})
			fields, writes, indexes[column] = append(fields, &field{name: name, column: column}), append(writes, column), i
		}
	}
	// isParsed is always written, since a Transform with no Writes counts as a preview's tap.
	isParsed := r.columns.New("is parsed", vector.Of(vector.Bool))
	type output struct {
		column  *vector.Column
		index   int
		strings []string
	}
	r.addOperator(&plan.Transform{Name: operatorName, Reads: []*vector.Column{input}, Writes: append(writes, isParsed), NewFunc: func(needed []*vector.Column) func(*vector.Batch) {
		var outputs []output
		usedCount := 0
		for _, column := range needed {
			if column != isParsed {
				outputs = append(outputs, output{column: column, index: indexes[column]})
				usedCount = max(usedCount, indexes[column]+1)
			}
		}
		parse, blank := newParseFunc(usedCount), make([]string, len(p.names))
		return func(b *vector.Batch) {
			for i := range outputs {
				outputs[i].strings = b.Reset(outputs[i].column).Resize(b.Len).Strings
			}
			flags := b.Reset(isParsed).Resize(b.Len).Ints
			for row, text := range b.Get(input).Strings[:b.Len] {
				substrings, err := parse(text)
				if flags[row] = 1; err != nil {
					if substrings, flags[row] = blank, 0; isWholeRecord {
						b.Fail(row, err)
					} else if !p.dropsInvalid || errors.Is(err, pattern.ErrLimit) {
						b.Fail(row, rows.FieldError(inputName, text, err))
					}
				}
				for i := range outputs {
					outputs[i].strings[row] = substrings[outputs[i].index]
				}
			}
		}
	}})
	if p.dropsInvalid {
		r.addOperator(&plan.Filter{Condition: expr.OfColumn(isParsed)})
	}
	r.declareFields(fields, p.types, r.emptyWords, p.defaults)
	for _, f := range fields {
		r.putField(f.name, f.column)
	}
}

// resolveTextField returns the text that a step works on.
func (r *relation) resolveTextField(step *spec.Node) *field {
	name := step.Get("field")
	switch f := r.resolveField(name); f.column.Type.Kind {
	case vector.Text, vector.JSON, vector.Bytes:
		return f
	case vector.Null, vector.UUID, vector.TimeOfDay:
		return &field{name: f.name, column: r.addColumn(f.name, convertToText(name, f.getExpr()), true)}
	default:
		name.Failf("%s has the type %s, where text is needed", f.name, f.column.Type)
		return nil
	}
}

// getParseOptions returns how the text of a type writes numbers and times.
func getParseOptions(t vector.Type) textconv.ParseOptions {
	if t.Untyped == nil {
		return textconv.ParseOptions{}
	}
	return t.Untyped.Parse
}

func (r *relation) addSplit(step *spec.Node) {
	input := r.resolveTextField(step.Object("split"))
	separator, extra, padsMissing := unescapeText(step.Get("separator")), step.Choice("extra"), step.Choice("missing") == "empty"
	keepsExtra, ignoresExtra := extra == "keep", extra == "ignore"
	enclosure := unescapeText(step.Get("enclosure"))
	names := parseColumnNames(step.Get("into"))
	if len(names) == 0 {
		step.Get("into").Failf("into needs a name for each piece")
	}
	r.addParser("split", textParser{input: input, names: names, types: step.Get("into"), parse: getParseOptions(input.column.Type)}, func(usedCount int) parseFunc {
		substrings := make([]string, len(names))
		if ignoresExtra && padsMissing { // no row is invalid, so the unused end is not read
			substrings = substrings[:usedCount]
		}
		splitter, cutCount := new(scan.Splitter), len(substrings)
		if keepsExtra {
			cutCount--
		}
		return func(text string) ([]string, error) {
			fields, rest, hasMore := substrings[:0], text, true
			if enclosure == "" {
				fields, rest, hasMore = splitter.AppendFields(fields, text, separator, cutCount)
			}
			count := len(fields)
			for ; count < cutCount && hasMore; count++ {
				substrings[count], rest, hasMore = cutEnclosed(rest, separator, enclosure)
			}
			if keepsExtra && hasMore {
				substrings[count] = rest
				return substrings, nil
			}
			if count < len(substrings) && !padsMissing || hasMore && !ignoresExtra {
				return nil, fmt.Errorf("split: expected %d fields, got %d", len(substrings), strings.Count(text, separator)+1)
			}
			clear(substrings[count:])
			return substrings, nil
		}
	})
}

// cutEnclosed is strings.Cut with Pentaho's rule for an enclosure, which stays in the result. A
// substring with one enclosure extends through the next that has one, or more than two. If there is
// none, the result is empty.
func cutEnclosed(text, separator, enclosure string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, separator)
	for isOpen := strings.Count(before, enclosure) == 1; isOpen; {
		if !found {
			return "", "", false
		}
		start := len(text) - len(after)
		var substring string
		substring, after, found = strings.Cut(after, separator)
		count := strings.Count(substring, enclosure)
		before, isOpen = text[:start+len(substring)], count == 0 || count == 2
	}
	return before, after, found
}
