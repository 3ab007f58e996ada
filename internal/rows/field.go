package rows

import (
	"reflect"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// NewFieldParser returns the parser of a struct's field, or nil if it is a plain string. Empty
// text leaves a pointer nil, and a field with the tag option "optional" zero.
func NewFieldParser(c textconv.Column, parseOptions textconv.ParseOptions) (textconv.Parser, error) {
	if c.Type.Kind() == reflect.String && !textconv.ReadsText(c.Type) && !textconv.HasText(c.Type) {
		return nil, nil
	}
	isPointer := c.Type.Kind() == reflect.Pointer
	if isPointer {
		c.Type = c.Type.Elem()
	}
	parse, err := textconv.NewParser(c, parseOptions)
	if !isPointer && !c.HasOption("optional") {
		return parse, err
	}
	isText := textconv.IsString(c.Type)
	return func(text string, p view.Pointer) error {
		if text == "" || !isText && strings.TrimSpace(text) == "" {
			return nil
		}
		if isPointer {
			target := view.PointerOf(reflect.New(c.Type))
			*view.At[view.Pointer](p), p = target, target
		}
		return parse(text, p)
	}, err
}
