// Package textconv lays Go values out as named columns, and converts the
// columns' values to and from text.
package textconv

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
)

var (
	textAppender    = reflect.TypeFor[encoding.TextAppender]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// Column is one field of a record.
type Column struct {
	// Name is the name in the field's tag, or else its Go name.
	Name string
	// Options is what follows the first comma in the tag.
	Options string
	// Path names the field in errors: "Visit.Client.IP".
	Path string
	Type reflect.Type
	// Offset counts from the start of the record.
	Offset uintptr
	// Tag is the field's whole tag.
	Tag reflect.StructTag
}

// IsRecord reports whether t is a struct made of columns, and not a single
// value such as a time or a type with a text form of its own.
func IsRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !codec.IsTime(t) && !HasText(t) && !codec.Declares(t, textUnmarshaler)
}

// HasText reports whether t has its own AppendText or MarshalText.
func HasText(t reflect.Type) bool {
	return codec.Declares(t, textAppender) || codec.Declares(t, textMarshaler)
}

// Fields returns the columns of t, where those of an embedded struct count as
// t's own. If t is not a record it is one column, called name.
//
// Columns are named by the struct tag tagKey ("csv", "json"...). A field is left
// out if that tag or the riffle tag is "-". Any other unexported field is an
// error, because its data would be lost.
func Fields(t reflect.Type, name, tagKey string) ([]Column, error) {
	return Column{Name: name, Path: rootPath(t, name), Type: t}.Fields(tagKey)
}

// Columns is like Fields, but also replaces each nested record by its columns,
// named as in "Client.IP".
func Columns(t reflect.Type, name, tagKey string) ([]Column, error) {
	return Column{Name: name, Path: rootPath(t, name), Type: t}.expand(tagKey, "", true)
}

// Fields returns the columns of c's type, as the function Fields does, with
// paths and offsets that continue c's.
func (c Column) Fields(tagKey string) ([]Column, error) {
	return c.expand(tagKey, "", false)
}

func rootPath(t reflect.Type, name string) string {
	if IsRecord(t) && t.Name() != "" {
		return t.Name()
	}
	return name
}

func (c Column) expand(tagKey, prefix string, deep bool) ([]Column, error) {
	if !IsRecord(c.Type) {
		return []Column{c}, nil
	}
	var columns []Column
	for f := range c.Type.Fields() {
		tag := f.Tag.Get(tagKey)
		if tag == "-" || f.Tag.Get("riffle") == "-" || f.Name == "_" {
			continue
		}
		sub := Column{Path: c.Path + "." + f.Name, Type: f.Type, Offset: c.Offset + f.Offset, Tag: f.Tag}
		sub.Name, sub.Options, _ = strings.Cut(tag, ",")
		embedded := f.Anonymous && sub.Name == "" && IsRecord(f.Type)
		if !f.IsExported() && !embedded {
			return nil, fmt.Errorf("%s is unexported: export it, skip it with the tag `%s:\"-\"`, or give %s a text form (MarshalText, UnmarshalText)", sub.Path, tagKey, c.Type)
		}
		if sub.Name == "" {
			sub.Name = f.Name
		}
		sub.Name = prefix + sub.Name
		more, err := []Column{sub}, error(nil)
		if embedded {
			more, err = sub.expand(tagKey, prefix, deep)
		} else if deep {
			more, err = sub.expand(tagKey, sub.Name+".", deep)
		}
		if err != nil {
			return nil, err
		}
		columns = append(columns, more...)
	}
	return columns, nil
}

// Distinct returns an error if two columns have one name, in any letter case.
func Distinct(columns []Column, tagKey string) error {
	seen := make(map[string]string, len(columns))
	for _, c := range columns {
		name := strings.ToLower(c.Name)
		if path, ok := seen[name]; ok {
			return fmt.Errorf("%s and %s are both the column %q: rename one with the tag `%s:\"name\"`", path, c.Path, c.Name, tagKey)
		}
		seen[name] = c.Path
	}
	return nil
}
