// Package spec reads the YAML of a job file, and says where it is wrong.
//
// A method that finds an error panics with an *Error, which Catch returns.
package spec

import (
	"bytes"
	_ "embed" // for Schema
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle/internal/suggest"
)

// The limits of a job file. MaxNodes counts values once aliases are expanded.
const (
	MaxBytes = 4 << 20
	MaxDepth = 64
	MaxNodes = 500_000
)

// Schema is the JSON Schema of job files. The keys and words that a job may use
// are read from it, so that editors and Riffle cannot disagree.
//
//go:embed job.schema.json
var Schema []byte

type definition struct {
	Properties map[string]struct{ Enum []any }
	Required   []string
}

var definitions = sync.OnceValue(func() map[string]definition {
	var schema struct {
		definition
		Definitions map[string]definition
	}
	if err := json.Unmarshal(Schema, &schema); err != nil {
		panic(err)
	}
	schema.Definitions["job"] = schema.definition
	return schema.Definitions
})

// Error is an error in a job file.
type Error struct {
	// Line is 0 if the error belongs to no single line.
	Line int
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Catch runs fn, and returns the error that stopped it, or nil.
func Catch(fn func()) (err *Error) {
	defer func() {
		if p := recover(); p != nil {
			var ok bool
			if err, ok = p.(*Error); !ok {
				panic(p)
			}
		}
	}()
	fn()
	return nil
}

// Node is a value in a job file. A nil Node is one that was left out.
type Node struct {
	Line int
	// Comment precedes the value.
	Comment string
	// Key is the key that the value stands under, if any.
	Key *Node

	kind   yaml.Kind
	null   bool
	quoted bool
	text   string
	items  []*Node // of a list, or the values of a mapping
	file   *File
	def    definition // set by Object
}

// File is a parsed job file.
type File struct {
	Root *Node
	// Expand, if set, replaces the parameters in a scalar.
	Expand func(text string) (string, error)
	nodes  int
}

// Parse reads a job file.
func Parse(text []byte) *File {
	if len(text) > MaxBytes {
		panic(&Error{Err: fmt.Errorf("a job file is limited to %d MiB; keep large tables in a file of their own, and use a lookup step", MaxBytes>>20)})
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		panic(&Error{Err: errors.New(`the job file is empty; start it with "version: 1"`)})
	}
	for err == nil {
		if err = decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
			panic(&Error{second.Line, errors.New("a second YAML document starts here; list a job's stages under stages")})
		}
	}
	if !errors.Is(err, io.EOF) {
		panic(newSyntaxError(err, text))
	}
	return NewFile(document.Content[0])
}

// NewFile returns the job file whose top-level value is root.
func NewFile(root *yaml.Node) *File {
	f := &File{}
	f.Root = f.convert(root, 0)
	return f
}

func newSyntaxError(err error, text []byte) *Error {
	e, message := &Error{}, strings.TrimPrefix(err.Error(), "yaml: ")
	if n, _ := fmt.Sscanf(message, "line %d:", &e.Line); n == 1 {
		_, message, _ = strings.Cut(message, ": ")
		if regexp.MustCompile(`^did not find expected (key|node|')`).MatchString(message) {
			e.Line++ // the library counts from 0 in these
		}
	}
	switch {
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		message += "; save the file as UTF-8"
	case strings.Contains(message, "escape"):
		message += "; put text with backslashes in 'single quotes'"
	case bytes.Contains(text, []byte("\u00a0")):
		message += "; the file has a no-break space, as text copied from a page may, so retype the spaces"
	case bytes.Contains(text, []byte("```")):
		message += "; remove the lines of ```"
	case bytes.Contains(text, []byte("\n\t")):
		message += "; indent with spaces, not tabs"
	default:
		message += `; check the indentation, and put quotes around a value that holds ": ", "#", "{" or "["`
	}
	e.Err = errors.New("this is not YAML: " + message)
	return e
}

func (f *File) convert(y *yaml.Node, depth int) *Node {
	n := &Node{Line: y.Line, Comment: y.HeadComment, file: f}
	if f.nodes++; depth > MaxDepth {
		n.Failf("values are nested more than %d deep", MaxDepth)
	} else if f.nodes > MaxNodes {
		n.Failf("the job has more than %d values; keep large tables in a file of their own, and use a lookup step", MaxNodes)
	}
	if y.Kind == yaml.AliasNode {
		return f.convert(y.Alias, depth+1)
	}
	if y.Tag == "!" || y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!") {
		n.Failf(`YAML reads a leading "!" as a tag; write "not", or put quotes around the value`)
	}
	n.kind, n.text, n.null, n.quoted = y.Kind, y.Value, y.Tag == "!!null", y.Tag == "!!str"
	seen := map[string]int{}
	for i := 0; i < len(y.Content); i++ {
		item := f.convert(y.Content[i], depth+1)
		if y.Kind == yaml.MappingNode {
			i++
			key := item
			if item = f.convert(y.Content[i], depth+1); seen[key.Raw()] > 0 {
				key.Failf("the key %q is given twice, here and on line %d", key.text, seen[key.text])
			}
			item.Key, seen[key.text] = key, key.Line
		}
		n.items = append(n.items, item)
	}
	return n
}

// Failf reports an error at n.
func (n *Node) Failf(format string, args ...any) {
	panic(&Error{n.Line, fmt.Errorf(format, args...)})
}

// Check reports err, if there is one, as an error at n.
func (n *Node) Check(err error) {
	if err != nil {
		panic(&Error{n.Line, err})
	}
}

func (n *Node) failExpecting(what string) {
	name := "this"
	if n.Key != nil {
		name = n.Key.text
	}
	found := map[yaml.Kind]string{yaml.ScalarNode: strconv.Quote(n.text), yaml.SequenceNode: "a list", yaml.MappingNode: `"key: value"`}[n.kind]
	n.Failf("%s must be %s, not %s", name, what, found)
}

// IsScalar reports whether n is a single value.
func (n *Node) IsScalar() bool { return n.kind == yaml.ScalarNode }

// IsNull reports whether n has no value.
func (n *Node) IsNull() bool { return n == nil || n.null }

// IsString reports whether YAML reads n as a string, as it does if n has quotes.
func (n *Node) IsString() bool { return n.quoted }

// Raw returns a scalar as it is written, so that 007 and no stay as they are.
func (n *Node) Raw() string {
	if n == nil {
		return ""
	}
	if !n.IsScalar() {
		n.failExpecting("a single value (put quotes around it)")
	}
	return n.text
}

// Text is Raw with the parameters replaced.
func (n *Node) Text() string {
	if n == nil || n.file.Expand == nil {
		return n.Raw()
	}
	text, err := n.file.Expand(n.Raw())
	n.Check(err)
	return text
}

// Int returns a whole number from minValue to maxValue, or defaultValue if n is nil.
func (n *Node) Int(minValue, maxValue, defaultValue int) int {
	if n == nil {
		return defaultValue
	}
	v, err := strconv.Atoi(n.Text())
	if err != nil || v < minValue || v > maxValue {
		n.failExpecting(fmt.Sprintf("a whole number from %d to %d", minValue, maxValue))
	}
	return v
}

// Bool returns true or false, or defaultValue if n is nil.
func (n *Node) Bool(defaultValue bool) bool {
	if n == nil {
		return defaultValue
	}
	i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(n.Text()))
	if i < 0 {
		n.failExpecting("true or false")
	}
	return i%2 == 1
}

// List returns the items of a list. Any other value is a list of one.
func (n *Node) List() []*Node {
	if n.IsNull() {
		return nil
	}
	if n.kind != yaml.SequenceNode {
		return []*Node{n}
	}
	return n.items
}

// Names is List, but also cuts a single value at its commas.
func (n *Node) Names() (names []*Node) {
	if n.IsNull() || !n.IsScalar() {
		return n.List()
	}
	for name := range strings.SplitSeq(n.Text(), ",") {
		names = append(names, &Node{Line: n.Line, kind: yaml.ScalarNode, text: strings.TrimSpace(name), file: &File{}})
	}
	return names
}

// Entries returns the values of a mapping, in order, each with its Key. It also
// takes a list of mappings and bare keys, and a bare key then has no value.
func (n *Node) Entries() (entries []*Node) {
	for _, item := range n.Names() {
		switch item.kind {
		case yaml.MappingNode:
			entries = append(entries, item.items...)
		case yaml.ScalarNode:
			entries = append(entries, &Node{Line: item.Line, Key: item, kind: yaml.ScalarNode, null: true, file: n.file})
		default:
			item.failExpecting(`a name or "name: value"`)
		}
	}
	return entries
}

// Object checks n's keys against a definition of the schema, and returns n.
func (n *Node) Object(name string) *Node {
	if n == nil {
		return nil
	}
	if n.kind != yaml.MappingNode && !n.null {
		n.failExpecting(`made of "key: value" lines`)
	}
	n.def = definitions()[name]
	for _, item := range n.items {
		if _, ok := n.def.Properties[item.Key.text]; !ok {
			item.Key.Check(suggest.NewUnknownError(name+" key", item.Key.text, slices.Sorted(maps.Keys(n.def.Properties))))
		}
	}
	for _, key := range n.def.Required {
		if n.Get(key) == nil {
			n.Failf("the %s needs the key %s", name, key)
		}
	}
	return n
}

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	if n != nil && n.kind == yaml.MappingNode {
		for _, item := range n.items {
			if item.Key.text == key {
				return item
			}
		}
	}
	return nil
}

// Choice returns the value of a key of an Object, which is one of the words that
// the schema lists for it, or "" if it is left out.
func (n *Node) Choice(key string) string {
	value := n.Get(key)
	if value == nil {
		return ""
	}
	words := n.def.getChoices(key)
	return words[value.OneOf(key, words)]
}

// GetChoices returns the words that the schema lists for a key of the named definition.
func GetChoices(name, key string) []string { return definitions()[name].getChoices(key) }

func (d definition) getChoices(key string) (words []string) {
	for _, word := range d.Properties[key].Enum {
		words = append(words, fmt.Sprint(word))
	}
	return words
}

// OneOf returns the index of n among words, in any letter case.
func (n *Node) OneOf(what string, words []string) int {
	i := slices.Index(words, strings.ToLower(n.Text()))
	if i < 0 {
		n.Check(suggest.NewUnknownError(what, n.Text(), words))
	}
	return i
}

// Refuse reports any of the keys that n has, as having no effect.
func (n *Node) Refuse(reason string, keys ...string) {
	for _, key := range keys {
		if value := n.Get(key); value != nil {
			value.Key.Failf("%s has no effect %s; remove it", key, reason)
		}
	}
}
