package accumulator

import (
	"fmt"

	"github.com/riffle-mr/riffle/internal/vector"
)

// listAlgorithm is list and join. An item's key is its row's order.
var listAlgorithm = algorithm{
	isChunked: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		return &partialList{itemLog: newItemLog(rows), column: s.args[0], isText: s.getFunction().Name == "join"}
	},
	newFinal: func(s *state, resources *Resources) finalAccumulator {
		return &finalList{itemSorter: newItemSorter(resources), function: s.getFunction()}
	},
}

type partialList struct {
	itemLog
	column     *vector.Column
	isText     bool
	key, value []byte
}

func (l *partialList) update(in *input) {
	v := in.Get(l.column)
	for row, group := range in.groups {
		if v.IsEmpty(row) {
			continue
		}
		if l.isText {
			l.value = v.AppendText(l.value[:0], row)
		} else {
			l.value = v.AppendValue(l.value[:0], row)
		}
		l.key = in.order.appendKey(l.key[:0], row)
		l.add(group, l.key, l.value)
	}
}

type finalList struct {
	itemSorter
	function *Function
	// resultSize estimates the bytes of the result.
	resultSize int
	text       []byte
}

// minListItemBytes is the least that an item of a List counts towards the limit of its size.
const minListItemBytes = 8

func (l *finalList) merge(src []byte) []byte {
	chunk, rest := cutCounted(src)
	for items := chunk; len(items) > 0; {
		var value []byte
		if _, value, items = cutItem(items); l.function.Name == "join" {
			l.resultSize += len(value) + len(l.function.separator)
		} else {
			l.resultSize += max(len(value), minListItemBytes)
		}
	}
	if l.resultSize <= l.MaxResultBytes {
		l.add(chunk)
	}
	return rest
}

func (l *finalList) evaluate(f *Function, _ int64, out *vector.Vector) error {
	if l.resultSize > l.MaxResultBytes {
		return fmt.Errorf("the list is longer than %d bytes; use top, or raise --memory", l.MaxResultBytes)
	}
	if f.Name == "list" {
		defer out.EndRow()
		items := out.Children[0]
		return l.visitSorted(func(_, value []byte) bool {
			items.ReadValue(items.Keep(value))
			return true
		})
	}
	l.text = l.text[:0]
	err := l.visitSorted(func(_, value []byte) bool {
		l.text = append(append(l.text, f.separator...), value...)
		return true
	})
	out.AppendString(out.Keep(l.text[min(len(f.separator), len(l.text)):]))
	return err
}

func (l *finalList) reset() {
	l.itemSorter.reset()
	l.resultSize = 0
}
