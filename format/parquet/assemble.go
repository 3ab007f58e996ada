package parquet

import (
	"fmt"
	"reflect"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// filler fills n zeroed variables, the first at p, from the next entries of
// some columns. Either they belong to n consecutive rows, or n is 1. So scalars
// are read a column at a time, unless they are inside a list or a nullable group.
type filler func(p view.Pointer, stride uintptr, n int)

// oneByOne makes a filler from a function that fills one variable.
func (t *table) oneByOne(fill func(p view.Pointer)) filler {
	return func(p view.Pointer, stride uintptr, n int) {
		first := t.row
		for i := 0; i < n && t.err == nil; i++ {
			t.row = first + i
			fill(p.Add(uintptr(i) * stride))
		}
		t.row = first
	}
}

// bind returns the filler of the Go field c from the column n.
func (t *table) bind(c textconv.Column, n node) (filler, error) {
	switch kind := c.Type.Kind(); {
	case kind == reflect.Pointer:
		return t.bindPointer(c, n)
	case n.isScalar():
		l, err := t.bindLeaf(c, n)
		return func(p view.Pointer, stride uintptr, count int) { l.readMany(p, stride, count, nil) }, err
	case c.Type == valueType:
		return t.bindJSON(c, n)
	case n.isList() && (kind == reflect.Map || kind == reflect.Slice):
		return t.bindList(c, n)
	case !n.isList() && textconv.IsRecord(c.Type):
		return t.bindStruct(c, n)
	}
	return nil, mismatch(c, n)
}

func mismatch(c textconv.Column, n node) error {
	what, remedy := "a group", "a struct"
	switch {
	case n.isList():
		what, remedy = "a list or map", "a slice or map"
	case n.Leaf() && kindOf(n.Type()) == Null:
		return fmt.Errorf("column %s has the type %s, which cannot be read", parquetfile.GetColumnName(n.Column), n.Type())
	case n.Leaf():
		what, remedy = n.Type().String(), goType(n).Elem().String()
	}
	return fmt.Errorf("column %s is %s, which cannot fill %s (%s): use %s", parquetfile.GetColumnName(n.Column), what, c.Path, c.Type, remedy)
}

func (t *table) bindLeaf(c textconv.Column, n node) (*leaf, error) {
	l := &leaf{table: t, column: n.Column, name: parquetfile.GetColumnName(n.Column), maxDef: byte(n.MaxDefinitionLevel())}
	l.pages = t.file.AddColumn(n.Index())
	kind := c.Type.Kind()
	l.nullable = kind == reflect.String || kind == reflect.Slice || kind == reflect.Map || c.Type == valueType
	if is[*pqformat.NullType](parquetfile.GetLogicalType(n.Type())) {
		l.sink = nullSink{}
	} else if l.sink = newSink(n.Type(), c.Type); l.sink == nil {
		return nil, mismatch(c, n)
	}
	t.leaves = append(t.leaves, l)
	return l, nil
}

func (t *table) bindStruct(c textconv.Column, n node) (filler, error) {
	c.Offset = 0
	fields, err := c.Fields(tagKey)
	if err != nil {
		return nil, err
	}
	var parts []part
	for _, f := range fields {
		child, err := n.child(f.Name)
		if err != nil {
			return nil, err
		}
		if child.Column == nil && n == t.root() {
			if fill, err := rows.ParseHiveDirectories(t.section.Path).BindField(f); err != nil {
				return nil, err
			} else if fill != nil {
				parts = append(parts, part{f.Offset, func(p view.Pointer, stride uintptr, rowCount int) {
					for row := range uintptr(rowCount) {
						fill(p.Add(row * stride))
					}
				}})
				continue
			}
		}
		if child.Column == nil {
			if o, _ := parseOptions(f); o.optional || f.Type.Size() == 0 {
				continue
			}
			return nil, fmt.Errorf("%w: tag %s with `parquet:\"name\"`, or with `parquet:\",optional\"` if files may lack it", n.missing(f.Name), f.Path)
		}
		fill, err := t.bind(f, child)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{f.Offset, fill})
	}
	return join(parts), nil
}

// part is a field of a struct.
type part struct {
	offset uintptr
	fill   filler
}

func join(parts []part) filler {
	return func(p view.Pointer, stride uintptr, n int) {
		for _, f := range parts {
			f.fill(p.Add(f.offset), stride, n)
		}
	}
}

// bindBelow is like bind, and also returns the leaves that the filler reads.
// Any of them can tell whether a group above is null or repeats.
func (t *table) bindBelow(c textconv.Column, n node) (filler, []*leaf, error) {
	before := len(t.leaves)
	fill, err := t.bind(c, n)
	if err == nil && len(t.leaves) == before {
		err = fmt.Errorf("%s matches no column inside %s", c.Path, parquetfile.GetColumnName(n.Column))
	}
	return fill, t.leaves[before:], err
}

func skipAll(leaves []*leaf) {
	for _, l := range leaves {
		l.skip()
	}
}

func (t *table) bindPointer(c textconv.Column, n node) (filler, error) {
	target := element(c, c.Type.Elem())
	size := target.Type.Size()
	if n.isScalar() && n.MaxRepetitionLevel() == 0 && target.Type.Kind() != reflect.Pointer {
		// The targets of a batch share one allocation.
		l, err := t.bindLeaf(target, n)
		slab := reflect.SliceOf(target.Type)
		return func(p view.Pointer, stride uintptr, count int) {
			targets := view.PointerOf(reflect.MakeSlice(slab, count, count))
			l.readMany(targets, size, count, func(from, to int) {
				for i := from; i < to; i++ {
					*nth[view.Pointer](p, stride, i) = targets.Add(uintptr(i) * size)
				}
			})
		}, err
	}
	fill, leaves, err := t.bindBelow(target, n)
	level := n.nullBelow()
	return t.oneByOne(func(p view.Pointer) {
		if leaves[0].definition() < level {
			skipAll(leaves)
			return
		}
		to := view.PointerOf(reflect.New(target.Type))
		*view.At[view.Pointer](p) = to
		fill(to, size, 1)
	}), err
}

// bindList reads a slice, or a map as a slice of its entries.
func (t *table) bindList(c textconv.Column, n node) (filler, error) {
	repeated, item := n.list()
	sliceType := c.Type
	if c.Type.Kind() == reflect.Map {
		if item.isList() || len(item.Columns()) != 2 {
			return nil, fmt.Errorf("column %s is a list, which cannot fill the map %s: use a slice", parquetfile.GetColumnName(n.Column), c.Path)
		}
		sliceType = reflect.SliceOf(structOf(item, c.Type.Key(), c.Type.Elem()))
	}
	fill, leaves, err := t.bindBelow(element(c, sliceType.Elem()), item)
	size, nullBelow := sliceType.Elem().Size(), n.nullBelow()
	limit := t.section.MaxRecord / int(max(size, 1))
	items := reflect.New(sliceType).Elem() // gathered here, then copied at their final size
	return t.oneByOne(func(p view.Pointer) {
		count := 0
		switch level := leaves[0].definition(); {
		case level < nullBelow:
			skipAll(leaves)
			return
		case level < repeated.MaxDefinitionLevel():
			skipAll(leaves)
		default:
			for more := true; more && t.err == nil; more = leaves[0].repetition() == repeated.MaxRepetitionLevel() {
				if count++; count > limit {
					t.err = fmt.Errorf("a list in column %s is larger than the limit of %d bytes", parquetfile.GetColumnName(n.Column), t.section.MaxRecord)
				}
				items.Grow(1)
				items.SetLen(count)
				fill(view.PointerOf(items).Add(uintptr(count-1)*size), size, 1)
			}
		}
		t.collect(p.Reflect(c.Type).Elem(), items, n)
		items.Clear()
		items.SetLen(0)
	}), err
}

// collect sets a slice or map to items.
func (t *table) collect(to, items reflect.Value, n node) {
	count := items.Len()
	if to.Kind() == reflect.Slice {
		to.Set(reflect.MakeSlice(to.Type(), count, count))
		reflect.Copy(to, items)
		return
	}
	to.Set(reflect.MakeMapWithSize(to.Type(), count))
	for i := range count {
		to.SetMapIndex(items.Index(i).Field(0), items.Index(i).Field(1))
	}
	if to.Len() < count {
		t.reject(t.row, fmt.Errorf("column %s has a key twice: read it as a slice of key-value structs", parquetfile.GetColumnName(n.Column)))
	}
}

// bindJSON reads a group, list or map into a Value, as JSON.
func (t *table) bindJSON(c textconv.Column, n node) (filler, error) {
	natural := element(c, goType(n))
	fill, err := t.bind(natural, n)
	if err != nil {
		return nil, err
	}
	format, err := textconv.NewJSONFormatter(natural)
	v := reflect.New(natural.Type)
	var buf []byte
	return t.oneByOne(func(p view.Pointer) {
		v.Elem().SetZero()
		if fill(view.PointerOf(v), 0, 1); v.Elem().IsNil() {
			return
		}
		var err error
		if buf, err = format(buf[:0], view.PointerOf(v)); err != nil {
			t.reject(t.row, fmt.Errorf("column %s: %w", parquetfile.GetColumnName(n.Column), err))
		}
		*view.At[Value](p) = Value{Kind: String, String: string(buf)}
	}), err
}
