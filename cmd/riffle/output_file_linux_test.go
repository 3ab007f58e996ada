package main

import (
	"os"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
)

func TestBinaryOutputIsRefusedOnATerminal(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "id,city\n1,Paris\n", "job.yaml": "version: 1\noutput: {format: parquet}"})
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0) // on Linux, the master of a pseudoterminal is a terminal too
	storagetest.Check(t, err)
	defer terminal.Close()
	file, err := os.Create("redirected")
	storagetest.Check(t, err)
	defer file.Close()
	originalStdout := os.Stdout
	runWithStdout := func(stdout *os.File, line string) error {
		os.Stdout = stdout
		defer func() { os.Stdout = originalStdout }()
		_, err := runCommandLine(t, line+" -q in.csv -")
		return err
	}
	for line, format := range map[string]string{
		"convert --to parquet": "parquet", "convert --to avro": "avro", "convert --compress gzip": "gzip",
		"run job.yaml": "parquet", "sort --compress zstd": "zstd",
	} {
		expected := "not writing binary output (" + format + ") to a terminal; name an output file, or redirect standard output"
		if err := runWithStdout(terminal, line); err == nil || err.Error() != expected {
			t.Errorf("%s: got %v, expected %s", line, err, expected)
		}
		if err := runWithStdout(file, line); err != nil {
			t.Errorf("%s, redirected to a file: %v", line, err)
		}
	}
	if err := runWithStdout(terminal, "convert --to jsonl"); err != nil {
		t.Errorf("text on a terminal: %v", err)
	}
}
