package expr

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

func getTextFunctions() map[string]function {
	const text, integer = vector.Text, vector.Int
	return map[string]function{
		"string":       newConversion(text),
		"bool":         newConversion(vector.Bool),
		"lower":        newFunction(newCaseOverload('A', unicode.ToLower)),
		"upper":        newFunction(newCaseOverload('a', unicode.ToUpper)),
		"trim":         newFunction(newSubstringOverload(func(c *rowCall) string { return strings.TrimSpace(c.getText(0)) }, text), newTrimOverload(strings.Trim)),
		"trimPrefix":   newFunction(newTrimOverload(strings.TrimPrefix)),
		"trimSuffix":   newFunction(newTrimOverload(strings.TrimSuffix)),
		"hasPrefix":    newFunction(newTestOverload(strings.HasPrefix)),
		"hasSuffix":    newFunction(newTestOverload(strings.HasSuffix)),
		"indexOf":      withListOverload(newIndexFunction(strings.Index), newItemIndex(false)),
		"lastIndexOf":  withListOverload(newIndexFunction(strings.LastIndex), newItemIndex(true)),
		"slice":        withListOverload(newFunction(newSubstringOverload(func(c *rowCall) string { return sliceText(c.getText(0), c.getInt(1), c.getInt(2)) }, text, integer, integer)), newListSlice),
		"replace":      newFunction(newFallibleOverload(text, bindRows(appendReplaced), text, text, text)),
		"replaceRegex": newFunction(overload{[]vector.Kind{text, text, text}, newRegexReplacement}, overload{[]vector.Kind{text, text, text, integer}, newRegexReplacement}),
		"splitRegex":   newFunction(overload{[]vector.Kind{text, text}, newRegexSplit}, overload{[]vector.Kind{text, text, integer}, newRegexSplit}),
		"padLeft":      newPadding(true),
		"padRight":     newPadding(false),
		"concat":       func(_ *Compiler, _ string, args []*Expr) *Expr { return newConcat(args...) },
	}
}

func newSubstringOverload(compute func(*rowCall) string, parameters ...vector.Kind) overload {
	return newOverload(vector.Text, bindRows(func(c *rowCall) error {
		c.out.AppendString(compute(c))
		return nil
	}), parameters...)
}

func newTrimOverload(trim func(s, cut string) string) overload {
	return newSubstringOverload(func(c *rowCall) string { return trim(c.getText(0), c.getText(1)) }, vector.Text, vector.Text)
}

func newTestOverload(test func(s, part string) bool) overload {
	return overload{[]vector.Kind{vector.Text, vector.Text}, func(name string, args []*Expr) *Expr {
		if constant := args[1].Constant; constant != nil {
			part := constant.Strings[0]
			return newTextTest(name, args, func(s string) bool { return test(s, part) })
		}
		return newTest(name, bindRows(func(c *rowCall) error {
			c.out.AppendInt(toBit(test(c.getText(0), c.getText(1))))
			return nil
		}), args...)
	}}
}

// newIndexFunction counts in characters.
func newIndexFunction(find func(s, part string) int) function {
	return newFunction(newOverload(vector.Int, bindRows(func(c *rowCall) error {
		index := find(c.getText(0), c.getText(1))
		if index > 0 {
			index = utf8.RuneCountInString(c.getText(0)[:index])
		}
		c.out.AppendInt(int64(index))
		return nil
	}), vector.Text, vector.Text))
}

// newCaseOverload changes the case of the 26 ASCII letters from first on, and maps other
// characters. It keeps bytes that are not UTF-8, so that different keys stay different.
func newCaseOverload(first byte, mapRune func(rune) rune) overload {
	return newOverload(vector.Text, bindRows(func(c *rowCall) error {
		s, text := c.getText(0), c.buffer
		for i := 0; i < len(s); i++ {
			if s[i] < utf8.RuneSelf {
				text = append(text, s[i]^byte(toBit(s[i]-first < 26))<<5)
			} else if r, size := utf8.DecodeRuneInString(s[i:]); size == 1 {
				text = append(text, s[i])
			} else {
				text, i = utf8.AppendRune(text, mapRune(r)), i+size-1
			}
		}
		c.buffer = text[:0]
		c.out.AppendString(c.out.Keep(text))
		return nil
	}), vector.Text)
}

// sliceText counts in characters, and from the end if an index is negative.
func sliceText(s string, from, to int64) string {
	start := findOffset(s, from)
	return s[start:max(findOffset(s, to), start)]
}

func findOffset(s string, index int64) (offset int) {
	if index < 0 || index >= int64(len(s)) {
		offset = len(s)
	}
	for ; index < 0 && offset > 0; index++ {
		_, size := utf8.DecodeLastRuneInString(s[:offset])
		offset -= size
	}
	for ; index > 0 && offset < len(s); index-- {
		_, size := utf8.DecodeRuneInString(s[offset:])
		offset += size
	}
	return offset
}

func appendReplaced(c *rowCall) error {
	s, old, replacement := c.getText(0), c.getText(1), c.getText(2)
	if growth := len(replacement) - len(old); growth > 0 && len(s)+growth*strings.Count(s, old) > vector.MaxText {
		return errTextTooLong
	}
	c.out.AppendString(strings.ReplaceAll(s, old, replacement))
	return nil
}

func newPadding(isLeft bool) function {
	return newFunction(newFallibleOverload(vector.Text, bindRows(func(c *rowCall) error {
		s, fill := c.getText(0), c.getText(2)
		missingCount := max(max(c.getInt(1), 0)-int64(utf8.RuneCountInString(s)), 0)
		if missingCount > vector.MaxText/int64(max(len(fill), 1)) {
			return errTextTooLong
		}
		padding := sliceText(strings.Repeat(fill, int(missingCount)), 0, missingCount)
		if isLeft {
			return c.appendBuffer(append(append(c.buffer, padding...), s...))
		}
		return c.appendBuffer(append(append(c.buffer, s...), padding...))
	}), vector.Text, vector.Int, vector.Text))
}

// newConcat joins the text of values of any types.
func newConcat(args ...*Expr) *Expr {
	return newFallibleNode("concat", vector.Of(vector.Text), bindKernel(newConcatKernel), args...)
}

// newConcatKernel copies text arguments into one buffer for the batch. It goes row by row if an
// argument needs formatting, or if the batch could exceed a limit of size.
func newConcatKernel() kernel {
	concatRows := newRowKernel(appendConcatenation)
	var buffer []byte
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		size, isText := 0, true
		for i := 0; i < len(args) && isText; i++ {
			if isText = args[i].Type.Kind == vector.Text; isText {
				for _, s := range args[i].Strings[:b.Len] {
					size += len(s)
				}
			}
		}
		if !isText || size > min(vector.MaxText, cmp.Or(b.MaxTextSize, vector.MaxText)) {
			concatRows(b, args, out)
			return
		}
		buffer = vector.ResizeSlice(buffer, size+32) // for Copy32
		results, free := out.Resize(b.Len).Strings, buffer
		for row := range results {
			length := 0
			for _, arg := range args {
				s := arg.Strings[row]
				if view.CanCopy32(s) {
					view.Copy32(view.SliceData(free).Add(uintptr(length)), s)
				} else {
					copy(free[length:], s)
				}
				length += len(s)
			}
			results[row], free = view.String(free[:length]), free[length:]
		}
	}
}

func appendConcatenation(c *rowCall) error {
	text := c.buffer
	for i := 0; i < len(c.args) && len(text) <= vector.MaxText; i++ {
		text = c.args[i].AppendText(text, c.row)
	}
	return c.appendBuffer(text)
}
