package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestTableVerifier(t *testing.T) {
	const reference = "k,v\n\"a,b\",1.5\nc,2\n,\n"
	for _, c := range []struct {
		name, engine  string
		isOrdered     bool
		actual        string
		expectedError string
	}{
		{"other order, quotes and digits", "riffle", false, "K,V\n,\n\"c\",2.0000000000001\n\"a,b\",15e-1\n", ""},
		{"other order of an ordered result", "riffle", true, "k,v\nc,2\n\"a,b\",1.5\n,\n", "row order"},
		{"missing row", "riffle", false, "k,v\n\"a,b\",1.5\nc,2\n", "expected 3 rows"},
		{"other key", "riffle", false, "k,v\n\"a,b\",1.5\nd,2\n,\n", "exact fields"},
		{"swapped floats", "riffle", false, "k,v\n\"a,b\",2\nc,1.5\n,\n", "floats"},
		{"rounded by Riffle", "riffle", false, "k,v\n\"a,b\",1.500001\nc,2\n,\n", "floats"},
		{"rounded by a peer", "polars", false, "k,v\n\"a,b\",1.500001\nc,2\n,\n", ""},
		{"NaN", "polars", false, "k,v\n\"a,b\",NaN\nc,2\n,\n", "floats"},
		{"zero for null", "riffle", false, "k,v\n\"a,b\",1.5\nc,2\n,0\n", "nulls"},
		{"extra field", "riffle", false, "k,v\n\"a,b\",1.5\nc,2,3\n,\n", "expected 2 fields"},
		{"missing field", "riffle", false, "k,v\n\"a,b\",1.5\nc\n,\n", "expected 2 fields"},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := tableVerifier{shape: resultShape{"ef", c.isOrdered}}
			if err := v.check("duckdb", files{"p": reference}.write(t)); err != nil {
				t.Fatal(err)
			}
			err := v.check(c.engine, files{"p": c.actual}.write(t))
			if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("got %v, expected error %q", err, c.expectedError)
			}
		})
	}
}

func TestTableVerifierFindsOneFloatAmongManyBlocks(t *testing.T) {
	var rows strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&rows, "key%d,%d.25\n", i, i%100)
	}
	v := tableVerifier{shape: resultShape{"ef", true}}
	first, second, _ := strings.Cut(rows.String(), "key150000,0.25\n")
	for _, output := range []files{{"p": "k,v\n" + rows.String()}, {"p0": "k,v\n" + first, "p1": "k,v\nkey150000,0.250\n" + second}} {
		if err := v.check("riffle", output.write(t)); err != nil {
			t.Fatal(err)
		}
	}
	if err := v.check("riffle", files{"p": "k,v\n" + first + "key150000,0.251\n" + second}.write(t)); err == nil {
		t.Error("expected an error for 0.251 instead of 0.25")
	}
}

func TestGroupTargets(t *testing.T) {
	var r report
	for name, peerSeconds := range map[string]float64{"slow": 1, "fast": 9} {
		r.Results = append(r.Results, result{Group: "table-csv", Workload: name, Entries: []entry{
			{Engine: "riffle", Seconds: []float64{1}}, {Engine: "polars", Seconds: []float64{peerSeconds}}, {Engine: "duckdb", Seconds: []float64{20}},
		}})
	}
	var table bytes.Buffer
	r.printTargets(&table)
	const expected = `
| table-csv | minimum 1.2× as fast as the fastest peer | 1.00× (slow) | **no** |
| table-csv | geometric mean 2× as fast as the fastest peer | 3.00× (2 of 2 workloads) | yes |
`
	if !strings.Contains(table.String(), expected) {
		t.Errorf("got\n%s\nexpected the rows%s", &table, expected)
	}
}
