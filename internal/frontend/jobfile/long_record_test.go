package jobfile_test

import (
	"fmt"
	"strings"
	"testing"
)

// A long quoted field whose lines look like rows contradicts table.Options.AssumesShortRecords.
func TestSplitInsideLongQuotedField(t *testing.T) {
	rows := strings.Repeat("a,1\n", 30_000)
	setUpFiles(t, map[string]string{"long.csv": "k,v\n" + rows + "b,\"" + strings.Repeat("c,2\n", 100_000) + "\"\n" + rows, "short.csv": "k,v\n" + rows + "b,2\n" + rows})
	for _, path := range []string{"long.csv", "short.csv"} {
		for _, splitSize := range []int64{30_000, 250_000, 1 << 30} {
			for _, skipBad := range []bool{false, true} {
				config := newConfig(path)
				config.SplitSize = splitSize
				got, err := runJob(t, fmt.Sprintf("skip-bad: %t\nkey: k\naggregate: {n: count()}", skipBad), config)
				if expected := "k,n\na,60000\nb,1\n"; got != expected || err != nil {
					t.Errorf("%s at split size %d: got %q, %v, expected %q", path, splitSize, got, err, expected)
				}
			}
		}
	}
}
