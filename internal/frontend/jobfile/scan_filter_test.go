package jobfile_test

import (
	"errors"
	"testing"

	pq "github.com/parquet-go/parquet-go"
)

func TestParquetScanFiltersKeepResultsAndErrors(t *testing.T) {
	setUpInputs(t)
	type fact struct {
		ID     int64
		Code   int64  `parquet:",dict"`
		Amount string `parquet:",dict"`
	}
	type dimension struct{ Code int64 }
	facts := make([]fact, 5000)
	for i := range facts {
		facts[i] = fact{int64(i), int64(i % 100), "1"}
	}
	facts[4321].Amount = "invalid"
	if err := errors.Join(pq.WriteFile("facts.parquet", facts), pq.WriteFile("codes.parquet", []dimension{{7}, {8}})); err != nil {
		t.Fatal(err)
	}
	const (
		bothPaths = "facts.parquet codes.parquet"
		sum       = "\naggregate: {total: sum(ID)}\noutput: {format: csv}"
	)
	runJobCases(t, []jobCase{
		{name: "two filters", paths: "facts.parquet", job: "steps: [filter: Code == 7 and ID < 300]" + sum, expected: "total | 321"},
		{name: "join keys", paths: bothPaths, job: "steps: [join: {key: {Code: Code}, count-unmatched: false}, filter: ID < 200]" + sum, expected: "total | 230"},
		{name: "left join", paths: bothPaths, job: "steps: [join: {key: {Code: Code}, type: left, count-unmatched: false}, filter: ID < 200]" + sum, expected: "total | 19900"},
		{name: "error after a filter", paths: "facts.parquet", job: "steps: [filter: Code == 21, filter: int(Amount) > 0]" + sum, expectedError: "facts.parquet:4322:"},
		{name: "error before a filter", paths: "facts.parquet", job: "steps: [filter: int(Amount) > 0, filter: Code == 7]" + sum, expectedError: "facts.parquet:4322:"},
		{name: "error before a join", paths: bothPaths, job: "steps: [filter: int(Amount) > 0, join: {key: {Code: Code}, count-unmatched: false}]" + sum, expectedError: "facts.parquet:4322:"},
	})
}
