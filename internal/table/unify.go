package table

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// matchFields returns, for each of unified, the index of the field of one file that fills
// it, or -1. It also applies to the members of a struct. Exact names match first, and then
// those that are equal under rows.Fold. The nth field of a repeated name matches the nth.
func matchFields(unified, fileFields []vector.Field) []int {
	indexes := make([]int, len(unified))
	if slices.EqualFunc(unified, fileFields, func(a, b vector.Field) bool { return a.Name == b.Name }) {
		for i := range indexes {
			indexes[i] = i
		}
		return indexes
	}
	for i := range indexes {
		indexes[i] = -1
	}
	isMatched := make([]bool, len(fileFields))
	for _, getKey := range []func(string) string{func(name string) string { return name }, rows.Fold} {
		candidates := map[string][]int{}
		for i, field := range fileFields {
			if !isMatched[i] {
				key := getKey(field.Name)
				candidates[key] = append(candidates[key], i)
			}
		}
		for i, field := range unified {
			if indexes[i] >= 0 || len(candidates) == 0 {
				continue
			}
			if key := getKey(field.Name); len(candidates[key]) > 0 {
				indexes[i], candidates[key] = candidates[key][0], candidates[key][1:]
				isMatched[indexes[i]] = true
			}
		}
	}
	return indexes
}

var untypedCount atomic.Int64

// fileType is the type that one file gives to a column, or to its rows as a Struct.
type fileType struct {
	path string
	*vector.Type
}

// unifyFields returns the union of the members of types. prefix qualifies their names in errors.
func unifyFields(prefix string, types []fileType) ([]vector.Field, error) {
	// All names are collected first, since a later file's spelling can change what matches.
	var unified []vector.Field
	for _, t := range types {
		indexes := matchFields(unified, t.Fields)
		isMatched := make([]bool, len(t.Fields))
		for _, index := range indexes {
			if index >= 0 {
				isMatched[index] = true
			}
		}
		for i, field := range t.Fields {
			if !isMatched[i] {
				unified = append(unified, vector.Field{Name: field.Name})
			}
		}
	}
	memberTypes := make([][]fileType, len(unified))
	for _, t := range types {
		for i, index := range matchFields(unified, t.Fields) {
			if index >= 0 {
				memberTypes[i] = append(memberTypes[i], fileType{t.path, &t.Fields[index].Type})
			}
		}
	}
	for i := range unified {
		var err error
		if unified[i].Type, err = unifyTypes(prefix+unified[i].Name, memberTypes[i]); err != nil {
			return nil, err
		}
		if len(memberTypes[i]) < len(types) {
			unified[i].Type = MakeNullable(unified[i].Type)
		}
	}
	return unified, nil
}

// unifyTypes returns the narrowest type that holds all of types, which are those of the column name.
func unifyTypes(name string, types []fileType) (unified vector.Type, err error) {
	fileCount := len(types)
	if slices.ContainsFunc(types, func(t fileType) bool { return t.Kind != vector.Null }) {
		types = slices.DeleteFunc(slices.Clone(types), func(t fileType) bool { return t.Kind == vector.Null })
	}
	first := types[0]
	unified = vector.Type{Kind: first.Kind, Bits: first.Bits}
	for _, t := range types {
		if t.Kind != first.Kind && (!t.Kind.IsNumber() || !first.Kind.IsNumber()) && (!t.Kind.IsTime() || !first.Kind.IsTime()) {
			return unified, fmt.Errorf("the column %q is %v in %s, but %v in %s; select files of one type with a glob, and convert the others in a job of their own",
				name, first.Type, first.path, t.Type, t.path)
		}
		unified.Kind = max(unified.Kind, t.Kind)
		unified.DistinctNull = unified.DistinctNull || t.DistinctNull
		if t.Bits != first.Bits {
			unified.Bits = 0
		}
		if t.Untyped != nil {
			if unified.Untyped == nil {
				unified.Untyped = &vector.Untyped{ID: untypedCount.Add(1), Parse: t.Untyped.Parse}
			}
			mergeUntyped(unified.Untyped, t.Untyped)
		}
	}
	unified.Stored = unifyStoredTypes(unified.Kind, types, len(types) < fileCount)
	if unified.Kind.IsNested() || unified.Kind == vector.JSON {
		unified.Fields, err = unifyFields(name+".", types)
	}
	return unified, err
}

func mergeUntyped(dst, src *vector.Untyped) {
	dst.OrdersAsText = dst.OrdersAsText || src.OrdersAsText
	dst.Sample.Numbers += src.Sample.Numbers
	dst.Sample.Times += src.Sample.Times
	dst.Sample.Others += src.Sample.Others
	dst.Sample.Fractions += src.Sample.Fractions
	dst.Sample.InexactFloats += src.Sample.InexactFloats
	dst.Sample.DateOrder |= src.Sample.DateOrder
	dst.Sample.Tags |= src.Sample.Tags
}
