package jobfile_test

import (
	"bytes"
	"strings"
	"testing"
)

// A last join renders each side in the mapper if the output has left fields and then right ones.
func TestLastJoinRendersEachSide(t *testing.T) {
	setUpFiles(t, map[string]string{
		"left.csv":  "k,a\nz,5\ny,\"q\"\"\"\nx,\n,4\nx,\"1,2\"\nw,\n",
		"right.csv": "k,b,c\nx,,\ny,\"line\nbreak\",7\n,8,8\nx,9,\nv,0,0\n",
	})
	for _, test := range []struct {
		joinType, fields, format string
		isSplit                  bool
		expected                 string
	}{
		{"inner", "k, a, b", "csv", true, "k,a,b\nx,,\nx,,9\nx,\"1,2\",\nx,\"1,2\",9\ny,\"q\"\"\",\"line\nbreak\"\n"},
		{"left", "a, c, b", "csv", true, "a,c,b\n4,,\n\"\",,\n\"\",,\n,,9\n\"1,2\",,\n\"1,2\",,9\n\"q\"\"\",7,\"line\nbreak\"\n5,,\n"},
		{"inner", "a, c", "tsv", true, "a\tc\n\"\"\t\n\"\"\t\n1,2\t\n1,2\t\n\"q\"\"\"\t7\n"},
		{"inner", "c, k", "csv", false, "c,k\n,x\n,x\n,x\n,x\n7,y\n"},
		{"inner", "k, c", "text", false, "x\t\nx\t\nx\t\nx\t\ny\t7\n"},
	} {
		for _, broadcastLimit := range []int64{0, 1 << 30} {
			var output, explanation bytes.Buffer
			config := newConfig("left.csv right.csv")
			config.Output, config.Stdout = "-", &output
			// The filter makes the right side the one to broadcast.
			job := resolveJob(t, "steps: [{join: {key: k, type: "+test.joinType+", steps: [filter: k != 'v']}}, {select: ["+test.fields+"]}]\noutput: {format: "+test.format+"}", config)
			job.BroadcastLimit = broadcastLimit
			if _, err := job.Run(t.Context(), config); err != nil || output.String() != test.expected {
				t.Errorf("%+v with BroadcastLimit %d: got %v and %q", test, broadcastLimit, err, &output)
			}
			if err := job.Explain(config, &explanation); err != nil || strings.Contains(explanation.String(), "both sides, as output records") != test.isSplit {
				t.Errorf("%+v with BroadcastLimit %d: got %v and the plan\n%s", test, broadcastLimit, err, &explanation)
			}
		}
	}
}
