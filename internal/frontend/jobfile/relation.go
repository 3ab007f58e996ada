package jobfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A field is a name for a column. Several fields may share one column.
type field struct {
	name   string
	column *vector.Column
	// isHidden means that the field can be named, but is written only if it is selected.
	isHidden bool
	// isPath marks the cached value of a dotted path, such as client.ip.
	isPath bool
}

func (f *field) getExpr() *expr.Expr { return expr.OfColumn(f.column) }

// A relation is a plan under construction, with the names that its rows have.
type relation struct {
	*compiler
	node   *plan.Node
	fields []*field
	// source is the input at the bottom of the plan's left side.
	source *source
	// openSources are the inputs whose rows may hold more than fields lists: JSON members that the
	// sample lacks, or any column of an input with no rows.
	openSources []*source
	// unprojectedSources are the inputs of which fields has columns that the job does not name.
	unprojectedSources []*source
	// hint follows the error for an unknown field.
	hint string
	// emptyWords apply to the fields that split and extract make, until rows are regrouped.
	emptyWords []string
	// canCopyRecord says that the source's record text, if its fields are unchanged, may be
	// written in their place.
	canCopyRecord bool

	// partitioning is that of the last Sort or Aggregate, unless a join follows it. In that case
	// joinKeys holds the key of the join.
	partitioning *plan.Partitioning
	joinKeys     []plan.SortKey
	// directories is the job's list of output directories, once a stage has one.
	directories *spec.Node
}

func (r *relation) addOperator(operator plan.Operator) {
	r.node = &plan.Node{Operator: operator, Input: r.node}
}

// addColumn returns the column that holds e, and computes it unless e only reads one.
func (r *relation) addColumn(name string, e *expr.Expr, isOptional bool) *vector.Column {
	if e.Column != nil && e.Type.Untyped == e.Column.Type.Untyped {
		return e.Column
	}
	column := r.columns.New(name, e.Type)
	r.addOperator(&plan.Compute{Column: column, Expr: e, IsOptional: isOptional})
	return column
}

// putField adds a visible field, or replaces the one with the same name.
func (r *relation) putField(name string, column *vector.Column) {
	r.fields = slices.DeleteFunc(r.fields, func(f *field) bool { return f.isPath && strings.HasPrefix(f.name, name+".") })
	if i := slices.IndexFunc(r.fields, func(f *field) bool { return f.name == name }); i >= 0 {
		r.fields[i] = &field{name: name, column: column}
	} else {
		r.fields = append(r.fields, &field{name: name, column: column})
	}
	r.excludeMember(name)
}

// excludeMember keeps a JSON member out of those that are copied to the output unseen.
func (r *relation) excludeMember(name string) {
	for _, s := range r.openSources {
		s.scan.Request.KnownMembers = append(s.scan.Request.KnownMembers, name)
	}
}

// insertInputField adds a field after those of the input, and before those that steps added.
func (r *relation) insertInputField(f *field) *field {
	i := slices.IndexFunc(r.fields, func(other *field) bool { return other.isHidden && other.name == pathFieldName })
	if i < 0 {
		i = len(r.fields)
	}
	r.fields = slices.Insert(r.fields, i, f)
	return f
}

func (r *relation) getVisibleFields() []*field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f *field) bool { return f.isHidden })
}

// matchField returns the field of that name or, failing that, the one whose name differs only
// in letter case, spaces and underscores. It returns nil if there is none. _offset needs its exact
// name, so that it does not collide with a field named Offset.
func matchField(fields []*field, name string) (match *field, err error) {
	for _, normalize := range [...]func(string) string{func(s string) string { return s }, rows.Fold} {
		normalized := normalize(name)
		for _, f := range fields {
			if name == "" || normalize(f.name) != normalized || f.isHidden && f.name == offsetFieldName && name != f.name {
				continue
			}
			if match != nil {
				return nil, fmt.Errorf("two fields could be %q: %q and %q", name, match.name, f.name)
			}
			match = f
		}
		if match != nil {
			break
		}
	}
	return match, nil
}

// findField is matchField, but also binds a name that an open source may have.
func (r *relation) findField(name string) (*field, error) {
	if f, err := matchField(r.fields, name); f != nil || err != nil {
		return f, err
	}
	for _, s := range r.openSources {
		if s.mayHave(name) {
			if remedy := r.findHavingRemedy(name); remedy != "" {
				r.addMemberRemedy(name, " ("+remedy+")")
			}
			f := &field{name: name, column: s.bindName(name, true), isHidden: !s.Schema.IsOpen}
			r.applyDeclaration(f, expr.Declaration{EmptyWords: s.Options.EmptyWords}, nil)
			return r.insertInputField(f), nil
		}
	}
	return nil, r.newUnknownFieldError(name)
}

func (r *relation) newUnknownFieldError(name string) error {
	var names []string
	for _, f := range r.fields {
		if f.name != "" {
			names = append(names, f.name)
		}
	}
	err := suggest.NewUnknownError("field", name, names)
	if slices.Contains(r.unprojectedSources, r.source) && r.source.mayLackHeader(name) {
		return fmt.Errorf("%w; the first row is read as the header, so if there is none, set NoHeader for the columns c1, c2 and so on", err)
	}
	if _, isNear := suggest.FindNearest(name, names); !isNear && r.hint != "" {
		err = fmt.Errorf("%w; %s", err, r.hint)
	}
	return err
}

// findColumn is the relation's expr.Scope.
func (r *relation) findColumn(name string) (*vector.Column, error) {
	f, err := r.findField(name)
	if err != nil {
		return nil, err
	}
	return f.column, nil
}

// resolveName returns the field for a name or a dotted path, and reports an error at node.
func (r *relation) resolveName(name string, node *spec.Node) *field {
	if f, _ := r.findField(name); f != nil {
		return f
	}
	e, err := r.expressions.CompileName(name, r.findColumn)
	node.Check(err)
	return r.insertInputField(&field{name: name, column: r.addColumn(name, e, true), isHidden: true, isPath: true})
}

// resolveField returns the field that a node names.
func (r *relation) resolveField(name *spec.Node) *field { return r.resolveName(name.Text(), name) }

// selectFields returns visible fields for a list of names, named as the list writes them.
func (r *relation) selectFields(list *spec.Node) (fields []*field) {
	for _, name := range list.Names() {
		if slices.ContainsFunc(fields, func(f *field) bool { return f.name == name.Text() }) {
			name.Failf("the field %q is given twice", name.Text())
		}
		fields = append(fields, &field{name: name.Text(), column: r.resolveField(name).column})
	}
	return fields
}

func (r *relation) checkUnique(node *spec.Node, f *field, remedy string) {
	if slices.ContainsFunc(r.fields, func(other *field) bool { return other != f && other.name == f.name }) {
		node.Failf("there would be two fields named %q; %s", f.name, remedy)
	}
}

func (r *relation) compileExpr(node *spec.Node) *expr.Expr {
	e, err := r.expressions.Compile(node.Raw(), r.findColumn)
	node.Check(r.explainAggregateUse(err))
	return e
}

// coerceExpr is e.As, and reports an error at node.
func coerceExpr(node *spec.Node, e *expr.Expr, kind vector.Kind) *expr.Expr {
	e, err := e.As(kind)
	node.Check(err)
	return e
}

// convertToText returns e as Text, and reports an error at node.
func convertToText(node *spec.Node, e *expr.Expr) *expr.Expr {
	if e.Type.Kind == vector.Text {
		return e
	}
	e, err := e.Convert(vector.Text)
	node.Check(err)
	return e
}

// A kernel is what expr.NewCall runs on each batch.
type kernel = func(b *vector.Batch, args []*vector.Vector, out *vector.Vector)
