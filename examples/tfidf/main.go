// Tfidf scores each word of each file: its count × ln(documents ÷ documents with the word).
package main

import (
	"iter"
	"math"
	"path/filepath"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

// A term has the whole path, since two documents may share a base name.
type term struct{ Word, Path string }

type posting struct {
	Name  string
	Score float64
}

func splitWords(c *riffle.Context, line string, emit func(term, struct{})) error {
	path := c.File()
	for word := range text.Words(line) {
		emit(term{word, path}, struct{}{})
	}
	return nil
}

func collectPostings(_ *riffle.Context, word string, postings iter.Seq[posting], emit func(pipeline.Pair[string, []posting])) error {
	emit(pipeline.NewPair(word, slices.Collect(postings)))
	return nil
}

func weighPostings(_ *riffle.Context, word pipeline.Pair[string, []posting], documentCount int64, emit func(pipeline.Pair[string, posting])) error {
	weight := math.Log(float64(documentCount) / float64(len(word.Value)))
	for _, p := range word.Value {
		emit(pipeline.NewPair(word.Key, posting{p.Name, p.Score * weight}))
	}
	return nil
}

func main() {
	p := pipeline.New()
	lines := pipeline.Read(p, "documents", text.Lines{})
	documentCount := pipeline.Aggregate(pipeline.ListFiles(lines), aggregate.Count[string]())
	counts := pipeline.AggregateByKey(pipeline.FlatMapPairs(lines, splitWords), aggregate.Count[struct{}]())
	byWord := pipeline.Keyed(pipeline.Map(counts, func(count pipeline.Pair[term, int64]) pipeline.Pair[string, posting] {
		return pipeline.NewPair(count.Key.Word, posting{filepath.Base(count.Key.Path), float64(count.Value)})
	})).SortValues(riffle.Ascending(func(p posting) posting { return p }))
	pipeline.Write(pipeline.FlatMapWith(pipeline.ReduceGroups(byWord, collectPostings), documentCount, weighPostings), "", text.Output{})
	cli.Main(p)
}
