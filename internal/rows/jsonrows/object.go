package jsonrows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// decoder reads the value at offset i into p, and returns the offset past it.
type decoder func(l *lexer, i int, p view.Pointer) int

// member is a wanted member of an object.
type member struct {
	name   string
	offset uintptr
	decode decoder
	// isExact restricts loose matching to differences in letter case.
	isExact bool
}

// object decodes the wanted members of objects, and skips the rest. It learns
// as it goes, so it belongs to one goroutine.
type object struct {
	members []member
	// exact and loose give indexes of members, by name and by rows.Fold of it.
	exact, loose map[string]int
	// keys has the keys met so far, by their text.
	keys  map[string]*key
	first *key
}

// key is the text before a member's value, from the brace or the value before it.
// Records mostly repeat their keys in one order, so each remembers the one that
// came next, and one comparison then replaces both lexing and look-up.
type key struct {
	text string
	// name is the member's name, unescaped.
	name string
	// The first 16 bytes of text, and the bits of them that it fills.
	words, masks [2]uint64

	member *member // nil if it is not wanted
	bit    uint64  // stands for the member, if it is one of the first 64
	exact  bool
	next   *key
}

func newKey(text string) *key {
	k := &key{text: strings.Clone(text)}
	for i := range min(len(text), 16) {
		k.words[i/8] |= uint64(text[i]) << (i % 8 * 8)
		k.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

// starts reports whether s starts with the key.
func (k *key) starts(s string) bool {
	if len(s) < 16 || len(k.text) > 16 {
		return strings.HasPrefix(s, k.text)
	}
	return (scan.Load(s)^k.words[0])&k.masks[0]|(scan.Load(s[8:])^k.words[1])&k.masks[1] == 0
}

// maxKeys bounds the memory of an object whose keys are data.
const maxKeys = 4096

func newObject(members []member) *object {
	o := &object{members: members, exact: map[string]int{}, loose: map[string]int{}, keys: map[string]*key{}}
	for i, m := range slices.Backward(members) {
		o.exact[m.name], o.loose[rows.Fold(m.name)] = i, i
	}
	return o
}

// lookUp reads the key that starts at i, and has its name at item.
func (o *object) lookUp(l *lexer, i, item int) (*key, int) {
	name, end := l.key(item)
	if end == failed {
		return nil, failed
	}
	k := o.keys[l.line[i:end]]
	if k != nil {
		return k, end
	}
	k = newKey(l.line[i:end])
	k.name = strings.Clone(name)
	n, found := o.exact[name]
	if k.exact = found; !found {
		n, found = o.loose[rows.Fold(name)]
		found = found && (!o.members[n].isExact || strings.EqualFold(name, o.members[n].name))
	}
	if found {
		k.member, k.bit = &o.members[n], 1<<n
	}
	if len(o.keys) == maxKeys || len(k.text) > 1<<10 {
		clear(o.keys)
		o.first = nil
	}
	o.keys[k.text] = k
	return k, end
}

var errNotObject = errors.New("it is not an object")

func (o *object) decode(l *lexer, i int, p view.Pointer) int {
	if l.peek(i) != '{' {
		return l.nullOr(i, errNotObject)
	}
	if !l.enter() {
		return failed
	}
	var filled uint64 // the members found under their exact names
	for start, guess := i, &o.first; ; {
		k := *guess
		if k != nil && k.starts(l.line[i:]) {
			i = l.space(i + len(k.text))
		} else if item, more := l.nextItem(i, guess == &o.first, '}'); !more {
			return item
		} else if k, i = o.lookUp(l, i, item); i == failed {
			return failed
		} else {
			*guess = k
		}
		guess = &k.next
		if k.exact {
			filled |= k.bit
		} else if k.member == nil || filled&k.bit != 0 || k.bit == 0 && hasMember(l.line[start:], k.member.name) {
			if i = l.skip(i); i == failed {
				return failed
			}
			continue
		}
		if i = k.member.decode(l, i, p.Add(k.member.offset)); i == failed {
			return l.within(k.member.name)
		}
	}
}

// hasMember reports whether the object at the start of text has a member with exactly this name.
func hasMember(text, name string) (found bool) {
	_ = Members(text, func(other, _ string, _ rows.Kind) { found = found || other == name }) // the caller validates text
	return found
}

// nullOr passes over a null, and refuses anything else.
func (l *lexer) nullOr(i int, reason error) int {
	end := l.skip(i)
	if l.peek(i) == 'n' {
		return end
	}
	return l.refuse(i, end, reason)
}

// record decodes a whole line.
func (l *lexer) record(line string, decode decoder, p view.Pointer) error {
	l.start(line)
	start := l.space(0)
	if start == len(line) {
		return rows.ErrBlank
	}
	end := decode(l, start, p)
	if end != failed && line[start] == 'n' {
		return errors.New("the record is null")
	}
	if end != failed {
		if end = l.space(end); end == len(line) {
			return nil
		}
		l.expected(end, "the end of the line")
	}
	err, path := l.err, l.path
	l.path = nil
	switch {
	case len(path) > 0:
		slices.Reverse(path)
		return rows.FieldError(strings.Join(path, "."), l.value, err)
	case line[start] == '[' && (errors.Is(err, errNotObject) || l.space(start+1) == len(line)):
		return errors.New("this is a JSON array, but a record must be an object; a file may hold one object on each line, or one array of objects")
	case path != nil:
		return fmt.Errorf("the record is %.40q: %w", l.value, err)
	}
	return err
}
