package parquet

import (
	"errors"
	"fmt"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/view"
)

// leaf reads one column of scalars, page by page. Each entry of a column has a
// definition level, and a value only if that level is the column's highest.
type leaf struct {
	*table
	column *pq.Column
	name   string
	maxDef byte
	sink   sink
	// nullable says that the Go type's zero value can stand for null.
	nullable bool

	pages *parquetfile.ColumnReader

	// The rest of the current page.
	left     int
	def, rep []byte
	data     parquetfile.Values
	indexes  []uint32
	at       int  // index in data or indexes of the next value
	indexed  bool // indexes into the dictionary replace data
	dense    bool // no entry is null
	// dictionary is the one that sink has converted.
	dictionary *parquetfile.Values
}

// sink converts a column's values and stores them in Go variables.
type sink interface {
	setDictionary(data *parquetfile.Values, n int)
	releaseDictionary()
	// store puts l's next n values at p, stride bytes apart.
	store(l *leaf, p view.Pointer, stride uintptr, n int)
}

// more reports whether the row group has another entry.
func (l *leaf) more() bool {
	if l.left == 0 && l.err == nil {
		if err := l.readEntries(); err != nil {
			l.err = fmt.Errorf("column %s: %w", l.name, err)
		}
	}
	return l.left > 0
}

// need is like more, where the end of the column would be damage.
func (l *leaf) need() bool {
	if l.left > 0 || l.more() {
		return true
	}
	if l.err == nil {
		l.err = parquetfile.NewCorruptError(fmt.Errorf("column %s has too few values", l.name))
	}
	return false
}

func (l *leaf) readEntries() (err error) {
	defer parquetfile.RecoverCorruption(&err) // a dictionary's values may not match their logical type
	count, err := l.pages.LoadPage()
	if err != nil || count == 0 {
		return err
	}
	entries, err := l.pages.ReadEntries(min(count, maxBatch))
	if err == nil {
		err = entries.CheckIndexes()
	}
	if err != nil {
		return err
	}
	if l.indexed = entries.Dictionary != nil; l.indexed && entries.Dictionary != l.dictionary {
		l.sink.setDictionary(entries.Dictionary, entries.Dictionary.Count)
		l.dictionary = entries.Dictionary
	}
	l.left, l.def, l.rep, l.data, l.indexes, l.at = entries.Count, entries.DefinitionLevels, entries.RepetitionLevels, entries.Values, entries.Indexes, 0
	l.dense = entries.ValueCount == entries.Count
	return nil
}

// releaseRowGroup drops all references to the pages of the last row group.
func (l *leaf) releaseRowGroup() {
	l.sink.releaseDictionary()
	l.dictionary, l.data, l.def, l.rep = nil, parquetfile.Values{}, nil, nil
}

// definition returns the next entry's definition level.
func (l *leaf) definition() int {
	if !l.need() {
		return 0
	} else if l.dense {
		return int(l.maxDef)
	}
	return int(l.def[0])
}

// repetition returns the level at which the next entry repeats, or 0 at the end.
func (l *leaf) repetition() int {
	if !l.more() || len(l.rep) == 0 {
		return 0
	}
	return int(l.rep[0])
}

func (l *leaf) advance(n int) {
	l.left -= n
	l.def, l.rep = l.def[min(n, len(l.def)):], l.rep[min(n, len(l.rep)):]
}

// skip passes over an entry that stands for a null or empty group above.
func (l *leaf) skip() {
	if l.definition() == int(l.maxDef) && l.err == nil {
		l.err = parquetfile.NewCorruptError(fmt.Errorf("column %s disagrees with its neighbours", l.name))
	}
	if l.err == nil {
		l.advance(1)
	}
}

// run returns how many of the next entries, up to limit, are alike in having
// a value or not. It returns 0 after an error.
func (l *leaf) run(limit int) (n int, present bool) {
	if !l.need() {
		return 0, false
	}
	limit = min(limit, l.left)
	if l.dense {
		return limit, true
	}
	present = l.def[0] == l.maxDef
	for n < limit && (l.def[n] == l.maxDef) == present {
		n++
	}
	return n, present
}

// readMany fills count variables, the first at p. If present is not nil, it is told
// of each run that is not null.
func (l *leaf) readMany(p view.Pointer, stride uintptr, count int, present func(from, to int)) {
	first := l.row
	for i := 0; i < count; {
		n, ok := l.run(count - i)
		if n == 0 {
			break
		}
		switch l.row = first + i; {
		case ok:
			l.sink.store(l, p.Add(uintptr(i)*stride), stride, n)
			if l.at += n; present != nil {
				present(i, i+n)
			}
		case !l.nullable && present == nil:
			for k := range n {
				l.reject(k, errNull)
			}
		}
		l.advance(n)
		i += n
	}
	l.row = first
}

var errNull = errors.New("it is null: make the field a pointer to accept that")

// reject marks the row of value i of those being stored.
func (l *leaf) reject(i int, cause error) {
	l.table.reject(l.row+i, fmt.Errorf("column %s: %w", l.name, cause))
}
