package expr

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/vector"
)

// The limits of one expression.
const (
	MaxDepth = 500
	MaxNodes = 10_000
	// maxExpandedNodes bounds a compiled tree, which has conversions, and a copy of a
	// variable's value at each use.
	maxExpandedNodes = 10 * MaxNodes
)

var (
	// ParameterPattern matches ${name}.
	ParameterPattern = lazy.CompileRegexp(`\$\{([A-Za-z_]\w*)\}`)
	// A parameter reaches the parser as an identifier with these delimiters, so that its
	// value can never be read as code.
	escapedParameterPattern = lazy.CompileRegexp(`\$ǁ(\w+)ǁ`)
)

// A Compiler compiles the expressions of one job. Compiling the same job again numbers
// its orderings in the same way.
type Compiler struct {
	// GetParameter returns the value of ${name}. It is nil if the job has no parameters.
	GetParameter func(name string) (*Expr, error)
	// Orderings holds, by number, the orders that an earlier run found; see OrderError.
	Orderings map[int]vector.Kind
	// IsFinal says that the job cannot run again, so a value that does not fit the
	// proposed order is an invalid row at once.
	IsFinal bool
	// IsSampleComplete says that the sampled JSON members are all that the inputs have, so
	// that an unknown one is an error at once.
	IsSampleComplete bool
	// RequireMember, if set, is called for each JSON member that an incomplete sample lacks, with
	// the paths where it may be, and the error to report if no record has it at any.
	RequireMember func(paths []vector.JSONPath, err error)
	// AddMemberRemedy, if set, is called with an identifier that is in scope, and the text to append
	// to the error if it turns out to be a JSON member that no record has.
	AddMemberRemedy func(name, remedy string)

	orderingCount int
}

// A Scope finds the column of a name as the job writes it.
type Scope func(name string) (*vector.Column, error)

// Compile compiles an expression.
func (c *Compiler) Compile(text string, scope Scope) (*Expr, error) {
	return catchAbort(func() *Expr { return (&translator{Compiler: c, scope: scope}).translate(c.parse(text)) })
}

// CompileName is for where a job lists a field, which may be any text. A name that scope
// lacks may be a path into a struct, map or JSON value, such as client.ip.
func (c *Compiler) CompileName(name string, scope Scope) (*Expr, error) {
	return catchAbort(func() *Expr {
		return (&translator{Compiler: c, scope: scope}).resolvePath(strings.Split(name, "."), false)
	})
}

func (c *Compiler) parse(text string) ast.Node {
	if strings.TrimSpace(text) == "" {
		abortf("an expression is missing")
	}
	// These have a grammar of their own, unless they are overridden.
	config := &conf.Config{MaxNodes: MaxNodes, Functions: map[string]*builtin.Function{"sum": nil, "count": nil}}
	code := text
	if c.GetParameter != nil {
		code = ParameterPattern().ReplaceAllString(text, "$$ǁ${1}ǁ")
	}
	tree, err := parser.ParseWithConfig(code, config)
	if failure, ok := errors.AsType[*file.Error](err); ok {
		message := escapedParameterPattern().ReplaceAllString(failure.Message, "$${$1}")
		abortf("in %.200q, at character %d: %s%s", text, failure.From+1, message, findSyntaxRemedies(text))
	}
	abortOn(err)
	return tree.Node
}

// A translator turns one syntax tree into an Expr.
type translator struct {
	*Compiler
	scope            Scope
	variables        []variable
	depth, nodeCount int

	// extractor is nil unless the expression may have its calls. While the arguments of one are
	// translated, enclosingCall names it, and the first outerVariableCount variables are outside it.
	extractor          *CallExtractor
	enclosingCall      string
	outerVariableCount int
}

type variable struct {
	name  string
	value *Expr
}

func (t *translator) translateAll(nodes []ast.Node) []*Expr {
	all := make([]*Expr, len(nodes))
	for i, node := range nodes {
		all[i] = t.translate(node)
	}
	return all
}

func (t *translator) translate(node ast.Node) *Expr {
	// The parser's own count misses nodes that a tree holds twice, as a < b < c does.
	if t.depth, t.nodeCount = t.depth+1, t.nodeCount+1; t.depth <= MaxDepth && t.nodeCount <= MaxNodes {
		if e := t.translateNode(node); e.descendantCount <= maxExpandedNodes {
			t.depth--
			return e
		}
	}
	abortf("an expression is limited to %d terms, nested %d deep; use several steps, or a translate or lookup step", MaxNodes, MaxDepth)
	return nil
}

func (t *translator) translateNode(node ast.Node) *Expr {
	switch n := node.(type) {
	case *ast.NilNode:
		return newNull(vector.Of(vector.Null))
	case *ast.BoolNode:
		return newIntConstant(vector.Bool, toBit(n.Value))
	case *ast.IntegerNode:
		return newIntConstant(vector.Int, int64(n.Value))
	case *ast.FloatNode:
		return cmp.Or(parseConstant(strconv.FormatFloat(n.Value, 'e', -1, 64), vector.Decimal), newFloatConstant(n.Value))
	case *ast.StringNode:
		return Literal(t.expandParameters(n.Value), false)
	case *ast.IdentifierNode:
		return t.resolvePath([]string{n.Value}, true)
	case *ast.ChainNode:
		return t.translate(n.Node)
	case *ast.MemberNode:
		if path := t.getPath(n); path != nil {
			return t.resolvePath(path, true)
		}
		return t.newCall("get", t.translate(n.Node), t.translate(n.Property))
	case *ast.SliceNode:
		from, to := newIntConstant(vector.Int, 0), newIntConstant(vector.Int, math.MaxInt64)
		if n.From != nil {
			from = t.translate(n.From)
		}
		if n.To != nil {
			to = t.translate(n.To)
		}
		return t.newCall("slice", t.translate(n.Node), from, to)
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			return newNot(t.translate(n.Node))
		}
		return t.newOperator(n.Operator, newIntConstant(vector.Int, 0), t.translate(n.Node))
	case *ast.BinaryNode:
		if n.Operator == "in" {
			return t.translateIn(t.translate(n.Left), n.Right)
		}
		switch n.Operator {
		case "==", "!=", "contains", "startsWith", "endsWith", "matches":
			return t.newOperator(n.Operator, t.translate(n.Left), t.translateComparand(n.Right))
		}
		return t.newOperator(n.Operator, t.translate(n.Left), t.translate(n.Right))
	case *ast.ConditionalNode:
		return newConditional(t.translate(n.Cond), t.translate(n.Exp1), t.translate(n.Exp2))
	case *ast.VariableDeclaratorNode:
		t.variables = append(t.variables, variable{n.Name, t.translate(n.Value)})
		body := t.translate(n.Expr)
		t.variables = t.variables[:len(t.variables)-1]
		return body
	case *ast.ArrayNode:
		return newJSONArray(t.translateAll(n.Nodes))
	case *ast.MapNode:
		names, values := make([]string, len(n.Pairs)), make([]*Expr, len(n.Pairs))
		for i, item := range n.Pairs {
			pair := item.(*ast.PairNode)
			names[i], values[i] = getConstantText(t.translate(pair.Key), "a name in an object"), t.translate(pair.Value)
		}
		return newJSONObject(names, values)
	}
	name, nodes := splitCall(node)
	if name == "" {
		abortf("this part of expr-lang is not available in job files")
	}
	if name == "field" && len(nodes) == 1 {
		return t.resolvePath(strings.Split(getConstantText(t.translate(nodes[0]), "the name given to field"), "."), false)
	}
	if t.extractor != nil {
		if e := t.translateExtractedCall(node, name, nodes); e != nil {
			return e
		}
	}
	name = findFunctionName(name) // before its arguments, which may have a grammar of their own
	return t.newCall(name, t.translateAll(nodes)...)
}

// splitCall returns the function and arguments of a call. x.F(y) is f(x, y).
func splitCall(node ast.Node) (name string, args []ast.Node) {
	switch n := node.(type) {
	case *ast.BuiltinNode:
		return n.Name, n.Arguments
	case *ast.CallNode:
		switch callee := n.Callee.(type) {
		case *ast.IdentifierNode:
			return callee.Value, n.Arguments
		case *ast.MemberNode:
			if method, ok := callee.Property.(*ast.StringNode); ok {
				return method.Value, append([]ast.Node{callee.Node}, n.Arguments...)
			}
		}
	}
	return "", nil
}

// expandParameters puts the values of parameters into a string.
func (t *translator) expandParameters(text string) string {
	if t.GetParameter == nil {
		return text
	}
	return escapedParameterPattern().ReplaceAllStringFunc(text, func(name string) string {
		value := t.findVariable(name)
		if value.literal != nil {
			return *value.literal
		}
		return getConstantText(value.convert(vector.Text), "a parameter")
	})
}

// findVariable returns the value of a parameter or a variable, or nil.
func (t *translator) findVariable(name string) *Expr {
	if match := escapedParameterPattern().FindStringSubmatch(name); match != nil && match[0] == name && t.GetParameter != nil {
		value, err := t.GetParameter(match[1])
		abortOn(err)
		return value
	}
	for i, v := range slices.Backward(t.variables) {
		if v.name == name {
			if i < t.outerVariableCount && v.value.Constant == nil {
				abortf("the variable %s is declared outside %s, so it must be a constant to be used in its arguments", name, t.enclosingCall)
			}
			return v.value
		}
	}
	return nil
}

// getPath returns the names of a.b.c, or nil if node is not a chain of names.
func (t *translator) getPath(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return []string{n.Value}
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok {
			if outer := t.getPath(n.Node); outer != nil {
				return append(outer, t.expandParameters(name.Value))
			}
		}
	}
	return nil
}

// resolvePath returns the column named by the longest prefix of path, with the rest of
// path as its members.
func (t *translator) resolvePath(path []string, allowsVariables bool) *Expr {
	if len(path) > MaxDepth {
		abortf("a path is limited to %d names, got %d", MaxDepth, len(path))
	}
	if allowsVariables {
		if value := t.findVariable(path[0]); value != nil {
			return t.newMemberPath(value, path[1:])
		}
	}
	column, err := t.scope(strings.Join(path, "."))
	if err == nil {
		return OfColumn(column)
	}
	for length := len(path) - 1; length > 0; length-- {
		if column, err := t.scope(strings.Join(path[:length], ".")); err == nil && hasMembers(column.Type.Kind) {
			return t.newMemberPath(OfColumn(column), path[length:])
		}
	}
	abortOn(newUnknownFieldError(strings.Join(path, "."), err))
	return nil
}

// translateIn compiles x in [a, b], x in a..b and x in list.
func (t *translator) translateIn(x *Expr, collection ast.Node) *Expr {
	if n, ok := collection.(*ast.BinaryNode); ok && n.Operator == ".." {
		return newLogical("and", newComparison(">=", x, t.translate(n.Left)), newComparison("<=", x, t.translate(n.Right)))
	}
	switch n := collection.(type) {
	case *ast.ArrayNode:
		items := make([]*Expr, len(n.Nodes))
		for i, item := range n.Nodes {
			items[i] = t.translateComparand(item)
		}
		return newIn(x, items)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode: // SQL's x in ("a"), which must not search for a substring
		abortf("in needs a list, not %.60s; %s", n, listRemedy)
	}
	return t.newCall("has", t.translate(collection), x)
}

func (c *Compiler) newOperator(op string, a, b *Expr) *Expr {
	switch op {
	case "and", "&&":
		return newLogical("and", a, b)
	case "or", "||":
		return newLogical("or", a, b)
	case "==", "!=", "<", "<=", ">", ">=":
		return newComparison(op, a, b)
	case "matches":
		return newPatternTest(op, a.coerce(vector.Text), b)
	case "contains":
		return c.newCall("has", a, b)
	case "startsWith":
		return c.newCall("hasPrefix", a, b)
	case "endsWith":
		return c.newCall("hasSuffix", a, b)
	case "??":
		return newCoalesce(a, b)
	case "..":
		abortf(`a range can only follow "in"`)
	case "^":
		op = "**"
	}
	return newArithmetic(op, a, b)
}
