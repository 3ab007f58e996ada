package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/internal/storagetest"
)

func compressGzip(t *testing.T, text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, err := io.WriteString(w, text)
	storagetest.Check(t, errors.Join(err, w.Close()))
	return buffer.String()
}

func TestGetmergeText(t *testing.T) {
	for _, c := range []struct {
		name, extension, flags  string
		parts                   []string
		expected, expectedError string
	}{
		{name: "header", extension: ".csv", parts: []string{"", "k,v\n", "k,v\na,1\n", "k,v\nb,2\n"}, expected: "k,v\na,1\nb,2\n"},
		{name: "saved by hand", extension: ".CSV", parts: []string{"k,v\na,1", "\ufeff\r\n\"K\", v\r\nb,2\r\n"}, expected: "k,v\na,1\nb,2\r\n"},
		{name: "line break in header", extension: ".csv", parts: []string{"\"k\nk\",v\na,1\n", "\"k\nk\",v\nb,2\n"}, expected: "\"k\nk\",v\na,1\nb,2\n"},
		{name: "compressed", extension: ".tsv.gz", parts: []string{compressGzip(t, "k\tv\na\t1\n"), compressGzip(t, "k\tv\nb\t2\n")}, expected: "k\tv\na\t1\nb\t2\n"},
		{name: "headerless", extension: ".csv", parts: []string{"a,1\n", "b,2\n"}, expected: "a,1\nb,2\n"},
		{name: "equal data rows", extension: ".csv", parts: []string{"a,1\nb,2\n", "a,1\n"}, expectedError: "--no-header"},
		{name: "all text", extension: ".csv", parts: []string{"a,x\nb,y\n", "a,x\nc,z\n"}, expected: "a,x\nb,y\nc,z\n"},
		{name: "all text in one column", extension: ".tsv", parts: []string{"name\n", "name\nb\n", "name\nc\n"}, expected: "name\nb\nc\n"},
		{name: "empty column name", extension: ".csv", parts: []string{",k\n0,a\n", ",k\n1,b\n"}, expected: ",k\n0,a\n1,b\n"},
		{name: "years as column names", extension: ".csv", parts: []string{"k,2020,2021\na,1,2\n", "k,2020,2021\nb,3,4\n"}, expected: "k,2020,2021\na,1,2\nb,3,4\n"},
		{name: "first row recurs", extension: ".csv", parts: []string{"a,x\na,y\n", "a,x\nc,z\n"}, expectedError: "--header"},
		{name: "padded title", extension: ".csv", parts: []string{"Sales,,\nk,v,w\na,1,2\n", "Sales,,\nk,v,w\nb,3,4\n"}, expectedError: "--header"},
		{name: "declared data", extension: ".csv", flags: "--no-header", parts: []string{"k,v\na,1\n", "k,v\n"}, expected: "k,v\na,1\nk,v\n"},
		{name: "declared header", flags: "--header", parts: []string{"a,x\nb,y\n", "a,x\nc,z\n"}, expected: "a,x\nb,y\nc,z\n"},
		{name: "other columns", extension: ".csv", parts: []string{"k,v\na,1\n", "k,w\nb,2\n"}, expectedError: "headers differ"},
		{name: "other order", extension: ".csv", parts: []string{"k,v\na,x\n", "v,k\ny,b\n"}, expectedError: "headers differ"},
		{name: "JSON lines", extension: ".jsonl", parts: []string{"{}", "{}\n"}, expected: "{}\n{}\n"},
		{name: "plain text", parts: []string{"k\tv\na\t1\n", "k\tv\n"}, expected: "k\tv\na\t1\nk\tv\n"},
		{name: "SequenceFile", parts: []string{"SEQ\x06a", "SEQ\x06b"}, expectedError: "riffle fs text"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newFSSession(t, t.TempDir())
			for i, content := range c.parts {
				s.put("@", map[string]string{fmt.Sprintf("part-r-%05d%s", i, c.extension): content})
			}
			if c.expectedError != "" {
				s.fails("getmerge @ ~/all.txt", c.expectedError)
				s.holds("~", nil)
				return
			}
			s.prints("getmerge "+c.flags+" @ ~/all.txt", "")
			s.holds("~", map[string]string{"all.txt": c.expected})
			s.prints("getmerge "+c.flags+" @ ~/all.txt.zst", "")
			s.prints("text ~/all.txt.zst", c.expected)
		})
	}
}

func TestGetmergeRefusesToLoseData(t *testing.T) {
	s := newFSSession(t, t.TempDir())
	s.put("@", map[string]string{"k=a/part.csv": "v\n1\n", "k=b/part.csv": "v\n2\n"})
	s.fails("getmerge @ -", "the column k is only in the directory names")
	s.put("~", map[string]string{"_SUCCESS": "", "part-00000": "a\n", "part-00001": "b\n"})
	s.fails("getmerge ~/part-00000 ~/part-00001", "would be replaced")
}

func TestGetmergeParquet(t *testing.T) {
	type row struct {
		ID   int64
		Name string `parquet:",dict,snappy"`
		Note string `parquet:",optional"`
	}
	s := newFSSession(t, t.TempDir())
	var expected []row
	for i, rowCount := range []int{250, 0, 1, 120} {
		start := len(expected)
		for range rowCount {
			expected = append(expected, row{ID: int64(len(expected)), Name: fmt.Sprint(i, len(expected)%7)})
		}
		storagetest.Check(t, parquet.WriteFile(s.paths.Replace(fmt.Sprint("@/part-", i)), expected[start:], parquet.MaxRowsPerRowGroup(100)))
	}
	s.prints("getmerge @ ~/all.parquet", "")
	if got, err := parquet.ReadFile[row](s.paths.Replace("~/all.parquet")); err != nil || !slices.Equal(got, expected) {
		t.Errorf("expected %d rows, got %d, %v", len(expected), len(got), err)
	}
	storagetest.Check(t, parquet.WriteFile(s.paths.Replace("@/part-9"), []struct{ ID int32 }{{1}}))
	s.fails("getmerge @ ~/all.parquet", "schemas differ")
	s.put("@", map[string]string{"part-9": "PAR1\x15\x04\x15"})
	s.fails("getmerge @ ~/all.parquet", "part-9: truncated")
	s.put("@", map[string]string{"part-9": "text\n"})
	s.fails("getmerge @ ~/all.parquet", "one format")
}

func TestCopiesDoNotWidenPermissions(t *testing.T) {
	s := newFSSession(t, t.TempDir())
	s.put("@", map[string]string{"private/part": "a\n", "secret": "b\n", "public": "c\n", "old1": "", "old2": "", "old3": ""})
	for name, mode := range map[string]fs.FileMode{"private": 0o700, "secret": 0o600, "public": 0o644, "old1": 0o600, "old2": 0o600, "old3": 0o644} {
		storagetest.Check(t, os.Chmod(s.paths.Replace("@/"+name), mode))
	}
	for _, c := range []struct {
		command, target string
		expected        fs.FileMode
	}{
		{"put @/secret", "@/copy", 0o600}, {"get @/private", "@/directory", 0o700},
		{"getmerge @/public @/secret", "@/merged", 0o600}, {"getmerge @/private", "@/merged2", 0o600},
		{"put -f @/public", "@/old1", 0o600}, {"getmerge @/public", "@/old2", 0o600}, {"get -f @/secret", "@/old3", 0o600},
	} {
		s.prints(c.command+" "+c.target, "")
		info, err := os.Stat(s.paths.Replace(c.target))
		if storagetest.Check(t, err); info.Mode().Perm() != c.expected {
			t.Errorf("%s: expected mode %o, got %o", c.command, c.expected, info.Mode().Perm())
		}
	}
}
