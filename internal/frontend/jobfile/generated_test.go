package jobfile_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A jobGenerator writes a random job file, and applies each part of it to a modelTable.
type jobGenerator struct {
	*rand.Rand
	t         *testing.T
	directory string
	table     modelTable
	nameCount int
	// counters holds the expected sum of each group of counters.
	counters map[string]int64
}

func choose[T any](g *jobGenerator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *jobGenerator) newField(kind modelKind) modelField {
	g.nameCount++
	return modelField{fmt.Sprint("f", g.nameCount), kind}
}

// chooseField returns a field of one of the kinds.
func (g *jobGenerator) chooseField(kinds ...modelKind) (field modelField, ok bool) {
	fields := slices.DeleteFunc(slices.Clone(g.table.fields), func(f modelField) bool { return !slices.Contains(kinds, f.kind) })
	if len(fields) == 0 {
		return field, false
	}
	return choose(g, fields...), true
}

func (g *jobGenerator) newCell(kind modelKind) modelCell {
	switch {
	case g.IntN(8) == 0:
		return nil
	case kind == modelText:
		return choose(g, "a", "B", "a b", "b-7 c", `q"u,o`, "é 12", "a rather long text of many words", fmt.Sprint("k", g.IntN(30)))
	case kind == modelInt:
		return toIntCell(g.IntN(12) - 3)
	case kind == modelDecimal:
		return big.NewRat(g.Int64N(2001)-1000, choose[int64](g, 1, 10, 100))
	}
	return big.NewRat(g.Int64N(801)-400, 8) // exact as a float, and so are its sums and quartiles
}

func (g *jobGenerator) newTable(rowCount int, kinds ...modelKind) (table modelTable) {
	for _, kind := range kinds {
		table.fields = append(table.fields, g.newField(kind))
	}
	for range rowCount {
		row := modelRow{}
		for _, field := range table.fields {
			row[field.name] = g.newCell(field.kind)
		}
		if row[table.fields[len(kinds)-1].name] != nil { // a row of empty cells is a blank one
			table.rows = append(table.rows, row)
		}
	}
	return table
}

func (t *modelTable) formatRecords() [][]string {
	records := make([][]string, len(t.rows)+1)
	for _, field := range t.fields {
		records[0] = append(records[0], field.name)
		for i, row := range t.rows {
			records[i+1] = append(records[i+1], formatCell(row[field.name], field.kind))
		}
	}
	return records
}

// writeTable saves table in a random format, and returns its path and the job's key input.
func (g *jobGenerator) writeTable(table modelTable) (path, input string) {
	var content bytes.Buffer
	format, records := choose(g, "csv", "tsv", "jsonl", "parquet"), table.formatRecords()
	if len(table.rows) == 0 { // only a header names the columns
		format = "csv"
	}
	switch format {
	case "jsonl":
		for _, record := range records[1:] {
			members := make([]string, len(record))
			for i, text := range record {
				if text == "" {
					text = "null"
				} else if table.fields[i].kind == modelText {
					text = strconv.Quote(text)
				}
				members[i] = fmt.Sprintf("%q:%s", records[0][i], text)
			}
			fmt.Fprintf(&content, "{%s}\n", strings.Join(members, ","))
		}
	case "parquet":
		g.writeParquet(&content, table)
	default:
		w := csv.NewWriter(&content)
		if format == "tsv" {
			w.Comma = '\t'
		}
		g.check(w.WriteAll(records))
	}
	path = filepath.Join(g.directory, table.fields[0].name+"."+format)
	g.check(os.WriteFile(path, content.Bytes(), 0o600))
	var columns []string
	for _, field := range table.fields {
		columns = append(columns, field.name+": "+[]string{"text", "int", "decimal", "float"}[field.kind])
	}
	return path, "input: {columns: {" + strings.Join(columns, ", ") + "}}"
}

// writeParquet needs the fields in order of name, as a group sorts them.
func (g *jobGenerator) writeParquet(content *bytes.Buffer, table modelTable) {
	group := pq.Group{}
	for _, field := range table.fields {
		node := []pq.Node{pq.String(), pq.Int(32), pq.Decimal(2, 10, pq.Int64Type), pq.Leaf(pq.DoubleType)}[field.kind]
		if g.IntN(2) == 0 {
			node = pq.Encoded(node, &pq.RLEDictionary)
		}
		group[field.name] = pq.Optional(node)
	}
	w := pq.NewWriter(content, pq.NewSchema("table", group), pq.MaxRowsPerRowGroup(choose[int64](g, 7, 1000)))
	for _, row := range table.rows {
		values := make(pq.Row, len(table.fields))
		for i, field := range table.fields {
			switch cell := row[field.name].(type) {
			case nil:
				values[i] = pq.NullValue().Level(0, 0, i)
			case string:
				values[i] = pq.ValueOf(cell).Level(0, 1, i)
			case *big.Rat:
				f, _ := cell.Float64()
				hundredths := new(big.Rat).Mul(cell, big.NewRat(100, 1)).Num().Int64()
				values[i] = pq.ValueOf([]any{nil, int32(f), hundredths, f}[field.kind]).Level(0, 1, i)
			}
		}
		_, err := w.WriteRows([]pq.Row{values})
		g.check(err)
	}
	g.check(w.Close())
}

func (g *jobGenerator) check(err error) {
	if g.t.Helper(); err != nil {
		g.t.Fatal(err)
	}
}

// newCondition returns an expression, and whether it is true of a row.
func (g *jobGenerator) newCondition() (string, func(modelRow) bool) {
	field, ok := g.chooseField(modelText, modelInt, modelDecimal, modelFloat)
	switch n := g.IntN(6); {
	case !ok:
		return "1 < 2", func(modelRow) bool { return true }
	case n == 0:
		a, isA := g.newCondition()
		b, isB := g.newCondition()
		return "(" + a + " or " + b + ")", func(row modelRow) bool { return isA(row) || isB(row) }
	case n == 1:
		a, isA := g.newCondition()
		b, isB := g.newCondition()
		return "(" + a + " and " + b + ")", func(row modelRow) bool { return isA(row) && isB(row) }
	case n == 2:
		return field.name + ` != ""`, func(row modelRow) bool { return row[field.name] != nil }
	case field.kind == modelText:
		return field.name + ` not in ["a", "B"]`, func(row modelRow) bool { return row[field.name] != "a" && row[field.name] != "B" }
	}
	bound := g.IntN(5) - 2
	return fmt.Sprint(field.name, " >= ", bound), func(row modelRow) bool { return compareCells(row[field.name], toIntCell(bound)) >= 0 }
}

// newStep returns a step, or "" if the table has no field for the one that it drew.
func (g *jobGenerator) newStep() string {
	table := &g.table
	text, hasText := g.chooseField(modelText)
	number, hasNumber := g.chooseField(modelInt, modelDecimal)
	getText := func(row modelRow) string { return formatCell(row[text.name], modelText) }
	switch n := g.IntN(17); {
	case n < 2:
		condition, holds := g.newCondition()
		table.filter(holds)
		return fmt.Sprintf("%s: '%s'", choose(g, "filter", "require"), condition)
	case n == 2 && hasNumber:
		field := g.newField(number.kind)
		table.set(field, func(row modelRow) modelCell {
			x, ok := row[number.name].(*big.Rat)
			if !ok {
				return toIntCell(7)
			}
			return new(big.Rat).Sub(new(big.Rat).Mul(x, big.NewRat(3, 1)), x)
		})
		return fmt.Sprintf("set: {%s: '(%s * 3 - %[2]s) ?? 7'}", field.name, number.name)
	case n == 3 && hasText:
		field := g.newField(modelText)
		condition, holds := g.newCondition()
		table.set(field, func(row modelRow) modelCell {
			if holds(row) {
				return "<" + strings.ToUpper(getText(row))
			}
			return "other"
		})
		return fmt.Sprintf(`set: {%s: '%s ? concat("<", upper(%s)) : "other"'}`, field.name, condition, text.name)
	case n == 4:
		field := g.newField(modelInt)
		table.set(field, func(modelRow) modelCell { return toIntCell(5) })
		return fmt.Sprintf("constants: {%s: 5}", field.name)
	case n == 5 && hasText:
		field := g.newField(modelText)
		table.set(field, func(row modelRow) modelCell { return toTextCell(append(strings.Split(getText(row), " "), "")[1]) })
		return fmt.Sprintf(`split: {field: %s, separator: " ", into: [_, %s], extra: ignore, missing: empty}}, {set: {%[2]s: string(%[2]s)}`, text.name, field.name)
	case n == 6 && hasText:
		field := g.newField(modelInt)
		table.expand(field, func(row modelRow) []modelCell {
			digits := strings.FieldsFunc(getText(row), func(r rune) bool { return r < '0' || r > '9' })
			if len(digits) == 0 {
				return nil
			}
			n, _ := strconv.Atoi(digits[0])
			return []modelCell{toIntCell(n)}
		})
		return fmt.Sprintf(`extract: {field: %s, pattern: '(?P<%s>\d+)', columns: {%[2]s: int}, missing: drop}`, text.name, field.name)
	case n == 7 && hasText && len(table.rows) < 500:
		field := g.newField(modelText)
		table.expand(field, func(row modelRow) (cells []modelCell) {
			for word := range strings.FieldsSeq(getText(row)) {
				cells = append(cells, word)
			}
			return cells
		})
		return fmt.Sprintf(`explode: {field: %s, pattern: '\S+', into: %s}}, {set: {%[2]s: string(%[2]s)}`, text.name, field.name)
	case n == 8 && hasText:
		field := g.newField(modelInt)
		table.set(field, func(row modelRow) modelCell { return toIntCell(map[string]int{"a": 1, "B": 2}[getText(row)]) })
		return fmt.Sprintf("translate: {field: %s, into: %s, table: {a: 1, B: 2}, default: 0}", text.name, field.name)
	case n == 9 && len(table.fields) > 2:
		index := g.IntN(len(table.fields))
		name := table.fields[index].name
		table.fields = slices.Delete(table.fields, index, index+1)
		return "drop: [" + name + "]"
	case n == 10:
		g.Shuffle(len(table.fields), func(i, j int) { table.fields[i], table.fields[j] = table.fields[j], table.fields[i] })
		old := table.fields[0]
		table.set(g.newField(old.kind), func(row modelRow) modelCell { return row[old.name] })
		table.fields = table.fields[1:]
		names := table.formatRecords()[0]
		return fmt.Sprintf("rename: {%s: %s}}, {select: [%s]", old.name, names[len(names)-1], strings.Join(names, ", "))
	case n == 11:
		condition, holds := g.newCondition()
		for _, row := range table.rows {
			if holds(row) {
				g.counters[stats.JobGroup] += 3
			}
		}
		return fmt.Sprintf("count: {counter: n, where: '%s', by: 3}", condition)
	case n > 11 && len(table.rows) < 500:
		return g.newJoin()
	}
	return ""
}

func (g *jobGenerator) newJoin() string {
	key, ok := g.chooseField(modelText, modelInt)
	if !ok {
		return ""
	}
	right := g.newTable(g.IntN(25), key.kind, modelText, modelDecimal)
	joinType, rightKey := choose(g, "inner", "left", "right", "full", "semi", "anti", "lookup"), right.fields[0].name
	step := "join: {type: " + joinType + ", "
	if joinType == "lookup" {
		groups := right.group([]string{rightKey}, nil)
		step, right.rows = "lookup: {", nil
		for _, group := range groups {
			right.rows = append(right.rows, group[0])
		}
	}
	path, input := g.writeTable(right)
	if unmatchedCount := g.table.join(joinType, key.name, right, rightKey); g.IntN(2) == 0 {
		g.counters[stats.UnmatchedGroup] += int64(unmatchedCount)
	} else { // which lets the optimizer filter the sides
		step += "count-unmatched: false, "
	}
	return fmt.Sprintf("%sfile: %q, %s, key: {%s: %s}}", step, path, input, key.name, rightKey)
}

func (g *jobGenerator) newSteps(name string) string {
	var steps []string
	for range g.IntN(4) {
		if step := g.newStep(); step != "" {
			steps = append(steps, "{"+step+"}")
		}
	}
	return name + ": [" + strings.Join(steps, ", ") + "]"
}

// chooseSortFields returns up to maxCount different fields, some with " desc".
func (g *jobGenerator) chooseSortFields(maxCount int) (fields []modelField, names []string) {
	for range g.IntN(maxCount + 1) {
		if field, ok := g.chooseField(modelText, modelInt, modelDecimal, modelFloat); ok && !slices.Contains(fields, field) {
			fields, names = append(fields, field), append(names, field.name+choose(g, "", "", " desc"))
		}
	}
	return fields, names
}

func (g *jobGenerator) newStage() string {
	keys := []string{g.newSteps("steps")}
	if g.IntN(6) == 0 && !slices.ContainsFunc(g.table.fields, func(f modelField) bool { return f.kind == modelList }) {
		groups := g.table.group(g.table.formatRecords()[0], nil)
		g.table.rows = nil
		for _, group := range groups {
			g.table.rows = append(g.table.rows, group[0])
		}
		return "  - " + strings.Join(append(keys, "distinct: true", g.newSteps("then")), "\n    ") + "\n"
	}
	keyFields, key := g.chooseSortFields(2)
	_, order := g.chooseSortFields(2)
	if key != nil {
		keys = append(keys, "key: ["+strings.Join(key, ", ")+"]")
		if g.IntN(3) == 0 {
			keys = append(keys, "partition: {total-order: true, parts: 3}")
		}
	}
	if g.IntN(2) == 0 {
		var aggregates string
		aggregates, order = g.newAggregates(keyFields, key, order)
		keys = append(keys, aggregates)
	} else {
		limit, groups := choose(g, 0, 1, 3, 40), g.table.group(key, order)
		if limit > 0 {
			keys, g.table.rows = append(keys, fmt.Sprint("limit: ", limit)), nil
			for _, group := range groups {
				g.table.rows = append(g.table.rows, group[:min(len(group), limit)]...)
			}
		}
	}
	if order != nil {
		keys = append(keys, "order: ["+strings.Join(order, ", ")+"]")
	}
	return "  - " + strings.Join(append(keys, g.newSteps("then")), "\n    ") + "\n"
}

// newAggregates returns the key aggregate, and the order if that has an effect on it.
func (g *jobGenerator) newAggregates(keyFields []modelField, key, order []string) (_ string, usedOrder []string) {
	type call struct {
		function      string
		input, result modelField
	}
	rowCount := g.newField(modelInt)
	calls, texts := []call(nil), []string{rowCount.name + ": count()"}
	for range g.IntN(4) {
		function := choose(g, "count", "distinct", "approxDistinct", "min", "max", "first", "last", "list", "top", "join", "sum", "mean", "stddev", "median", "percentile")
		input, ok := g.chooseField(modelText, modelInt, modelDecimal, modelFloat)
		if slices.Contains([]string{"sum", "mean", "stddev"}, function) {
			input, ok = g.chooseField(modelInt, modelDecimal, modelFloat)
		} else if function == "median" || function == "percentile" { // those of floats may differ in the last digit
			input, ok = g.chooseField(modelInt, modelDecimal)
		}
		if !ok {
			continue
		}
		kind, isFixed := map[string]modelKind{
			"count": modelInt, "distinct": modelInt, "approxDistinct": modelInt, "list": modelList, "top": modelList, "join": modelList,
			"mean": modelFloat, "stddev": modelFloat, "median": modelDecimal, "percentile": modelDecimal,
		}[function]
		if !isFixed {
			kind = input.kind
		}
		if calls = append(calls, call{function, input, g.newField(kind)}); slices.Contains([]string{"first", "last", "list", "join"}, function) {
			usedOrder = order
		}
		argument := map[string]string{"top": ", 2", "join": `, " "`, "percentile": ", 25"}[function]
		texts = append(texts, fmt.Sprintf("%s: '%s(%s%s)'", calls[len(calls)-1].result.name, function, input.name, argument))
	}
	x, hasX := g.chooseField(modelInt, modelDecimal)
	y, _ := g.chooseField(modelInt, modelDecimal)
	spread, correlation := g.newField(x.kind), g.newField(modelFloat)
	hasExpressions := hasX && g.IntN(2) == 0
	if hasExpressions {
		texts = append(texts, fmt.Sprintf("%s: '(max(%s) - min(%[2]s)) * count() + %s'", spread.name, x.name, rowCount.name),
			fmt.Sprintf("%s: 'abs(corr(%s, %s))'", correlation.name, x.name, y.name))
	}
	groups := g.table.group(key, usedOrder)
	if key == nil && groups == nil {
		groups = [][]modelRow{nil}
	}
	g.table = modelTable{fields: append(keyFields, rowCount)}
	for _, c := range calls {
		g.table.fields = append(g.table.fields, c.result)
	}
	if hasExpressions {
		g.table.fields = append(g.table.fields, spread, correlation)
	}
	for _, group := range groups {
		result := modelRow{rowCount.name: toIntCell(len(group))}
		if hasExpressions {
			result[spread.name], result[correlation.name] = computeAggregateExpressions(group, x.name, y.name)
		}
		for _, field := range keyFields {
			result[field.name] = group[0][field.name]
		}
		for _, c := range calls {
			var cells []modelCell
			for _, row := range group {
				if row[c.input.name] != nil {
					cells = append(cells, row[c.input.name])
				}
			}
			if group != nil || c.result.kind != modelList { // a list of no rows at all is null
				result[c.result.name] = computeAggregate(c.function, cells, c.input.kind)
			}
		}
		g.table.rows = append(g.table.rows, result)
	}
	return "aggregate: {" + strings.Join(texts, ", ") + "}", usedOrder
}

func TestPropertyGeneratedJobsMatchReference(t *testing.T) {
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			// Names have three digits, so that they sort in order of creation.
			g := &jobGenerator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, directory: t.TempDir(), nameCount: 100, counters: map[string]int64{}}
			g.table = g.newTable(choose(g, 0, 5, 60, 300), modelText, modelInt, modelDecimal, modelFloat, modelText, modelInt)
			path, input := g.writeTable(g.table)
			text := "version: 1\nskip-bad: true\n" + input + "\noutput: {format: csv}\nstages:\n"
			for range 1 + g.IntN(3) {
				text += g.newStage()
			}
			vector.BatchSize = choose(g, 3, 16, 1024)
			var output bytes.Buffer
			config := riffle.Config{
				Inputs: []string{path}, Output: "-", Stdout: &output, TempDir: g.directory,
				Workers: 1 + g.IntN(4), Memory: choose[int64](g, 1<<20, 64<<20), SplitSize: choose[int64](g, 0, 700),
			}
			job := &jobfile.Job{Name: "job.yaml", Text: []byte(text)}
			err := job.Resolve(t.Context(), config)
			var report *riffle.Report
			if job.BroadcastLimit = choose[int64](g, 0, 1<<30); err == nil {
				report, err = job.Run(t.Context(), config)
			}
			if err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			for _, group := range []string{stats.JobGroup, stats.UnmatchedGroup} {
				var sum int64
				for _, n := range sumCounters(report, group) {
					sum += n
				}
				if sum != g.counters[group] {
					t.Errorf("expected the counters of %q to sum to %d, got %d\n%s", group, g.counters[group], sum, text)
				}
			}
			got, err := csv.NewReader(&output).ReadAll()
			g.check(err)
			for i, expected := range g.table.formatRecords() {
				if len(got) != len(g.table.rows)+1 || !slices.Equal(got[i], expected) {
					t.Fatalf("expected %d records, got %d; record %d is\n%q, expected\n%q\n%s", len(g.table.rows)+1, len(got), i, got[min(i, len(got)-1)], expected, text)
				}
			}
		})
	}
}
