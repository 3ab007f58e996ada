package jsonrows

import (
	"errors"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/view"
)

// A Walker reads the top level of objects and arrays. It reuses its memory, so it belongs
// to one goroutine.
type Walker struct{ lexer lexer }

// Walk calls visit with each member of the object, or each item of the array, that text
// is. An item has the name "".
func (w *Walker) Walk(text string, visit func(name, value string, kind rows.Kind)) error {
	if w.lexer.start(text); w.lexer.walk(0, visit) == failed {
		return w.lexer.err
	}
	return nil
}

// Members calls visit with each member of the object that a record is.
func Members(record string, visit func(name, value string, kind rows.Kind)) error {
	err := new(lexer).record(record, func(l *lexer, i int, _ view.Pointer) int {
		if l.peek(i) != '{' {
			return l.nullOr(i, errNotObject)
		}
		return l.walk(i, visit)
	}, view.Pointer{})
	if errors.Is(err, rows.ErrBlank) {
		return nil
	}
	return err
}

// VisitItems calls visit with each item of an array.
func VisitItems(array string, visit func(value string, kind rows.Kind)) error {
	if !strings.HasPrefix(array, "[") {
		return errNotArray
	}
	return new(Walker).Walk(array, func(_, value string, kind rows.Kind) { visit(value, kind) })
}

// walk visits the entries of the object or array that opens at start.
func (l *lexer) walk(start int, visit func(name, value string, kind rows.Kind)) int {
	closer := byte(']')
	if l.peek(start) == '{' {
		closer = '}'
	}
	return l.list(start, closer, func(i int) int {
		name := ""
		if closer == '}' {
			if name, i = l.key(i); i == failed {
				return failed
			}
		}
		value, kind, end := l.scalar(i)
		if end != failed {
			visit(name, value, kind)
		}
		return end
	})
}
