package accumulator

import (
	"math/big"

	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// correlationAlgorithm is corr. A state is the exact sum of products of the pairs that have no
// null, and then the moments of each argument over those pairs. The arguments have one radix.
var correlationAlgorithm = algorithm{isShared: true, newPartial: newPartialCorrelation, newFinal: newFinalCorrelation}

type partialCorrelation struct {
	x, y *partialMoments
	// pairSquaresField holds the sum of (x+y)^2 over the terms, from which that of x*y follows.
	pairSquaresField uintptr
	// outlierProducts holds, by group, the products of the pairs that have an outlier.
	outlierProducts map[uint32]*exact.Sum
	// pairs holds the arguments, with both null in each row where one is.
	pairs             *vector.Batch
	pairRows          []int32
	products          exact.Sum
	scratch, scratch2 big.Int
}

// getArgumentState returns the state of the moments of one argument.
func (s *state) getArgumentState(index int) *state {
	return &state{args: s.args[index : index+1], calls: s.calls}
}

func newPartialCorrelation(s *state, rows *stateRows) partialAccumulator {
	c := &partialCorrelation{
		x:                newPartialMoments(s.getArgumentState(0), rows).(*partialMoments),
		y:                newPartialMoments(s.getArgumentState(1), rows).(*partialMoments),
		pairSquaresField: rows.addField(view.SizeOf[exact.SquareSum]()),
		outlierProducts:  map[uint32]*exact.Sum{},
		pairs:            vector.NewBatch(max(s.args[0].ID, s.args[1].ID) + 1),
	}
	c.products.Radix = s.getRadix()
	return c
}

func (c *partialCorrelation) needsFlush(b *vector.Batch) bool {
	return c.x.needsFlush(b) || c.y.needsFlush(b)
}

// maskIncompletePairs returns a batch in which x and y are null in the same rows.
func (c *partialCorrelation) maskIncompletePairs(b *vector.Batch) *vector.Batch {
	x, y := b.Get(c.x.column), b.Get(c.y.column)
	if len(x.Nulls)+len(y.Nulls) == 0 {
		return b
	}
	c.pairRows, c.pairs.Len = vector.ResizeSlice(c.pairRows, b.Len), b.Len
	for row := range c.pairRows {
		if c.pairRows[row] = int32(row); x.IsNull(row) || y.IsNull(row) {
			c.pairRows[row] = -1 // which Gather makes null
		}
	}
	c.pairs.Reset(c.x.column).Gather(x, c.pairRows)
	c.pairs.Reset(c.y.column).Gather(y, c.pairRows)
	return c.pairs
}

func (c *partialCorrelation) update(unmasked *input) {
	in, outlierCount := *unmasked, c.x.outlierCount+c.y.outlierCount
	in.Batch = c.maskIncompletePairs(in.Batch)
	if c.x.hasSmallTerms(in.Batch) && c.y.hasSmallTerms(in.Batch) {
		c.addSmallPairs(&in)
		return
	}
	c.x.update(&in)
	c.y.update(&in)
	pairSquares := c.x.rows.getBase(c.pairSquaresField)
	for row, offset := range in.offsets {
		view.At[exact.SquareSum](pairSquares.Add(uintptr(offset))).AddSquare(c.x.terms[row].Add(c.y.terms[row]))
	}
	if c.x.outlierCount+c.y.outlierCount > outlierCount {
		c.addOutlierProducts(&in)
	}
}

// hasSmallTerms reports whether b's coefficients are at m's scale, and from -2^30 to 2^30-1.
func (m *partialMoments) hasSmallTerms(b *vector.Batch) bool {
	v := b.Get(m.column)
	if m.radix != exact.Decimal || !hasTerms(v) || v.Scale != m.scale {
		return false
	}
	var union uint64
	for _, n := range v.Ints[:b.Len] {
		union |= uint64(n + 1<<30)
	}
	return union < 1<<31
}

// addSmallPairs is update for small terms, whose squares fit in one word.
func (c *partialCorrelation) addSmallPairs(in *input) {
	for _, m := range [...]*partialMoments{c.x, c.y} {
		m.emptyCounter.update(in)
		m.hasScale, m.rowCount = true, m.rowCount+in.Len
	}
	xs, ys, base := in.Get(c.x.column).Ints[:len(in.offsets)], in.Get(c.y.column).Ints[:len(in.offsets)], c.x.rows.getBase(0)
	xSumField, xSquaresField, ySumField, ySquaresField := c.x.sumField, c.x.squaresField, c.y.sumField, c.y.squaresField
	for row, offset := range in.offsets {
		x, y, fields := xs[row], ys[row], base.Add(uintptr(offset))
		xSum, ySum := view.At[exact.Int128](fields.Add(xSumField)), view.At[exact.Int128](fields.Add(ySumField))
		*xSum, *ySum = xSum.Add(exact.Widen(x)), ySum.Add(exact.Widen(y))
		view.At[exact.SquareSum](fields.Add(xSquaresField)).AddWord(uint64(x * x))
		view.At[exact.SquareSum](fields.Add(ySquaresField)).AddWord(uint64(y * y))
		view.At[exact.SquareSum](fields.Add(c.pairSquaresField)).AddWord(uint64((x + y) * (x + y)))
	}
}

// addOutlierProducts adds the products that the terms lack, since the term of an outlier is 0.
func (c *partialCorrelation) addOutlierProducts(in *input) {
	for row, group := range in.groups {
		if c.x.terms[row] != (exact.Int128{}) && c.y.terms[row] != (exact.Int128{}) {
			continue
		}
		x, xScale := getCoefficient(in.Get(c.x.column), row)
		y, yScale := getCoefficient(in.Get(c.y.column), row)
		if c.scratch.Mul(x, y).Sign() == 0 {
			continue
		}
		if c.outlierProducts[group] == nil {
			c.outlierProducts[group] = &exact.Sum{Radix: c.products.Radix}
		}
		c.outlierProducts[group].AddBig(&c.scratch, xScale+yScale)
	}
}

// getCoefficient returns a number as coefficient / radix^scale, or 0 if it is not finite.
func getCoefficient(v *vector.Vector, row int) (coefficient *big.Int, scale int) {
	if v.Type.Kind != vector.Float {
		return v.GetBig(row), v.Scale
	}
	if !exact.IsFinite(v.Floats[row]) {
		return new(big.Int), 0
	}
	mantissa, scale := exact.SplitFloat(v.Floats[row])
	return big.NewInt(mantissa), scale
}

func (c *partialCorrelation) appendState(dst []byte, group uint32) ([]byte, bool) {
	rows, products := c.x.rows, c.outlierProducts[group]
	if products == nil {
		products = &c.products
	}
	doubled := getField[exact.SquareSum](rows, c.pairSquaresField, group).ToBig(&c.scratch)
	for _, m := range [...]*partialMoments{c.x, c.y} {
		doubled.Sub(doubled, getField[exact.SquareSum](rows, m.squaresField, group).ToBig(&c.scratch2))
	}
	products.AddBig(doubled.Rsh(doubled, 1), c.x.scale+c.y.scale)
	dst = products.Append(dst)
	products.Reset()
	dst, _ = c.x.appendState(dst, group)
	return c.y.appendState(dst, group)
}

func (c *partialCorrelation) getSize() int {
	return c.x.getSize() + c.y.getSize() + len(c.outlierProducts)*outlierBytes
}

func (c *partialCorrelation) reset() {
	c.x.reset()
	c.y.reset()
	clear(c.outlierProducts)
}

func (*partialCorrelation) free() {}

type finalCorrelation struct {
	x, y     *finalMoments
	products exact.Sum
}

func newFinalCorrelation(s *state, resources *Resources) finalAccumulator {
	return &finalCorrelation{
		x:        newFinalMoments(s.getArgumentState(0), resources).(*finalMoments),
		y:        newFinalMoments(s.getArgumentState(1), resources).(*finalMoments),
		products: exact.Sum{Radix: s.getRadix()},
	}
}

func (c *finalCorrelation) merge(src []byte) []byte {
	return c.y.merge(c.x.merge(c.products.AddEncoded(src)))
}

func (c *finalCorrelation) evaluate(_ *Function, rowCount int64, out *vector.Vector) error {
	if correlation, isDefined := exact.GetCorrelation(rowCount-c.x.count, &c.x.sum, &c.y.sum, &c.x.squares, &c.y.squares, &c.products); isDefined {
		out.AppendFloat(correlation)
	} else {
		out.AppendNull()
	}
	return nil
}

func (c *finalCorrelation) reset() {
	c.x.reset()
	c.y.reset()
	c.products.Reset()
}

func (*finalCorrelation) free() {}
