package jobfile_test

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// lateContradictions has a last row that changes the type of every column but the first.
var lateContradictions = "id,zip,price,late\n" + strings.Repeat("1,12345,2,\n", 30_000) + "2,00501,2.25,true\n"

const (
	inferJSON         = "output: {format: jsonl, infer-types: true}\n"
	expectedFirstJSON = `{"id":1,"zip":"12345","price":2,"late":null}` + "\n"
	expectedLastJSON  = `{"id":2,"zip":"00501","price":2.25,"late":true}` + "\n"
)

func TestInferenceChecksEveryRow(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"late.csv": lateContradictions, "first.csv": "id,zip,price,late\n"})
	expected := strings.Repeat(expectedFirstJSON, 30_000) + expectedLastJSON
	for _, paths := range []string{"late.csv", "-", "first.csv -"} {
		for _, steps := range []string{"", "order: id\n", "skip-bad: true\n"} {
			config := newConfig(paths)
			config.Stdin = strings.NewReader(lateContradictions)
			if got, err := runJob(t, inferJSON+steps, config); got != expected || err != nil {
				t.Errorf("%s, %q: got %.100q, %v", paths, steps, got, err)
			}
		}
		var stdout strings.Builder
		job, config := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\n" + inferJSON)}, newConfig(paths)
		config.Stdin, config.Output, config.Stdout = strings.NewReader(lateContradictions), "-", &stdout
		err := job.Resolve(t.Context(), config)
		if err == nil {
			_, err = job.Run(t.Context(), config)
		}
		if stdout.String() != expected || err != nil {
			t.Errorf("%s to standard output: got %.100q, %v", paths, stdout.String(), err)
		}
	}
}

func TestClusterTasksGetExactTypes(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"late.csv": lateContradictions})
	var shipped bytes.Buffer
	var stdout strings.Builder
	client, task := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\n" + inferJSON), IsOnCluster: true}, new(jobfile.Job)
	config := riffle.Config{Inputs: []string{"late.csv"}, Output: "-", Stdout: &stdout}
	if err := client.Resolve(t.Context(), config); err != nil {
		t.Fatal(err)
	} else if err = gob.NewEncoder(&shipped).Encode(client); err != nil {
		t.Fatal(err)
	} else if err = gob.NewDecoder(&shipped).Decode(task); err != nil {
		t.Fatal(err)
	}
	if _, err := task.Run(t.Context(), config); err != nil || !strings.HasPrefix(stdout.String(), expectedFirstJSON) || !strings.HasSuffix(stdout.String(), expectedLastJSON) {
		t.Errorf("got %.100q, %v", stdout.String(), err)
	}
}

func TestInferenceSeesOnlyTheResult(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"a.csv": "n,code\n" + strings.Repeat("1,x\n", 30_000) + "2,7\n"})
	for job, expected := range map[string]string{
		"order: n desc\nlimit: 1":                                   `{"n":2,"code":7}`,
		"steps: [filter: n > 1]":                                    `{"n":2,"code":7}`,
		"input: {columns: {n: text}}\nsteps: [filter: code == '7']": `{"n":"2","code":7}`,
		"input: {empty: [x]}\ndistinct: true":                       `{"n":1,"code":null}` + "\n" + `{"n":2,"code":7}`,
	} {
		if got, err := runJob(t, inferJSON+job, newConfig("a.csv")); got != expected+"\n" || err != nil {
			t.Errorf("%s: got %q, %v", job, got, err)
		}
	}
}

func TestDescribeAgreesWithInferredParquet(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"late.csv": lateContradictions, "header.csv": "a,b\n"})
	const describe = "describe: true\noutput: {format: csv}\n"
	const header = "column,type,rows,nulls,distinct,min,max\n"
	expected := header + "id,int,30001,0,2,1,2\nzip,text,30001,0,2,00501,12345\nprice,decimal,30001,0,2,2,2.25\nlate,bool,30001,30000,1,true,true\n"
	if _, err := runJob(t, "output: {format: parquet, infer-types: true}", newConfig("late.csv")); err != nil {
		t.Fatal(err)
	} else if err = (storage.Local{}).Rename(t.Context(), "out", "typed"); err != nil {
		t.Fatal(err)
	}
	for path, expected := range map[string]string{"late.csv": expected, "typed": expected, "header.csv": header + "a,text,0,0,0,,\nb,text,0,0,0,,\n"} {
		config := newConfig(path)
		config.SplitSize = 64 << 10
		if got, err := runJob(t, describe, config); got != expected || err != nil {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
}

func TestOrderFromPipeIsCorrected(t *testing.T) {
	t.Chdir(t.TempDir())
	var input strings.Builder
	input.WriteString("v\n" + strings.Repeat("5\n", 40_000))
	for n := range 50_000 {
		fmt.Fprintf(&input, "word%d\n", n)
	}
	config := newConfig("-")
	config.Stdin = strings.NewReader(input.String())
	if got, err := runJob(t, "order: v desc\nlimit: 1", config); got != "v\nword9999\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
