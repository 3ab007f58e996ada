package main

import (
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// Sizes, keys and layouts other than the reference jobs'.
var shapes = []workload{
	{name: "start-up", input: data.Text.Resized("text-1KB.txt", data.KB), expect: uniqueKeys, targets: []target{requireSpeedup("riffle", "duckdb", 1)}, engines: []engine{
		example("wordcount"), duckdb(countWordsSQL), countWordsPolars, countWordsAwk,
	}},
	countWords("words-10MB", data.Text.Resized("text-10MB.txt", 10*data.MB), countWordsAwk),
	countWords("words-gzip", data.Text.Resized("text.txt.gz", 250*data.MB)),
	countWords("words-small-files", data.SmallFiles),

	countLines("count-urls", data.URLs),
	countLines("count-uuids", data.UUIDs),
	countLines("count-non-ascii", data.NonASCII),
	countLines("count-equal", data.Equal),
	{name: "count-integers", input: data.Integers, expect: expectation{order: byFields('\t', "n"), exact: true}, targets: noSlower, engines: []engine{
		job("count-integers"), duckdb(countSQL(table(`\t`, "line BIGINT"))), newPolarsTSV(schema{"line BIGINT"}.scanWithPolars() + countLinesPolars),
	}},

	sortLines("sort-urls", data.URLs),
	sortLines("sort-uuids", data.UUIDs),
	sortLines("sort-equal", data.Equal),
	sortLines("sort-sorted", data.Ascending),
	sortLines("sort-reversed", data.Descending),
	sortLines("sort-100KB-values", data.LongLines),

	{name: "nested-structs", input: data.Orders, expect: expectation{order: byFields(',', "t"), exact: true, sameAsInput: true}, targets: noSlower, engines: []engine{
		job("nested"), duckdb("COPY (FROM read_json('$IN', format='newline_delimited') ORDER BY id) TO '$OUT' (FORMAT json)"), polars("pl.scan_ndjson('$IN').sort('id').sink_ndjson('$OUT')"),
	}},
}

func countWords(name string, input data.Set, more ...engine) workload {
	sql := countWordsSQL
	if input.Files > 0 {
		sql = strings.Replace(sql, "$IN", "$IN/*", 1)
	}
	return workload{name: name, input: input, expect: uniqueKeys, targets: noSlower, engines: append([]engine{
		example("wordcount"), duckdb(sql), countWordsPolars,
	}, more...)}
}

func countLines(name string, input data.Set) workload {
	return workload{name: name, input: input, expect: uniqueKeys, targets: noSlower, engines: []engine{
		job("count"), duckdb(countSQL(lines)), newPolarsTSV(lineSchema.scanWithPolars() + countLinesPolars),
	}}
}

func countSQL(source string) string {
	return toTSV("SELECT line, count(*) FROM " + source + " GROUP BY line ORDER BY line")
}

func sortLines(name string, input data.Set) workload {
	return workload{name: name, input: input, expect: sortedCopy, targets: noSlower, engines: []engine{
		command("sort $IN $OUT"), duckdb(sortLinesSQL), sortLinesPolars, coreutils(gnuSort + "$IN"),
	}}
}
