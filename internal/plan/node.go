// Package plan holds the logical plan of a job file, and the rules that rewrite it.
//
// Only Compute, Filter and Transform evaluate expressions. All other nodes take columns, so
// that one rule can share common subexpressions among all of them.
package plan

import (
	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Plan is a tree of nodes whose rows are written to a sink.
type Plan struct {
	Root    *Node
	Columns *vector.Columns
	Sink    table.SinkOptions
	// OmitEmptyParts leaves out the part files that would hold no row.
	OmitEmptyParts bool
	// PartPrefix is as in task.Stage.
	PartPrefix string
}

// A Node applies an operator to the rows of its input. Rows have an order: that of the
// input files, until a Sort, Aggregate or Join sets another.
type Node struct {
	Operator Operator
	// Input is nil for a Scan.
	Input *Node
	// Live lists the columns that later nodes need of this one's rows, and NeedsOrder says
	// whether the job's output depends on the order of those rows. Optimize sets both.
	Live       []*vector.Column
	NeedsOrder bool
}

// Operator is one of the pointer types below.
type Operator interface {
	// getReads returns the columns that the operator itself needs of its input.
	getReads() []*vector.Column
	// getWrites returns the columns that it adds.
	getWrites() []*vector.Column
	// String describes it for --explain.
	String() string
}

// Scan reads an input. Optimize drops the bindings that nothing needs, and adds predicates.
type Scan struct {
	Source  *table.Source
	Request table.Request
	// Filters and KeyFilters repeat later operators; see table.Filter.
	Filters    []ScanFilter
	KeyFilters []*KeyFilter
	// SkippedPaths are the files in which no row could pass the filters.
	SkippedPaths map[string]bool
	// IsStrict makes an invalid record stop the job even if such records are being skipped.
	IsStrict bool
	// RowLimit, if not 0, is how many records a preview reads.
	RowLimit int
}

// Compute adds a column.
type Compute struct {
	Column *vector.Column
	Expr   *expr.Expr
	// IsOptional lets Optimize drop it if nothing reads the column, even if it could fail.
	IsOptional bool
}

// Filter keeps the rows for which a Bool is true.
type Filter struct {
	Condition *expr.Expr
	// Reason, if set, makes the other rows invalid instead of dropping them.
	Reason error
}

// Transform adds several columns at once, by a function of the front end's.
type Transform struct {
	Name          string
	Reads, Writes []*vector.Column
	// CopiesText says that it copies the text of Reads, so batches of long rows are split first.
	CopiesText bool
	// NewFunc is called once for each worker, with those of Writes that are needed. Its result
	// sets their vectors in b, which may be left from the last batch, and may call b.Fail.
	NewFunc func(needed []*vector.Column) func(b *vector.Batch)
}

// Explode repeats each row for each item of a List, and drops a row that has none.
type Explode struct{ List, Item *vector.Column }

// SortKey is one column of a key or an order. It sorts by Vector.AppendKey.
type SortKey struct {
	Column     *vector.Column
	Descending bool
}

// Partitioning says which part file each key of a Sort or Aggregate goes to.
type Partitioning struct {
	// Name is that of the report: "hash", "total order", "modulo", "ranges", "lookup" or "function".
	Name     string
	Count    int
	CatchAll *int
	// Number is an Int over the key's columns, which fails rather than be null. It is nil if
	// Name is "total order", and for a hash of the whole key.
	Number *expr.Expr
	// Directories are columns of the key, which name levels of Hive directories under the
	// names in DirectoryNames.
	Directories    []*vector.Column
	DirectoryNames []string
}

// Sort groups rows by Keys, in order of partition and key, and orders each group by Order
// and then as its rows came. With no Keys, all rows are one group in partition 0.
type Sort struct {
	Keys, Order []SortKey
	// Limit, if not 0, keeps only the first rows of each group.
	Limit        int
	Partitioning Partitioning
}

// Aggregate yields one row for each distinct Keys, in order of partition and key. Its columns
// are those of Keys, and the Result of each call. With no Keys it yields exactly one row, in
// partition 0.
type Aggregate struct {
	Keys  []SortKey
	Calls []Call
	// Order comes before the order of the input, for calls that depend on order.
	Order        []SortKey
	Partitioning Partitioning
	// WarnsOfSimilarKeys counts keys that differ only in case or spaces, for one-liners.
	WarnsOfSimilarKeys bool
}

// Call is one aggregate. Args hold the values of Function.Args.
type Call struct {
	Function *accumulator.Function
	Args     []*vector.Column
	Result   *vector.Column
}

// JoinType says which rows without a match are kept.
type JoinType string

// The join types. A Lookup is a left join with at most one distinct row for each key of
// its right side, which it always broadcasts, and it keeps the order of its left side. Semi yields
// each left row that has a match, once, and Anti each that has none. Neither adds columns.
const (
	Inner  JoinType = "inner"
	Left   JoinType = "left"
	Right  JoinType = "right"
	Full   JoinType = "full"
	Semi   JoinType = "semi"
	Anti   JoinType = "anti"
	Lookup JoinType = "lookup"
)

// IsFilter reports whether the join only selects rows of its left side.
func (t JoinType) IsFilter() bool { return t == Semi || t == Anti }

// Join pairs its input, the left side, with the rows of Right that have the same key. A key
// with an empty part matches nothing. Rows come in order of key, then of the left side, then
// of the right.
type Join struct {
	Type  JoinType
	Right *Node
	// Each of LeftKeys has the kind of its RightKeys, and their DistinctNull may differ.
	LeftKeys, RightKeys []*vector.Column
	// Matched, if set, is a Bool that says whether the row has a left side, or for a Lookup a
	// right side. The columns of a side that is missing are null.
	Matched *vector.Column
	// RightName names the right side in errors.
	RightName string
	// LeftCounter counts the left rows with no match, and RightCounter the right rows of a Right or
	// Full join, if CountMode is CountAlways.
	CountMode                 CountMode
	LeftCounter, RightCounter string
	// Broadcast is the side that every worker holds in memory, or NoSide to shuffle both.
	// Optimize sets it.
	Broadcast Side
	// LeftIndex, if Optimize sets it, is an Int that numbers the rows of a broadcast left side.
	LeftIndex *vector.Column
	// KeyFilter, if Optimize sets it, is shared with the scan of the probe side.
	KeyFilter *KeyFilter
	// KeySort, if Optimize sets it, is the Sort that restores key order after a broadcast.
	KeySort *Sort
}

// Side is a side of a join.
type Side uint8

// The sides.
const (
	NoSide Side = iota
	LeftSide
	RightSide
)
