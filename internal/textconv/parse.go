package textconv

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// Parser stores the value that text stands for at p, which holds a zero value.
// Its error says what is wrong, without repeating the text. It is safe for
// concurrent use.
type Parser func(text string, p view.Pointer) error

// ParseOptions says how a file writes numbers and times. With the zero ParseOptions,
// text that could be read two ways is refused.
type ParseOptions struct {
	// Decimal is the decimal mark, '.' or ','. The other then groups thousands.
	Decimal byte
	// TimeLayout is a layout for time.Parse, UnixLayout, UnixMilliLayout or a result of DateMask.ToLayout.
	TimeLayout string
	// DateOrder, if it IsKnown, reads dates such as 01/02/2025 with no TimeLayout.
	DateOrder DateOrder
}

// ErrEmpty is the error for an empty number, truth value or time.
var ErrEmpty = errors.New("it is empty; to allow that, make the field a pointer")

// ForColumn returns the options with the column's `layout` tag applied.
func (s ParseOptions) ForColumn(c Column) ParseOptions {
	if layout := c.Tag.Get("layout"); layout != "" {
		s.TimeLayout = layout
	}
	return s
}

// NewParser returns the parser of a column: the inverse of NewFormatter.
func NewParser(c Column, s ParseOptions) (Parser, error) {
	if s.Decimal != 0 && s.Decimal != '.' && s.Decimal != ',' {
		return nil, fmt.Errorf("the decimal mark is %q, but must be '.' or ','", s.Decimal)
	}
	if parse := NewScalarParser(c.Type, s.ForColumn(c)); parse != nil {
		return parse, nil
	}
	if err := checkJSON(c, map[reflect.Type]bool{}); err != nil {
		return nil, err
	}
	if HasText(c.Type) && !codec.Declares(c.Type, reflect.TypeFor[json.Unmarshaler]()) {
		return nil, fmt.Errorf("%s cannot be read from text: give %s an UnmarshalText method", c.Path, c.Type)
	}
	return func(text string, p view.Pointer) error {
		if text == "" {
			return nil
		}
		return UnmarshalJSON(text, p.Reflect(c.Type).Interface())
	}, nil
}

// UnmarshalJSON is json.Unmarshal, except that a number stored in an interface
// stays exact, as a json.Number.
func UnmarshalJSON(text string, v any) error {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if err := d.Decode(v); err != nil {
		return fmt.Errorf("it is not the JSON that the field needs: %v", err)
	}
	if strings.TrimSpace(text[d.InputOffset():]) != "" {
		return errors.New("more follows its JSON value")
	}
	return nil
}

// ReadsText reports whether t has its own UnmarshalText.
func ReadsText(t reflect.Type) bool { return codec.Declares(t, textUnmarshaler) }

// NewScalarParser returns the parser of a type that is a single value, or nil.
func NewScalarParser(t reflect.Type, s ParseOptions) Parser {
	switch {
	case IsTime(t):
		return stored(s.ParseTime)
	case ReadsText(t):
		return func(text string, p view.Pointer) error {
			return p.Reflect(t).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		}
	case HasText(t):
		return nil
	case t.Kind() == reflect.String:
		return func(text string, p view.Pointer) error { *view.At[string](p) = text; return nil }
	case IsString(t):
		return func(text string, p view.Pointer) error { *view.At[[]byte](p) = []byte(text); return nil }
	}
	switch codec.SizedKind(t) {
	case reflect.Bool:
		return stored(ParseBool)
	case reflect.Int8:
		return intParser[int8](s)
	case reflect.Int16:
		return intParser[int16](s)
	case reflect.Int32:
		return intParser[int32](s)
	case reflect.Int64:
		return intParser[int64](s)
	case reflect.Uint8:
		return intParser[uint8](s)
	case reflect.Uint16:
		return intParser[uint16](s)
	case reflect.Uint32:
		return intParser[uint32](s)
	case reflect.Uint64:
		return stored(s.parseUint)
	case reflect.Float32:
		return stored(func(text string) (float32, error) {
			v, err := s.parseFloat(text, 32)
			return float32(v), err
		})
	case reflect.Float64:
		return stored(s.ParseFloat)
	case reflect.Complex64:
		return stored(func(text string) (complex64, error) {
			v, err := strconv.ParseComplex(text, 64)
			return complex64(v), errors.Unwrap(err)
		})
	case reflect.Complex128:
		return stored(func(text string) (complex128, error) {
			v, err := strconv.ParseComplex(text, 128)
			return v, errors.Unwrap(err)
		})
	}
	return nil
}

// IsTime reports whether t is read and written as a time.
func IsTime(t reflect.Type) bool {
	return t == timeType || codec.IsTime(t) && !HasText(t) && !ReadsText(t)
}

func stored[T any](parse func(string) (T, error)) Parser {
	return func(text string, p view.Pointer) (err error) {
		*view.At[T](p), err = parse(text)
		return err
	}
}

func intParser[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](s ParseOptions) Parser {
	return func(text string, p view.Pointer) error {
		v, err := s.ParseInt(text)
		if *view.At[T](p) = T(v); err == nil && int64(T(v)) != v {
			return fmt.Errorf("it does not fit in %T", T(0))
		}
		return err
	}
}

// ParseBool reads true, t, yes, y or 1, and their opposites, in any letter case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	case "":
		return false, ErrEmpty
	}
	return false, errors.New("it is neither true nor false")
}
