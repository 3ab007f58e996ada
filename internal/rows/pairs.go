package rows

import (
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Variable is the key or the value that an encoder writes.
type Variable struct {
	At      view.Pointer
	Columns []textconv.Column
}

// Pair returns the columns of the variables that key and value point to, as
// list finds them with the tag tagKey. A variable that is not a struct is one
// column, called "key" or "value". names, if not nil, renames them all.
func Pair(key, value any, omitKey bool, names []string, tagKey string,
	list func(t reflect.Type, name, tagKey string) ([]textconv.Column, error)) (pair [2]Variable, err error) {
	var all []textconv.Column
	for i, variable := range []any{key, value} {
		if i == 0 && omitKey {
			continue
		}
		v := reflect.ValueOf(variable)
		columns, err := list(v.Type().Elem(), [...]string{"key", "value"}[i], tagKey)
		if err != nil {
			return pair, err
		}
		for n := range columns {
			if len(all) < len(names) {
				columns[n].Name = names[len(all)]
			}
			all = append(all, columns[n])
		}
		pair[i] = Variable{view.PointerOf(v), columns}
	}
	if names != nil && len(names) != len(all) {
		return pair, fmt.Errorf("%d column names are given, but the key and value make %d columns", len(names), len(all))
	}
	return pair, textconv.Distinct(all, tagKey)
}
