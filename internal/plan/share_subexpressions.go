package plan

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/vector"
)

// shareSubexpressions computes once what several expressions between two shuffles have in
// common. A subexpression gets a column at its first use that every row reaches, so no row
// fails that would not have.
func (p *Plan) shareSubexpressions() {
	s := &sharer{columns: p.Columns}
	var run []*Node
	walk(p.Root, func(node *Node) {
		switch node.Operator.(type) {
		case *Compute, *Filter, *Transform, *Explode, *Count:
			run = append(run, node)
		default:
			s.rewriteRun(run)
			run = nil
		}
	})
	s.rewriteRun(run)
}

type sharer struct {
	columns   *vector.Columns
	useCounts map[string]int
	computed  map[string]*vector.Column
}

// getExpr returns where a node holds its expression, or nil.
func getExpr(node *Node) **expr.Expr {
	switch op := node.Operator.(type) {
	case *Compute:
		return &op.Expr
	case *Filter:
		return &op.Condition
	}
	return nil
}

func (s *sharer) rewriteRun(run []*Node) {
	s.useCounts, s.computed = map[string]int{}, map[string]*vector.Column{}
	run = slices.DeleteFunc(run, func(node *Node) bool { return getExpr(node) == nil })
	for _, node := range run {
		s.countUses(*getExpr(node))
	}
	for _, node := range run {
		e := getExpr(node)
		*e = s.rewrite(node, *e, true)
	}
}

// countUses does not count the parts of a repeat, which are shared along with it.
func (s *sharer) countUses(e *expr.Expr) {
	if e.Op == "" {
		return
	}
	if s.useCounts[e.Key()]++; s.useCounts[e.Key()] == 1 {
		for _, arg := range e.Args {
			s.countUses(arg)
		}
	}
}

// rewrite returns e with columns for its shared parts, whose nodes it adds before node.
// isEager says that e is evaluated for every row.
func (s *sharer) rewrite(node *Node, e *expr.Expr, isEager bool) *expr.Expr {
	if e.Op == "" {
		return e
	}
	key := e.Key()
	if s.computed[key] == nil {
		args := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = s.rewrite(node, arg, isEager && i < e.CountEagerArgs())
		}
		rewritten := e.WithArgs(args)
		if !isEager || s.useCounts[key] < 2 {
			return rewritten
		}
		s.computed[key] = s.columns.New(s.columns.GetAnonymousName(), e.Type)
		node.Input = &Node{Operator: &Compute{Column: s.computed[key], Expr: rewritten}, Input: node.Input}
	}
	shared := expr.OfColumn(s.computed[key])
	shared.Source = e.Source
	return shared
}
