package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/vector"
)

func getColumns(e *expr.Expr) (columns []*vector.Column) {
	e.Walk(func(e *expr.Expr) {
		if e.Column != nil {
			columns = append(columns, e.Column)
		}
	})
	return columns
}

func getKeyColumns(lists ...[]SortKey) (columns []*vector.Column) {
	for _, key := range slices.Concat(lists...) {
		columns = append(columns, key.Column)
	}
	return columns
}

func joinNames(columns []*vector.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}

// describeKeys returns prefix and the keys, or "" if there are none.
func describeKeys(prefix string, keys []SortKey) (text string) {
	for _, key := range keys {
		if text, prefix = text+prefix+key.Column.Name, ", "; key.Descending {
			text += " desc"
		}
	}
	return text
}

func (*Scan) getReads() []*vector.Column { return nil }

func (s *Scan) getWrites() (columns []*vector.Column) {
	for _, binding := range s.Request.Bindings {
		columns = append(columns, binding.Column)
	}
	return columns
}

func (s *Scan) String() string {
	fileCount := len(s.Source.Schema.Files)
	text := fmt.Sprintf("scan %s [%s], %d of %d files", s.Source.Schema.Format, joinNames(s.getWrites()), fileCount-len(s.SkippedPaths), fileCount)
	for _, p := range s.Request.Predicates {
		values := make([]string, p.Values.Len)
		for i := range values {
			values[i] = p.Values.GetText(i)
		}
		text += fmt.Sprintf(", hint %s %s %s", p.Column.Name, p.Op, strings.Join(values, "|"))
	}
	return text
}

func (c *Compute) getReads() []*vector.Column  { return getColumns(c.Expr) }
func (c *Compute) getWrites() []*vector.Column { return []*vector.Column{c.Column} }
func (c *Compute) String() string              { return fmt.Sprintf("compute %s = %v", c.Column.Name, c.Expr) }

func (f *Filter) getReads() []*vector.Column { return getColumns(f.Condition) }
func (*Filter) getWrites() []*vector.Column  { return nil }

func (f *Filter) String() string {
	if f.Reason != nil {
		return fmt.Sprint("require ", f.Condition)
	}
	return fmt.Sprint("filter ", f.Condition)
}

func (t *Transform) getReads() []*vector.Column  { return t.Reads }
func (t *Transform) getWrites() []*vector.Column { return t.Writes }

func (t *Transform) String() string {
	return fmt.Sprintf("%s %s into [%s]", t.Name, joinNames(t.Reads), joinNames(t.Writes))
}

func (e *Explode) getReads() []*vector.Column  { return []*vector.Column{e.List} }
func (e *Explode) getWrites() []*vector.Column { return []*vector.Column{e.Item} }
func (e *Explode) String() string              { return "explode " + e.List.Name + " into " + e.Item.Name }

func (s *Sort) getReads() []*vector.Column { return getKeyColumns(s.Keys, s.Order) }
func (*Sort) getWrites() []*vector.Column  { return nil }

func (s *Sort) String() string {
	text := "sort" + describeKeys(" by ", s.Keys) + describeKeys(" in order of ", s.Order)
	if s.Limit > 0 {
		text += fmt.Sprint(", limit ", s.Limit)
	}
	return text
}

func (a *Aggregate) getReads() []*vector.Column {
	columns := getKeyColumns(a.Keys, a.Order)
	for _, call := range a.Calls {
		columns = append(columns, call.Args...)
	}
	return columns
}

func (a *Aggregate) getWrites() (columns []*vector.Column) {
	for _, call := range a.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

func (a *Aggregate) String() string {
	calls := make([]string, len(a.Calls))
	for i, call := range a.Calls {
		calls[i] = fmt.Sprintf("%s = %s(%s)", call.Result.Name, call.Function.Name, joinNames(call.Args))
	}
	return "aggregate [" + strings.Join(calls, ", ") + "]" + describeKeys(" by ", a.Keys) + describeKeys(" in order of ", a.Order)
}

func (j *Join) getReads() []*vector.Column { return slices.Concat(j.LeftKeys, j.RightKeys) }

func (j *Join) getWrites() []*vector.Column {
	return slices.DeleteFunc([]*vector.Column{j.Matched, j.LeftIndex}, func(column *vector.Column) bool { return column == nil })
}

func (j *Join) String() string {
	strategy := [...]string{"shuffle both sides", "broadcast the left side", "broadcast the right side"}[j.Broadcast]
	if j.CountMode == CountAlways {
		strategy = "count unmatched rows, " + strategy
	}
	return fmt.Sprintf("%s join on %s = %s, %s", j.Type, joinNames(j.LeftKeys), joinNames(j.RightKeys), strategy)
}

// String describes the plan for --explain, from its last node to its first.
func (p *Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "write %s [%s]\n", p.Sink.Format, strings.Join(p.Sink.Names, ", "))
	var write func(node *Node, indent string)
	write = func(node *Node, indent string) {
		for ; node != nil; node = node.Input {
			fmt.Fprintf(&b, "%s%v\n", indent, node.Operator)
			if join, ok := node.Operator.(*Join); ok {
				write(join.Right, indent+"| ")
			}
		}
	}
	write(p.Root, "")
	return b.String()
}
