package jobfile_test

import (
	"errors"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
)

func TestParquetColumnsStayRequiredUnlessAJobAddsNulls(t *testing.T) {
	setUpInputs(t)
	type left struct{ ID, A int32 }
	type right struct{ ID, B int32 }
	for _, err := range []error{pq.WriteFile("left.parquet", []left{{1, 1}, {2, 2}}), pq.WriteFile("right.parquet", []right{{2, 2}, {3, 3}})} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ paths, job, expectedRequired string }{
		{"left.parquet", "", "ID A"},
		{"left.parquet", "steps: [rename: {A: C}]\norder: C desc", "ID C"},
		{"left.parquet", "key: ID\naggregate: {A: max(A)}", "ID"},
		{"left.parquet right.parquet", "", "ID"},
		{"left.parquet right.parquet", "steps: [join: {key: {ID: ID}}]", "ID A B"},
		{"left.parquet right.parquet", "steps: [join: {key: {ID: ID}, type: left}]", "ID A"},
		{"left.parquet right.parquet", "steps: [join: {key: {ID: ID}, type: right}]", "B"},
		{"left.parquet right.parquet", "steps: [join: {key: {ID: ID}, type: full}]", ""},
	} {
		data, err := runJob(t, c.job, newConfig(c.paths))
		if err != nil {
			t.Errorf("%s: %v", c.job, err)
			continue
		}
		// Of several parts, the last is read.
		data = data[strings.LastIndex(data[:len(data)-1], "PAR1"):]
		file, err := pq.OpenFile(strings.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		var required []string
		for _, field := range file.Schema().Fields() {
			if field.Required() {
				required = append(required, field.Name())
			}
			if field.Type().Kind() != pq.Int32 {
				t.Errorf("%s: expected INT32 for %s, got %v", c.job, field.Name(), field.Type())
			}
		}
		if actual := strings.Join(required, " "); actual != c.expectedRequired {
			t.Errorf("%s: expected the required columns %q, got %q", c.job, c.expectedRequired, actual)
		}
	}
}

func TestParquetWideningToFloatKeepsAllDigits(t *testing.T) {
	setUpInputs(t)
	type intRow struct{ V int64 }
	type floatRow struct{ V float64 }
	if err := errors.Join(
		pq.WriteFile("exact.parquet", []intRow{{1 << 53}}), pq.WriteFile("inexact.parquet", []intRow{{1<<53 + 1}}), pq.WriteFile("float.parquet", []floatRow{{1.5}}),
	); err != nil {
		t.Fatal(err)
	}
	const job = "order: V\noutput: {format: csv}"
	runJobCases(t, []jobCase{
		{name: "exact", paths: "exact.parquet float.parquet", job: job, expected: "V | 1.5 | 9007199254740992"},
		{name: "inexact", paths: "float.parquet inexact.parquet", job: job, expectedError: "9007199254740993 has more digits"},
	})
}

func TestExplodeParquetMap(t *testing.T) {
	setUpInputs(t)
	type row struct{ M map[string]int64 }
	if err := pq.WriteFile("map.parquet", []row{{map[string]int64{"a": 1, "b": 2}}, {}, {map[string]int64{"a": 4}}}); err != nil {
		t.Fatal(err)
	}
	runJobCases(t, []jobCase{{
		name: "entries", paths: "map.parquet", job: "steps: [explode: {field: M}]\nkey: M.key\naggregate: {sum: sum(M.value)}\noutput: {format: csv}", expected: "M.key,sum | a,5 | b,2",
	}})
}
