package main

import (
	"iter"
	"strconv"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/jsonl"
)

type none = struct{}

var countLines = riffle.Job[string, int64]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int64)) error {
		emit(line, 1)
		return nil
	}),
	Combine: riffle.Sum[int64],
}

var countIntegers = riffle.Job[int64, int64]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(int64, int64)) error {
		n, err := strconv.ParseInt(line, 10, 64)
		emit(n, 1)
		return err
	}),
	Combine: riffle.Sum[int64],
}

var distinctLines = riffle.Job[string, none]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, none)) error {
		emit(line, none{})
		return nil
	}),
	Combine: func(none, none) none { return none{} },
}

// oneKey streams every line through one call of the reducer.
var oneKey = riffle.Job[none, string]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(none, string)) error {
		emit(none{}, line)
		return nil
	}),
	Reduce: valuesOnly[none, string](),
}

type order struct {
	ID       string `json:"id"`
	Customer struct {
		Name    string `json:"name"`
		Address struct {
			Country string `json:"country"`
			Place   struct {
				City string `json:"city"`
				Zip  int    `json:"zip"`
			} `json:"place"`
		} `json:"address"`
	} `json:"customer"`
	Items []struct {
		Product struct {
			Name string   `json:"name"`
			Tags []string `json:"tags"`
		} `json:"product"`
		Quantity int `json:"quantity"`
	} `json:"items"`
}

var sortOrders = riffle.Job[string, order]{
	Map: riffle.Read(jsonl.Input[order]{}, func(_ *riffle.Context, o order, emit func(string, order)) error {
		emit(o.ID, o)
		return nil
	}),
	Reduce: valuesOnly[string, order](),
	Output: jsonl.Output{},
}

func valuesOnly[K, V any]() riffle.Reducer[K, V] {
	return riffle.Reduce(func(_ *riffle.Context, _ K, values iter.Seq[V], emit func(none, V)) error {
		for v := range values {
			emit(none{}, v)
		}
		return nil
	})
}
