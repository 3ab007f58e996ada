package pentaho

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
)

// A sortKey is an entry of a stage's key or order. A text column in an order must be the result of
// string(), since untyped text would sort as numbers.
type sortKey struct {
	column       string
	isDescending bool
}

// An ordering describes the rows that one running transformation sees. Pentaho runs a reducer once
// for a whole partition, not once for each key. A sort is added only when a step or the output needs it.
type ordering struct {
	// keyColumn is the key of the last shuffle, and is "" in a mapper. keyAlias is the column that
	// MapReduce Input converts it to.
	keyColumn, keyAlias string
	// scope has the columns whose different values never meet in a step: the file in a mapper, and the
	// key in a single-threaded reducer. They lead order.
	scope []sortKey
	// order is that of the rows in Pentaho. Ties keep the order that the last stage gave them.
	order []sortKey
	// isSorted says that the last stage has order as its key.
	isSorted bool
	// splitReason, if set, says why the keys are divided among several runs of the transformation.
	splitReason string
}

// appendSortKeys appends those of keys whose columns are new.
func appendSortKeys(dst []sortKey, keys ...sortKey) []sortKey {
	for _, key := range keys {
		if !hasColumn(dst, key.column) {
			dst = append(slices.Clip(dst), key)
		}
	}
	return dst
}

func hasColumn(keys []sortKey, column string) bool {
	return slices.ContainsFunc(keys, func(key sortKey) bool { return key.column == column })
}

func formatSortKeys(keys []sortKey) (names []string) {
	for _, key := range keys {
		if key.isDescending {
			key.column += " desc"
		}
		names = append(names, key.column)
	}
	return names
}

// sortRows records a stable sort.
func (b *builder) sortRows(keys []sortKey) {
	b.requireAllRows()
	order := appendSortKeys(appendSortKeys(b.scope, keys...), b.order...)
	b.order, b.isSorted = order, b.isSorted && slices.Equal(order, b.order)
}

// findGroupKey returns the key of a stage that groups rows by columns, and the order of each group's
// rows. With isConsecutive only adjacent rows form a group, so the rows must be sorted by columns.
func (b *builder) findGroupKey(columns []string, isConsecutive bool) (key, order []sortKey) {
	b.requireAllRows()
	key = b.scope
	if isConsecutive {
		if slices.Contains(columns, b.keyAlias) {
			columns = append(slices.Clip(columns), b.keyColumn)
		}
		for len(key) < len(b.order) && slices.Contains(columns, b.order[len(key)].column) {
			key = b.order[:len(key)+1]
		}
	}
	for _, column := range columns {
		dependency := b.getDependency(column)
		isDetermined := hasColumn(key, column) || dependency == dependsOnNothing || dependency == dependsOnKey && hasColumn(key, b.keyColumn)
		if isConsecutive && !isDetermined && !b.hasUnknownFields {
			refusef("it compares adjacent rows, which are not sorted by its fields, so its result depends on how Hadoop delivers them; add Sort Rows before it, or use Memory Group By")
		}
		key = appendSortKeys(key, sortKey{column: column})
	}
	if b.splitReason != "" && !hasColumn(key, b.keyColumn) && !b.hasUnknownFields {
		refusef("it groups rows with different keys, but %s; group by the key too", b.splitReason)
	}
	return key, appendSortKeys(key, b.order...)[len(key):]
}

// addStage ends the pending steps with a stage that has key, to which the caller adds the rest.
// The rows are then sorted by key.
func (b *builder) addStage(key []sortKey) *spec.Mapping {
	stage := new(spec.Mapping).PutIf(b.steps != nil, "steps", b.steps)
	if key != nil {
		stage.Put("key", formatSortKeys(key))
	}
	stage.CommentLastKey(b.comment)
	b.stages, b.steps, b.openSet, b.comment = append(b.stages, stage), nil, nil, ""
	b.order, b.isSorted = key, true
	return stage
}

// applyOrder sorts the rows as Pentaho has them.
func (b *builder) applyOrder() {
	if !b.isSorted {
		b.addStage(b.order)
	}
}
