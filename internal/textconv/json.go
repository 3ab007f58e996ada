package textconv

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// NewJSONFormatter returns a formatter that writes a column as JSON on one line.
func NewJSONFormatter(c Column) (Formatter, error) {
	if err := checkJSON(c, map[reflect.Type]bool{}); err != nil {
		return nil, err
	}
	return compileJSON(c.Type, nil), nil
}

func standardJSON(t reflect.Type) Formatter {
	var out appendWriter
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	return func(dst []byte, p view.Pointer) ([]byte, error) {
		out = dst
		err := enc.Encode(p.Reflect(t).Interface())
		if err == nil {
			dst = out[:len(out)-1] // without the line break
		}
		out = nil
		return dst, err
	}
}

type appendWriter []byte

func (w *appendWriter) Write(b []byte) (int, error) {
	*w = append(*w, b...)
	return len(b), nil
}

// checkJSON refuses, before any work, what encoding/json would fail on or
// silently leave out.
func checkJSON(c Column, seen map[reflect.Type]bool) error {
	t := c.Type
	if seen[t] || HasText(t) || codec.Declares(t, reflect.TypeFor[json.Marshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		if !IsRecord(t) {
			return fmt.Errorf("%s cannot be written as text: give %s a MarshalText method", c.Path, t)
		}
		fields, err := c.Fields("json")
		for i := 0; i < len(fields) && err == nil; i++ {
			err = checkJSON(fields[i], seen)
		}
		return err
	case reflect.Map:
		if k := t.Key(); !HasText(k) && k.Kind() != reflect.String && (k.Kind() < reflect.Int || k.Kind() > reflect.Uintptr) {
			return fmt.Errorf("%s has keys of type %s, which JSON cannot hold: use strings or integers, or give the type a MarshalText method", c.Path, k)
		}
		fallthrough
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkJSON(Column{Path: c.Path, Type: t.Elem()}, seen)
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("%s holds a %s, which cannot be written as text: remove it, or skip it with the field tag `json:\"-\"`", c.Path, t)
	}
	return nil
}
