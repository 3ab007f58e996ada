// Package sqlsink writes a pipeline's records to a PostgreSQL table through database/sql, with
// the driver that the program imports.
//
// Tasks insert into a staging table, riffle_staging_RUNID, in the schema of the target. One
// transaction then copies the committed batches to the target, and drops the staging table.
package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxParameters is half of PostgreSQL's limit for a statement.
const maxParameters = 32767

// Table is a pipeline.Sink for a table that exists.
type Table[T any] struct {
	DB *sql.DB
	// Schema may be empty. Schema, Name and Columns are quoted, so their case matters.
	Schema, Name string
	Columns      []string
	// GetValues returns a value for each of Columns. It is called concurrently.
	GetValues func(record T) []any
	// Replace deletes the table's rows in the commit's transaction, which makes a rerun idempotent.
	Replace bool
}

func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (t Table[T]) qualifyName(name string) string {
	if t.Schema == "" {
		return quoteIdentifier(name)
	}
	return quoteIdentifier(t.Schema) + "." + quoteIdentifier(name)
}

func (t Table[T]) getStagingName(runID string) string {
	return t.qualifyName("riffle_staging_" + runID)
}

func (t Table[T]) formatColumns() string {
	quoted := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		quoted[i] = quoteIdentifier(column)
	}
	return strings.Join(quoted, ", ")
}

// runTransaction commits only if run returns nil.
func (t Table[T]) runTransaction(ctx context.Context, run func(tx *sql.Tx) error) error {
	tx, err := t.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after Commit
	if err := run(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Begin creates the staging table, with the column types of the target.
func (t Table[T]) Begin(ctx context.Context, runID string) error {
	if t.DB == nil || t.Name == "" || len(t.Columns) == 0 || t.GetValues == nil {
		return errors.New("sqlsink.Table needs DB, Name, Columns and GetValues")
	}
	staging := t.getStagingName(runID)
	return t.runTransaction(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT CAST('' AS text) AS riffle_batch, 0 AS riffle_row, %s FROM %s WITH NO DATA",
			staging, t.formatColumns(), t.qualifyName(t.Name)))
		if err == nil {
			_, err = tx.ExecContext(ctx, fmt.Sprintf("CREATE INDEX ON %s (riffle_batch)", staging))
		}
		return err
	})
}

// Prepare inserts records into the staging table. It needs no transaction, since a batch that
// fails is never committed.
func (t Table[T]) Prepare(ctx context.Context, runID, batchID string, records []T) error {
	rowIndex := 0
	for chunk := range slices.Chunk(records, maxParameters/(len(t.Columns)+1)) {
		statement, parameters := []byte("INSERT INTO "+t.getStagingName(runID)+" VALUES "), []any{batchID}
		for _, record := range chunk {
			values := t.GetValues(record)
			if len(values) != len(t.Columns) {
				return fmt.Errorf("GetValues: expected %d values, got %d", len(t.Columns), len(values))
			}
			statement, rowIndex = strconv.AppendInt(append(statement, "($1,"...), int64(rowIndex), 10), rowIndex+1
			for _, value := range values {
				parameters = append(parameters, value)
				statement = strconv.AppendInt(append(statement, ",$"...), int64(len(parameters)), 10)
			}
			statement = append(statement, "),"...)
		}
		if _, err := t.DB.ExecContext(ctx, string(statement[:len(statement)-1]), parameters...); err != nil {
			return err
		}
	}
	return nil
}

// Commit copies the batches to the target and drops the staging table, in one transaction.
func (t Table[T]) Commit(ctx context.Context, runID string, batchIDs []string) error {
	target, staging := t.qualifyName(t.Name), t.getStagingName(runID)
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE riffle_batch = $1 ORDER BY riffle_row", target, t.formatColumns(), staging)
	return t.runTransaction(ctx, func(tx *sql.Tx) error {
		if t.Replace {
			// Without the lock, two concurrent replacements would both keep their rows.
			for _, statement := range []string{"LOCK TABLE " + target + " IN EXCLUSIVE MODE", "DELETE FROM " + target} {
				if _, err := tx.ExecContext(ctx, statement); err != nil {
					return err
				}
			}
		}
		for _, batchID := range batchIDs {
			if _, err := tx.ExecContext(ctx, insert, batchID); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "DROP TABLE "+staging)
		return err
	})
}

// Abort drops the staging table.
func (t Table[T]) Abort(ctx context.Context, runID string) error {
	_, err := t.DB.ExecContext(ctx, "DROP TABLE IF EXISTS "+t.getStagingName(runID))
	return err
}
