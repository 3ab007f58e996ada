//go:build integration

package sqlsink_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/lib/pq"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
	"github.com/riffle-mr/riffle/sink/sqlsink"
)

const (
	wordCount      = 20_000
	schemaVariable = "RIFFLE_TEST_SINK_SCHEMA"
)

type count = pipeline.Pair[string, int64]

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openDatabase(t *testing.T) *sql.DB {
	url := os.Getenv("RIFFLE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("RIFFLE_TEST_POSTGRES is not set; use integration/run")
	}
	db := must(sql.Open("postgres", url))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func newTable(db *sql.DB, schema string) sqlsink.Table[count] {
	table := sqlsink.Table[count]{
		DB: db, Schema: schema, Name: "counts", Columns: []string{"word", "total"},
		GetValues: func(c count) []any { return []any{c.Key, c.Value} },
	}
	return table
}

// createTable creates a schema with the table, which has one row.
func createTable(t *testing.T) sqlsink.Table[count] {
	db, schema := openDatabase(t), "test_"+strings.ToLower(rand.Text())
	must(db.Exec(fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.counts (word text, total bigint); INSERT INTO %[1]s.counts VALUES ('old', 1)", schema)))
	return newTable(db, schema)
}

func runWordCount(t *testing.T, sink pipeline.Sink[count]) error {
	p := pipeline.New()
	words := pipeline.KeyBy(pipeline.Read(p, "words", text.Lines{}), func(word string) string { return word })
	pipeline.WriteTo(pipeline.AggregateByKey(words, aggregate.Count[string]()), "counts", sink)
	lines := make([]string, wordCount)
	for i := range lines {
		lines[i] = fmt.Sprintf(`'); -- "$1 %d`, i)
	}
	_, err := p.Run(t.Context(), riffle.Config{Slices: []any{lines}, Partitions: 3})
	return err
}

func assertCounts(t *testing.T, table sqlsink.Table[count], expectedRows, expectedStagingTables int) {
	t.Helper()
	var rowCount, stagingCount int
	if err := table.DB.QueryRow("SELECT count(*), (SELECT count(*) - 1 FROM pg_tables WHERE schemaname = $1) FROM "+table.Schema+".counts", table.Schema).Scan(&rowCount, &stagingCount); err != nil {
		t.Fatal(err)
	}
	if rowCount != expectedRows || stagingCount != expectedStagingTables {
		t.Errorf("expected %d rows and %d staging tables, got %d and %d", expectedRows, expectedStagingTables, rowCount, stagingCount)
	}
}

// A hookedTable calls afterPrepare once a batch is staged.
type hookedTable struct {
	sqlsink.Table[count]
	afterPrepare func(ctx context.Context, runID string, records []count) error
}

func (h hookedTable) Prepare(ctx context.Context, runID, batchID string, records []count) error {
	return errors.Join(h.Table.Prepare(ctx, runID, batchID, records), h.afterPrepare(ctx, runID, records))
}

func TestAppendAndReplace(t *testing.T) {
	table := createTable(t)
	must(0, runWordCount(t, table))
	assertCounts(t, table, 1+wordCount, 0)
	table.Replace = true
	must(0, runWordCount(t, table))
	assertCounts(t, table, wordCount, 0)
}

func TestIdentifiersAndValuesStayText(t *testing.T) {
	table := createTable(t)
	must(table.DB.Exec(`CREATE TABLE ` + table.Schema + `."A ""b""; %s" ("select" text, "$1 ""x" int)`))
	table.Name, table.Columns = `A "b"; %s`, []string{"select", `$1 "x`}
	must(0, runWordCount(t, table))
	var total int
	must(0, table.DB.QueryRow(`SELECT "$1 ""x" FROM `+table.Schema+`."A ""b""; %s" WHERE "select" = $1`, `'); -- "$1 7`).Scan(&total))
	if total != 1 {
		t.Errorf("expected the total 1, got %d", total)
	}
}

func TestFailureLeavesTableUnchanged(t *testing.T) {
	table := createTable(t)
	table.Replace = true
	missing := table
	missing.Name = "missing"
	must(table.DB.Exec("ALTER TABLE " + table.Schema + ".counts ADD CONSTRAINT no_9999 CHECK (word NOT LIKE '% 9999')"))
	for expected, sink := range map[string]pipeline.Sink[count]{
		"injected": hookedTable{table, func(context.Context, string, []count) error { return errors.New("injected") }},
		"no_9999":  table, "does not exist": missing,
	} {
		if err := runWordCount(t, sink); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
		assertCounts(t, table, 1, 0)
	}
}

// A retried task stages its records again, under IDs that the engine does not commit.
func TestRetriedBatchesAreDiscarded(t *testing.T) {
	table := createTable(t)
	must(0, runWordCount(t, hookedTable{table, func(ctx context.Context, runID string, records []count) error {
		return table.Prepare(ctx, runID, rand.Text(), records)
	}}))
	assertCounts(t, table, 1+wordCount, 0)
}

func TestKilledJobLeavesNoRows(t *testing.T) {
	if schema := os.Getenv(schemaVariable); schema != "" {
		t.Fatal(runWordCount(t, hookedTable{newTable(openDatabase(t), schema), func(context.Context, string, []count) error {
			must(0, must(os.FindProcess(os.Getpid())).Kill())
			time.Sleep(time.Minute)
			return nil
		}}))
	}
	table := createTable(t)
	cmd := exec.Command(must(filepath.Abs(os.Args[0])), "-test.run", t.Name())
	cmd.Env = append(os.Environ(), schemaVariable+"="+table.Schema)
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != -1 {
		t.Fatalf("expected the job to be killed, got %v\n%s", cmd.ProcessState, output)
	}
	assertCounts(t, table, 1, 1)
	must(0, runWordCount(t, table))
	assertCounts(t, table, 1+wordCount, 1)
}
