package pentaho

import "slices"

// getSortColumn returns the column that orders the values of a field as Pentaho compares them.
func (b *builder) getSortColumn(name string, ignoresCase bool) string {
	f := &b.fields[b.getFieldIndex(name)]
	switch {
	case f.kind != kindString:
		return f.expression
	case ignoresCase:
		if f.sortColumn == "" { // as String.compareToIgnoreCase folds characters
			f.sortColumn = b.addColumn(f.name+" folded", "lower(upper("+f.expression+"))")
		}
		return f.sortColumn
	case f.expression != b.keyAlias && !hasColumn(b.order, f.expression):
		isNullIfEmpty := f.isNullIfEmpty()
		if f.expression = b.addColumn(f.name, "string("+f.expression+")"); isNullIfEmpty {
			f.value = newValue(f.valueMeta, f.expression)
		}
	}
	f.sortColumn = ""
	return f.expression
}

func (b *builder) addSortRows(options *element) {
	b.requireAllRows()
	var keys []sortKey
	var columns, presortedColumns []string
	for _, entry := range options.findAll("fields/field") {
		if entry.getFlag("collator_enabled", false) {
			refusef("sorting by a locale's collator is not supported; turn it off")
		}
		column := b.getSortColumn(entry.getText("name"), !entry.getFlag("case_sensitive", true))
		keys, columns = append(keys, sortKey{column, !entry.getFlag("ascending", false)}), append(columns, column)
		if entry.getFlag("presorted", false) {
			presortedColumns = append(presortedColumns, column)
		}
	}
	if presortedColumns != nil { // each run of equal values is sorted on its own
		runKey, _ := b.findGroupKey(presortedColumns, true)
		keys = slices.Concat(runKey, keys)
	}
	if b.sortRows(keys); options.getFlag("unique_rows", false) {
		b.keepFirstRows(columns)
	}
}

func (b *builder) addUniqueRows(options *element) {
	b.requireAllRows()
	var columns []string
	for _, entry := range options.findAll("fields/field") {
		columns = append(columns, b.getSortColumn(entry.getText("name"), entry.getFlag("case_insensitive", true)))
	}
	if columns == nil {
		for _, f := range slices.Clone(b.fields) {
			columns = append(columns, b.getSortColumn(f.name, f.sortColumn != ""))
		}
	}
	if !options.getFlag("count_rows", false) {
		b.keepFirstRows(columns)
		return
	}
	g := b.newGrouping(columns, true, true)
	count := g.addCall(options.getText("count_field"), "count", "")
	g.addStages()
	b.addFilter(g.rowNumber + " == 1")
	b.addField(options.getText("count_field"), value{newCountMeta(), count, ""})
}

// keepFirstRows keeps the first of adjacent rows that are equal in columns.
func (b *builder) keepFirstRows(columns []string) {
	key, order := b.findGroupKey(columns, true)
	b.addStage(key).PutIf(len(order) > 0, "order", formatSortKeys(order)).Put("limit", 1)
	b.order = slices.Concat(key, order)
}
