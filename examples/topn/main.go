// Topn lists the ten commonest words, with two jobs in a chain.
package main

import (
	"cmp"
	"iter"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

var count = riffle.Job[string, int64]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int64)) error {
		for word := range text.Words(line) {
			emit(word, 1)
		}
		return nil
	}),
	Combine: riffle.Sum[int64],
}

type tally struct {
	Word  string
	Count int64
}

func main() {
	cli.Main(riffle.Job[struct{}, []tally]{
		Map: riffle.After(count, func(_ *riffle.Context, word string, n int64, emit func(struct{}, []tally)) error {
			emit(struct{}{}, []tally{{word, n}})
			return nil
		}),
		Combine: aggregate.Top(10, func(a, b tally) int {
			return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(b.Word, a.Word))
		}),
		Reduce: riffle.Reduce(func(_ *riffle.Context, _ struct{}, tops iter.Seq[[]tally], emit func(string, int64)) error {
			for top := range tops {
				for _, t := range top {
					emit(t.Word, t.Count)
				}
			}
			return nil
		}),
	})
}
