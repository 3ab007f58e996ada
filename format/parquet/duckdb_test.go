//go:build integration

package parquet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/internal/binarytest"
)

// duckdb runs SQL and returns the rows, with "|" between their cells.
func duckdb(t *testing.T, sql string, args ...any) string {
	t.Helper()
	sql = "SET autoinstall_known_extensions = false;" + fmt.Sprintf(sql, args...)
	out, err := exec.CommandContext(t.Context(), "duckdb", "-no-init", "-bail", "-list", "-noheader", "-c", sql).CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// DuckDB copies our file into its own, which must hold the rows that we began with.
func TestEveryTypeThroughDuckDB(t *testing.T) {
	rows := randomRows(5000)
	for i := range rows {
		rows[i].Exact = rows[i].When // DuckDB cuts an instant to microseconds
	}
	for ours, theirs := range map[string]string{
		"snappy": "COMPRESSION zstd, PARQUET_VERSION v2",
		"zstd":   "COMPRESSION snappy",
		"gzip":   "COMPRESSION lz4_raw",
		"lz4":    "COMPRESSION gzip",
		"":       "COMPRESSION brotli",
	} {
		folder, copied := binarytest.WriteByJob(t, parquet.Output{}, "out", ours, rows, asValue), filepath.Join(t.TempDir(), "copy.parquet")
		duckdb(t, "COPY (FROM '%s/part-r-00000.parquet') TO '%s' (ROW_GROUP_SIZE 2048, %s)", folder, copied, theirs)
		got, err := binarytest.ReadByJob(t, parquet.Input[everything]{}, copied, 100<<10)
		sameRows(t, got, rows, err)
	}
}

func TestDuckDBSeesOurTypes(t *testing.T) {
	folder := binarytest.WriteByJob(t, parquet.Output{}, "out", "", randomRows(1), asValue)
	const record = "STRUCT(X DOUBLE, Tags VARCHAR[])"
	want := "the name VARCHAR,I8 TINYINT,I16 SMALLINT,I32 INTEGER,I BIGINT,U8 UTINYINT,U32 UINTEGER,U64 UBIGINT,F32 FLOAT,OK BOOLEAN," +
		"When TIMESTAMP WITH TIME ZONE,Exact TIMESTAMP WITH TIME ZONE,Day DATE,Addr VARCHAR,Blob BLOB,Hash BLOB,Maybe BIGINT,Truth BOOLEAN," +
		"In " + record + ",Ptr " + record + ",Points " + record + "[],Grid BIGINT[][],Index MAP(VARCHAR, BIGINT[])"
	if got := duckdb(t, "SELECT string_agg(column_name || ' ' || column_type) FROM (DESCRIBE FROM '%s/*.parquet')", folder); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	empty := binarytest.WriteByJob(t, parquet.Output{}, "out", "", []point{}, asValue)
	if got := duckdb(t, "SELECT count(X) FROM '%s/*.parquet'", empty); got != "0" {
		t.Errorf("an empty part has %s rows", got)
	}
}

// We copy DuckDB's file by its schema, and DuckDB compares the two.
func TestRunTimeColumnsKeepDuckDBsValues(t *testing.T) {
	theirs := filepath.Join(t.TempDir(), "theirs.parquet")
	duckdb(t, `COPY (SELECT i, i %% 3 = 0 AS b, nullif(i %% 7, 0) / 3 AS f, 'é' || i AS s, ('\xFF' || i)::BLOB AS blob, hash(i) AS u,
		DATE '1969-01-01' + i::INT AS day, make_timestamp(i * 1234567891) AS micros, make_timestamp_ns(-i) AS nanos,
		((i - 2500) * 0.01)::DECIMAL(9, 2) AS small, ((i - 2500)::HUGEINT * 12345678901234567890123 * 0.001)::DECIMAL(38, 3) AS big
		FROM range(5000) AS r(i)) TO '%s' (ROW_GROUP_SIZE 2048)`, theirs)
	data, err := os.ReadFile(theirs)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := parquet.Schema(binarytest.Section(data, 0, 0).File)
	var in parquet.Columns
	for _, c := range schema {
		in.Names = append(in.Names, c.Name)
	}
	rows, readErr := binarytest.ReadByJob(t, in, theirs, 10<<10)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	ours := binarytest.WriteByJob(t, parquet.Output{Columns: schema}, "out", "", rows, asValue)
	const asText = "SELECT count(*), md5(string_agg(t::VARCHAR ORDER BY i)), any_value(typeof(micros) || typeof(nanos) || typeof(day)) FROM '%s' AS t"
	if got, want := duckdb(t, asText, ours+"/*.parquet"), duckdb(t, asText, theirs); got != want || !strings.HasPrefix(got, "5000|") {
		t.Errorf("got %s, want %s", got, want)
	}
}
