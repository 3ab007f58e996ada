package jsonrows

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// NewDecoder returns a function that decodes a line into a T, for use by one
// goroutine at a time. A blank line gives rows.ErrBlank. setDefaults, if not nil,
// is given the address of each zeroed T before it is decoded.
func NewDecoder[T any](timeLayout string, setDefaults func(view.Pointer)) (func(line string, out *T) error, error) {
	t := reflect.TypeFor[T]()
	c := compiler{parseOptions: textconv.ParseOptions{Decimal: '.', TimeLayout: timeLayout}, structs: map[reflect.Type]*object{}}
	decode, err := c.compile(textconv.Column{Path: t.String(), Type: t}, 0)
	l := new(lexer)
	return func(line string, out *T) error {
		if *out = *new(T); setDefaults != nil {
			setDefaults(view.PointerTo(out))
		}
		return l.record(line, decode, view.PointerTo(out))
	}, err
}

type compiler struct {
	parseOptions textconv.ParseOptions
	structs      map[reflect.Type]*object // lets a struct refer to itself
}

// compile leaves to encoding/json the types that need its rarer rules. depth
// counts the slices, maps and pointers since the last struct, as those too can
// refer to themselves.
func (c *compiler) compile(column textconv.Column, depth int) (decoder, error) {
	t := column.Type
	custom := codec.Declares(t, reflect.TypeFor[json.Unmarshaler]()) && !textconv.IsTime(t)
	isBytes := t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !textconv.ReadsText(t)
	if custom || isBytes || depth > 16 {
		return standard(t), nil
	}
	if t.Kind() == reflect.String && !textconv.ReadsText(t) {
		return decodeString, nil
	}
	if parse := textconv.NewScalarParser(t, c.parseOptions.ForColumn(column)); parse != nil {
		return scalarDecoder(parse), nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return c.structDecoder(column)
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return nil, fmt.Errorf("%s is a %s, which JSON cannot fill: remove it, or skip it with the tag `json:\"-\"`", column.Path, t)
	case reflect.Map:
		if t.Key() != reflect.TypeFor[string]() {
			return standard(t), nil
		}
	case reflect.Pointer, reflect.Slice:
	default:
		return standard(t), nil
	}
	column.Type = t.Elem()
	elem, err := c.compile(column, depth+1)
	switch t.Kind() {
	case reflect.Pointer:
		return pointerDecoder(t, elem), err
	case reflect.Slice:
		return sliceDecoder(t, elem), err
	}
	return mapDecoder(t, elem), err
}

func (c *compiler) structDecoder(column textconv.Column) (decoder, error) {
	t := column.Type
	if o := c.structs[t]; o != nil {
		return o.decode, nil
	}
	column.Offset = 0
	_, err := column.Fields("json")
	fields, plain := textconv.PlainJSONFields(column)
	if !plain {
		return standard(t), err
	}
	o := new(object)
	c.structs[t] = o
	members := make([]member, len(fields))
	for i, f := range fields {
		members[i] = member{name: f.Name, offset: f.Offset}
		if members[i].decode, err = c.compile(f, 0); err != nil {
			return nil, err
		}
	}
	*o = *newObject(members)
	return o.decode, nil
}

func standard(t reflect.Type) decoder {
	return func(l *lexer, i int, p view.Pointer) int {
		end := l.skip(i)
		if end == failed {
			return failed
		}
		if err := textconv.UnmarshalJSON(l.line[i:end], p.Reflect(t).Interface()); err != nil {
			return l.refuse(i, end, err)
		}
		return end
	}
}

var errNested = errors.New("it is not a single value")

func decodeString(l *lexer, i int, p view.Pointer) int {
	text, kind, end := l.scalar(i)
	if kind == rows.Nested {
		return l.refuse(i, end, errNested)
	}
	*view.At[string](p) = text
	return end
}

// scalarDecoder takes a value with or without quotes, as "12" is no less a number.
func scalarDecoder(parse textconv.Parser) decoder {
	return func(l *lexer, i int, p view.Pointer) int {
		text, kind, end := l.scalar(i)
		if end == failed || kind == rows.Null {
			return end
		} else if kind == rows.Nested {
			return l.refuse(i, end, errNested)
		}
		if err := parse(text, p); err != nil {
			return l.refuse(i, end, err)
		}
		return end
	}
}

func pointerDecoder(t reflect.Type, elem decoder) decoder {
	return func(l *lexer, i int, p view.Pointer) int {
		target := view.At[view.Pointer](p)
		if *target = (view.Pointer{}); l.peek(i) == 'n' {
			return l.skip(i)
		}
		*target = view.PointerOf(reflect.New(t.Elem()))
		end := elem(l, i, *target)
		if end == failed && errors.Is(l.err, textconv.ErrEmpty) && len(l.path) == 0 {
			*target, l.path = view.Pointer{}, nil
			return l.skip(i)
		}
		return end
	}
}

var errNotArray = errors.New("it is not an array")

// sliceDecoder carves slices from shared chunks, to save an allocation for each.
func sliceDecoder(t reflect.Type, elem decoder) decoder {
	type header struct {
		data     view.Pointer
		len, cap int
	}
	size := int(t.Elem().Size())
	var spare header // unused and zero; len is how many there are
	return func(l *lexer, i int, p view.Pointer) int {
		out := view.At[header](p)
		if *out = (header{}); l.peek(i) != '[' {
			return l.nullOr(i, errNotArray)
		}
		// An element may hold slices of this type, so the chunk is taken while in use.
		*out, spare = header{data: spare.data, cap: spare.len}, header{}
		grow := func() {
			n := max(2*out.cap, 4096/max(size, 1), 4)
			larger := reflect.MakeSlice(t, n, n)
			reflect.Copy(larger, p.Reflect(t).Elem())
			out.data, out.cap = view.PointerOf(larger), n
		}
		if out.cap == 0 {
			grow()
		}
		end := l.list(i, ']', func(i int) int {
			if out.len == out.cap {
				grow()
			}
			out.len++
			if i = elem(l, i, out.data.Add(uintptr((out.len-1)*size))); i == failed {
				return l.within(strconv.Itoa(out.len - 1))
			}
			return i
		})
		if out.len < out.cap {
			spare = header{data: out.data.Add(uintptr(out.len * size)), len: out.cap - out.len}
		}
		out.cap = out.len
		return end
	}
}

func mapDecoder(t reflect.Type, elem decoder) decoder {
	return func(l *lexer, i int, p view.Pointer) int {
		if l.peek(i) != '{' {
			return l.nullOr(i, errNotObject)
		}
		m, value := reflect.MakeMap(t), reflect.New(t.Elem())
		p.Reflect(t).Elem().Set(m)
		var name string
		return l.list(i, '}', func(i int) int {
			if name, i = l.key(i); i == failed {
				return failed
			}
			value.Elem().SetZero()
			if i = elem(l, i, view.PointerOf(value)); i == failed {
				return l.within(name)
			}
			m.SetMapIndex(reflect.ValueOf(&name).Elem(), value.Elem())
			return i
		})
	}
}
