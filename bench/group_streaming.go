package main

import (
	"bytes"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// Hadoop Streaming jobs with cheap commands, beside the real streaming jar and
// mapper | sort | reducer.
var streaming = []workload{
	streamingJob("stream-cat", data.Records, "", "cat", "cat", bytes.Compare),
	streamingJob("stream-few", data.Clicks, "", "cut -f 5", "uniq -c", afterCount),
	streamingJob("stream-millions", data.Clicks, "", "cut -f 3", "uniq -c", afterCount),
	streamingJob("stream-weblog", data.Requests, "-D stream.num.map.output.key.fields=3 ", "cut -f 1,5,6", "uniq -c", afterCount),
	streamingJob("stream-decades", data.Years, "", "cut -c 1-4", "uniq -c", afterCount),
	streamingJob("stream-words", text250MB, "", `tr " " "\n"`, "uniq -c", afterCount),
}

var text250MB = data.Text.Resized("text-250MB.txt", 250*data.MB)

func streamingJob(name string, input data.Set, settings, mapper, reducer string, sorted order) workload {
	args := settings + "-input $IN -output $OUT -mapper " + quote(mapper) + " -reducer " + quote(reducer)
	return workload{
		name: name, input: input, expect: expectation{order: sorted, exact: true, trailingTab: true},
		targets: []target{requireSpeedup("riffle", "hadoop", 8), requireSpeedup("riffle", "coreutils", 1.5)},
		engines: []engine{
			command("streaming " + args),
			coreutils(mapper + " <$IN | " + gnuSort + "| " + reducer),
			hadoop("streaming", args),
		},
	}
}

// afterCount orders the lines of uniq -c.
func afterCount(a, b []byte) int {
	_, a, _ = bytes.Cut(bytes.TrimLeft(a, " "), []byte(" "))
	_, b, _ = bytes.Cut(bytes.TrimLeft(b, " "), []byte(" "))
	return bytes.Compare(a, b)
}
