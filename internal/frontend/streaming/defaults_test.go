//go:build unix

package streaming

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
)

// assertJobError runs a job, and expects an error that contains expected, or no
// error if expected is empty.
func assertJobError(t *testing.T, line string, config riffle.Config, expected string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, _, err := runJob(ctx, line, config)
	if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
		t.Errorf("%s: got %v, expected %q", line, err, expected)
	}
}

func TestCheckVerifiesCombiner(t *testing.T) {
	formatScript := func(result string) string {
		return "#!/bin/sh\nawk '{ n[$1]++; s[$1] += $2 } END { for (k in n) print k \"\\t\" " + result + " }'\n"
	}
	enterTempDirectory(t, map[string]string{
		"in/1": "a\t1\nb\t0.1234567\n", "in/2": "a\t2\nb\t7.7654329\n", "in/3": "a\t3\na\t10\nb\t1.0000049\n",
		"sum": formatScript("s[k]"), "count": formatScript("n[k]"), "mean": formatScript("s[k] / n[k]"),
		"negate": formatScript("(0 - s[k])"), "square": formatScript("s[k] * s[k]"),
		"pid": "#!/bin/sh\ncat; echo $$\n",
	})
	for options, expected := range map[string]string{
		"-combiner sum -reducer sum": "",
		"-combiner cat":              "",
		"-combiner sum -reducer sum -numReduceTasks 2 -partitioner 'tr ab 10'": "",
		"-combiner uniq -reducer uniq":                                         "",
		"-combiner count -reducer count":                                       `key "a" with value "4" without it, but key "a" with value "1" when it runs once`,
		"-combiner mean -reducer mean":                                         `key "a" with value "3" when it runs in two map tasks`,
		"-combiner negate -reducer square":                                     "",
		"-combiner sum":                                                        `the combiner "sum" changes the result`,
		"-combiner true -reducer cat":                                          "no further record",
		"-combiner cat -reducer pid":                                           "different results for the same input",
	} {
		assertJobError(t, "-mapper cat "+options, riffle.Config{Check: true}, expected)
	}
}

func TestEqualWithinTolerance(t *testing.T) {
	for values, expected := range map[[2]string]bool{
		{"x 0.3", "x 0.30000000000000004"}: true,
		{"1000000001", "1000000002"}:       false,
		{"1.5", "1.6"}:                     false,
		{"x 1.5", "y 1.5"}:                 false,
	} {
		if equalWithinTolerance(values[0], values[1]) != expected {
			t.Errorf("%q: expected %v", values, expected)
		}
	}
}

func TestEndlessOutputFails(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"in":       "a\t1\nb\t2\n",
		"slow":     "#!/bin/sh\nwhile echo 0; do sleep 0.05; done\n",
		"line":     "#!/bin/sh\nyes 0 | tr -d '\\n'\n",
		"wide":     "#!/bin/sh\nyes " + strings.Repeat("x", 4000) + "\n",
		"counters": "#!/bin/sh\nawk 'BEGIN { for (;;) print \"reporter:counter:g,\" i++ \",1\" }' >&2\n",
	})
	const partitioner = "-mapper cat -numReduceTasks 2 -partitioner "
	const discardOutput = " -outputformat NullOutputFormat"
	for line, expected := range map[string]string{
		partitioner + "'yes 0'":                      "printed more than 4 lines for 4 keys",
		partitioner + "slow":                         "printed more than 4 lines for 4 keys",
		partitioner + "yes":                          `printed "y" for the key "a"`,
		partitioner + "line":                         "one partition number on each line",
		partitioner + "'echo 0'":                     "printed 1 lines for 4 keys",
		"-mapper cat -combiner yes":                  "a combiner must shrink its input",
		"-mapper line":                               "longer than the limit",
		"-mapper cat -reducer line":                  "longer than the limit",
		"-mapper wide -reducer NONE" + discardOutput: "read none of its input",
		"-mapper cat -reducer wide" + discardOutput:  "read none of its input",
		"-mapper counters":                           "counters; print",
	} {
		assertJobError(t, line, riffle.Config{Memory: 128 << 20}, expected)
	}
}

func TestLargeFiniteOutputSucceeds(t *testing.T) {
	generate := fmt.Sprintf("yes %s | head -c %d\n", strings.Repeat("x", 4000), maxOutputBeforeRead+1<<20)
	enterTempDirectory(t, map[string]string{"in": "a\nb\n", "generate": "#!/bin/sh\n" + generate, "expand": "#!/bin/sh\nread name\n" + generate})
	const options = " -reducer NONE -outputformat NullOutputFormat"
	assertJobError(t, "-mapper expand"+options, riffle.Config{}, "")
	assertJobError(t, "-mapper generate -D "+stopEarlyKey+"=0"+options, riffle.Config{}, "")
}

func TestMaskedCrashFails(t *testing.T) {
	for _, lineCount := range []int{3, 100_000} {
		enterTempDirectory(t, map[string]string{
			"in":    strings.Repeat("k\tv\n", lineCount),
			"crash": "#!/bin/sh\n(read line; echo $line; echo invalid value >&2; exit 1) | cat\n",
		})
		for _, line := range []string{"-mapper crash", "-mapper cat -combiner crash", "-mapper cat -reducer crash"} {
			assertJobError(t, line, riffle.Config{}, "of its input unread")
		}
		assertJobError(t, "-mapper cat -reducer 'head -n 1'", riffle.Config{}, "")
	}
}

func TestPartitionIgnoresLaterFields(t *testing.T) {
	for _, separator := range []string{"::", "<->", "§"} {
		for fieldCount := 1; fieldCount <= 6; fieldCount++ {
			for _, firstField := range []int{1, fieldCount} {
				options := fmt.Sprintf("-k%d,%d", firstField, fieldCount)
				fields, _, err := parseKeyFields(options, separator)
				prefix := strings.Repeat("abc"+separator, fieldCount)
				if err != nil || fields.hash(prefix+"xxxx") != fields.hash(prefix+"yyyy") {
					t.Errorf("%s with separator %q: the hash depends on the next field (error %v)", options, separator, err)
				}
			}
		}
	}
}
