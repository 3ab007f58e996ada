// Package parquet reads and writes Apache Parquet files.
//
// Struct fields match columns by name, or by the tag `parquet:"name"`. Nested
// structs are groups, slices are lists, maps are maps, and pointers may be null.
// [Columns] and [Value] serve where columns are known only at run time.
package parquet

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/textconv"
)

const tagKey = "parquet"

// options are the words after the name in a field's tag.
type options struct {
	optional bool // a file may lack the column
	nanos    bool // times are written in nanoseconds
	date     bool // times are written as dates
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

func parseOptions(c textconv.Column) (o options, err error) {
	for word := range strings.SplitSeq(c.Options, ",") {
		switch word {
		case "":
		case "optional":
			o.optional = true
		case "nanos":
			o.nanos = true
		case "date":
			o.date = true
		default:
			return o, fmt.Errorf("%s has the unknown tag option %q: use optional, nanos or date", c.Path, word)
		}
	}
	return o, nil
}

// element returns the column of what c's pointer, slice or map holds.
func element(c textconv.Column, t reflect.Type) textconv.Column {
	return textconv.Column{Name: c.Name, Options: c.Options, Path: c.Path, Type: t}
}

// check refuses a type that no Parquet column matches. hasText says which types
// convert to or from text themselves, and above holds the types around c.
func check(c textconv.Column, hasText func(reflect.Type) bool, above []reflect.Type) error {
	t := c.Type
	if _, err := parseOptions(c); err != nil {
		return err
	}
	if slices.Contains(above, t) {
		return fmt.Errorf("%s is recursive, which Parquet cannot be: give %s a text form (MarshalText, UnmarshalText)", c.Path, t)
	}
	above = append(above, t)
	switch kind := t.Kind(); {
	case hasText(t) || codec.IsTime(t) || isBytes(t) || kind == reflect.String || reflect.Bool <= kind && kind <= reflect.Float64:
		return nil
	case kind == reflect.Map:
		if k := t.Key().Kind(); k != reflect.String && (k < reflect.Int || k > reflect.Uintptr) {
			return fmt.Errorf("%s has keys of type %s: use strings or integers", c.Path, t.Key())
		}
		fallthrough
	case kind == reflect.Pointer || kind == reflect.Slice:
		if t.Elem().Size() == 0 {
			return fmt.Errorf("%s holds %s, which has no column: use bool", c.Path, t.Elem())
		}
		return check(element(c, t.Elem()), hasText, above)
	case textconv.IsRecord(t):
		fields, err := c.Fields(tagKey)
		if err == nil {
			err = textconv.Distinct(fields, tagKey)
		}
		for i := 0; i < len(fields) && err == nil; i++ {
			err = check(fields[i], hasText, above)
		}
		return err
	}
	return fmt.Errorf("%s is a %s, which matches no Parquet type: use a number, string, time, struct, slice or map, or skip it with the tag `parquet:\"-\"`", c.Path, t)
}
