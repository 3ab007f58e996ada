package csvrows

import (
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Writer writes rows so that they read back the same. It is safe for
// concurrent use.
type Writer struct {
	dialect
	special *textconv.Special
}

// NewWriter returns a writer for a separator that passes CheckSeparator.
func NewWriter(separator byte) Writer {
	return Writer{dialect{separator: separator}, textconv.NewSpecial(separator, '"')}
}

// Extension ends the names of the writer's files.
func (w Writer) Extension() string {
	if w.separator == '\t' {
		return ".tsv"
	}
	return ".csv"
}

// AppendRow adds a row and its line end.
func (w Writer) AppendRow(dst []byte, fields []string) []byte {
	start := len(dst)
	for _, field := range fields {
		dst = w.AppendField(dst, field)
	}
	return w.EndRow(dst, start)
}

// AppendField adds a field, in quotes if it needs them, and a separator.
func (w Writer) AppendField(dst []byte, field string) []byte {
	if plain, found := w.special.Append(dst, field); !found {
		return append(plain, w.separator)
	}
	dst = append(dst, '"')
	for {
		i := strings.IndexByte(field, '"')
		if i < 0 {
			return append(append(dst, field...), '"', w.separator)
		}
		dst, field = append(append(dst, field[:i+1]...), '"'), field[i+1:]
	}
}

// EndRow ends the row whose fields were added from dst[start] on.
func (w Writer) EndRow(dst []byte, start int) []byte {
	if len(dst) == start {
		dst = append(dst, w.separator)
	}
	if row := view.String(dst[start:]); w.blank(row) {
		// Quoting the first field keeps a reader from skipping the row.
		first, rest, _ := strings.Cut(row, string(w.separator))
		dst = append(dst[:start], `"`+first+`"`+string(w.separator)+rest...)
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// Defuse puts an apostrophe before text that a spreadsheet would run as a formula.
func Defuse(text string) string {
	if text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0 {
		return "'" + text
	}
	return text
}
