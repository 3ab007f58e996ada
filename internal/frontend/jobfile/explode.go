package jobfile

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A tokenizer appends the substrings of s to dst.
type tokenizer func(dst []string, s string) ([]string, error)

func (r *relation) addExplode(step *spec.Node) {
	input := r.resolveField(step.Object("explode").Get("field"))
	separator, patternNode, kind := step.Get("separator"), step.Get("pattern"), input.column.Type.Kind
	var list *expr.Expr
	switch {
	case kind == vector.List || kind == vector.Map || kind == vector.JSON && separator == nil && patternNode == nil:
		step.Refuse("on a list", "separator", "pattern", "keep-empty")
		var err error
		list, err = input.getExpr().GetItems()
		step.Check(err)
	case (separator == nil) == (patternNode == nil):
		step.Failf("to explode text, give either a separator or a pattern")
	case separator != nil:
		appendTokens := newSeparatorTokenizer(unescapeText(separator), step.Get("keep-empty").Bool(false))
		list = newTokenList(r.resolveTextField(step), func() tokenizer { return appendTokens })
	default:
		step.Refuse("with a pattern", "keep-empty")
		compiled := compilePattern(patternNode)
		list = newTokenList(r.resolveTextField(step), func() tokenizer { return newPatternTokenizer(compiled) })
	}
	itemType := list.Type.Fields[0].Type
	if itemType.Kind == vector.Text && itemType.Untyped == nil {
		itemType.Untyped = &vector.Untyped{Parse: getParseOptions(input.column.Type)}
	}
	name := parseTargetName(step)
	if number := step.Get("number"); number != nil {
		r.addNumberedExplode(list, itemType, name, number)
		return
	}
	explode := &plan.Explode{List: r.addColumn(input.name, list, false), Item: r.columns.New(name, itemType)}
	r.addOperator(explode)
	r.putField(name, explode.Item)
}

// addNumberedExplode sets the field name to each item of list, and the field that number names to
// the item's position from 1.
func (r *relation) addNumberedExplode(list *expr.Expr, itemType vector.Type, name string, number *spec.Node) {
	pairType := vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "item", Type: itemType}, {Name: "number", Type: vector.Of(vector.Int)}}}
	pairs := expr.NewCall("numbered", vector.ListOf(pairType), []*expr.Expr{list}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			offsets, members := args[0].Offsets, out.Children[0].Children
			for row := range b.Len {
				for item := offsets[row]; item < offsets[row+1]; item++ {
					members[0].AppendCopy(args[0].Children[0], int(item))
					members[1].AppendInt(int64(item - offsets[row] + 1))
					out.Children[0].EndRow()
				}
				out.EndRow()
			}
		}
	})
	explode := &plan.Explode{List: r.addColumn(name, pairs, false), Item: r.columns.New(name, pairType)}
	r.addOperator(explode)
	for i, fieldName := range []string{name, number.Text()} {
		member, err := new(expr.Compiler).Compile("pair."+pairType.Fields[i].Name, func(name string) (*vector.Column, error) {
			if name != "pair" {
				return nil, errors.ErrUnsupported
			}
			return explode.Item, nil
		})
		number.Check(err)
		r.putField(fieldName, r.addColumn(fieldName, member, false))
	}
}

// newTokenList returns the List of the substrings of a text field. newTokenizer is called once for each worker.
func newTokenList(input *field, newTokenizer func() tokenizer) *expr.Expr {
	return expr.NewCall("tokens", vector.ListOf(vector.Of(vector.Text)), []*expr.Expr{input.getExpr()}, func() kernel {
		appendTokens := newTokenizer()
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			items, offsets := out.Children[0], out.Resize(b.Len).Offsets
			tokens := items.Strings
			for row, s := range args[0].Strings[:b.Len] {
				var err error
				if tokens, err = appendTokens(tokens, s); err != nil {
					b.Fail(row, rows.FieldError(input.name, s, err))
				}
				offsets[row+1] = int32(len(tokens))
			}
			offsets[0], items.Strings, items.Len = 0, tokens, len(tokens)
		}
	})
}

// newSeparatorTokenizer finds no token in empty text, or one with keepsEmpty.
func newSeparatorTokenizer(separator string, keepsEmpty bool) tokenizer {
	return func(dst []string, s string) ([]string, error) {
		for hasMore := s != "" || keepsEmpty; hasMore; {
			var token string
			token, s, hasMore = strings.Cut(s, separator)
			dst = append(dst, token)
		}
		return dst, nil
	}
}

func newPatternTokenizer(compiled *pattern.Pattern) tokenizer {
	linear := compiled.GetLinear()
	if linear == nil {
		matcher := compiled.NewMatcher()
		return func(dst []string, s string) ([]string, error) {
			matches, err := matcher.FindAll(s, -1)
			for _, match := range matches {
				dst = append(dst, s[match[0]:match[1]])
			}
			return dst, err
		}
	}
	if class, ok := getByteClass(linear); ok {
		return func(dst []string, s string) ([]string, error) {
			for token := range class.Words(s) {
				dst = append(dst, token)
			}
			return dst, nil
		}
	}
	return func(dst []string, s string) ([]string, error) {
		return append(dst, linear.FindAllString(s, -1)...), nil
	}
}

// getByteClass recognizes a pattern such as \w+ or [^,]+, whose matches are the longest
// runs of a set of bytes. A scan finds those fifty times as fast as package regexp.
func getByteClass(linear *regexp.Regexp) (text.Class, bool) {
	tree, _ := syntax.Parse(linear.String(), syntax.Perl) // it has compiled
	if tree.Op != syntax.OpPlus || tree.Flags&syntax.NonGreedy != 0 || tree.Sub[0].Op != syntax.OpCharClass {
		return text.Class{}, false
	}
	var isMember [256]bool
	for bounds := range slices.Chunk(tree.Sub[0].Rune, 2) {
		if bounds[1] >= utf8.RuneSelf && (bounds[0] > utf8.RuneSelf || bounds[1] != unicode.MaxRune) {
			return text.Class{}, false
		}
		for b := bounds[0]; b <= min(bounds[1], 255); b++ {
			isMember[b] = true
		}
	}
	return text.NewClass(func(b byte) bool { return isMember[b] }), true
}
