package parquet_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/internal/binarytest"
)

type int8Row struct{ N int8 }

// writeRowGroups returns the path of a file of 100 rows in 10 row groups, in which row 57 is value.
func writeRowGroups(t *testing.T, value *int64) string {
	rows := make([]struct{ N *int64 }, 100)
	for i := range rows {
		rows[i].N = new(int64(1))
	}
	rows[56].N = value
	path := filepath.Join(t.TempDir(), "in.parquet")
	if err := pq.WriteFile(path, rows, pq.MaxRowsPerRowGroup(10)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInvalidRowStopsTheJobUnlessSkipBad(t *testing.T) {
	for cause, value := range map[string]*int64{"it is null": nil, "300 does not fit in int8": new(int64(300))} {
		path := writeRowGroups(t, value)
		for _, splitSize := range []int64{0, 1} {
			_, err := binarytest.ReadByJob(t, parquet.Input[int8Row]{}, path, splitSize)
			if expected := "in.parquet:57: column N: " + cause; !strings.Contains(fmt.Sprint(err), expected) {
				t.Errorf("split size %d: got %v, expected %s", splitSize, err, expected)
			}
			if rows, err := binarytest.ReadByJob(t, parquet.Input[int8Row]{SkipBad: true}, path, splitSize); err != nil || len(rows) != 99 {
				t.Errorf("split size %d, SkipBad: %d rows, %v", splitSize, len(rows), err)
			}
		}
	}
}

func TestMapperErrorNamesTheRow(t *testing.T) {
	job := riffle.Job[int, int]{Map: riffle.Read(parquet.Input[int8Row]{}, func(_ *riffle.Context, row int8Row, _ func(int, int)) error {
		if row.N == 2 {
			return errors.New("invalid N")
		}
		return nil
	})}
	path := writeRowGroups(t, new(int64(2)))
	for _, splitSize := range []int64{0, 1} {
		_, err := job.Run(t.Context(), riffle.Config{Inputs: []string{path}, Output: filepath.Join(t.TempDir(), "out"), SplitSize: splitSize})
		if !strings.Contains(fmt.Sprint(err), "in.parquet:57: invalid N") {
			t.Errorf("split size %d: got %v", splitSize, err)
		}
	}
}
