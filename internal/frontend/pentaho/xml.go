package pentaho

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

// The limits of a .kjb or .ktr file.
const (
	MaxBytes    = 32 << 20
	MaxDepth    = 128
	MaxElements = 1_000_000
)

// An element is an XML element. Its methods accept nil, which is an absent one.
type element struct {
	name string
	// text is not trimmed, since a delimiter can be one space.
	text     string
	line     int
	children []*element
}

// parseXML returns the root element. Package xml expands no entity that a DOCTYPE declares, and
// opens no file or URL: a reference to such an entity is a syntax error.
func parseXML(content []byte) (*element, error) {
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("the file exceeds the limit of %d MiB", MaxBytes>>20)
	}
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = charset.NewReaderLabel
	open, elementCount := []*element{{}}, 0
	var text []byte
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			child := &element{name: token.Name.Local}
			child.line, _ = decoder.InputPos()
			if elementCount++; len(open) > MaxDepth || elementCount > MaxElements {
				return nil, fmt.Errorf("line %d: the XML exceeds the limit of %d levels or %d elements", child.line, MaxDepth, MaxElements)
			}
			parent.children, open, text = append(parent.children, child), append(open, child), text[:0]
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if open = open[:len(open)-1]; parent.children == nil {
				parent.text = string(text)
			}
		}
	}
	if len(open[0].children) == 0 {
		return nil, errors.New("the file has no XML element")
	}
	return open[0].children[0], nil
}

// findAll returns the elements at a path such as "fields/field". Like Pentaho, it ignores the
// letter case of names, and descends only into the first match of each parent name.
func (e *element) findAll(path string) (matches []*element) {
	if parentName, rest, ok := strings.Cut(path, "/"); ok {
		return e.find(parentName).findAll(rest)
	}
	for i := 0; e != nil && i < len(e.children); i++ {
		if strings.EqualFold(e.children[i].name, path) {
			matches = append(matches, e.children[i])
		}
	}
	return matches
}

// find returns the first element at path, or nil.
func (e *element) find(path string) *element { return append(e.findAll(path), nil)[0] }

// getText returns "" if the element at path is absent or empty, where Pentaho has null.
func (e *element) getText(path string) string {
	if child := e.find(path); child != nil {
		return child.text
	}
	return ""
}

// getFlag reads Y or N.
func (e *element) getFlag(path string, defaultValue bool) bool {
	if text := e.getText(path); text != "" {
		return strings.EqualFold(text, "Y")
	}
	return defaultValue
}

// getInt returns defaultValue unless the text is an integer, as Pentaho does.
func (e *element) getInt(path string, defaultValue int) int {
	if number, err := strconv.Atoi(e.getText(path)); err == nil {
		return number
	}
	return defaultValue
}
