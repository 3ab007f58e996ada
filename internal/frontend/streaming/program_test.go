//go:build unix

package streaming

import (
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/memory"
)

func TestLayeredKeysWithPartitionerCommand(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"in":        "9\ta\n10\x00\tb\n9\tc\n100\td\n",
		"second":    "#!/bin/sh\nsed 's/.*/1/'\n",
		"aggregate": "#!/bin/sh\nwhile read k v; do printf 'UniqValueCount:n\\t%s\\nStringValueMax:max\\t%s\\n' $v $v; done\n",
	})
	const partitioner = " -numReduceTasks 2 -partitioner second"
	const order = " -D " + comparatorKey + "=" + keyFieldComparator + " -D " + sortOptionsKey + "=-k1,1nr"
	for _, reducer := range []string{"", " -reducer cat"} {
		assertOutput(t, "-mapper cat"+reducer+order+partitioner, "|100\td\n10\x00\tb\n9\ta\n9\tc\n|")
	}
	assertOutput(t, "-mapper aggregate -reducer aggregate"+partitioner, "|max\td\nn\t4\n|")
}

func TestReservationsAreReleased(t *testing.T) {
	enterTempDirectory(t, map[string]string{"in": "k\t" + strings.Repeat("x", 1<<20) + "\n", "fail": "#!/bin/sh\ncat; exit 1\n"})
	pool := memory.NewBudget(0, 0).Pool
	for line, expectedError := range map[string]string{
		"-mapper cat -combiner cat -reducer cat": "",
		"-mapper fail -combiner cat":             "status 1",
		"-mapper cat -combiner fail":             "status 1",
		"-mapper cat -reducer fail":              "status 1",
	} {
		usedBefore := pool.Used()
		assertJobError(t, line, riffle.Config{}, expectedError)
		if leakedBytes := pool.Used() - usedBefore; leakedBytes != 0 {
			t.Errorf("%s: %d bytes are still reserved", line, leakedBytes)
		}
	}
}
