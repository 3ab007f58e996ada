package rows

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// HiveNull is Hive's directory name for a null or empty value.
const HiveNull = "__HIVE_DEFAULT_PARTITION__"

// A HiveDirectory is a directory called "name=value", unescaped. Value is "" for null.
type HiveDirectory struct{ Name, Value string }

// HiveDirectories are those of one path, outermost first.
type HiveDirectories []HiveDirectory

// ParseHiveDirectories returns the "name=value" directories above the file at path.
func ParseHiveDirectories(path string) (directories HiveDirectories) {
	if !strings.Contains(path, "=") {
		return nil
	}
	segments := strings.Split(filepath.ToSlash(path), "/")
	for _, segment := range segments[:len(segments)-1] {
		if name, value, ok := strings.Cut(segment, "="); ok && name != "" {
			if value == HiveNull {
				value = ""
			}
			directories = append(directories, HiveDirectory{unescapeHive(name), unescapeHive(value)})
		}
	}
	return directories
}

// unescapeHive decodes each %XX. As in Hive, any other percent sign is literal.
func unescapeHive(text string) string {
	unescaped := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		unescaped = append(unescaped, c)
	}
	return string(unescaped)
}

// FindValue returns the value of the innermost directory whose name equals name under Fold.
func (d HiveDirectories) FindValue(name string) (value string, found bool) {
	for _, directory := range d {
		if directory.Name == name || Fold(directory.Name) == Fold(name) {
			value, found = directory.Value, true
		}
	}
	return value, found
}

// BindField returns a function that stores the directory value for c at the address of a
// zero field, or nil if no directory has c's name.
func (d HiveDirectories) BindField(c textconv.Column) (func(field view.Pointer), error) {
	value, found := d.FindValue(c.Name)
	if !found {
		return nil, nil
	}
	parse, err := NewFieldParser(c, textconv.ParseOptions{Decimal: '.'})
	if err != nil {
		return nil, err
	} else if parse == nil {
		return func(field view.Pointer) { *view.At[string](field) = value }, nil
	}
	if err := parse(value, view.PointerOf(reflect.New(c.Type))); err != nil {
		return nil, fmt.Errorf("in the directory name, %w", FieldError(c.Name, value, err))
	}
	// Each record gets a value of its own, since it may hold pointers.
	return func(field view.Pointer) { _ = parse(value, field) }, nil // it has just succeeded
}
