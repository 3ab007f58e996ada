package main

import (
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// The examples that use package pipeline.
var pipelines = []workload{newSessionsWorkload(), newRevenueWorkload(), newPageRankWorkload(), newTFIDFWorkload()}

// newSessionsWorkload has each peer find the sessions once, and write both results to one file.
func newSessionsWorkload() workload {
	const (
		totals = `SELECT "user", CASE WHEN previous IS NULL OR "time" - previous > 1800 THEN $DAY END AS day, count(*) hits
			FROM (SELECT "user", "time", lag("time") OVER (PARTITION BY "user" ORDER BY "time") previous FROM $HITS) GROUP BY 1, 2`
		results = `SELECT concat("user", chr(9), sum(CASE WHEN day IS NULL THEN 0 ELSE hits END), chr(9), sum(hits)) line FROM totals GROUP BY "user"
			UNION ALL SELECT concat(day, chr(9), sum(hits)) line FROM totals WHERE day IS NOT NULL GROUP BY day`
	)
	createTotals := func(hits, day string) string {
		return "CREATE TABLE totals AS " + strings.NewReplacer("$HITS", hits, "$DAY", day).Replace(totals)
	}
	return workload{name: "sessions", input: data.Hits, targets: []target{requireSpeedup("riffle", fastestPeer, 2)}, engines: []engine{
		example("sessions"),
		duckdb(createTotals("read_csv('$IN')", `DATE '1970-01-01' + ("time" // 86400)::INT`) + "; " + toTSV(results)),
		polars(`hits = pl.scan_csv('$IN').select('user', 'time').sort('user', 'time')
hits = hits.with_columns(start=(pl.col('user') != pl.col('user').shift()).fill_null(True) | (pl.col('time').diff() > 1800)).collect().lazy()
users = hits.group_by('user').agg(pl.col('start').sum(), pl.len())
daily = hits.filter('start').group_by(pl.from_epoch('time').dt.date()).len()
pl.concat([f.select(line=pl.concat_str(pl.all(), separator='\t')) for f in (users, daily)]).sink_csv('$OUT', include_header=False, quote_style='never')`),
		datafusion("CREATE EXTERNAL TABLE hits STORED AS CSV LOCATION '$IN'", createTotals("hits", `CAST(CAST("time" / 86400 AS INT) AS DATE)`),
			"COPY ("+results+") TO '$OUT/part.csv' STORED AS CSV OPTIONS ('format.has_header' 'false')"),
		newClickHouseTSV(`SELECT if(row.1 = '', concat(row.2, '\t', sum(row.3)), concat(row.1, '\t', sum(row.3), '\t', sum(row.4))) FROM (
			SELECT user, arraySort(groupArray(time)) times, arrayFilter((t, gap, i) -> i = 1 OR gap > 1800, times, arrayDifference(times), arrayEnumerate(times)) starts
			FROM file('$IN', CSVWithNames, 'user String, time Int64') GROUP BY user)
			ARRAY JOIN arrayPushBack(arrayMap(t -> ('', toString(toDate(toDateTime(t, 'UTC'))), 1, 0), starts), (user, '', length(starts), length(times))) AS row GROUP BY row.1, row.2`),
	}}
}

func newTPCH3Workload() workload {
	q := tpchQueries[slices.IndexFunc(tpchQueries, func(q query) bool { return q.name == "tpch-3" })]
	return newTableWorkload(q, "", "csv", func(table string) tableFile { return newTPCHTable(table, "csv") })
}

// newRevenueWorkload has the peers of the table workload for TPC-H query 3.
func newRevenueWorkload() workload {
	w := newTPCH3Workload()
	w.name, w.targets = "revenue", []target{requireSpeedup("riffle", fastestPeer, 2)}
	w.engines[slices.IndexFunc(w.engines, func(e engine) bool { return isRiffle(e.name) })] = example("revenue")
	slices.Reverse(w.tables) // the example takes customer first
	return w
}

func newPageRankWorkload() workload {
	return workload{name: "pagerank", input: data.Edges, result: resultShape{columnKinds: "ef"}, targets: []target{requireSpeedup("riffle", "duckdb", 1)}, engines: []engine{
		example("pagerank"),
		newPeerEngine("duckdb", "duckdb",
			"CREATE TABLE edges AS FROM "+table(`\t`, "source BIGINT", "target BIGINT")+`;
			CREATE TABLE ranks AS SELECT node, sum(degree)::BIGINT degree, 1 / count(*) OVER () rank, 0.0::DOUBLE change
			FROM (SELECT source node, 1 degree FROM edges UNION ALL SELECT target, 0 FROM edges) GROUP BY node`,
			`REPEAT CREATE OR REPLACE TABLE ranks AS
			WITH received AS (SELECT target node, sum(share) total FROM edges JOIN (SELECT node, rank / degree AS share FROM ranks WHERE degree > 0) ON source = node GROUP BY target)
			SELECT node, degree, next AS rank, abs(next - rank) AS change FROM (SELECT *, 0.85 * coalesce(total, 0) +
				(SELECT (0.15 + 0.85 * coalesce(sum(rank) FILTER (degree = 0), 0)) / count(*) FROM ranks) AS next FROM ranks LEFT JOIN received USING (node));
			SELECT sum(change) < 1e-6 FROM ranks`,
			toTSV("SELECT node, rank FROM ranks")),
	}}
}

func newTFIDFWorkload() workload {
	// No generated document is empty, so the peers may count those that have words.
	const scores = `SELECT word, name, n * ln((SELECT count(DISTINCT name) FROM counts) / count(*) OVER (PARTITION BY word)) FROM counts`
	documents := data.Text.Resized("documents", 100*data.MB)
	documents.Files = 1000
	return workload{name: "tfidf", input: documents, result: resultShape{columnKinds: "eef"}, engines: []engine{
		example("tfidf"),
		duckdb(`CREATE TABLE counts AS SELECT word, parse_filename(filename) AS name, n FROM (SELECT word, filename, count(*) n FROM
			(SELECT unnest(string_split(line, ' ')) word, filename FROM ` + strings.Replace(lines, "$IN", "$IN/*", 1) + ") GROUP BY ALL); " + toTSV(scores)),
		newPolarsTSV(`pl.scan_lines('$IN/*', include_file_paths='path').select('path', word=pl.col('line').str.split(' ')).explode('word').group_by('word', 'path').len()` +
			`.select('word', pl.col('path').str.split('/').list.last(), pl.col('len') * (pl.col('path').n_unique() / pl.len().over('word')).log())`),
	}}
}
