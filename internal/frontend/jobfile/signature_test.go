package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestFormatIsDetectedBySignature(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{"keys.csv": "key\na\n", "archive": "PK\x03\x04\x14\x00"}
	for name, out := range map[string]format.Output{"table": parquet.Output{}, "table.csv": parquet.Output{}, "pairs": seqfile.Output{}} {
		var err error
		if files[name], err = inputtest.Write(out, []string{"a"}, []string{"b"}); err != nil {
			t.Fatal(err)
		}
	}
	storagetest.Put(t, storage.Local{}, ".", files)
	const copied = "key,value\na,b\n"
	for _, c := range []struct{ path, stdin, job, expected string }{
		{"table", "", "", copied},
		{"table.csv", "", "", copied},
		{"pairs", "", "", copied},
		{"-", "pairs", "", copied},
		{"keys.csv", "", "steps: [lookup: {file: table, key: key}]", copied},
		{"-", "table", "", "standard input: a Parquet file is read from its end"},
		{"table", "", "input: {format: csv}", "table: this is a Parquet file, not text"},
		{"pairs", "", "input: {format: lines}", "pairs: this is a SequenceFile, not text"},
		{"archive", "", "", "archive: this is a zip archive, not text; extract it"},
	} {
		got, err := runJob(t, "output: {format: csv}\n"+c.job, riffle.Config{Inputs: []string{c.path}, Stdin: strings.NewReader(files[c.stdin])})
		if got != c.expected && !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
