package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// A fieldEncoder appends the value at p in the row encoding of package parquetfile.
type fieldEncoder = textconv.Formatter

// builder derives a schema and its fieldEncoders from Go types.
type builder struct {
	leaves int // numbered so far
	// converting has the enclosing types whose ParquetValue is being built.
	converting []reflect.Type
}

// group is a pq.Group that keeps its fields in order.
type group struct {
	pq.Group
	fields []pq.Field
}

func (g *group) Fields() []pq.Field { return g.fields }

func (g *group) add(name string, n pq.Node) {
	g.Group[name] = n
	g.fields = append(g.fields, pq.Group{name: n}.Fields()[0])
}

// build returns a nil node for a type with no columns. The type has passed check.
func (b *builder) build(c textconv.Column) (pq.Node, fieldEncoder, error) {
	switch kind := c.Type.Kind(); {
	case c.Type == valueType:
		return nil, nil, fmt.Errorf("%s is a parquet.Value, whose type is not known: make the whole value a []parquet.Value, and set Columns", c.Path)
	case isValuer(c.Type):
		return b.buildValuer(c)
	case kind == reflect.Pointer || (kind == reflect.Slice || kind == reflect.Map) && !textconv.HasText(c.Type):
		return b.buildNullable(c)
	case textconv.IsRecord(c.Type):
		return b.buildStruct(c)
	}
	return b.buildLeaf(c)
}

func (b *builder) buildStruct(c textconv.Column) (pq.Node, fieldEncoder, error) {
	c.Offset = 0
	fields, err := c.Fields(tagKey)
	if err != nil {
		return nil, nil, err
	}
	g := &group{Group: pq.Group{}}
	var fieldEncoders []fieldEncoder
	var offsets []uintptr
	for _, f := range fields {
		n, encodeField, err := b.build(f)
		if err != nil {
			return nil, nil, err
		}
		if n != nil {
			g.add(f.Name, n)
			fieldEncoders, offsets = append(fieldEncoders, encodeField), append(offsets, f.Offset)
		}
	}
	if len(fieldEncoders) == 0 {
		return nil, nil, nil
	}
	return g, func(dst []byte, p view.Pointer) (_ []byte, err error) {
		for i := 0; i < len(fieldEncoders) && err == nil; i++ {
			dst, err = fieldEncoders[i](dst, p.Add(offsets[i]))
		}
		return dst, err
	}, nil
}

// buildNullable handles pointers, slices and maps, all of which begin with a
// pointer that is nil when they are. Pointers to them share that one null.
func (b *builder) buildNullable(c textconv.Column) (pq.Node, fieldEncoder, error) {
	var n pq.Node
	var encodeField fieldEncoder
	var err error
	hops := 0
	for ; c.Type.Kind() == reflect.Pointer; hops++ {
		c = element(c, c.Type.Elem())
	}
	kind := c.Type.Kind()
	mayBeNil := (kind == reflect.Slice || kind == reflect.Map) && !textconv.HasText(c.Type)
	switch {
	case !mayBeNil:
		n, encodeField, err = b.build(c)
	case isBytes(c.Type):
		n, encodeField, err = b.buildLeaf(c)
	default:
		n, encodeField, err = b.buildRepeated(c)
	}
	if err != nil || n == nil {
		return nil, nil, err
	}
	return pq.Optional(n), func(dst []byte, p view.Pointer) ([]byte, error) {
		for i := 0; i < hops && !p.IsNil(); i++ {
			p = *view.At[view.Pointer](p)
		}
		if p.IsNil() || mayBeNil && view.At[view.Pointer](p).IsNil() {
			return append(dst, parquetfile.Absent), nil
		}
		return encodeField(append(dst, parquetfile.Present), p)
	}, nil
}

func (b *builder) buildRepeated(c textconv.Column) (pq.Node, fieldEncoder, error) {
	t := c.Type
	var key pq.Node
	var encodeKey fieldEncoder
	var err error
	if t.Kind() == reflect.Map {
		if key, encodeKey, err = b.build(textconv.Column{Path: c.Path, Type: t.Key()}); err != nil {
			return nil, nil, err
		}
	}
	item, encodeField, err := b.build(element(c, t.Elem()))
	if err != nil || item == nil {
		return nil, nil, cmp.Or(err, fmt.Errorf("%s holds %s, which has no columns", c.Path, t.Elem()))
	}
	if key == nil {
		size := t.Elem().Size()
		return pq.List(item), func(dst []byte, p view.Pointer) (_ []byte, err error) {
			items := *view.At[[]byte](p) // only its length and address are used
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(items)))
			for i := 0; i < len(items) && err == nil; i++ {
				dst, err = encodeField(dst, view.SliceData(items).Add(uintptr(i)*size))
			}
			return dst, err
		}, nil
	}
	k, v := reflect.New(t.Key()), reflect.New(t.Elem())
	return pq.Map(key, item), func(dst []byte, p view.Pointer) (_ []byte, err error) {
		m := p.Reflect(t).Elem()
		dst = binary.LittleEndian.AppendUint32(dst, uint32(m.Len()))
		keys := slices.SortedFunc(slices.Values(m.MapKeys()), compareKeys)
		for i := 0; i < len(keys) && err == nil; i++ {
			k.Elem().Set(keys[i])
			v.Elem().Set(m.MapIndex(keys[i]))
			if dst, err = encodeKey(dst, view.PointerOf(k)); err == nil {
				dst, err = encodeField(dst, view.PointerOf(v))
			}
		}
		return dst, err
	}, nil
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(a.String(), b.String())
}

// buildCell handles a column of Values.
func (b *builder) buildCell(c Column) (pq.Node, fieldEncoder, error) {
	if int(c.Kind) >= len(kinds) || c.Kind == Null || c.Name == "" {
		return nil, nil, fmt.Errorf("the column %q of kind %s cannot be written: it needs a name, and a kind other than null", c.Name, c.Kind)
	}
	n, encode, err := cellEncoding(c)
	if err != nil {
		return nil, nil, err
	}
	offset, encodeField := c.Kind.field().Offset, b.addLeaf("column "+c.Name, n, encode)
	return pq.Optional(n), func(dst []byte, p view.Pointer) ([]byte, error) {
		switch v := view.At[Value](p); v.Kind {
		case c.Kind:
			return encodeField(append(dst, parquetfile.Present), p.Add(offset))
		case Null:
			return append(dst, parquetfile.Absent), nil
		default:
			text, _ := v.AppendText(nil)
			return dst, fmt.Errorf("column %s is of kind %s, and cannot hold the %s %.60q", c.Name, c.Kind, v.Kind, text)
		}
	}, nil
}
