// Wordcount counts how often each word occurs.
package main

import (
	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

func main() {
	cli.Main(riffle.Job[string, int64]{
		Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int64)) error {
			for word := range text.Words(line) {
				emit(word, 1)
			}
			return nil
		}),
		Combine: riffle.Sum[int64],
	})
}
