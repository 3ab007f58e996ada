package plan

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// pushDownFilters lets each scan skip what the filters above it would drop: whole files, by
// their Hive directories, and data whose statistics rule out a predicate.
func (p *Plan) pushDownFilters() {
	var scan *Scan
	var steps []Operator
	finish := func() {
		if scan != nil {
			scan.Request.Predicates = findPredicates(scan, steps)
			scan.SkippedPaths = p.findSkippedPaths(scan, steps)
		}
		scan, steps = nil, nil
	}
	walk(p.Root, func(node *Node) {
		switch op := node.Operator.(type) {
		case *Scan:
			finish()
			scan = op
		case *Compute:
			steps = append(steps, op)
		case *Filter:
			if op.Reason != nil { // it has to see every row
				finish()
			}
			for _, condition := range splitConjuncts(op.Condition) {
				steps = append(steps, &Filter{Condition: condition})
			}
		default:
			finish()
		}
	})
	finish()
}

func splitConjuncts(e *expr.Expr) (conditions []*expr.Expr) {
	if e.Op != "and" {
		return []*expr.Expr{e}
	}
	for _, arg := range e.Args {
		conditions = append(conditions, splitConjuncts(arg)...)
	}
	return conditions
}

// mirroredOps gives each comparison with its operands swapped.
var mirroredOps = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// findPredicates returns the conditions that compare a column of the scan with constants.
func findPredicates(scan *Scan, steps []Operator) (predicates []table.Predicate) {
	columns := scan.getWrites()
	for _, step := range steps {
		filter, ok := step.(*Filter)
		if !ok || len(filter.Condition.Args) < 2 {
			continue
		}
		op, args := filter.Condition.Op, filter.Condition.Args
		if mirroredOps[op] != "" && args[0].Constant != nil {
			op, args = mirroredOps[op], []*expr.Expr{args[1], args[0]}
		}
		column, constants := args[0].Column, args[1:]
		if mirroredOps[op] == "" && op != "in" || !slices.Contains(columns, column) || slices.ContainsFunc(constants, func(e *expr.Expr) bool {
			return e.Constant == nil || e.Constant.IsEmpty(0) || e.Type.Kind != column.Type.Kind
		}) {
			continue
		}
		values := vector.New(constants[0].Type)
		for _, constant := range constants {
			values.AppendCopy(constant.Constant, 0)
		}
		predicates = append(predicates, table.Predicate{Column: column, Op: op, Values: values})
	}
	return predicates
}

// findSkippedPaths runs, on one row for each file, the steps that read only Hive columns. A
// file on which a step fails is kept, so that the job reports it.
func (p *Plan) findSkippedPaths(scan *Scan, steps []Operator) map[string]bool {
	schema, skipped := &scan.Source.Schema, map[string]bool{}
	if slices.ContainsFunc(scan.Request.Bindings, table.Binding.HasCheck) { // any file may be the one with the member
		return skipped
	}
	firstHiveField := len(schema.Fields) - schema.HiveCount
	for files := range slices.Chunk(schema.Files, vector.BatchSize) {
		b := vector.NewBatch(p.Columns.Count)
		for _, binding := range scan.Request.Bindings {
			if binding.Field >= firstHiveField {
				v := b.Reset(binding.Column)
				for _, file := range files {
					if v.AppendString(file.HiveValues[binding.Field-firstHiveField]); v.IsEmpty(v.Len - 1) {
						v.SetNull(v.Len - 1)
					}
				}
			}
		}
		b.Len = len(files)
		for _, step := range steps {
			if slices.ContainsFunc(step.getReads(), func(column *vector.Column) bool { return b.Get(column) == nil }) {
				continue
			}
			values := (*getExpr(&Node{Operator: step})).NewEvaluator(func(string, int64) {})(b)
			if compute, ok := step.(*Compute); ok {
				b.Vectors[compute.Column.ID] = values
				continue
			}
			for row, file := range files {
				if values.Ints[row] == 0 && !slices.ContainsFunc(b.Failures, func(f vector.Failure) bool { return f.Row == row }) {
					skipped[file.Path] = true
				}
			}
		}
	}
	return skipped
}
