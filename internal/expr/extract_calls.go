package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A CallExtractor replaces the calls of functions over several rows, such as aggregates, with
// the columns that an operator computes for them. One extractor serves all the expressions of
// that operator, so that identical calls get one column.
type CallExtractor struct {
	// Noun is what errors call the functions, such as "aggregate".
	Noun string
	// Names lists the functions. They match in any letter case.
	Names []string
	// HasFrames makes the positive integer or parameter in min(x, 7) and max(x, 7) a frame size.
	HasFrames bool
	// ArgumentScope resolves the names in the arguments of a call.
	ArgumentScope Scope
	// Bind is called once for each distinct call, with its element of Names, and returns the
	// column of its result. resultName is a name for that column.
	Bind func(function string, args []*Expr, resultName string) (*vector.Column, error)

	columns map[string]*vector.Column
}

// CompileWithCalls compiles an expression such as round(sum(a) / count(), 2), whose result is
// called resultName. scope resolves the names outside extracted calls. If the whole expression
// is one of extractor.Names, it is a call with no arguments.
func (c *Compiler) CompileWithCalls(text, resultName string, scope Scope, extractor *CallExtractor) (*Expr, error) {
	return catchAbort(func() *Expr {
		t, root := &translator{Compiler: c, scope: scope, extractor: extractor}, c.parse(text)
		name, args := splitCall(root)
		if identifier, ok := root.(*ast.IdentifierNode); ok {
			name = identifier.Value
			if _, err := scope(name); err != nil && t.findVariable(name) == nil && extractor.findName(name) == "" {
				abortOn(extractor.newUnknownNameError(name))
			}
		}
		if t.isExtracted(name, args) {
			return t.extractCall(name, args, resultName)
		}
		return t.translate(root)
	})
}

// findName returns the element of Names that matches name, or "".
func (x *CallExtractor) findName(name string) string {
	if i := slices.IndexFunc(x.Names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return x.Names[i]
	}
	return ""
}

func (x *CallExtractor) newUnknownNameError(name string) error {
	if (strings.EqualFold(name, "avg") || strings.EqualFold(name, "average")) && x.findName("mean") != "" {
		return fmt.Errorf(`unknown %s %q; did you mean "mean"?`, x.Noun, name)
	}
	return suggest.NewUnknownError(x.Noun, name, x.Names)
}

// translateExtractedCall returns nil if the call is that of a scalar function.
func (t *translator) translateExtractedCall(node ast.Node, name string, args []ast.Node) *Expr {
	isScalar := lookUpFunctionName(name) != ""
	switch {
	case t.enclosingCall != "":
		if t.extractor.findName(name) != "" && !canBeScalar(name, len(args)) {
			abortf("%s cannot be nested in the arguments of %s; compute it in an earlier stage", name, t.enclosingCall)
		}
	case t.isExtracted(name, args):
		return t.extractCall(name, args, node.String())
	case !isScalar && functionRemedies[strings.ToLower(name)] == "":
		_, isNearExtracted := suggest.FindNearest(name, t.extractor.Names)
		if _, isNearScalar := suggest.FindNearest(name, getFunctionNames()); isNearExtracted || !isNearScalar || strings.EqualFold(name, "avg") {
			abortOn(t.extractor.newUnknownNameError(name))
		}
	}
	return nil
}

func isExtremum(name string) bool {
	return strings.EqualFold(name, "min") || strings.EqualFold(name, "max")
}

// canBeScalar reports whether a scalar function has that name and may take argCount arguments.
func canBeScalar(name string, argCount int) bool {
	return lookUpFunctionName(name) != "" && (!isExtremum(name) || argCount > 1)
}

// isExtracted reports whether a call is the extractor's. Of the names that scalar functions share,
// min and max are scalar with several arguments, and the others if their arguments use an
// extracted call, as in first(list(x)).
func (t *translator) isExtracted(name string, args []ast.Node) bool {
	switch {
	case t.extractor.findName(name) == "":
		return false
	case !canBeScalar(name, len(args)):
		return true
	case isExtremum(name) && !t.hasFrameSize(name, args):
		return false
	}
	return !slices.ContainsFunc(args, func(arg ast.Node) bool { return ast.Find(arg, t.isOuterValue) != nil })
}

// isOuterValue reports whether node is invalid in the arguments of an extracted call.
func (t *translator) isOuterValue(node ast.Node) bool {
	if identifier, ok := node.(*ast.IdentifierNode); ok {
		value := t.findVariable(identifier.Value)
		return value != nil && value.Constant == nil
	}
	name, args := splitCall(node)
	return t.extractor.findName(name) != "" && (!canBeScalar(name, len(args)) || t.hasFrameSize(name, args))
}

// hasFrameSize reports whether a call has the form of a moving min or max.
func (t *translator) hasFrameSize(name string, args []ast.Node) bool {
	if !t.extractor.HasFrames || !isExtremum(name) || len(args) != 2 {
		return false
	}
	switch size := args[1].(type) {
	case *ast.IntegerNode:
		return size.Value > 0
	case *ast.IdentifierNode:
		value := t.findVariable(size.Value)
		return value != nil && value.Constant != nil
	}
	return false
}

func (t *translator) extractCall(name string, nodes []ast.Node, resultName string) *Expr {
	x, outerScope := t.extractor, t.scope
	name = x.findName(name)
	t.scope, t.enclosingCall, t.outerVariableCount = x.ArgumentScope, name, len(t.variables)
	args := t.translateAll(nodes)
	t.scope, t.enclosingCall, t.outerVariableCount = outerScope, "", 0
	key := name
	for _, arg := range args {
		key += fmt.Sprintf(" %q", arg.Key())
	}
	if x.columns[key] == nil {
		column, err := x.Bind(name, args, resultName)
		if abortOn(err); x.columns == nil {
			x.columns = map[string]*vector.Column{}
		}
		x.columns[key] = column
	}
	return OfColumn(x.columns[key])
}
