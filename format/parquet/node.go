package parquet

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/rows"
)

// node is a column of the file. A repeated column is a list, unless item says
// that the node is one of its items.
type node struct {
	*pq.Column
	item bool
}

func (n node) isList() bool {
	return n.Repeated() && !n.item || n.wrapsList()
}

// wrapsList reports whether n is a group that is marked as a list or a map.
func (n node) wrapsList() bool {
	switch parquetfile.GetLogicalType(n.Type()).(type) {
	case *pqformat.ListType, *pqformat.MapType:
		return len(n.Columns()) == 1 && n.Columns()[0].Repeated()
	}
	return false
}

func (n node) isScalar() bool { return n.Leaf() && !n.isList() }

// list returns the repeated column of a list, and its element. Older writers
// left out the group between them; the format's rules for telling are below.
func (n node) list() (repeated *pq.Column, element node) {
	if n.Repeated() && !n.item {
		return n.Column, node{n.Column, true}
	}
	repeated = n.Columns()[0]
	if inner := repeated.Columns(); len(inner) == 1 && !inner[0].Repeated() && repeated.Name() != "array" && repeated.Name() != n.Name()+"_tuple" {
		return repeated, node{inner[0], false}
	}
	return repeated, node{repeated, true}
}

// child finds a column by its exact name, or else as loosely as in CSV.
func (n node) child(name string) (child node, err error) {
	if c := n.Column.Column(name); c != nil {
		return node{c, false}, nil
	}
	for _, c := range n.Columns() {
		if rows.Fold(c.Name()) != rows.Fold(name) {
			continue
		}
		if child.Column != nil {
			return child, fmt.Errorf("the columns %q and %q both match %q: give the exact name", child.Name(), c.Name(), name)
		}
		child.Column = c
	}
	return child, nil
}

func (n node) missing(name string) error {
	var names []string
	for _, c := range n.Columns() {
		names = append(names, parquetfile.GetColumnName(c))
	}
	return fmt.Errorf("no column matches %q among %.1000s", name, strings.Join(names, ", "))
}

// nullBelow returns the definition level under which n is null.
func (n node) nullBelow() int {
	if n.Repeated() && !n.item {
		return n.MaxDefinitionLevel() - 1
	}
	return n.MaxDefinitionLevel()
}

// goType returns a pointer, slice or map type that can hold any value of n.
func goType(n node) reflect.Type {
	if n.isScalar() {
		return reflect.PointerTo(kindOf(n.Type()).field().Type)
	}
	if !n.isList() {
		var types []reflect.Type
		for _, c := range n.Columns() {
			types = append(types, goType(node{c, false}))
		}
		return reflect.PointerTo(structOf(n, types...))
	}
	_, item := n.list()
	if is[*pqformat.MapType](parquetfile.GetLogicalType(n.Type())) && len(item.Columns()) == 2 {
		key, value := goType(node{item.Columns()[0], false}).Elem(), goType(node{item.Columns()[1], false})
		if key.Kind() == reflect.String || key.Kind() == reflect.Int64 {
			return reflect.MapOf(key, value)
		}
	}
	return reflect.SliceOf(goType(item))
}

// structOf returns a struct whose fields have the given types and match the
// columns of n.
func structOf(n node, types ...reflect.Type) reflect.Type {
	fields := make([]reflect.StructField, len(types))
	for i, t := range types {
		tag := fmt.Sprintf("parquet:%[1]q json:%[1]q", n.Columns()[i].Name()+",")
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: t, Tag: reflect.StructTag(tag)}
	}
	return reflect.StructOf(fields)
}
