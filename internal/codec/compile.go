package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"runtime"
	"time"
)

var (
	timeType    = reflect.TypeFor[time.Time]()
	appender    = reflect.TypeFor[encoding.BinaryAppender]()
	marshaler   = reflect.TypeFor[encoding.BinaryMarshaler]()
	unmarshaler = reflect.TypeFor[encoding.BinaryUnmarshaler]()
)

// scalars gives each kind's opcode in a key and in a value.
var scalars = [...]struct{ key, value opcode }{
	reflect.Bool:    {opBool, opBool},
	reflect.Int8:    {opKeyInt8, opUint8},
	reflect.Int16:   {opKeyInt16, opInt16},
	reflect.Int32:   {opKeyInt32, opInt32},
	reflect.Int64:   {opKeyInt64, opInt64},
	reflect.Uint8:   {opUint8, opUint8},
	reflect.Uint16:  {opKeyUint16, opUint16},
	reflect.Uint32:  {opKeyUint32, opUint32},
	reflect.Uint64:  {opKeyUint64, opUint64},
	reflect.Float32: {opKeyFloat32, opFloat32},
	reflect.Float64: {opKeyFloat64, opFloat64},
	reflect.String:  {opKeyString, opString},
}

// unframed gives the opcodes that need no length when nothing follows them.
var unframed = [...]opcode{
	opKeyString: opLastString,
	opString:    opLastString,
	opKeyBytes:  opKeyLastBytes,
	opBytes:     opLastBytes,
	opMap:       opSkip,
}

type compiler struct {
	codec *Codec
	key   bool
	// shared holds the programs of a value's elements, some still being built,
	// so that a recursive type compiles to a loop.
	shared map[reflect.Type]*program
}

// field is a place inside the type being compiled.
type field struct {
	typ    reflect.Type
	path   string
	offset uintptr
	flip   byte
}

func compile(t reflect.Type, key, nested bool) (*Codec, error) {
	c := &Codec{Flat: true, Lossless: true}
	cp := compiler{codec: c, key: key, shared: map[reflect.Type]*program{}}
	if err := cp.add(&c.program, field{typ: t, path: t.String()}); err != nil {
		return nil, err
	}
	if n := len(c.ops); n > 0 && !nested && c.ops[n-1].flip == 0 {
		code := &c.ops[n-1].code
		if *code == opCustom {
			code = &c.ops[n-1].inner
		}
		if bare := unframed[*code]; bare != opSkip {
			*code = bare
		}
	}
	c.Raw = t.Kind() == reflect.String && c.ops[0].code == opLastString
	return c, nil
}

func (c *compiler) pick(key, value opcode) opcode {
	if c.key {
		return key
	}
	return value
}

// add appends the operations for f to p.
func (c *compiler) add(p *program, f field) error {
	t := f.typ
	o := op{offset: f.offset, flip: f.flip, typ: t}
	least := 1
	if t == timeType || t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 || t.Kind() == reflect.Slice {
		c.codec.Lossless = c.codec.Lossless && !c.key // keys normalize zones, -0 and nil
	}
	if t != timeType && reflect.PointerTo(t).NumMethod() > 0 {
		c.codec.Lossless = false
	}
	switch kind := SizedKind(t); {
	case (Declares(t, appender) || Declares(t, marshaler)) && Declares(t, unmarshaler) && t != timeType:
		o.code, o.inner, o.appends = opCustom, c.pick(opKeyString, opString), Declares(t, appender)
		c.codec.Custom, c.codec.Flat = true, false
	case IsTime(t):
		o.code = c.pick(opKeyTime, opTime)
		c.codec.Flat = false
	case kind == reflect.Struct:
		return c.addStruct(p, f)
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		half := reflect.TypeFor[float64]()
		if kind == reflect.Complex64 {
			half = reflect.TypeFor[float32]()
		}
		f.typ = reflect.ArrayOf(2, half)
		return c.add(p, f)
	case kind == reflect.Array && t.Size() > 0 && t.Size() <= 64 && !isByte(t.Elem()): // as fast as fields
		for i := range uintptr(t.Len()) {
			if err := c.add(p, field{t.Elem(), f.path + "[]", f.offset + i*t.Elem().Size(), f.flip}); err != nil {
				return err
			}
		}
		return nil
	case kind == reflect.Array:
		o.code, o.count, o.stride, o.elem = opArray, t.Len(), t.Elem().Size(), new(program)
		if err := c.add(o.elem, field{typ: t.Elem(), path: f.path + "[]", flip: f.flip}); err != nil {
			return err
		}
		least = o.count * o.elem.least
		if o.flip = 0; isByte(t.Elem()) {
			o.code, o.flip = opFixedBytes, f.flip
		}
	case kind == reflect.Slice && isByte(t.Elem()):
		o.code = c.pick(opKeyBytes, opBytes)
		c.codec.Flat = false
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer:
		if err := c.indirect(&o, f); err != nil {
			return err
		}
	case int(kind) < len(scalars) && scalars[kind].key != opSkip:
		o.code = c.pick(scalars[kind].key, scalars[kind].value)
		c.codec.Flat = c.codec.Flat && kind != reflect.String
	case kind == reflect.Interface:
		return fmt.Errorf("%s is an interface (%s), whose type would be lost: use a concrete type, or a struct with a pointer for each case", f.path, t)
	default:
		return fmt.Errorf("%s is a %s, which cannot be encoded: remove it, or skip it with the field tag `riffle:\"-\"`", f.path, t)
	}
	p.ops = append(p.ops, o)
	p.least += least
	return nil
}

func (c *compiler) addStruct(p *program, f field) error {
	for sf := range f.typ.Fields() {
		sub := field{typ: sf.Type, path: f.path + "." + sf.Name, offset: f.offset + sf.Offset, flip: f.flip}
		tag := sf.Tag.Get("riffle")
		switch {
		case tag == "-" || sf.Name == "_":
			if sf.Type.Size() > 0 {
				// First, so that it never keeps a final string from being raw.
				p.ops = append([]op{{code: opSkip, offset: sub.offset, typ: sf.Type}}, p.ops...)
				c.codec.Flat, c.codec.Lossless = false, false
			}
			continue
		case !sf.IsExported() && (!sf.Anonymous || sf.Type.Kind() != reflect.Struct):
			return fmt.Errorf("%s is unexported, so it would be lost: export it, skip it with the tag `riffle:\"-\"`, or give %s the methods MarshalBinary and UnmarshalBinary", sub.path, f.typ)
		case tag == "desc":
			if c.key {
				sub.flip ^= 0xFF
			}
		case tag != "":
			return fmt.Errorf("%s has the unknown tag `riffle:%q`: use \"desc\" or \"-\"", sub.path, tag)
		}
		if err := c.add(p, sub); err != nil {
			return err
		}
	}
	return nil
}

// indirect fills in o for a slice, map or pointer.
func (c *compiler) indirect(o *op, f field) (err error) {
	t := f.typ
	if c.key {
		return fmt.Errorf("%s is a %s, and a key cannot hold slices, maps or pointers: use a struct, an array or a string, or move it to the value", f.path, t)
	}
	c.codec.Flat = false
	o.stride = t.Elem().Size()
	path := f.path + "[]"
	switch t.Kind() {
	case reflect.Pointer:
		o.code, path = opPointer, f.path
	case reflect.Slice:
		o.code, o.strings = opSlice, t.Elem().Kind() == reflect.String
	default:
		o.code = opMap
		if o.key, err = c.element(t.Key(), f.path+"[key]"); err != nil {
			return err
		}
	}
	o.elem, err = c.element(t.Elem(), path)
	return err
}

func (c *compiler) element(t reflect.Type, path string) (*program, error) {
	if p := c.shared[t]; p != nil {
		return p, nil
	}
	p := new(program)
	c.shared[t] = p
	return p, c.add(p, field{typ: t, path: path})
}

func isByte(t reflect.Type) bool {
	return t.Kind() == reflect.Uint8 && !Declares(t, unmarshaler)
}

// IsTime reports whether t is time.Time or a type defined from it.
func IsTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType)
}

// SizedKind returns t's kind, with int, uint and uintptr replaced by the kind
// of the same size.
func SizedKind(t reflect.Type) reflect.Kind {
	switch t.Kind() {
	case reflect.Int:
		return reflect.Int32 + reflect.Kind(t.Size()/8)
	case reflect.Uint, reflect.Uintptr:
		return reflect.Uint32 + reflect.Kind(t.Size()/8)
	}
	return t.Kind()
}

// Declares reports whether *t implements the one-method interface iface for
// the whole of t. A method promoted from one of several fields does not count:
// struct{ time.Time; N int } has MarshalBinary, but it would lose N.
func Declares(t, iface reflect.Type) bool {
	if !reflect.PointerTo(t).Implements(iface) {
		return false
	}
	if t.Kind() != reflect.Struct {
		return true
	}
	for f := range t.Fields() {
		if !f.Anonymous || !f.Type.Implements(iface) && !reflect.PointerTo(f.Type).Implements(iface) {
			continue
		}
		name := iface.Method(0).Name
		return handWritten(t, name) || handWritten(reflect.PointerTo(t), name)
	}
	return true
}

// handWritten tells a method in source code from the wrapper that the compiler
// makes to promote one.
func handWritten(t reflect.Type, method string) bool {
	m, ok := t.MethodByName(method)
	if !ok {
		return false
	}
	f := runtime.FuncForPC(m.Func.Pointer())
	file, _ := f.FileLine(f.Entry())
	return file != "<autogenerated>"
}
