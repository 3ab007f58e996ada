package vector

import "strconv"

// BatchSize is the most rows that a source or operator puts in a batch. A few columns
// of that many fit in the first-level cache. Tests lower it.
var BatchSize = 1024

// MaxText is the size of the largest text that an expression makes, and of a JSON output row.
const MaxText = 64 << 20

// A Column is one column of a plan. Its ID is its index
// in every batch, so that no operator has to renumber columns.
type Column struct {
	ID   int
	Name string
	Type Type
	// OrderedKind is Null unless the column is the min or max of untyped values. It is then the
	// kind as which they were ordered.
	OrderedKind Kind
}

// Columns allocates the columns of one plan.
type Columns struct{ Count int }

// New returns a column with the next ID.
func (c *Columns) New(name string, t Type) *Column {
	c.Count++
	return &Column{ID: c.Count - 1, Name: name, Type: t}
}

// A Batch is some rows, by column. It and all strings in it belong to whoever made it,
// and are valid only until the call that received it returns. An operator may set the
// columns that it produces in the batch it was given, and must change no other vector.
type Batch struct {
	Len int
	// Vectors is indexed by Column.ID. Only columns that are still needed are valid.
	Vectors []*Vector
	// Records holds, for each row, its index in the batch that the source produced. Nil
	// means the row's own index.
	Records []int32
	// Failures lists the rows that are invalid, in any order and perhaps repeatedly. Their
	// values are null or unspecified.
	Failures []Failure
	// MaxTextSize, unless 0, bounds the text that one function makes; see expr.ErrBatchTooLarge.
	MaxTextSize int
}

// A Failure says why a row is invalid.
type Failure struct {
	Row int
	Err error
}

// NewBatch returns an empty batch for a plan with columnCount columns.
func NewBatch(columnCount int) *Batch { return &Batch{Vectors: make([]*Vector, columnCount)} }

// Get returns the vector of a column.
func (b *Batch) Get(column *Column) *Vector { return b.Vectors[column.ID] }

// Reset returns b's own vector for column, emptied, and creates it at first use. It is
// for the code that produces that column.
func (b *Batch) Reset(column *Column) *Vector {
	if b.Vectors[column.ID] == nil {
		b.Vectors[column.ID] = New(column.Type)
	}
	return b.Vectors[column.ID].Reset()
}

// Fail marks a row as invalid.
func (b *Batch) Fail(row int, err error) { b.Failures = append(b.Failures, Failure{row, err}) }

// GetRecord returns a row's index in the batch that the source produced.
func (b *Batch) GetRecord(row int) int32 {
	if b.Records == nil {
		return int32(row)
	}
	return b.Records[row]
}

// Gather makes b the given rows of src, with only the given columns. Strings are shared
// with src.
func (b *Batch) Gather(src *Batch, columns []*Column, rows []int32) {
	b.Len, b.Failures, b.Records = len(rows), b.Failures[:0], ResizeSlice(b.Records, len(rows))
	for i, row := range rows {
		b.Records[i] = src.GetRecord(int(row))
	}
	for _, column := range columns {
		b.Reset(column).Gather(src.Get(column), rows)
	}
}

// GetAnonymousName returns a name, for --explain, for the next column if no field has it.
func (c *Columns) GetAnonymousName() string { return "$" + strconv.Itoa(c.Count) }
