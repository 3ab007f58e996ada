package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/memory"
)

// A Merger reads a range of keys from all runs, a segment at a time, in key
// order and then input order. Its slices are good until the next call of Next.
type Merger struct {
	Key    []byte // the stored key
	Values []byte // see NextValue, unless RenderedCount is set
	Tag    uint64
	// RenderedCount is the number of rendered records that Values concatenates, or 0.
	RenderedCount int
	// First is set on the first segment of each group.
	First bool

	store   *Store
	keys    Range
	cursors []cursor
	tree    []node // a tree of losers, with the winner at 0
	started bool
	group   []byte
	kept    []byte
	windows []byte
	err     error
}

// A node is the offset-value code of a cursor's key, relative to a base key that is not greater:
// the key that last beat it, or the previous winner. Keys are divided into 8-byte words. From its
// highest bit down, a node holds
//
//	32 bits  firstWordCode minus the index of the first word that differs from the base
//	64 bits  that word
//	16 bits  the number of key bytes in that word
//	16 bits  the cursor's number
//
// A key that equals its base has 0, then its input order. Nodes with one base order as their keys
// do, so most matches need no branch and no access to the runs, however long a prefix keys share.
type node struct{ hi, lo uint64 }

const (
	cursorBits    = 16
	cursorMask    = 1<<cursorBits - 1
	exhaustedCode = 1<<32 - 1
	firstWordCode = exhaustedCode - 1
	maxWindow     = 1 << 20
)

// newNode returns the node of a cursor whose key first differs from its base at offset.
func newNode(cursorIndex uint64, key []byte, offset int) node {
	rest := key[offset&^7:]
	value := word(rest)
	return node{(firstWordCode-uint64(offset>>3))<<32 | value>>32, value<<32 | uint64(min(len(rest), 8))<<cursorBits | cursorIndex}
}

// newDuplicateNode returns the node of a cursor whose key equals its base.
func (m *Merger) newDuplicateNode(cursorIndex uint64) node {
	c := &m.cursors[cursorIndex]
	tag, _ := uvarint(c.block, c.body)
	order := inputOrder(uint64(tag >> 1))
	return node{order >> 32, order<<32 | cursorIndex}
}

func (n node) isDuplicate() bool { return n.hi>>32 == 0 }

func (n node) isLess(other node) bool { return n.hi < other.hi || n.hi == other.hi && n.lo < other.lo }

// NewMerger returns a merger for one worker, which must be closed. The store
// must have been sealed.
func (s *Store) NewMerger() *Merger { return &Merger{store: s} }

// Seek starts on a range.
func (m *Merger) Seek(keys Range) { m.seek(m.store.runs, keys) }

func (m *Merger) seek(runs []*run, keys Range) {
	m.keys, m.started, m.group = keys, false, nil
	need, spilled := 0, 0
	for _, r := range runs {
		if r.file != nil {
			need += r.windowSize()
			spilled++
		}
	}
	extra := min(max(m.store.windowLimit-need, 0)/max(spilled, 1), maxWindow) &^ (memory.PageSize - 1)
	if need += extra * spilled; need > len(m.windows) {
		memory.Free(m.windows)
		if m.windows, m.err = memory.Alloc(need); m.err != nil {
			return
		}
	}
	m.cursors = m.cursors[:0]
	free := m.windows
	for _, r := range runs {
		var c cursor
		var window []byte
		if r.file != nil {
			n := r.windowSize() + extra
			window, free = free[:n:n], free[n:]
		}
		c.seek(r, keys, window)
		if m.err = c.nextBlock(keys); m.err != nil {
			return
		}
		if c.block != nil {
			m.cursors = append(m.cursors, c)
			m.store.mergedBytes.Add(int64(len(c.block)))
		}
	}
	if len(m.cursors) == 0 {
		m.cursors = append(m.cursors, cursor{})
	}
	m.tree = append(m.tree[:0], make([]node, len(m.cursors))...)
	m.tree[0] = m.build(1)
}

// build plays the matches below node n and returns their winner.
func (m *Merger) build(n int) node {
	if n >= len(m.tree) {
		i := uint64(n - len(m.tree))
		c := &m.cursors[i]
		if c.block == nil {
			return node{exhaustedCode << 32, i}
		}
		c.key, c.body, c.end = bounds(c.block)
		return newNode(i, c.block[c.key:c.body], 0)
	}
	winner, loser := m.build(2*n), m.build(2*n+1)
	if winner.hi == loser.hi && (winner.lo^loser.lo)>>cursorBits == 0 {
		winner, loser = m.breakTie(winner, loser)
	} else if loser.isLess(winner) {
		winner, loser = loser, winner
	}
	m.tree[n] = loser
	return winner
}

// breakTie orders two nodes with equal codes, and makes the winner the base of the loser.
func (m *Merger) breakTie(x, y node) (winner, loser node) {
	if x.isDuplicate() || x.hi>>32 == exhaustedCode {
		return node{x.hi, min(x.lo, y.lo)}, node{x.hi, max(x.lo, y.lo)}
	}
	i, j := x.lo&cursorMask, y.lo&cursorMask
	a, b := &m.cursors[i], &m.cursors[j]
	xKey, yKey := a.block[a.key:a.body], b.block[b.key:b.body]
	offset := min(8*int(exhaustedCode-x.hi>>32), len(xKey))
	switch offset += commonPrefix(xKey[offset:], yKey[offset:]); {
	case offset == len(xKey) && offset == len(yKey):
		xDuplicate, yDuplicate := m.newDuplicateNode(i), m.newDuplicateNode(j)
		if xDuplicate.isLess(yDuplicate) {
			return x, yDuplicate
		}
		return y, xDuplicate
	case offset == len(xKey) || offset < len(yKey) && xKey[offset] < yKey[offset]:
		return x, newNode(j, yKey, offset)
	}
	return y, newNode(i, xKey, offset)
}

// Next moves to the next segment. After false, see Err.
func (m *Merger) Next() bool {
	if m.err != nil {
		return false
	}
	tree := m.tree
	w := tree[0]
	if m.started {
		i := w.lo & cursorMask
		c := &m.cursors[i]
		if c.block == nil {
			return false
		}
		if c.block = c.block[c.end:]; len(c.block) == 0 && !m.nextBlock(c) {
			return false
		}
		if w = (node{exhaustedCode << 32, i}); c.block != nil {
			c.key, c.body, c.end = bounds(c.block)
			// There are more runs than the processor can follow by itself.
			prefetchAhead(unsafe.Pointer(&c.block[c.end-1]))
			key := c.block[c.key:c.body]
			if offset := commonPrefix(m.Key, key); offset < len(key) {
				w = newNode(i, key, offset)
			} else {
				w = m.newDuplicateNode(i)
			}
		}
		for n := (uint(i) + uint(len(tree))) / 2; n > 0; n /= 2 {
			o := tree[n]
			hi, lo := o.hi^w.hi, o.lo^w.lo
			if hi|lo>>cursorBits == 0 && !o.isDuplicate() {
				w, tree[n] = m.breakTie(o, w)
				continue
			}
			_, borrow := bits.Sub64(o.lo, w.lo, 0)
			_, borrow = bits.Sub64(o.hi, w.hi, borrow)
			hi, lo = hi&-borrow, lo&-borrow
			tree[n] = node{o.hi ^ hi, o.lo ^ lo}
			w = node{w.hi ^ hi, w.lo ^ lo}
		}
		tree[0] = w
	}
	c := &m.cursors[w.lo&cursorMask]
	if c.block == nil {
		m.started = true
		return false
	}
	tag, values := uvarint(c.block, c.body)
	if m.RenderedCount = 0; tag&renderedFlag != 0 {
		m.RenderedCount = int(binary.LittleEndian.Uint16(c.block[values:]))
		values += countSize
	}
	m.Key, m.Values, m.Tag = c.block[c.key:c.body], c.block[values:c.end], uint64(tag>>1)
	if m.First = !w.isDuplicate(); m.First && m.store.Group != nil {
		group := m.store.Group(m.Key)
		m.First, m.group = !m.started || !bytes.Equal(group, m.group), group
	} else {
		m.group = m.Key[:len(m.group)]
	}
	m.started = true
	return true
}

func (m *Merger) nextBlock(c *cursor) bool {
	liveness.Report()
	if c.run.file != nil { // the window that holds the previous key is about to move
		m.kept = append(m.kept[:0], m.Key...)
		m.Key, m.group = m.kept, m.kept[:len(m.group)]
	}
	if m.err = m.store.ctx.Err(); m.err == nil {
		m.err = c.nextBlock(m.keys)
	}
	m.store.mergedBytes.Add(int64(len(c.block)))
	return m.err == nil
}

// Segment returns the whole current segment, as runs store it.
func (m *Merger) Segment() []byte {
	c := &m.cursors[m.tree[0].lo&cursorMask]
	return c.block[:c.end]
}

// Err returns what stopped the merge early, if anything did.
func (m *Merger) Err() error { return m.err }

// Close frees the merger.
func (m *Merger) Close() {
	memory.Free(m.windows)
	m.windows = nil
}
