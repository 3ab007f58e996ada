package jobfile_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

func TestPivotCases(t *testing.T) {
	setUpInputs(t)
	manyValues := "v\n"
	for i := range 1001 {
		manyValues += fmt.Sprintln(i)
	}
	storagetest.Put(t, storage.Local{}, ".", map[string]string{
		"long.csv": "k,m,v\na,10,1\na,9,2\nb,,4\na,10,8\n", "header.csv": "k,m,v\n", "many.csv": manyValues,
		"wide.csv": "k,x,y\na,1,2.5\nb,,3\n", "wide.jsonl": `{"k":"a","x":1,"y":"t"}` + "\n" + `{"k":"b","y":[1]}` + "\n",
		"columns.csv": strings.TrimSpace(strings.ReplaceAll(strings.TrimSpace(manyValues), "\n", ",c")) + "\n" + strings.Repeat("k"+strings.Repeat(",2", 1001)+"\n", 300),
	})
	const sum = "\naggregate: {s: sum(v)}"
	checkReshapeCases(t, []reshapeCase{
		{"long.csv", "key: k\npivot: m" + sum, "k,empty,9,10 | a,,2,9 | b,4,,", ""},
		{"long.csv", "pivot: k" + sum + "\nthen: [set: {all: a + b}]", "a,b,all | 11,4,15", ""},
		{"long.csv", "key: m desc\npivot: k\naggregate: {n: count(), h: sum(v) / 2}", "m,a_n,a_h,b_n,b_h | 9,1,1,0, | 10,2,4.5,0, | ,0,,1,2", ""},
		{"long.csv", "key: k\norder: v desc\npivot: {field: m, values: [10, 7], other: rest}\naggregate: {f: first(v)}", "k,10,7,rest | a,8,,2 | b,,,4", ""},
		{"long.csv", "stages:\n- {key: k, pivot: m, aggregate: {n: count()}}\n- {pivot: k, aggregate: {e: sum(empty)}}", "a,b | 0,1", ""},
		{"header.csv", "key: k\npivot: m" + sum, "k", ""},
		{"wide.jsonl", "pivot: k\naggregate: {l: list(y)}", `{"a":["t"],"b":[[1]]}`, ""},
		{"long.csv", "key: k\npivot: {field: m, values: [10, ~]}" + sum, "", `long.csv:3: column m has "9"`},
		{"long.csv", "key: k\npivot: m", "", "needs an aggregate"},
		{"long.csv", "key: k\npivot: {field: m, values: [k], other: x}" + sum, "", `two fields named "k"`},
		{"many.csv", "pivot: v" + sum, "", "limited to 1000 values"},

		{"wide.csv", "steps: [unpivot: {fields: [y, x]}]", "k,name,value | a,y,2.5 | a,x,1 | b,y,3 | b,x,", ""},
		{"wide.csv", "input: {columns: {x: int, y: decimal}}\nsteps: [unpivot: {except: k, empty: drop}]\noutput: {format: jsonl}",
			`{"k":"a","name":"x","value":1} | {"k":"a","name":"y","value":2.5} | {"k":"b","name":"y","value":3}`, ""},
		{"wide.jsonl", "steps: [unpivot: {except: k, empty: drop}]", `{"k":"a","name":"x","value":1} | {"k":"a","name":"y","value":"t"} | {"k":"b","name":"y","value":[1]}`, ""},
		{"columns.csv", "steps: [unpivot: {except: v}]\naggregate: {s: sum(value), d: distinct(name)}", "s,d | 600600,1001", ""},
		{"wide.csv", "steps: [unpivot: {except: k, name: k}]", "", `two fields named "k"`},
		{"wide.csv", "steps: [unpivot: {name: n}]", "", "either fields"},
		{"sales.csv", "input: {columns: {day: date, amount: decimal}}\nsteps: [unpivot: {fields: [day, amount]}]", "", "common type"},
	})
}

func TestPivotAndUnpivotMatchNaiveEvaluation(t *testing.T) {
	t.Chdir(t.TempDir())
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 23))
		vector.BatchSize = []int{3, 16, 1024}[seed%3]
		input, sums, months := "k,m,v\n", map[string]map[int]int{}, map[int]bool{}
		for range 1 + random.IntN(200) {
			key, month, value := fmt.Sprint("k", random.IntN(30)), random.IntN(14)-1, random.IntN(50)-25
			if sums[key] == nil {
				sums[key] = map[int]int{}
			}
			if months[month] = true; random.IntN(5) == 0 {
				input += fmt.Sprintf("%s,%d,\n", key, month)
				continue
			}
			input += fmt.Sprintf("%s,%d,%d\n", key, month, value)
			sums[key][month] += value
		}
		wide, long := "k", "k,name,value\n"
		for _, month := range slices.Sorted(maps.Keys(months)) {
			wide += fmt.Sprint(",", month)
		}
		for _, key := range slices.Sorted(maps.Keys(sums)) {
			wide += "\n" + key
			for _, month := range slices.Sorted(maps.Keys(months)) {
				cell := ""
				if sum, ok := sums[key][month]; ok {
					cell = strconv.Itoa(sum)
				}
				wide, long = wide+","+cell, long+fmt.Sprintf("%s,%d,%s\n", key, month, cell)
			}
		}
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": input})
		config := newConfig("in.csv")
		config.Workers, config.Memory = 1+random.IntN(4), 16<<20
		for then, expected := range map[string]string{"": wide + "\n", "then: [unpivot: {except: k}]": long} {
			if got, err := runJob(t, "key: k\npivot: m\naggregate: {s: sum(v)}\n"+then, config); got != expected || err != nil {
				t.Fatalf("seed %d: got %v\n%s\nexpected\n%s", seed, err, got, expected)
			}
		}
	}
}
