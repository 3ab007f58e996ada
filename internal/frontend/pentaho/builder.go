package pentaho

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/suggest"
)

// A builder collects the stages of one job file. Each column is set once, under a name of its own,
// so an expression over columns keeps its meaning until a stage aggregates them.
type builder struct {
	branch
	ordering
	// variables belong to the transformation being translated.
	variables variables
	problems  problems
	// notes tell the user where the job file and Pentaho may differ.
	notes []string

	stages []*spec.Mapping
	// steps follow the last of stages.
	steps []*spec.Mapping
	// openSet is the last of steps, if that is a set that can take more entries.
	openSet *spec.Mapping
	// comment goes before the next step or stage.
	comment string
	// dependencies has an entry for each column, by folded name.
	dependencies map[string]dependency
	// onesColumns lists the columns that are 1 in every row.
	onesColumns []string
}

// A branch is the rows on one hop of a transformation.
type branch struct {
	fields []field
	// guard is the condition for a row to be on this hop, or "" if all rows are. The others are on
	// a hop that rejoins this one, so they must neither fail nor be dropped.
	guard string
	// hasUnknownFields says that an earlier step was refused.
	hasUnknownFields bool
}

// A dependency is what determines the value of a column.
type dependency int

const (
	dependsOnNothing dependency = iota + 1
	dependsOnKey
	dependsOnRow
)

func newBuilder() *builder {
	b := &builder{dependencies: map[string]dependency{}}
	for name := range strings.FieldsSeq("nil true false and or not in let if else matches contains startsWith endsWith asc desc") {
		b.setDependency(name, dependsOnNothing)
	}
	for _, name := range []string{"key", "value", "line", "_file", "_offset", unknownOffset} {
		b.setDependency(name, dependsOnRow)
	}
	return b
}

// newColumn returns an unused identifier that resembles name.
func (b *builder) newColumn(name string) string {
	base := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
	if base == "" || !unicode.IsLetter(rune(base[0])) {
		base = "field" + base
	}
	column := base
	for number := 2; b.dependencies[rows.Fold(column)] != 0; number++ {
		column = base + "_" + strconv.Itoa(number)
	}
	b.dependencies[rows.Fold(column)] = dependsOnRow
	return column
}

// getDependency returns what determines the value of expression.
func (b *builder) getDependency(expression string) dependency {
	result := dependsOnNothing
	for _, name := range identifierPattern().FindAllString(stringLiteralPattern().ReplaceAllString(expression, ""), -1) {
		result = max(result, b.dependencies[rows.Fold(name)])
	}
	return result
}

// newDerivedColumn is newColumn for a column that a step computes from expression alone.
func (b *builder) newDerivedColumn(name, expression string) string {
	result := b.getDependency(expression)
	column := b.newColumn(name)
	b.setDependency(column, result)
	return column
}

func (b *builder) setDependency(column string, d dependency) { b.dependencies[rows.Fold(column)] = d }

func (b *builder) isColumn(expression string) bool {
	return identifierPattern().FindString(expression) == expression && b.dependencies[rows.Fold(expression)] != 0 &&
		!slices.Contains([]string{"nil", "true", "false"}, expression)
}

// addStep adds a step of the job file. On a guarded branch it must neither fail nor drop a row.
func (b *builder) addStep(name string, options any) {
	step := spec.NewMapping(name, options)
	step.Comment, b.comment, b.openSet = b.comment, "", nil
	b.steps = append(b.steps, step)
}

// setColumn adds an entry to a set step, whatever the guard.
func (b *builder) setColumn(column, expression string) {
	if b.openSet == nil || b.comment != "" {
		entries := new(spec.Mapping)
		b.addStep("set", entries)
		b.openSet = entries
	}
	if number, err := strconv.Atoi(expression); err == nil {
		b.openSet.Put(column, number) // printed without quotes
	} else {
		b.openSet.Put(column, expression)
	}
	step := spec.NewMapping("set", b.openSet)
	step.Comment, b.steps[len(b.steps)-1] = b.steps[len(b.steps)-1].Comment, step
}

// addColumn returns a column that holds expression, and that is null for rows outside the guard.
func (b *builder) addColumn(name, expression string) string {
	if b.isColumn(expression) {
		return expression
	}
	if b.guard != "" {
		expression = formatConditional(b.guard, expression, "nil")
	}
	column := b.newDerivedColumn(name, expression)
	if b.setColumn(column, expression); expression == "1" {
		b.onesColumns = append(b.onesColumns, column)
	}
	return column
}

// newField stores v in a column, so that later expressions need not repeat it.
func (b *builder) newField(name string, v value) field {
	stored := newValue(v.valueMeta, b.addColumn(name, v.expression))
	switch {
	case v.isNull == "":
		stored.isNull = ""
	case v.kind == kindString && !v.isNullIfEmpty():
		if stored.isNull = v.isNull; len(v.isNull) > 40 {
			stored.isNull = b.addColumn(name+" is null", v.isNull)
		}
	}
	return field{name: name, value: stored}
}

// addField appends a field. As in Pentaho, a second "a" is named "a_1".
func (b *builder) addField(name string, v value) {
	b.fields = append(b.fields, b.newField(b.findUnusedName(name), v))
}

// replaceField gives an existing field another value.
func (b *builder) replaceField(name string, v value) {
	index := b.getFieldIndex(name)
	b.fields[index] = b.newField(b.fields[index].name, v)
}

// findFieldIndex ignores letter case, as Pentaho does. It returns -1 if there is no such field.
func (b *builder) findFieldIndex(name string) int {
	return slices.IndexFunc(b.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

// getFieldIndex refuses the step if there is no such field.
func (b *builder) getFieldIndex(name string) int {
	index := b.findFieldIndex(name)
	if index < 0 && b.hasUnknownFields {
		panic(refusal(""))
	} else if index < 0 {
		var names []string
		for _, f := range b.fields {
			names = append(names, f.name)
		}
		refusef("%v", suggest.NewUnknownError("field", name, names))
	}
	return index
}

func (b *builder) getField(name string) field { return b.fields[b.getFieldIndex(name)] }

// addFilter drops the rows of the branch for which condition is false.
func (b *builder) addFilter(condition string) { b.addStep("filter", b.applyGuard(condition)) }

// addRequirement makes a row of the branch invalid if condition is false.
func (b *builder) addRequirement(condition string) { b.addStep("require", b.applyGuard(condition)) }

func (b *builder) applyGuard(condition string) string {
	if b.guard == "" {
		return condition
	}
	return formatConditional(b.guard, condition, "true")
}

// requireAllRows refuses a step that changes the number or order of rows on a guarded branch.
func (b *builder) requireAllRows() {
	if b.guard != "" {
		refusef("it is on one of two branches that join again; move it before the Filter Rows step or after the join")
	}
}

func (b *builder) addNote(note string) {
	if !slices.Contains(b.notes, note) {
		b.notes = append(b.notes, note)
	}
}
