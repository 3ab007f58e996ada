package csvrows

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	simdutf8 "github.com/segmentio/asm/utf8"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/view"
)

var errNotUTF8 = rows.OmitSkipHint(errors.New("it is not UTF-8 text; set Encoding to the file's, such as windows-1252 (Latin-1), shift_jis or utf-16le"))

func isValidBlock(block string) bool { return simdutf8.Valid(view.Bytes(block)) }

// checkHeaderEncoding refuses a header that is not UTF-8. A NUL indicates UTF-16 with no byte order mark.
func checkHeaderEncoding(record string) error {
	if !utf8.ValidString(record) || strings.Contains(record, "\x00") {
		return fmt.Errorf("the header is %.60q: %w", record, errNotUTF8)
	}
	return nil
}

// checkFieldEncoding refuses the last split row if a projected field is not UTF-8.
func (p *parser) checkFieldEncoding() error {
	for _, column := range p.columns {
		if column.Index != RecordIndex && !utf8.ValidString(p.fields[column.Index]) {
			return rows.FieldError(p.Names[column.Index], p.fields[column.Index], errNotUTF8)
		}
	}
	return nil
}
