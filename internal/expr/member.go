package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

func hasMembers(kind vector.Kind) bool {
	return kind == vector.Struct || kind == vector.Map || kind == vector.JSON || kind == vector.Null
}

// findField returns the index of the field with that name or, failing that, one that is
// equal by rows.Fold. It returns -1 if there is none.
func findField(fields []vector.Field, name string) int {
	if index := slices.IndexFunc(fields, func(field vector.Field) bool { return field.Name == name }); index >= 0 {
		return index
	}
	folded := rows.Fold(name)
	return slices.IndexFunc(fields, func(field vector.Field) bool { return rows.Fold(field.Name) == folded })
}

func newUnknownMemberError(parent *Expr, name string) error {
	var paths []string
	for _, field := range parent.Type.Fields {
		if field.Name != vector.ItemName {
			paths = append(paths, parent.Source+"."+field.Name)
		}
	}
	if len(paths) == 0 && findField(parent.Type.Fields, vector.ItemName) >= 0 {
		return fmt.Errorf("%s is an array, which has no member %q; explode it, or index it as in %[1]s[0].%[2]s", parent.Source, name)
	} else if len(paths) == 0 {
		return fmt.Errorf("unknown field %q", parent.Source+"."+name)
	}
	return suggest.NewUnknownError("field", parent.Source+"."+name, paths)
}

// newMemberPath follows path from e. A member's own name may have dots in it.
func (c *Compiler) newMemberPath(e *Expr, path []string) *Expr {
	for len(path) > 0 {
		length := len(path)
		for length > 1 && findField(e.Type.Fields, strings.Join(path[:length], ".")) < 0 {
			length--
		}
		e, path = c.newMember(e, strings.Join(path[:length], ".")), path[length:]
	}
	return e
}

func (c *Compiler) newMember(parent *Expr, name string) *Expr {
	e := &Expr{Op: "member", Args: []*Expr{parent}, Source: parent.Source + "." + name, options: name}
	index := findField(parent.Type.Fields, name)
	switch kind := parent.Type.Kind; {
	case kind == vector.Null:
		return parent
	case !hasMembers(kind):
		abortf("%s is %s, which has no member %q", parent.Source, describeKind(kind), name)
	case kind == vector.Map && parent.Type.Fields[0].Type.Fields[0].Type.Kind != vector.Text:
		return newMapValue(parent, Literal(name, false))
	case kind == vector.Map:
		e.Type, e.bind = getMapValueType(parent.Type), bindKernel(func() kernel { return newMapMemberKernel(name) })
	case index < 0 && (kind == vector.Struct || c.IsSampleComplete):
		abortOn(newUnknownMemberError(parent, name))
	case kind == vector.Struct:
		e.Type = dropStorage(parent.Type.Fields[index].Type)
		e.bind = func(e *Expr, count counter) Evaluator {
			evaluate := e.Args[0].NewEvaluator(count)
			return func(b *vector.Batch) *vector.Vector { return evaluate(b).Children[index] }
		}
	default:
		e.Type = getJSONChildType(parent.Type, name)
		e.bind = bindKernel(func() kernel {
			var f jsonMemberFinder
			return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
				for row := range b.Len {
					f.appendMember(out, args[0], row, name)
				}
			}
		})
		if paths := e.Type.Untyped.Paths; index < 0 && len(paths) > 0 && c.RequireMember != nil {
			c.RequireMember(paths, fmt.Errorf("no record has the member: %w", newUnknownMemberError(parent, name)))
		}
	}
	return e.finish()
}

// A nameMatcher matches names with one name by rows.Fold, and remembers its results.
type nameMatcher struct {
	name, folded string
	results      map[string]bool
}

func (m *nameMatcher) isSimilar(name, candidate string) bool {
	const maxResultCount, maxNameLength = 1024, 256
	if m.results == nil || m.name != name || len(m.results) > maxResultCount {
		m.name, m.folded, m.results = strings.Clone(name), strings.Clone(rows.Fold(name)), map[string]bool{}
	}
	result, ok := m.results[candidate]
	if !ok {
		if result = rows.Fold(candidate) == m.folded; len(candidate) <= maxNameLength {
			m.results[strings.Clone(candidate)] = result
		}
	}
	return result
}

func getMapValueType(t vector.Type) vector.Type { return dropStorage(t.Fields[0].Type.Fields[1].Type) }

// newMapValue gives the value for exactly that key.
func newMapValue(parent, key *Expr) *Expr {
	return newSearch("get", parent, key, false, getMapValueType(parent.Type), func(entries *vector.Vector, indexes []int32, out *vector.Vector) {
		out.Gather(entries.Children[0].Children[1], indexes)
	})
}

func newMapMemberKernel(name string) kernel {
	var indexes []int32
	var m nameMatcher
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		entries, offsets := args[0].Children[0], args[0].Offsets
		indexes = vector.ResizeSlice(indexes, b.Len)
		for row := range indexes {
			keys := entries.Children[0].Strings[offsets[row]:offsets[row+1]]
			index := slices.Index(keys, name)
			if index < 0 {
				index = slices.IndexFunc(keys, func(key string) bool { return m.isSimilar(name, key) })
			}
			if indexes[row] = -1; index >= 0 {
				indexes[row] = offsets[row] + int32(index)
			}
		}
		out.Gather(entries.Children[1], indexes)
	}
}
