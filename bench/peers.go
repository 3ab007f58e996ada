package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isPeer reports whether an engine counts toward the fastest peer.
func isPeer(name string) bool {
	return slices.Contains([]string{"duckdb", "polars", "datafusion", "clickhouse"}, strings.TrimSuffix(name, alternativeSuffix))
}

// alternativeSuffix names a second form of a peer's query, for when neither is clearly faster.
const alternativeSuffix = "-alt"

func markAlternative(e engine) engine { return e.with(alternativeSuffix, "") }

// pythonTool is the interpreter of the virtual environment that holds the peers.
var pythonTool = tool{"python", func(ctx context.Context, s *session) (string, error) {
	environment, err := filepath.Abs(filepath.Join(s.tools, "python"))
	if err != nil {
		return "", err
	}
	python := filepath.Join(environment, "bin", "python")
	if _, err := os.Stat(python); err != nil {
		log.Printf("installing the peers in %s", environment)
		if _, err := output(ctx, "python3", "-m", "venv", environment); err != nil {
			return "", err
		}
	}
	// pip leaves installed packages as they are, and completes an interrupted installation.
	_, err = output(ctx, python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check",
		"--requirement", filepath.Join(s.root, "bench", "peers", "requirements.txt"))
	return python, err
}}

// newPeerEngine runs statements through peers/run_query.py. distribution is the peer's name on PyPI.
func newPeerEngine(name, distribution string, statements ...string) engine {
	runner := tool{name, func(ctx context.Context, s *session) (string, error) {
		python, err := s.program(ctx, pythonTool)
		if err != nil {
			return "", err
		}
		s.report.Peers[distribution], err = output(ctx, python, "-c",
			"import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))", distribution)
		return quote(python) + ` "$ROOT"/bench/peers/run_query.py $TMPDIR/` + timingFile + " " + name, err
	}}
	arguments := make([]string, len(statements))
	for i, statement := range statements {
		arguments[i] = quote(statement)
	}
	return engine{name, runner, strings.Join(arguments, " ")}
}

func duckdb(sql string) engine {
	return newPeerEngine("duckdb", "duckdb", "SET temp_directory='$TMPDIR'", sql)
}

// polars runs Python code, in which pl is the module.
func polars(code string) engine { return newPeerEngine("polars", "polars", code) }

// pyarrow runs Python code, in which csv and parquet are PyArrow's modules.
func pyarrow(code string) engine { return newPeerEngine("pyarrow", "pyarrow", code) }

func datafusion(statements ...string) engine {
	return newPeerEngine("datafusion", "datafusion", statements...)
}

func clickhouse(statements ...string) engine {
	return newPeerEngine("clickhouse", "chdb", statements...)
}

// A schema lists the columns of a delimited file with no header and no quoting.
// Each is a name, followed by its SQL type unless that is VARCHAR.
type schema []string

// formatColumns applies layout to each column's name and type, and joins the results.
func (s schema) formatColumns(layout string) string {
	declarations := make([]string, len(s))
	for i, column := range s {
		name, sqlType, hasType := strings.Cut(column, " ")
		if !hasType {
			sqlType = "VARCHAR"
		}
		declarations[i] = fmt.Sprintf(layout, name, sqlType)
	}
	return strings.Join(declarations, ", ")
}

// table is DuckDB's scan of $IN.
func table(separator string, columns ...string) string {
	return fmt.Sprintf("read_csv('$IN', auto_detect=false, header=false, quote='', escape='', delim='%s', columns={%s})",
		separator, schema(columns).formatColumns("'%s': '%s'"))
}

// lines is DuckDB's scan of $IN, which has no tabs, as one column.
var lines = table(`\t`, "line")

// toTSV is DuckDB's statement that writes a query's rows, tab-separated and unquoted.
func toTSV(query string) string {
	return "COPY (" + query + `) TO '$OUT' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '', ESCAPE '')`
}

var polarsTypes = strings.NewReplacer("VARCHAR", "String", "TINYINT", "Int8", "SMALLINT", "Int16", "BIGINT", "Int64")

// scanWithPolars is the LazyFrame of tab-separated $IN.
func (s schema) scanWithPolars() string {
	return `pl.scan_csv('$IN', has_header=False, separator='\t', quote_char=None, schema={` +
		polarsTypes.Replace(s.formatColumns("'%s': pl.%s")) + "})"
}

// newPolarsTSV writes the rows of a LazyFrame, tab-separated and unquoted.
func newPolarsTSV(frame string) engine {
	return polars(frame + `.sink_csv('$OUT', include_header=False, separator='\t', quote_style='never')`)
}

// newDataFusionTSV writes the rows of a query on the table "input", which is tab-separated $IN.
func newDataFusionTSV(columns schema, query string) engine {
	const options = "'format.has_header' 'false', 'format.delimiter' '\t'"
	return datafusion(
		// Quoting cannot be disabled, so the quote is a byte that no input contains.
		"CREATE EXTERNAL TABLE input ("+columns.formatColumns(`"%s" %s`)+") STORED AS CSV LOCATION '$IN' OPTIONS ("+options+", 'format.quote' '\x01')",
		// Without an extension, DataFusion distributes the rows over several files.
		"COPY ("+query+") TO '$OUT/part.csv' STORED AS CSV OPTIONS ("+options+", 'format.quote_style' 'never')")
}

// scanWithClickHouse is the table function for tab-separated $IN, which has no
// backslashes. TSV parses faster than TSVRaw.
func (s schema) scanWithClickHouse() string {
	return "file('$IN', TSV, '" + s.formatColumns("%s %s") + "')"
}

// newClickHouseTSV writes a query's rows, tab-separated and unescaped.
func newClickHouseTSV(query string) engine {
	return clickhouse(query + " INTO OUTFILE '$OUT' FORMAT TSVRaw")
}

// newClickHouseInsert is the alternative to newClickHouseTSV, through a table function.
func newClickHouseInsert(query string) engine {
	return markAlternative(clickhouse("INSERT INTO FUNCTION file('$OUT', TSVRaw) " + query))
}
