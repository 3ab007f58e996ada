package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getMaskFunctions returns the functions that convert to and from text as Java does.
func getMaskFunctions() map[string]function {
	const text = vector.Text
	return map[string]function{
		"format":       newFormat,
		"parseInt":     newNumberParse(vector.Int),
		"parseDecimal": newNumberParse(vector.Decimal),
		"parseFloat":   newNumberParse(vector.Float),
		"parseTime":    newFunction(overload{[]vector.Kind{text, text}, newMaskedTimeParse}),
		"strip":        newFunction(overload{[]vector.Kind{text}, newStrip}, overload{[]vector.Kind{text, text}, newStrip}),
	}
}

// compileNumberMask takes a mask and, optionally, its marks.
func compileNumberMask(args []*Expr) *textconv.NumberMask {
	marks := ".,"
	if len(args) > 1 {
		marks = getConstantText(args[1], "the marks")
	}
	mask, err := textconv.CompileNumberMask(getConstantText(args[0], "a mask"), marks)
	abortOn(err)
	return mask
}

// newFormat formats a time or a number. For an untyped value, the layout tells which.
func newFormat(_ *Compiler, name string, args []*Expr) *Expr {
	const text = vector.Text
	isNumber := len(args) == 3 || len(args) == 2 && args[0].Type.Kind.IsNumber()
	if len(args) == 2 && !isNumber && !args[0].Type.Kind.IsTime() {
		layout := getConstantText(args[1], "a layout")
		_, err := splitLayout(layout)
		isNumber = err != nil && strings.ContainsAny(layout, "#0") || textconv.IsDateMask(layout) && strings.IndexAny(layout, "#0") == 0
	}
	if !isNumber {
		return resolveOverload(name, []overload{{[]vector.Kind{vector.Timestamp, text}, newTimeFormat}}, args)
	}
	number, mask := args[0], compileNumberMask(args[1:])
	if !number.Type.Kind.IsNumber() {
		number = number.coerce(vector.Decimal)
	}
	return newNode(name, vector.Of(text), bindRows(func(c *rowCall) error {
		if in := c.args[0]; in.Type.Kind == vector.Float {
			return c.appendBuffer(mask.AppendFloat(c.buffer, in.Floats[c.row]))
		}
		plain := c.args[0].AppendText(c.buffer, c.row)
		buffer := mask.AppendDecimal(plain, plain)
		return c.appendBuffer(append(buffer[:0], buffer[len(plain):]...))
	}), append([]*Expr{number}, args[1:]...)...)
}

func newNumberParse(kind vector.Kind) function {
	build := func(name string, args []*Expr) *Expr {
		mask := compileNumberMask(args[1:])
		options := parseOptions{format: textconv.ParseOptions{Decimal: mask.GetPlainMark()}}
		return newFallibleNode(name, vector.Of(kind), bindKernel(func() kernel {
			p := newTextParser(kind, options, nil, func(string, int64) {})
			p.numberMask = mask
			return func(b *vector.Batch, in []*vector.Vector, out *vector.Vector) {
				for _, failure := range p.parse(in[0], out) {
					b.Fail(failure.Row, rows.FieldError(args[0].Source, in[0].Strings[failure.Row], failure.Err))
				}
			}
		}), args...)
	}
	const text = vector.Text
	return newFunction(overload{[]vector.Kind{text, text}, build}, overload{[]vector.Kind{text, text, text}, build})
}

// appendMaskedNumber is appendParsed for a number with a mask.
func appendMaskedNumber(out *vector.Vector, text string, mask *textconv.NumberMask) error {
	switch out.Type.Kind {
	case vector.Int:
		n, err := mask.ParseInt(text)
		out.AppendInt(n)
		return err
	case vector.Float:
		f, err := mask.ParseFloat(text)
		out.AppendFloat(f)
		return err
	}
	plain, err := mask.ParseDecimal(text)
	if err != nil {
		return err
	}
	return appendParsedDecimal(out, plain, textconv.ParseOptions{Decimal: '.'})
}

func newMaskedTimeParse(name string, args []*Expr) *Expr {
	mask, err := textconv.CompileDateMask(getConstantText(args[1], "a mask"))
	abortOn(err)
	abortOn(mask.CheckParsable())
	return newFallibleNode(name, vector.Of(vector.Timestamp), bindRows(func(c *rowCall) error {
		if c.getText(0) == "" {
			c.out.AppendNull()
			return nil
		}
		t, err := mask.ParseInstant(c.getText(0))
		if err != nil {
			return rows.FieldError(args[0].Source, c.getText(0), err)
		}
		appendTime(c.out, t)
		return nil
	}), args...)
}

// isJavaWhitespace is Character.isWhitespace, which excludes the no-break spaces.
func isJavaWhitespace(r rune) bool {
	return r >= 0x1C && r <= 0x1F || unicode.IsSpace(r) && r != 0x85 && r != 0xA0 && r != 0x2007 && r != 0x202F
}

// newStrip removes whitespace from both ends, or as its mode says: "left", "right", or "blank" for
// only a text that has nothing else.
func newStrip(name string, args []*Expr) *Expr {
	mode := "both"
	if len(args) > 1 {
		mode = getConstantText(args[1], "the mode of strip")
	}
	strip := map[string]func(string, func(rune) bool) string{
		"both": strings.TrimFunc, "left": strings.TrimLeftFunc, "right": strings.TrimRightFunc, "blank": clearBlank,
	}[mode]
	if strip == nil {
		abortf(`the mode of strip is %q, but must be "both", "left", "right" or "blank"`, mode)
	}
	node := newNode(name, vector.Of(vector.Text), bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		texts := out.Resize(b.Len).Strings
		for row, s := range args[0].Strings[:len(texts)] {
			if s != "" && (s[0]-'!' >= utf8.RuneSelf-'!' || s[len(s)-1]-'!' >= utf8.RuneSelf-'!') {
				s = strip(s, isJavaWhitespace)
			}
			texts[row] = s
		}
	}), args...)
	node.Source = args[0].Source // a later conversion's error names the field
	return node
}

func clearBlank(text string, isSpace func(rune) bool) string {
	if strings.TrimLeftFunc(text, isSpace) == "" {
		return ""
	}
	return text
}
