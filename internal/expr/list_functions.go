package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/vector"
)

func getListFunctions() map[string]function {
	const text, list = vector.Text, vector.List
	newEnd := func(index int64) function {
		return newFunction(overload{[]vector.Kind{list}, func(name string, args []*Expr) *Expr {
			return newItem(name, append(args, newIntConstant(vector.Int, index)))
		}})
	}
	return map[string]function{
		"len":   newLength,
		"has":   newHas,
		"get":   newGet,
		"first": newEnd(0),
		"last":  newEnd(-1),
		"join":  newFunction(newFallibleOverload(text, bindRows(appendJoined), list, text)),
		"uniq": newFunction(overload{[]vector.Kind{list}, func(name string, args []*Expr) *Expr {
			return newNode(name, args[0].Type, bindKernel(newUniqKernel), args...)
		}}),
		"split": newFunction(overload{[]vector.Kind{text, text}, func(name string, args []*Expr) *Expr {
			return newNode(name, vector.ListOf(vector.Of(text)), bindKernel(newSplitKernel), args...)
		}}),
	}
}

// GetItems returns a List with the items of a list or JSON array, or the entries of a map, for explode.
func (e *Expr) GetItems() (*Expr, error) {
	if e.Type.Kind == vector.Map {
		return e.WithType(vector.ListOf(dropStorage(e.Type.Fields[0].Type))), nil
	}
	return e.As(vector.List)
}

// withListOverload extends a function of text to a first argument that is a list, or a JSON
// value whose sample has arrays.
func withListOverload(forText, forList function) function {
	return func(c *Compiler, name string, args []*Expr) *Expr {
		switch {
		case len(args) > 0 && args[0].Type.Kind == vector.List:
			return forList(c, name, args)
		case len(args) == 0 || args[0].Type.Kind != vector.JSON || getUntyped(args[0].Type).Sample.Tags&(1<<vector.TagArray) == 0:
			return forText(c, name, args)
		}
		return newComposite(name, args, func(args []*Expr) *Expr {
			ofArray := forList(c, name, append([]*Expr{newJSONItems(args[0])}, args[1:]...))
			isArray := newLogical("or", newTagTest(args[0], vector.TagArray), newEmptyTest(args[0], true))
			if t := args[0].Type; ofArray.Type.Kind == vector.List { // a slice has the type of the whole
				return newConditional(isArray, newJSONValue(ofArray, t), forText(c, name, args)).WithType(t)
			}
			return newConditional(isArray, ofArray, forText(c, name, []*Expr{args[0], args[1].convert(vector.Text)}))
		})
	}
}

// newItemIndex returns the function that gives the index of the first or last equal item, or -1.
func newItemIndex(findsLast bool) function {
	return func(_ *Compiler, name string, args []*Expr) *Expr {
		if len(args) != 2 {
			abortf("%s takes a list and an item, not %d arguments", name, len(args))
		}
		return newSearch(name, args[0], args[1], findsLast, vector.Of(vector.Int), func(list *vector.Vector, indexes []int32, out *vector.Vector) {
			for row, index := range indexes {
				out.AppendInt(int64(max(index-list.Offsets[row], -1)))
			}
			propagateNulls(out, list)
		})
	}
}

// newListSlice compiles list[from:to]. A negative bound counts from the end.
func newListSlice(_ *Compiler, name string, args []*Expr) *Expr {
	return resolveOverload(name, []overload{{[]vector.Kind{vector.List, vector.Int, vector.Int}, func(name string, args []*Expr) *Expr {
		return newNode(name, dropStorage(args[0].Type), bindRows(func(c *rowCall) error {
			list := c.args[0]
			start, length := int(list.Offsets[c.row]), int64(list.Offsets[c.row+1]-list.Offsets[c.row])
			getOffset := func(index int64) int {
				if index < 0 {
					index += length
				}
				return start + int(min(max(index, 0), length))
			}
			for item, end := getOffset(c.getInt(1)), getOffset(c.getInt(2)); item < end; item++ {
				c.out.Children[0].AppendCopy(list.Children[0], item)
			}
			c.out.EndRow()
			return nil
		}), args...)
	}}}, args)
}

func newLength(_ *Compiler, name string, args []*Expr) *Expr {
	countItems := bindRows(func(c *rowCall) error {
		c.out.AppendInt(int64(c.args[0].Offsets[c.row+1] - c.args[0].Offsets[c.row]))
		return nil
	})
	countCharacters := bindRows(func(c *rowCall) error {
		c.out.AppendInt(int64(utf8.RuneCountInString(c.getText(0))))
		return nil
	})
	if len(args) == 1 {
		switch t := vector.Of(vector.Int); args[0].Type.Kind {
		case vector.JSON:
			return newNode(name, t, bindKernel(newJSONLengthKernel), args...)
		case vector.Map:
			return newNode(name, t, countItems, args...)
		case vector.Bytes:
			return newNode(name, t, bindRows(func(c *rowCall) error {
				c.out.AppendInt(int64(len(c.getText(0))))
				return nil
			}), args...)
		}
	}
	return resolveOverload(name, []overload{newOverload(vector.Int, countCharacters, vector.Text), newOverload(vector.Int, countItems, vector.List)}, args)
}

// newHas tests for a part of text, an item of a list or array, or a key of a map.
func newHas(_ *Compiler, name string, args []*Expr) *Expr {
	textOverloads := []overload{newTestOverload(strings.Contains)}
	if len(args) != 2 {
		return resolveOverload(name, textOverloads, args)
	}
	switch args[0].Type.Kind {
	case vector.List, vector.Map:
		return newSearch(name, args[0], args[1], false, vector.Of(vector.Bool), func(_ *vector.Vector, indexes []int32, out *vector.Vector) {
			for _, index := range indexes {
				out.AppendInt(toBit(index >= 0))
			}
		})
	case vector.JSON:
		return newComposite(name, args, func(args []*Expr) *Expr {
			hasPart := resolveOverload(name, textOverloads, []*Expr{args[0], args[1].convert(vector.Text)})
			return newConditional(newTagTest(args[0], vector.TagArray), newHas(nil, name, []*Expr{newJSONItems(args[0]), args[1]}), hasPart)
		})
	}
	return resolveOverload(name, textOverloads, args)
}

// newSearch finds in each row the first or last item of a List, or key of a Map, that equals x.
// emit gets their indexes in the child vector, with -1 for none.
func newSearch(name string, collection, x *Expr, findsLast bool, t vector.Type, emit func(collection *vector.Vector, indexes []int32, out *vector.Vector)) *Expr {
	itemType, isMap := collection.Type.Fields[0].Type, collection.Type.Kind == vector.Map
	if isMap {
		itemType = itemType.Fields[0].Type
	}
	item := OfColumn(&vector.Column{ID: 0, Name: "an item of " + collection.Source, Type: itemType})
	if x.isUntyped() && !isTextual(itemType.Kind) {
		_, x = unify(item, x)
	}
	operand := x
	if x.Constant == nil {
		operand = OfColumn(&vector.Column{ID: 1, Name: x.Source, Type: x.Type})
	}
	test := newComparison("==", item, operand)
	return newNode(name, t, bindCountingKernel(func(count counter) kernel {
		evaluateTest, pairs, repeated := test.NewEvaluator(count), vector.NewBatch(2), vector.New(x.Type)
		var parents, indexes []int32
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			items, offsets := args[0].Children[0], args[0].Offsets
			if isMap {
				items = items.Children[0]
			}
			parents, indexes = vector.ResizeSlice(parents, items.Len), vector.ResizeSlice(indexes, b.Len)
			clear(parents)
			for row := range b.Len {
				for i := offsets[row]; i < offsets[row+1]; i++ {
					parents[i] = int32(row)
				}
			}
			repeated.Reset().Gather(args[1], parents)
			// An item that cannot be read as x's kind is unequal, so its failure is dropped.
			pairs.Len, pairs.Vectors[0], pairs.Vectors[1], pairs.Failures = items.Len, items, repeated, pairs.Failures[:0]
			matches := evaluateTest(pairs).Ints
			for row := range indexes {
				if indexes[row] = int32(slices.Index(matches[offsets[row]:offsets[row+1]], 1)); indexes[row] >= 0 {
					indexes[row] += offsets[row]
				}
				for i := offsets[row]; findsLast && i < offsets[row+1]; i++ {
					if matches[i] == 1 {
						indexes[row] = i
					}
				}
			}
			if emit(args[0], indexes, out); t.Kind == vector.Bool {
				propagateNulls(out, args[0])
			}
		}
	}), collection, x)
}

// newGet compiles a[b].
func newGet(c *Compiler, name string, args []*Expr) *Expr {
	if len(args) == 2 {
		switch kind, key := args[0].Type.Kind, args[1]; {
		case kind == vector.Struct, hasMembers(kind) && key.Constant != nil && key.Type.Kind == vector.Text:
			return c.newMember(args[0], getConstantText(key, "the name of a member"))
		case kind == vector.Map:
			return newMapValue(args[0], key)
		case kind == vector.JSON && isTextual(key.Type.Kind):
			return newComputedJSONMember(args[0], key.coerce(vector.Text))
		}
	}
	return resolveOverload(name, []overload{{[]vector.Kind{vector.List, vector.Int}, newItem}}, args)
}

// newItem counts from the end if the index is negative, and gives null outside the list.
func newItem(name string, args []*Expr) *Expr {
	e := &Expr{Type: dropStorage(args[0].Type.Fields[0].Type), Op: name, Args: args, Source: args[0].Source + "[" + args[1].Source + "]"}
	e.bind = bindKernel(func() kernel {
		var indexes []int32
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			offsets := args[0].Offsets
			indexes = vector.ResizeSlice(indexes, b.Len)
			for row := range indexes {
				index, length := args[1].Ints[row], int64(offsets[row+1]-offsets[row])
				if index < 0 {
					index += length
				}
				if indexes[row] = -1; 0 <= index && index < length && !args[1].IsNull(row) {
					indexes[row] = offsets[row] + int32(index)
				}
			}
			out.Gather(args[0].Children[0], indexes)
		}
	})
	return e.finish()
}

// newSplitKernel gives no items for empty text.
func newSplitKernel() kernel {
	var splitter scan.Splitter
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		items := out.Children[0]
		for row, s := range args[0].Strings[:b.Len] {
			if separator := args[1].Strings[row]; separator == "" {
				items.Strings = slices.AppendSeq(items.Strings, strings.SplitSeq(s, ""))
			} else if s != "" {
				items.Strings, _, _ = splitter.AppendFields(items.Strings, s, separator, math.MaxInt)
			}
			items.Len = len(items.Strings)
			out.EndRow()
		}
	}
}

func appendJoined(c *rowCall) error {
	list, text := c.args[0], c.buffer
	for item := list.Offsets[c.row]; item < list.Offsets[c.row+1] && len(text) <= vector.MaxText; item++ {
		if item > list.Offsets[c.row] {
			text = append(text, c.getText(1)...)
		}
		text = list.Children[0].AppendText(text, int(item))
	}
	return c.appendBuffer(text)
}

// newUniqKernel keeps the first of equal items.
func newUniqKernel() kernel {
	const maxScannedCount = 16
	var kept []int32
	var key []byte
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		list, items := args[0], args[0].Children[0]
		kept, out.Len, out.Nulls = kept[:0], b.Len, append(out.Nulls, list.Nulls...)
		for row := range b.Len {
			start, end, firstKept := list.Offsets[row], list.Offsets[row+1], len(kept)
			if end-start <= maxScannedCount && items.Type.Kind == vector.Text && len(items.Nulls) == 0 {
				for item := start; item < end; item++ {
					if !slices.ContainsFunc(kept[firstKept:], func(other int32) bool { return items.Strings[other] == items.Strings[item] }) {
						kept = append(kept, item)
					}
				}
			} else {
				seen := map[string]bool{}
				for item := start; item < end; item++ {
					if key = items.AppendKey(key[:0], int(item)); !seen[string(key)] {
						kept, seen[string(key)] = append(kept, item), true
					}
				}
			}
			out.Offsets = append(out.Offsets, int32(len(kept)))
		}
		out.Children[0].Gather(items, kept)
	}
}
