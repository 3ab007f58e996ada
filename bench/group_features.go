package main

import (
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

var (
	viewSchema = schema{"who", "t BIGINT", "page"}
	views      = table(",", viewSchema...)
	joined     = "SELECT who, coalesce(country, 'unknown'), rest FROM (SELECT who, t || ',' || page rest FROM " + table(",", "who", "t", "page") +
		") LEFT JOIN " + strings.Replace(table(",", "who", "country"), "$IN", "$SIDE", 1) + " USING (who)"

	inSequence  = expectation{exact: true}
	byDirectory = expectation{directories: true}
)

// The rest of the Go API and of riffle sort, each beside the same result in SQL.
var features = []workload{
	onViews("secondary-sort", example("secondarysort"), uniqueKeys, toTSV("SELECT who, arg_min(page, t), arg_max(page, t), 1 + count(*) FILTER (gap > 1800) "+
		"FROM (SELECT *, t - lag(t) OVER (PARTITION BY who ORDER BY t) gap FROM "+views+") GROUP BY who ORDER BY who")),
	onViews("derived-order", job("derived-order"), inSequence, toTSV("SELECT page, who, t FROM "+views+" ORDER BY lower(page), page, t DESC")),
	join("reduce-join", engine{"riffle", goProgram("./examples/reducejoin"), "$SIDE $IN $OUT"}, expectation{order: byKey}, joined+" ORDER BY who"),
	join("map-join", example("mapjoin").with("", "--files $SIDE#users"), expectation{}, joined),

	onViews("map-only", job("filter"), inSequence, toTSV("FROM "+views+" WHERE t % 2 = 0")),
	onViews("task-state", job("task-state"), uniqueKeys, toTSV("SELECT page, sum(count(*)) OVER (ORDER BY page) FROM "+views+" GROUP BY page ORDER BY page")),
	newAggregateWorkload("mean", "mean", "who", "floor(avg(t))::BIGINT", "pl.col('t').mean().floor().cast(pl.Int64)", "floor(avg(t))::BIGINT", "toInt64(floor(avg(t)))"),
	newAggregateWorkload("top-n", "top", "who", "to_json(max(t, 3))", "pl.col('t').top_k(3)",
		"'[' || array_to_string(array_slice(array_sort(array_agg(t), 'DESC'), 1, 3), ',') || ']'", "arrayMap(x -> -x, groupArraySorted(3)(-t))"),
	newAggregateWorkload("distinct-count", "distinct-count", "page", "count(DISTINCT who)", "pl.col('who').n_unique()", "count(DISTINCT who)", "uniqExact(who)"),
	{
		name: "pipeline-wordcount", input: data.Text, expect: uniqueKeys, targets: []target{limitSlowdown("riffle-pipeline", "riffle", 1.1)},
		engines: []engine{example("wordcount"), newPipelineEngine("wordcount")},
	},

	onViews("folders", job("folders"), byDirectory, buildPartitionedCopy("week", "t // (7 * 86400)")),
	onViews("named-outputs", job("named-outputs"), byDirectory, buildPartitionedCopy("parity", "t % 2")),

	feature("chain", text250MB, example("topn"), inSequence, toTSV(wordCounts+" ORDER BY 2 DESC, 1 LIMIT 10")),
	feature("in-process", text250MB, engine{"riffle", jobs, "in-process - - <$IN >$OUT"}, uniqueKeys, countWordsSQL),

	feature("total-order", data.Records, command("sort --partitions 16 $IN $OUT"), sortedCopy, sortLinesSQL),
	feature("standard-streams", data.Records, command("sort - - < <(cat $IN) >$OUT"), sortedCopy, sortLinesSQL),
	onViews("sort-numeric", command("sort -t , -k 2,2nr $IN $OUT"), expectation{exact: true, sameAsInput: true},
		"COPY (FROM "+views+" ORDER BY t DESC) TO '$OUT' (FORMAT csv, HEADER false)"),
	feature("sort-unique", data.URLs, command("sort -u $IN $OUT"), uniqueKeys, toTSV("SELECT DISTINCT line FROM "+lines+" ORDER BY line")),
}

func feature(name string, input data.Set, c engine, e expectation, sql string) workload {
	return workload{name: name, input: input, expect: e, targets: noSlower, engines: []engine{c, duckdb(sql)}}
}

func newPipelineEngine(name string) engine { return job("pipeline-"+name).with("-pipeline", "") }

// newAggregateWorkload groups the views by key, as a job, as a pipeline and with each peer's expression.
func newAggregateWorkload(name, jobName, key, duckdbSQL, polarsCode, datafusionSQL, clickhouseSQL string) workload {
	formatQuery := func(expression, from string) string {
		return fmt.Sprintf("SELECT %[1]s, %[2]s FROM %[3]s GROUP BY %[1]s ORDER BY %[1]s", key, expression, from)
	}
	frame := fmt.Sprintf("%s.group_by('%s').agg(%s).sort('%[2]s')", strings.Replace(viewSchema.scanWithPolars(), `\t`, ",", 1), key, polarsCode)
	if strings.Contains(polarsCode, "top_k") { // a list cannot be written as CSV
		frame += ".with_columns(t='[' + pl.col('t').list.sort(descending=True).cast(pl.List(pl.String)).list.join(',') + ']')"
	}
	// The first separator among the arguments is the input's.
	datafusionEngine := newDataFusionTSV(viewSchema, formatQuery(datafusionSQL, "input"))
	datafusionEngine.args = strings.Replace(datafusionEngine.args, "\t", ",", 1)

	w := onViews(name, job(jobName), uniqueKeys, toTSV(formatQuery(duckdbSQL, views)))
	w.targets = append([]target{requireSpeedup("riffle-pipeline", fastestPeer, 1)}, w.targets...)
	w.engines = append(w.engines, newPipelineEngine(jobName), newPolarsTSV(frame), datafusionEngine,
		newClickHouseTSV(formatQuery(clickhouseSQL, strings.Replace(viewSchema.scanWithClickHouse(), "TSV", "CSV", 1))))
	return w
}

func onViews(name string, c engine, e expectation, sql string) workload {
	return feature(name, data.Views, c, e, sql)
}

// join lets DuckDB write the rows in any order that the query allows.
func join(name string, c engine, e expectation, query string) workload {
	w := onViews(name, c, e, "SET preserve_insertion_order=false; "+toTSV(query))
	w.side = data.Users
	return w
}

func buildPartitionedCopy(column, value string) string {
	return "COPY (SELECT *, " + value + " AS " + column + " FROM " + views + `) TO '$OUT' (FORMAT csv, DELIMITER '\t', HEADER false, PARTITION_BY ` + column + ")"
}
