package jsonrows

import (
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// A window has about maxWindowRows lines and at most maxWindowBytes, unless one line is
	// longer. It stays in the first-level cache while each member is matched.
	maxWindowRows  = 128
	maxWindowBytes = 24 << 10
)

// A Field names a top-level member. A member fills the field with its exact name, or else
// the first whose name is equal under rows.Fold, unless the record also has that exact name.
type Field struct {
	Name string
	// IsStrict restricts similar names to those that differ in letter case.
	IsStrict bool
}

// BatchOptions say what a BatchDecoder produces.
type BatchOptions struct {
	// Fields have distinct names. Only the first ColumnCount are decoded.
	Fields      []Field
	ColumnCount int
	// KnownNames, unless nil, asks for BatchDecoder.OtherMembers and lists the names that it
	// omits. Unless KeepsSimilar is set, it also omits a member that alone fills a field.
	KnownNames   map[string]bool
	KeepsSimilar bool
	// SkipsIrregular lists in BatchDecoder.IrregularRows the rows that differ from the
	// template, instead of decoding them.
	SkipsIrregular bool
}

// A Column holds one field of each row, as a vector of kind JSON does.
type Column struct {
	Strings []string
	Tags    []vector.Tag
	Nulls   []bool
	// MayHaveNulls is false only if no row is null.
	MayHaveNulls bool
	// IsFound is set once any record has had the member, even as null.
	IsFound bool
}

func (c *Column) set(row int, text string, kind rows.Kind) {
	c.Strings[row], c.Tags[row], c.Nulls[row] = text, GetTag(text, kind), kind <= rows.Null
	c.IsFound, c.MayHaveNulls = c.IsFound || kind != rows.Missing, c.MayHaveNulls || kind <= rows.Null
}

// GetTag returns the tag of a value.
func GetTag(text string, kind rows.Kind) vector.Tag {
	switch {
	case kind == rows.Number:
		return vector.TagNumber
	case kind == rows.Bool:
		return vector.TagBool
	case kind != rows.Nested:
		return vector.TagString
	case text[0] == '[':
		return vector.TagArray
	}
	return vector.TagObject
}

// A BatchDecoder decodes lines into columns. It belongs to one goroutine. Each Decode
// overwrites its exported fields, whose strings may share the text that was decoded.
type BatchDecoder struct {
	// Lines has one row for each line that is not blank.
	Lines   []string
	Columns []Column
	// OtherMembers has each row's unknown members as JSON text, each after a comma.
	OtherMembers []string
	// Failures lists the malformed rows in order. Their values are unspecified.
	Failures []vector.Failure
	// BlankLines has, for each blank line, the number of rows before it.
	BlankLines []int
	// IrregularRows are not validated, and all their fields are missing. See SkipsIrregular.
	IrregularRows []int

	options  BatchOptions
	root     *object
	lexer    lexer
	template template
	// bypassedWindows counts the next windows whose rows are irregular without being matched.
	bypassedWindows int
	// row is the one that root decodes into.
	row int
	// otherText backs OtherMembers.
	otherText []byte
}

// NewBatchDecoder returns a decoder with no rows.
func NewBatchDecoder(options BatchOptions) *BatchDecoder {
	d := &BatchDecoder{options: options, Columns: make([]Column, options.ColumnCount)}
	members := make([]member, len(options.Fields))
	for index, field := range options.Fields {
		members[index] = member{name: field.Name, isExact: field.IsStrict, decode: func(l *lexer, i int, _ view.Pointer) int {
			if index >= len(d.Columns) {
				return l.skip(i)
			}
			text, kind, end := l.scalar(i)
			if end != failed {
				d.Columns[index].set(d.row, text, kind)
			}
			return end
		}}
	}
	d.root = newObject(members)
	return d
}

// Decode decodes up to maxRowCount rows from the start of text, which holds whole lines,
// and returns the length of the text that it consumed.
func (d *BatchDecoder) Decode(text string, maxRowCount int) (consumed int) {
	d.Lines, d.Failures, d.BlankLines, d.otherText = d.Lines[:0], d.Failures[:0], d.BlankLines[:0], d.otherText[:0]
	d.IrregularRows = d.IrregularRows[:0]
	for i := range d.Columns {
		d.Columns[i].MayHaveNulls = false
	}
	if d.options.KnownNames != nil {
		d.OtherMembers = append(d.OtherMembers[:0], make([]string, maxRowCount)...)
	}
	for consumed < len(text) && len(d.Lines) < maxRowCount {
		firstRow := len(d.Lines)
		length := d.splitWindow(text[consumed:], maxRowCount-firstRow)
		for i := range d.Columns {
			c, rowCount := &d.Columns[i], len(d.Lines)
			c.Strings, c.Tags, c.Nulls = extend(c.Strings, rowCount), extend(c.Tags, rowCount), extend(c.Nulls, rowCount)
		}
		if d.options.SkipsIrregular {
			d.decodeRegularRows(text[consumed:], firstRow)
		} else {
			d.decodeAllRows(text[consumed:], firstRow)
		}
		consumed += length
	}
	return consumed
}

// decodeAllRows decodes the window at the start of text.
func (d *BatchDecoder) decodeAllRows(text string, firstRow int) {
	isLearning := true
	for _, index := range d.template.match(text, d.Columns, firstRow) {
		row := firstRow + int(index)
		if err := d.decodeRow(row); err != nil {
			d.Failures = append(d.Failures, vector.Failure{Row: row, Err: err})
		} else if isLearning && d.template.isRejected(index) {
			d.learn(d.Lines[row])
			isLearning = false
		}
	}
}

// decodeRegularRows is decodeAllRows for SkipsIrregular. If the template matches under half of
// a window, the next windows bypass it, since their rows would be read twice.
func (d *BatchDecoder) decodeRegularRows(text string, firstRow int) {
	const bypassLength = 128
	t := &d.template
	var unmatched []uint8
	if d.bypassedWindows > 0 {
		d.bypassedWindows--
		unmatched = t.appendIndexes(t.exceptions[:0], 0, t.rowCount)
	} else if unmatched = t.match(text, d.Columns, firstRow); len(unmatched) > 0 && t.isRejected(unmatched[0]) {
		if len(t.steps) > 0 && 2*len(unmatched) > t.rowCount {
			d.bypassedWindows = bypassLength
		}
		if row := firstRow + int(unmatched[0]); d.decodeRow(row) == nil {
			d.learn(d.Lines[row])
		}
	}
	for _, index := range unmatched {
		d.IrregularRows = append(d.IrregularRows, firstRow+int(index))
		d.clearRow(firstRow + int(index))
	}
}

func (d *BatchDecoder) clearRow(row int) {
	for i := range d.Columns {
		d.Columns[i].set(row, "", rows.Missing)
	}
}

// extend sets the length of s, and keeps its elements.
func extend[T any](s []T, length int) []T { return slices.Grow(s, max(length-len(s), 0))[:length] }

// splitWindow appends the next lines of text to d.Lines, gives their offsets to the
// template, and returns the length that they cover.
func (d *BatchDecoder) splitWindow(text string, maxRowCount int) (length int) {
	t := &d.template
	count, _ := scan.Find(t.lineEnds[:], text[:min(len(text), maxWindowBytes)], '\n', '\r')
	if count == 0 {
		count, _ = scan.Find(t.lineEnds[:scan.Room], text, '\n', '\r')
	}
	if count == 0 {
		t.lineEnds[0], count = uint32(len(text)), 1
	}
	rowCount := 0
	for _, offset := range t.lineEnds[:count] {
		start, end := length, int(offset)
		if end < start { // the LF of a CRLF
			continue
		} else if rowCount == maxRowCount {
			break
		}
		if length = end + 1; length < len(text) && text[end] == '\r' && text[length] == '\n' {
			length++
		}
		if text[start] <= ' ' && strings.Trim(text[start:end], " \t") == "" {
			d.BlankLines = append(d.BlankLines, len(d.Lines)+rowCount)
		} else {
			t.lineStarts[rowCount], t.lineEnds[rowCount] = uint32(start), offset
			rowCount++
		}
	}
	d.Lines, t.rowCount = extend(d.Lines, len(d.Lines)+rowCount), rowCount
	sliceValues(d.Lines[len(d.Lines)-rowCount:], text, t.lineStarts[:rowCount], t.lineEnds[:], 0, 0)
	return min(length, len(text))
}

// decodeRow is the general path, for a row that the template does not match.
func (d *BatchDecoder) decodeRow(row int) error {
	d.clearRow(row)
	d.row = row
	err := d.lexer.record(d.Lines[row], d.root.decode, view.Pointer{})
	if err == nil && d.options.KnownNames != nil {
		d.OtherMembers[row], err = d.encodeOtherMembers(d.Lines[row])
	}
	return err
}

// visitKeys calls visit with each key of a valid record and the offset of its value. visit
// returns the offset past the value.
func (d *BatchDecoder) visitKeys(line string, visit func(k *key, i int) int) {
	l := &d.lexer
	l.start(line)
	end := l.space(0)
	l.list(end, '}', func(item int) int {
		k, i := d.root.lookUp(l, end, item)
		end = visit(k, i)
		return end
	})
}

// isOther reports whether a member belongs in OtherMembers, whatever else its record has.
func (d *BatchDecoder) isOther(k *key) bool {
	return d.options.KnownNames != nil && !d.options.KnownNames[k.name] && (d.options.KeepsSimilar || k.member == nil || k.exact)
}

func (d *BatchDecoder) encodeOtherMembers(line string) (_ string, err error) {
	l, start := &d.lexer, len(d.otherText)
	var nameCounts rows.NameCounts
	d.visitKeys(line, func(k *key, i int) int {
		if d.options.KnownNames[k.name] {
			return l.skip(i)
		}
		if !d.isOther(k) {
			if nameCounts == nil {
				nameCounts = rows.NameCounts{}
				_ = Members(line, func(name, _ string, _ rows.Kind) { nameCounts.Add(name) })
			}
			if !nameCounts.IsAmbiguous(k.name) {
				return l.skip(i)
			}
		}
		value, kind, end := l.scalar(i)
		if end == failed {
			err = l.err
			return failed
		}
		if d.otherText, err = textconv.AppendJSONString(append(d.otherText, ','), k.name); err != nil {
			return failed
		}
		if d.otherText = append(d.otherText, ':'); kind != rows.String {
			d.otherText = append(d.otherText, line[i:end]...)
		} else if d.otherText, err = textconv.AppendJSONString(d.otherText, value); err != nil {
			return failed
		}
		return end
	})
	return view.String(d.otherText[start:]), err
}

// learn makes the template match records with the keys of line, which is valid.
func (d *BatchDecoder) learn(line string) {
	var steps []step
	isSupported := true
	d.visitKeys(line, func(k *key, i int) int {
		s := step{key: k, column: -1, class: classifyValue(line[i]), identity: k.name}
		if k.member != nil {
			s.identity = k.member.name
			if index := d.root.exact[k.member.name]; index < len(d.Columns) {
				s.column = index
			}
		}
		steps, isSupported = append(steps, s), isSupported && !d.isOther(k)
		return d.lexer.skip(i)
	})
	if isSupported {
		d.template.addRecord(steps)
	}
}
