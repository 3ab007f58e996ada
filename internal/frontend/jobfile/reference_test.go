package jobfile_test

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// This file is a naive evaluator of job files: whole tables in memory, and exact arithmetic.

// A modelCell is nil for null or empty text, and otherwise a string or, for any number, a *big.Rat.
type modelCell = any

type modelRow = map[string]modelCell

type modelKind int

const (
	modelText modelKind = iota
	modelInt
	modelDecimal
	modelFloat
	modelList // its JSON text, which later steps leave alone
)

type modelField struct {
	name string
	kind modelKind
}

type modelTable struct {
	fields []modelField
	rows   []modelRow
}

func toTextCell(text string) modelCell {
	if text == "" {
		return nil
	}
	return text
}

func toIntCell(n int) modelCell { return big.NewRat(int64(n), 1) }

// roundRatToFloat returns the float64 nearest to r.
func roundRatToFloat(r *big.Rat) modelCell {
	f, _ := r.Float64()
	return new(big.Rat).SetFloat64(f)
}

func formatCell(cell modelCell, kind modelKind) string {
	r, isNumber := cell.(*big.Rat)
	if !isNumber {
		text, _ := cell.(string)
		return text
	}
	if f, _ := r.Float64(); kind == modelFloat {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// compareCells puts null first.
func compareCells(a, b modelCell) int {
	switch x := a.(type) {
	case nil:
		if b == nil {
			return 0
		}
		return -1
	case string:
		y, _ := b.(string)
		return cmp.Compare(x, y)
	}
	if b == nil {
		return 1
	}
	return a.(*big.Rat).Cmp(b.(*big.Rat))
}

// compareRows compares by fields, each of which may end in " desc".
func compareRows(fields []string) func(a, b modelRow) int {
	return func(a, b modelRow) int {
		for _, field := range fields {
			name, isDescending := strings.CutSuffix(field, " desc")
			if c := compareCells(a[name], b[name]); c != 0 && isDescending {
				return -c
			} else if c != 0 {
				return c
			}
		}
		return 0
	}
}

func (t *modelTable) filter(keep func(modelRow) bool) {
	t.rows = slices.DeleteFunc(t.rows, func(row modelRow) bool { return !keep(row) })
}

// expand adds a field, with a row for each cell that compute returns.
func (t *modelTable) expand(field modelField, compute func(modelRow) []modelCell) {
	var rows []modelRow
	for _, row := range t.rows {
		for _, cell := range compute(row) {
			rows = append(rows, maps.Clone(row))
			rows[len(rows)-1][field.name] = cell
		}
	}
	t.fields, t.rows = append(t.fields, field), rows
}

func (t *modelTable) set(field modelField, compute func(modelRow) modelCell) {
	t.expand(field, func(row modelRow) []modelCell { return []modelCell{compute(row)} })
}

// group returns the rows of each key, in order of key, and within a key by order and then as they were.
func (t *modelTable) group(key, order []string) (groups [][]modelRow) {
	slices.SortStableFunc(t.rows, compareRows(slices.Concat(key, order)))
	for i, row := range t.rows {
		if i == 0 || compareRows(key)(t.rows[i-1], row) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}

// join adds all fields of right but its key. A lookup is a left join that keeps the order of t.
// It returns the number of unmatched rows, which includes those of right only if it keeps them.
func (t *modelTable) join(joinType, leftKey string, right modelTable, rightKey string) (unmatchedCount int) {
	var leftRows, rightRows []modelRow
	isMatched := make([]bool, len(right.rows))
	for _, row := range t.rows {
		countBefore := len(leftRows)
		for i, other := range right.rows {
			if row[leftKey] != nil && compareCells(row[leftKey], other[rightKey]) == 0 {
				leftRows, isMatched[i] = append(leftRows, maps.Clone(row)), true
				maps.Copy(leftRows[len(leftRows)-1], other)
			}
		}
		hasMatch := len(leftRows) > countBefore
		if !hasMatch {
			unmatchedCount++
		}
		if joinType == "semi" || joinType == "anti" {
			leftRows = leftRows[:countBefore]
		}
		if hasMatch && joinType == "semi" || !hasMatch && !slices.Contains([]string{"inner", "right", "semi"}, joinType) {
			leftRows = append(leftRows, row)
		}
	}
	for i, other := range right.rows {
		if !isMatched[i] && (joinType == "right" || joinType == "full") {
			rightRows = append(rightRows, maps.Clone(other))
			rightRows[len(rightRows)-1][leftKey] = other[rightKey]
		}
	}
	if t.rows = append(rightRows, leftRows...); joinType != "lookup" {
		slices.SortStableFunc(t.rows, compareRows([]string{leftKey}))
	}
	for _, field := range right.fields {
		if field.name != rightKey && joinType != "semi" && joinType != "anti" {
			t.fields = append(t.fields, field)
		}
	}
	return unmatchedCount + len(rightRows)
}

// computeAggregate returns function over the cells, which are of one kind and not null.
func computeAggregate(function string, cells []modelCell, kind modelKind) modelCell {
	sorted := slices.SortedStableFunc(slices.Values(cells), compareCells)
	switch {
	case function == "count":
		return toIntCell(len(cells))
	case function == "distinct", function == "approxDistinct":
		return toIntCell(len(slices.CompactFunc(sorted, func(a, b modelCell) bool { return compareCells(a, b) == 0 })))
	case function == "list":
		return formatList(cells, kind)
	case function == "top":
		slices.Reverse(sorted)
		return formatList(sorted[:min(len(sorted), 2)], kind)
	case len(cells) == 0, function == "stddev" && len(cells) == 1:
		return nil
	}
	switch function {
	case "min":
		return sorted[0]
	case "max":
		return sorted[len(sorted)-1]
	case "first":
		return cells[0]
	case "last":
		return cells[len(cells)-1]
	case "join":
		var texts []string
		for _, cell := range cells {
			texts = append(texts, formatCell(cell, kind))
		}
		return strings.Join(texts, " ")
	case "median":
		return computePercentile(sorted, 50)
	case "percentile":
		return computePercentile(sorted, 25)
	}
	sum, squares := new(big.Rat), new(big.Rat)
	for _, cell := range cells {
		sum.Add(sum, cell.(*big.Rat))
	}
	mean := new(big.Rat).Quo(sum, big.NewRat(int64(len(cells)), 1))
	switch {
	case function == "mean":
		return roundRatToFloat(mean)
	case function == "sum" && kind == modelFloat:
		return roundRatToFloat(sum)
	case function == "sum":
		return sum
	}
	for _, cell := range cells {
		difference := new(big.Rat).Sub(cell.(*big.Rat), mean)
		squares.Add(squares, difference.Mul(difference, difference))
	}
	variance := new(big.Float).SetPrec(300).SetRat(squares.Quo(squares, big.NewRat(int64(len(cells)-1), 1)))
	deviation, _ := variance.Sqrt(variance).Rat(nil)
	return roundRatToFloat(deviation)
}

// computeAggregateExpressions returns (max(x) - min(x)) * count() + count(), and abs(corr(x, y)).
func computeAggregateExpressions(group []modelRow, x, y string) (spread, correlation modelCell) {
	var values, pairedXs, pairedYs []modelCell
	for _, row := range group {
		if row[x] == nil {
			continue
		}
		if values = append(values, row[x]); row[y] != nil {
			pairedXs, pairedYs = append(pairedXs, row[x]), append(pairedYs, row[y])
		}
	}
	if values != nil {
		rowCount := big.NewRat(int64(len(group)), 1)
		difference := new(big.Rat).Sub(slices.MaxFunc(values, compareCells).(*big.Rat), slices.MinFunc(values, compareCells).(*big.Rat))
		spread = difference.Add(difference.Mul(difference, rowCount), rowCount)
	}
	if signed, isDefined := computeCorrelation(pairedXs, pairedYs).(*big.Rat); isDefined {
		correlation = signed.Abs(signed)
	}
	return spread, correlation
}

// computeCorrelation returns the float nearest to Pearson's coefficient, or nil if it is undefined.
func computeCorrelation(xs, ys []modelCell) modelCell {
	computeComoment := func(as, bs []modelCell) *big.Rat {
		aSum, bSum, products := new(big.Rat), new(big.Rat), new(big.Rat)
		for i := range as {
			a, b := as[i].(*big.Rat), bs[i].(*big.Rat)
			aSum.Add(aSum, a)
			bSum.Add(bSum, b)
			products.Add(products, new(big.Rat).Mul(a, b))
		}
		return products.Sub(products.Mul(products, big.NewRat(int64(len(as)), 1)), aSum.Mul(aSum, bSum))
	}
	variances := new(big.Rat).Mul(computeComoment(xs, xs), computeComoment(ys, ys))
	if variances.Sign() == 0 {
		return nil
	}
	root := new(big.Float).SetPrec(300).SetRat(variances)
	correlation, _ := root.Quo(new(big.Float).SetPrec(300).SetRat(computeComoment(xs, ys)), root.Sqrt(root)).Rat(nil)
	return roundRatToFloat(correlation)
}

func computePercentile(sorted []modelCell, percent int) *big.Rat {
	index, remainder := (len(sorted)-1)*percent/100, (len(sorted)-1)*percent%100
	low, high := sorted[index].(*big.Rat), sorted[min(index+1, len(sorted)-1)].(*big.Rat)
	step := new(big.Rat).Sub(high, low)
	return step.Add(low, step.Mul(step, big.NewRat(int64(remainder), 100)))
}

func formatList(cells []modelCell, kind modelKind) string {
	items := make([]string, len(cells))
	for i, cell := range cells {
		if items[i] = formatCell(cell, kind); kind == modelText {
			items[i] = strconv.Quote(items[i])
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}
