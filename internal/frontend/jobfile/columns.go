package jobfile

import (
	"cmp"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/vector"
)

// The types that a job can declare, and their names.
var (
	declarableKinds = []vector.Kind{vector.Text, vector.Int, vector.Decimal, vector.Float, vector.Bool, vector.Date, vector.Timestamp}
	typeNames       = []string{"text", "int", "decimal", "float", "bool", "date", "time"}
)

// parseColumnNames returns the names in a list of column declarations.
func parseColumnNames(list *spec.Node) (names []string) {
	for _, entry := range list.Entries() {
		name := entry.Key.Text()
		if name != "_" && slices.Contains(names, name) {
			entry.Failf("the column %q is given twice", name)
		}
		names = append(names, name)
	}
	return names
}

// declareFields applies a list of declarations, over the defaults by name, and emptyWords to
// fields. It reports whether the value of any field may have changed.
func (r *relation) declareFields(fields []*field, list *spec.Node, emptyWords []string, defaults map[string]expr.Declaration) (changesValues bool) {
	entries := map[*field]*spec.Node{}
	for _, entry := range list.Entries() {
		if name := entry.Key.Text(); name != "_" || !entry.IsNull() {
			f, err := (&relation{fields: fields}).findField(name)
			entry.Check(err)
			entries[f] = entry
		}
	}
	for _, f := range fields {
		if f.isHidden && f.name == pathFieldName && entries[f] == nil {
			continue
		}
		declaration := parseDeclaration(entries[f], defaults[f.name])
		if f.column.Type.Kind.IsString() {
			declaration.EmptyWords = emptyWords
		}
		r.applyDeclaration(f, declaration, entries[f])
		changesValues = changesValues || !f.isHidden && (declaration.Kind != vector.Null || declaration.EmptyWords != nil)
	}
	return changesValues
}

// parseDeclaration returns d with what entry, which may be nil, states.
func parseDeclaration(entry *spec.Node, d expr.Declaration) expr.Declaration {
	typeName := entry
	if entry != nil && !entry.IsScalar() {
		typeName = entry.Object("column").Get("type")
		entry.Get("optional").Bool(false) // validates it
		d.Required, d.TimeLayout = entry.Get("required").Bool(false), cmp.Or(parseTimeLayout(entry.Get("time-layout")), d.TimeLayout)
	}
	if !typeName.IsNull() {
		d.Kind = declarableKinds[typeName.OneOf("type", typeNames)]
	}
	return d
}

// applyDeclaration makes f the declared value of its column, and reports an error at node. Unless
// the field is required, it is parsed only if something reads it.
func (r *relation) applyDeclaration(f *field, d expr.Declaration, node *spec.Node) {
	if d.Kind == vector.Null && d.TimeLayout == "" && d.EmptyWords == nil && !d.Required {
		return
	}
	e, err := expr.Declare(f.getExpr(), d)
	cmp.Or(node, new(spec.Node)).Check(err)
	f.column = r.addColumn(f.name, e, !d.Required)
}
