package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestEmptyValueGoesToHiveDefaultPartition(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{
		"in.csv":   "k,n\n,1\n\"\",2\n",
		"in.jsonl": `{"k":null,"n":1}` + "\n" + `{"n":2}` + "\n",
	})
	const directory = "k=__HIVE_DEFAULT_PARTITION__/"
	for _, path := range []string{"in.csv", "in.jsonl"} {
		for _, column := range columnTypes {
			for _, key := range []string{"k", "k desc", "[k, n]"} {
				job := fmt.Sprintf("key: %s\npartition: {folders: k}\nthen: [select: n]\noutput: {format: text}\n", key)
				if column.declaration != "" {
					job += "input: {columns: {k: " + column.declaration + "}}"
				}
				_, err := runJob(t, job, newConfig(path))
				files := storagetest.Files(t, storage.Local{}, "out")
				if actual := strings.Fields(files[directory+"part-r-00000"]); fmt.Sprint(actual) != "[1 2]" || err != nil {
					t.Errorf("%s, %s, key %s: expected both rows in %s, got %q, %v", path, column.name, key, directory, files, err)
				}
			}
		}
	}
}
