package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

const tableRowCount = 10_000_000

// A dataset maps the table names of db-benchmark's queries to CSV files.
type dataset map[string]tableFile

func newGroupByDataset(suffix string, rowCount, cardinality int, hasNulls bool) dataset {
	return dataset{"x": newGeneratedTable(data.NewGroupByTable("groupby"+suffix+".csv", rowCount, cardinality, hasNulls))}
}

func newJoinDataset(suffix string, rowCount int) dataset {
	tables := dataset{"x": newGeneratedTable(data.NewLeftJoinTable("join-x"+suffix+".csv", rowCount, false))}
	for i, name := range []string{"small", "medium", "big"} {
		tables[name] = newGeneratedTable(data.NewRightJoinTable("join-"+name+suffix+".csv", rowCount, i+1))
	}
	return tables
}

var (
	groupByDataset = newGroupByDataset("", tableRowCount, 100, false)
	joinDataset    = newJoinDataset("", tableRowCount)
)

// newWorkloads runs each query on the dataset's tables in format. variant is a suffix of the workloads' names.
func (d dataset) newWorkloads(queries []query, variant, format string) []workload {
	var workloads []workload
	for _, q := range queries {
		workloads = append(workloads, newTableWorkload(q, variant, format, func(table string) tableFile { return convertTable(d[table], format) }))
	}
	return workloads
}

func newTableWorkloads(format string) []workload {
	workloads := slices.Concat(groupByDataset.newWorkloads(groupByQueries, "", format), joinDataset.newWorkloads(joinQueries, "", format))
	for _, q := range tpchQueries {
		workloads = append(workloads, newTableWorkload(q, "", format, func(table string) tableFile { return newTPCHTable(table, format) }))
	}
	return workloads
}

func newJSONWorkloads() []workload {
	return groupByDataset.newWorkloads([]query{groupByQueries[0], groupByQueries[2], groupByQueries[3]}, "", "jsonl")
}

func newVariantWorkloads(format string) []workload {
	sortedGroupBy := dataset{"x": sortTable(groupByDataset["x"], "id1, id2, id3, id4, id5, id6")}
	joinWithNulls := newJoinDataset("", tableRowCount)
	joinWithNulls["x"] = newGeneratedTable(data.NewLeftJoinTable("join-x-nulls.csv", tableRowCount, true))
	sortedJoin := dataset{}
	for table, columns := range map[string]string{"x": "id1, id2, id3", "small": "id1", "medium": "id2", "big": "id3"} {
		sortedJoin[table] = sortTable(joinDataset[table], columns)
	}
	return slices.Concat(
		newGroupByDataset("-nulls", tableRowCount, 100, true).newWorkloads(groupByQueries, "-nulls", format),
		sortedGroupBy.newWorkloads(groupByQueries, "-sorted", format),
		newGroupByDataset("-k2", tableRowCount, 2, false).newWorkloads(groupByQueries, "-k2", format),
		joinWithNulls.newWorkloads(joinQueries, "-nulls", format),
		sortedJoin.newWorkloads(joinQueries, "-sorted", format),
	)
}

// newTableScaleWorkloads runs the queries whose state grows with the input, at two sizes and within 512 MiB.
func newTableScaleWorkloads() []workload {
	largeGroupBy, largeJoin := newGroupByDataset("-100M", 10*tableRowCount, 100, false), newJoinDataset("-100M", 10*tableRowCount)
	var workloads []workload
	for _, c := range []struct {
		name, job    string
		small, large []tableFile
	}{
		{"median", "groupby-6", []tableFile{groupByDataset["x"]}, []tableFile{largeGroupBy["x"]}},
		{"distinct", "distinct", []tableFile{groupByDataset["x"]}, []tableFile{largeGroupBy["x"]}},
		{"all-distinct", "groupby-10", []tableFile{groupByDataset["x"]}, []tableFile{largeGroupBy["x"]}},
		{"large-join", "join-5", []tableFile{joinDataset["x"], joinDataset["big"]}, []tableFile{largeJoin["x"], largeJoin["big"]}},
	} {
		engines := []engine{newTableJob(c.job).with("", "--memory 512MiB")}
		workloads = append(workloads,
			workload{name: c.name + "-10M", tables: c.small, engines: engines, targets: []target{limitPeak("riffle", 512)}},
			workload{name: c.name + "-100M", tables: c.large, engines: engines, targets: []target{limitPeak("riffle", 512), limitSlowdownOver(c.name+"-10M", 15)}})
	}
	return workloads
}

func newTableJob(name string) engine {
	return command(`run "$ROOT"/bench/jobs/tables/` + name + ".yaml $IN $OUT")
}

// newTableWorkload runs q on every engine. DuckDB is first, since its result is the reference.
// The peers infer column types, as Riffle does.
func newTableWorkload(q query, variant, format string, getFile func(table string) tableFile) workload {
	w := workload{name: q.name + variant + "-" + format, result: q.result}
	for _, table := range q.tables {
		w.tables = append(w.tables, getFile(table))
	}
	// formatSQL replaces each {table} by layout, whose arguments are the table's name and its file's.
	formatSQL := func(peer, layout string) string {
		sql := cmp.Or(q.peerSQL[peer], q.sql)
		for i, table := range q.tables {
			sql = strings.ReplaceAll(sql, "{"+table+"}", fmt.Sprintf(layout, table, w.tables[i].name))
		}
		return sql
	}
	reader := tableReaders[format]
	var polarsScans, datafusionTables []string
	for i, table := range q.tables {
		options := ""
		if format == "csv" && (table == "lineitem" || table == "orders") {
			options = ", try_parse_dates=True"
		}
		polarsScans = append(polarsScans, fmt.Sprintf("%s = pl.%s('%s'%s)\n", table, reader.polars, w.tables[i].name, options))
		datafusionTables = append(datafusionTables, fmt.Sprintf("CREATE EXTERNAL TABLE %s STORED AS %s LOCATION '%s'", table, reader.datafusion, w.tables[i].name))
	}
	polarsFrame := cmp.Or(q.polarsFrame, `pl.sql("""`+formatSQL("polars", "%[1]s")+`""")`)
	w.engines = []engine{
		duckdb(fmt.Sprintf("SET preserve_insertion_order = %t; COPY (%s) TO '$OUT' (FORMAT csv)", q.result.isOrdered, formatSQL("duckdb", "'%[2]s' AS %[1]s"))),
		newTableJob(q.name),
		polars(strings.Join(polarsScans, "") + polarsFrame + ".sink_csv('$OUT')"),
		datafusion(append(datafusionTables, "COPY ("+formatSQL("datafusion", "%[1]s")+") TO '$OUT/part.csv' STORED AS CSV")...),
		clickhouse("SET join_use_nulls = 1, prefer_column_name_to_alias = 1, format_csv_null_representation = ''",
			formatSQL("clickhouse", "file('%[2]s', "+reader.clickhouse+") AS %[1]s")+" INTO OUTFILE '$OUT' FORMAT CSVWithNames"),
	}
	return w
}

// tableReaders has each peer's name for the reader of a format.
var tableReaders = map[string]struct{ polars, datafusion, clickhouse string }{
	"csv":     {"scan_csv", "CSV", "CSVWithNames"},
	"parquet": {"scan_parquet", "PARQUET", "Parquet"},
	"jsonl":   {"scan_ndjson", "JSON", "JSONEachRow"},
}
