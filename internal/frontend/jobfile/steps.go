package jobfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

var stepCompilers = map[string]func(*relation, *spec.Node){
	"split": (*relation).addSplit, "extract": (*relation).addExtract, "explode": (*relation).addExplode,
	"filter": (*relation).addFilter, "require": (*relation).addRequire, "count": (*relation).addCount,
	"set": (*relation).addSet, "constants": (*relation).addConstants, "translate": (*relation).addTranslate,
	"select": (*relation).addSelect, "drop": (*relation).addDrop, "rename": (*relation).addRename,
	"unpivot": (*relation).addUnpivot,
}

func (r *relation) addSteps(list *spec.Node) {
	for _, item := range list.List() {
		entries := item.Object("step").Entries()
		if len(entries) != 1 {
			item.Failf(`a step has one key, not %d; start each step with "- "`, len(entries))
		}
		step := entries[0]
		if r.Document != nil {
			r.stepName = cmp.Or(item.Comment, r.stepName)
		}
		switch kind := step.Key.Raw(); {
		case kind == "join":
			r.addJoin(step.Object(kind))
		case kind == "lookup":
			r.addLookup(step.Object(kind))
		case step.IsNull():
			step.Failf("the %s step is empty", kind)
		default:
			stepCompilers[kind](r, step)
		}
		title := step.Key.Raw()
		if r.stepName != "" {
			title += " (" + r.stepName + ")"
		}
		r.preview.addTap(r, title, step.Key)
	}
}

func (r *relation) addFilter(step *spec.Node) {
	r.addOperator(&plan.Filter{Condition: coerceExpr(step, r.compileExpr(step), vector.Bool)})
}

func (r *relation) addRequire(step *spec.Node) {
	subject := "the job"
	if r.stepName != "" {
		subject = fmt.Sprintf("the step %q", r.stepName)
	}
	r.addOperator(&plan.Filter{Condition: coerceExpr(step, r.compileExpr(step), vector.Bool), Reason: fmt.Errorf("%s requires %s", subject, step.Raw())})
}

// parseFieldName returns the name of a field that a step sets.
func parseFieldName(name *spec.Node) string {
	if name.IsNull() || name.Text() == "" {
		name.Failf("a field needs a name")
	}
	return name.Text()
}

// parseTargetName is parseFieldName for a step with the keys field and into.
func parseTargetName(step *spec.Node) string {
	if name := step.Get("into"); name != nil {
		return parseFieldName(name)
	}
	return parseFieldName(step.Get("field"))
}

func (r *relation) assignField(name string, e *expr.Expr) {
	r.putField(name, r.addColumn(name, e, false))
}

func (r *relation) addSet(step *spec.Node) {
	for _, entry := range step.Entries() {
		if entry.IsNull() {
			entry.Failf("%s needs an expression, as in total: price * quantity", entry.Key.Raw())
		}
		r.assignField(parseFieldName(entry.Key), r.compileExpr(entry))
	}
}

// parseLiteral returns a value written in the job. Quotes make it text.
func parseLiteral(node *spec.Node) *expr.Expr {
	if node.IsNull() {
		return expr.Literal("", false)
	}
	return expr.Literal(node.Text(), !node.IsString() || node.Text() != node.Raw())
}

func (r *relation) addConstants(step *spec.Node) {
	for _, entry := range step.Entries() {
		r.assignField(parseFieldName(entry.Key), parseLiteral(entry))
	}
}

func (r *relation) addSelect(step *spec.Node) {
	r.fields = r.selectFields(step)
	if r.openSources, r.unprojectedSources = nil, nil; r.source.format == "jsonl" {
		r.canCopyRecord = false
	}
}

func (r *relation) addDrop(step *spec.Node) {
	for _, name := range step.Names() {
		f := r.resolveField(name)
		if f.isPath {
			name.Failf("%s is inside a field, and drop removes only whole fields; select the members to keep", f.name)
		}
		r.fields = slices.DeleteFunc(r.fields, func(other *field) bool { return other == f })
		r.excludeMember(f.name)
		r.canCopyRecord = r.canCopyRecord && f.name == pathFieldName
	}
}

// addRename renames all at once, so that two fields can swap names.
func (r *relation) addRename(step *spec.Node) {
	entries := step.Entries()
	fields := make([]*field, len(entries))
	for i, entry := range entries {
		if entry.IsNull() || entry.Text() == "" {
			entry.Failf("%s needs a new name, as in old: new", entry.Key.Raw())
		}
		fields[i] = r.resolveField(entry.Key)
		r.excludeMember(fields[i].name)
	}
	for i, f := range fields {
		*f = field{name: entries[i].Text(), column: f.column}
	}
	for i, f := range fields {
		r.checkUnique(entries[i], f, "drop the other first")
	}
}
