package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

var (
	byKey      = byFields('\t', "t")
	uniqueKeys = expectation{order: byKey, exact: true}
	sortedCopy = expectation{order: bytes.Compare, exact: true, sameAsInput: true}
)

var (
	wordCounts    = "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM " + lines + ") GROUP BY word"
	countWordsSQL = toTSV(wordCounts + " ORDER BY word")
	countWordsAwk = coreutils(`mawk '{for (i = 1; i <= NF; i++) n[$i]++} END {for (w in n) print w "\t" n[w]}' $IN | ` + gnuSort)
	sortLinesSQL  = toTSV("FROM " + lines + " ORDER BY line")

	lineSchema    = schema{"line"}
	clickSchema   = schema{"address", "referrer", "url", "agent", "country"}
	requestSchema = schema{"ip", "date", "day", "month_name", "month TINYINT", "year SMALLINT", "hour", "minute", "second", "zone", "verb", "uri", "status", "bytes", "referrer", "agent"}

	countWordsPolars  = newPolarsTSV(lineSchema.scanWithPolars() + ".select(pl.col('line').str.split(' ').explode())" + countLinesPolars)
	clickstreamPolars = clickSchema.scanWithPolars() + ".select('country', 'referrer', 'url', 'agent').sort('country')"
	sortLinesPolars   = newPolarsTSV("pl.scan_lines('$IN').sort('line')")
)

const (
	countLinesPolars = ".group_by('line').len().sort('line')"
	clickHouseLines  = "file('$IN', LineAsString)"

	// These queries run on several peers, with the table in place of %s.
	clickstreamSQL = "SELECT country, referrer, url, agent FROM %s ORDER BY country"
	weblogSQL      = "SELECT ip, year, month, count(*) FROM %s GROUP BY ip, year, month ORDER BY ip, year, month"
)

// The reference jobs: the programs under examples/, and riffle sort.
var reference = []workload{
	{name: "wordcount", input: data.Text, expect: uniqueKeys, targets: referenceTargets, engines: listReferenceEngines("wordcount",
		duckdb(countWordsSQL),
		countWordsPolars,
		newDataFusionTSV(lineSchema, "SELECT word, count(*) FROM (SELECT unnest(string_to_array(line, ' ')) word FROM input) GROUP BY word ORDER BY word"),
		newClickHouseTSV("SELECT arrayJoin(splitByChar(' ', line)) word, count() FROM "+clickHouseLines+" GROUP BY word ORDER BY word"),
		countWordsAwk,
	)},
	{name: "clickstream", input: data.Clicks, expect: expectation{order: byKey}, targets: referenceTargets, engines: listReferenceEngines("clickstream",
		duckdb(toTSV(fmt.Sprintf(clickstreamSQL, table(`\t`, clickSchema...)))),
		newPolarsTSV(clickstreamPolars),
		markAlternative(newPolarsTSV(clickstreamPolars+".collect(engine='in-memory').lazy()")),
		newDataFusionTSV(clickSchema, fmt.Sprintf(clickstreamSQL, "input")),
		newClickHouseTSV(fmt.Sprintf(clickstreamSQL, clickSchema.scanWithClickHouse())),
		newClickHouseInsert(fmt.Sprintf(clickstreamSQL, clickSchema.scanWithClickHouse())),
		coreutils(`mawk -F '\t' -v OFS='\t' '{print $5, $2, $3, $4}' $IN | `+gnuSort+`-s -t $'\t' -k 1,1`),
	)},
	{name: "decades", input: data.Years, expect: expectation{order: byFields(',', "n"), sameAsInput: true}, targets: referenceTargets, engines: listReferenceEngines("decades",
		duckdb(toTSV("FROM "+lines+" ORDER BY left(line, 4)::SMALLINT")),
		newPolarsTSV("pl.scan_lines('$IN').sort(pl.col('line').str.head(4).cast(pl.Int16))"),
		newDataFusionTSV(lineSchema, "SELECT line FROM input ORDER BY left(line, 4)::SMALLINT"),
		newClickHouseTSV("SELECT line FROM "+clickHouseLines+" ORDER BY toUInt16(substring(line, 1, 4))"),
		coreutils(gnuSort+"-s -t , -k 1,1 $IN"),
	)},
	{name: "weblog", input: data.Requests, expect: expectation{order: byFields('\t', "tnn")}, targets: referenceTargets, engines: listReferenceEngines("weblog",
		duckdb(toTSV(fmt.Sprintf(weblogSQL, table(`\t`, requestSchema...)))),
		newPolarsTSV(requestSchema.scanWithPolars()+".group_by('ip', 'year', 'month').len().sort('ip', 'year', 'month')"),
		newDataFusionTSV(requestSchema, fmt.Sprintf(weblogSQL, "input")),
		newClickHouseTSV(fmt.Sprintf(weblogSQL, requestSchema.scanWithClickHouse())),
		coreutils(`mawk -F '\t' -v OFS='\t' '{print $1, $6, $5}' $IN | `+gnuSort+`| uniq -c | mawk -v OFS='\t' '{print $2, $3, $4 + 0, $1}'`),
	)},
	{name: "feeds", input: data.Feeds, expect: uniqueKeys, targets: referenceTargets, engines: append(listVariants(example("feeds")), twin("feeds"))},
	{name: "sort", input: data.Records, expect: sortedCopy, targets: referenceTargets, engines: append(listVariants(sortInput),
		duckdb(sortLinesSQL),
		sortLinesPolars,
		markAlternative(newPolarsTSV(lineSchema.scanWithPolars()+".sort('line')")),
		newDataFusionTSV(lineSchema, "SELECT line FROM input ORDER BY line"),
		newClickHouseTSV("SELECT line FROM "+clickHouseLines+" ORDER BY line"),
		newClickHouseInsert("SELECT line FROM "+clickHouseLines+" ORDER BY line"),
		coreutils(gnuSort+"$IN"), javaJob("sort"), spark("sort"),
	)},
}

var referenceTargets = []target{
	requireSpeedupOrWriteBound(3, 1.25),
	requireSpeedup("riffle", "hadoop", 20),
	requireSpeedup("riffle", "riffle-1-worker", 1.8),
	requireSpeedup("riffle", "riffle-1-core", 1.8),
	limitSlowdown("riffle-128MiB", "riffle", 2),
	limitPeak("riffle-128MiB", 128),
	limitSlowdown("riffle-yaml", "riffle", 1.25),
}

func listReferenceEngines(name string, others ...engine) []engine {
	return slices.Concat(listVariants(example(name)), []engine{twin(name)}, others, []engine{javaJob(name), spark(name)})
}

// listVariants runs a job with default flags, in 128 MiB, with one worker and
// on one core. One worker alone still has the other cores for reading, writing
// and collecting garbage.
func listVariants(e engine) []engine {
	oneCore := e.with("-1-core", "--workers 1")
	oneCore.tool = pinned(e.tool)
	return []engine{e, e.with("-128MiB", "--memory 128MiB"), e.with("-1-worker", "--workers 1"), oneCore}
}
