package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A function compiles a call.
type function func(c *Compiler, name string, args []*Expr) *Expr

// An overload is a function for one list of parameter kinds.
type overload struct {
	parameters []vector.Kind
	// build is given arguments of those kinds.
	build func(name string, args []*Expr) *Expr
}

// functions is set by init, since some functions call others.
var functions map[string]function

func init() {
	functions = getTextFunctions()
	maps.Copy(functions, getListFunctions())
	maps.Copy(functions, getNumberFunctions())
	maps.Copy(functions, getTimeFunctions())
	maps.Copy(functions, getJavaFunctions())
}

func getFunctionNames() []string { return slices.Sorted(maps.Keys(functions)) }

// lookUpFunctionName returns the function that matches name in any letter case, or "".
func lookUpFunctionName(name string) string {
	for known := range functions {
		if strings.EqualFold(known, name) {
			return known
		}
	}
	return ""
}

// findFunctionName is lookUpFunctionName, but aborts if there is no match.
func findFunctionName(name string) string {
	known := lookUpFunctionName(name)
	if remedy, ok := functionRemedies[strings.ToLower(name)]; known == "" && ok {
		abortf("unknown function %q; %s", name, remedy)
	} else if known == "" {
		abortOn(&UnknownNameError{error: suggest.NewUnknownError("function", name, getFunctionNames()), Name: name, IsFunction: true})
	}
	return known
}

func (c *Compiler) newCall(name string, args ...*Expr) *Expr { return functions[name](c, name, args) }

// newNode returns the node of a function that cannot fail.
func newNode(name string, t vector.Type, bind binder, args ...*Expr) *Expr {
	return (&Expr{Type: t, Op: name, Args: args, Source: "the result of " + name, bind: bind}).finish()
}

func newFallibleNode(name string, t vector.Type, bind binder, args ...*Expr) *Expr {
	return (&Expr{Type: t, Op: name, Args: args, Source: "the result of " + name, bind: bind, isFallible: true}).finish()
}

func newOverload(result vector.Kind, bind binder, parameters ...vector.Kind) overload {
	return overload{parameters, func(name string, args []*Expr) *Expr { return newNode(name, vector.Of(result), bind, args...) }}
}

func newFallibleOverload(result vector.Kind, bind binder, parameters ...vector.Kind) overload {
	return overload{parameters, func(name string, args []*Expr) *Expr { return newFallibleNode(name, vector.Of(result), bind, args...) }}
}

func newFunction(overloads ...overload) function {
	return func(_ *Compiler, name string, args []*Expr) *Expr { return resolveOverload(name, overloads, args) }
}

// resolveOverload builds the first overload that the arguments can be coerced to.
func resolveOverload(name string, overloads []overload, args []*Expr) *Expr {
	var mismatch error
	var signatures []string
	for i, o := range overloads {
		var kinds []string
		for _, kind := range o.parameters {
			kinds = append(kinds, kind.String())
		}
		if signatures = append(signatures, "("+strings.Join(kinds, ", ")+")"); len(o.parameters) != len(args) {
			continue
		}
		coerced := make([]*Expr, len(args))
		var err error
		for j := 0; j < len(args) && err == nil; j++ {
			kind := o.parameters[j]
			// An untyped value may have a fraction or a time of day, which the next overload keeps.
			if args[j].isUntyped() && (kind == vector.Int || kind == vector.Date) && i+1 < len(overloads) && overloads[i+1].parameters[j] == kind+1 {
				kind++
				err = newKindError(args[j], kind)
			} else {
				coerced[j], err = args[j].As(kind)
			}
		}
		if err == nil {
			return o.build(name, coerced)
		}
		if mismatch == nil || o.parameters[0] == vector.Decimal || o.parameters[0] == vector.Timestamp { // the kind to recommend
			mismatch = err
		}
	}
	if _, isOperator := arithmeticOverloads[name]; isOperator {
		name = "the operator " + name
	}
	if mismatch != nil {
		abortf("for %s, %w", name, mismatch)
	}
	abortf("%s takes %s, not %d arguments", name, strings.Join(signatures, " or "), len(args))
	return nil
}

// newConversion returns the function that turns any convertible value into a kind.
func newConversion(kind vector.Kind) function {
	return func(_ *Compiler, name string, args []*Expr) *Expr {
		if len(args) != 1 {
			abortf("%s takes one argument, not %d", name, len(args))
		}
		return args[0].convert(kind)
	}
}
