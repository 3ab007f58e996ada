package pipeline

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/typed"
	"github.com/riffle-mr/riffle/internal/view"
)

// A columnOmitter is a format whose readers refuse a column that is also a Hive directory.
// It is parquet.Output, which this package must not import.
type columnOmitter interface {
	WithoutColumns(names ...string) format.Output
}

// bindDirectories returns the levels of directories, and the format of the files within them.
func bindDirectories[T any](out format.Output, directories []riffle.Folder[T]) (levels []typed.DirectoryLevel[int, T], _ format.Output) {
	omitter, omitsColumns := out.(columnOmitter)
	var names []string
	for _, directory := range directories {
		level := typed.DirectoryLevel[int, T]{Column: directory.Column, Value: func(_ *int, record *T) string { return directory.Value(*record) }}
		if omitsColumns {
			if formatField := newFieldFormatter[T](directory.Column); formatField != nil {
				names, level.Value = append(names, directory.Column), func(_ *int, record *T) string {
					value := directory.Value(*record)
					if field := formatField(record); field != value {
						panic(task.Failure{Err: fmt.Errorf("the directory %s=%s replaces the column of that name, which has %q; give the directory another name", directory.Column, value, field)})
					}
					return value
				}
			}
		}
		levels = append(levels, level)
	}
	if names != nil {
		out = omitter.WithoutColumns(names...)
	}
	return levels, out
}

// newFieldFormatter returns the function that gives the text of a record's Parquet column, or
// nil if there is no such column.
func newFieldFormatter[T any](name string) func(record *T) string {
	record := new(T)
	key, value := getRecordKind[T]().Split(record)
	for defaultName, variable := range map[string]reflect.Value{"key": reflect.ValueOf(key), "value": reflect.ValueOf(value)} {
		columns, _ := textconv.Fields(variable.Type().Elem(), defaultName, "parquet") // the format reports the error
		index := slices.IndexFunc(columns, func(c textconv.Column) bool { return strings.EqualFold(c.Name, name) })
		if index < 0 {
			continue
		}
		column, isPointer := columns[index], columns[index].Type.Kind() == reflect.Pointer
		if isPointer {
			column.Type = column.Type.Elem()
		}
		appendText, err := textconv.NewFormatter(column)
		if err != nil {
			return nil
		}
		offset := variable.Pointer() - reflect.ValueOf(record).Pointer() + column.Offset
		return func(record *T) string {
			field := view.PointerTo(record).Add(offset)
			if isPointer {
				if field = *view.At[view.Pointer](field); field.IsNil() {
					return ""
				}
			}
			text, _ := appendText(nil, field) // a failure gives a mismatch
			return view.String(text)
		}
	}
	return nil
}
