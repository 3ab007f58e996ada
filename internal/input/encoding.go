package input

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffle-mr/riffle/format"
)

// FindEncoding returns the encoding that has a WHATWG or IANA name. It returns nil for "" and
// for UTF-8, which need no decoder. WHATWG takes precedence, so latin1 is windows-1252.
func FindEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	if err != nil {
		found, err = ianaindex.IANA.Encoding(name)
	}
	switch {
	case err != nil || found == nil || found == encoding.Replacement:
		return nil, fmt.Errorf("the encoding %q is not supported; use a WHATWG or IANA name, such as windows-1252, shift_jis or utf-16le", name)
	case found == unicode.UTF8:
		return nil, nil
	}
	return found, nil
}

// decodeText returns r as UTF-8. A byte order mark overrides layout.Encoding.
func decodeText(r io.Reader, layout format.Layout) (io.Reader, error) {
	found, err := FindEncoding(layout.Encoding)
	if found == nil {
		return r, err
	}
	return transform.NewReader(r, unicode.BOMOverride(found.NewDecoder())), nil
}

// isSequential reports whether every file of layout must be read from its start.
func isSequential(layout format.Layout) bool {
	found, _ := FindEncoding(layout.Encoding) // decodeText reports an invalid name
	return layout.Text != nil && (layout.Sequential || found != nil)
}
