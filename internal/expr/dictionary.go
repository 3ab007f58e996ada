package expr

import (
	"github.com/riffle-mr/riffle/internal/vector"
)

// A dictionaryCache holds the results of one test for the entries of a dictionary.
type dictionaryCache struct {
	dictionary *vector.Vector
	// states is 0 for an entry not yet tested, and otherwise 1 plus the result.
	states []uint8
}

// testStrings applies test, which must be the same at each call, to the rows of x.
func (c *dictionaryCache) testStrings(results []int64, x *vector.Vector, test func(string) bool) {
	if x.Dictionary == nil {
		for i, s := range x.Strings[:len(results)] {
			results[i] = toBit(test(s))
		}
		return
	}
	if c.dictionary != x.Dictionary {
		c.dictionary, c.states = x.Dictionary, vector.ResizeSlice(c.states, x.Dictionary.Len+1)
		clear(c.states)
	}
	states := c.states
	for i, code := range x.Codes[:len(results)] {
		if states[code] == 0 {
			states[code] = 1 + uint8(toBit(test(x.Strings[i])))
		}
		results[i] = int64(states[code] - 1)
	}
}

// newTextTest applies test to the Text args[0]. The other arguments are the constants that
// test was made from.
func newTextTest(op string, args []*Expr, test func(string) bool) *Expr {
	return newTest(op, func(e *Expr, count counter) Evaluator {
		evaluate, out := e.Args[0].NewEvaluator(count), vector.New(e.Type)
		var cache dictionaryCache
		return func(b *vector.Batch) *vector.Vector {
			cache.testStrings(out.Reset().Resize(b.Len).Ints, evaluate(b), test)
			return out
		}
	}, args...)
}
