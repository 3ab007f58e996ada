//go:build linux

package cluster_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

var (
	firstVisitsCSV     = riffle.Named[string, int]("first", csv.Output{})
	firstVisitsParquet = riffle.Named[string, int]("first-parquet", parquet.Output{})
)

// newSessionsJob has a secondary sort, counters, rejections and a named output in its reducer.
func newSessionsJob(emitFirst func(*riffle.Context, string, int)) riffle.Job[string, visit] {
	return riffle.Job[string, visit]{
		Map: visits(byUser), SortValues: riffle.Descending(func(v visit) int { return v.Seconds / 100 }), Output: csv.Output{},
		Reduce: riffle.Reduce(func(c *riffle.Context, user string, values iter.Seq[visit], emit func(string, int)) error {
			if strings.HasSuffix(user, "7") {
				return riffle.Reject(fmt.Errorf("the user ends in %d", 7))
			}
			index := 0
			for v := range values {
				if index++; index == 1 && user > "u2" {
					emitFirst(c, user, v.Seconds)
				}
				emit(user+v.Page, index)
			}
			c.Count("sessions", "users", 1)
			return nil
		}),
	}
}

func init() {
	sessions := newSessionsJob(firstVisitsCSV.Emit)
	jobs["sessions"], jobs["sessions-named-parquet"] = sessions, newSessionsJob(firstVisitsParquet.Emit)
	jobs["sessions-sorted"] = riffle.Job[string, int]{
		Partition: riffle.TotalOrder[string](3),
		Map: riffle.After(sessions, func(_ *riffle.Context, key string, index int, emit func(string, int)) error {
			emit(key, index)
			return nil
		}),
	}
	jobs["directories"] = riffle.Job[string, visit]{
		Map: visits(byUser), Folders: []riffle.Folder[string]{{Column: "length", Value: func(user string) string { return strconv.Itoa(len(user)) }}},
	}
	countBy := func(getKey func(visit) string) riffle.Runner {
		return riffle.Job[string, int]{Combine: riffle.Sum[int], Map: visits(func(_ *riffle.Context, v visit, emit func(string, int)) { emit(getKey(v), 1) })}
	}
	jobs["few-keys"] = countBy(func(v visit) string { return strconv.Itoa(v.Seconds % 100) })
	jobs["many-keys"] = countBy(func(v visit) string { return fmt.Sprint(v) })
	jobs["parquet"] = riffle.Job[string, int]{Output: parquet.Output{}, Map: visits(func(_ *riffle.Context, v visit, emit func(string, int)) { emit(fmt.Sprint(v), 1) })}
	jobs["whole-partition"] = riffle.Job[string, visit]{
		Map: visits(byUser),
		Reduce: riffle.ReduceTask(func(_ *riffle.Context, groups iter.Seq2[string, iter.Seq[visit]], emit func(string, int)) error {
			index := 0
			for user := range groups {
				index++
				emit(user, index)
			}
			return nil
		}),
	}
	jobs["map-only-csv"] = riffle.Job[string, int]{MapOnly: true, Output: csv.Output{}, Map: visits(func(c *riffle.Context, v visit, emit func(string, int)) { emit(v.User, v.Seconds) })}

	// The sort has a single key, which only the input position can divide.
	p := pipeline.New()
	byConstant := pipeline.KeyBy(pipeline.Read(p, "visits", text.Lines{}), func(string) int { return 0 })
	pipeline.Write(pipeline.Map(byConstant.Sort(), func(pair pipeline.Pair[int, string]) string { return pair.Value }), "sorted", text.Output{})
	jobs["hot-key"] = p
}

// getMaxTaskCounts returns the most maps and the most reduces of any job that the mock ran.
func (c *client) getMaxTaskCounts() (mapCount, reduceCount int) {
	for _, match := range regexp.MustCompile(`inputdir</name><value>([^<]*)|-numReduceTasks (\d+)`).FindAllStringSubmatch(c.mockLog(), -1) {
		if mapCount = max(mapCount, 1+strings.Count(match[1], "file:")); match[2] != "" {
			reduceCount = max(reduceCount, must(strconv.Atoi(match[2])))
		}
	}
	return mapCount, reduceCount
}

func TestLargePartitionIsDivided(t *testing.T) {
	for _, test := range []struct{ command, fault string }{
		{"sessions in out", "repeat"}, {"sessions --compress=gzip in out", ""}, {"sessions-sorted in out", ""},
		{"directories in out", ""}, {"many-keys in out", ""}, {"many-keys in/b a.gz out", ""}, {"hot-key in out", ""},
	} {
		t.Run(test.command, func(t *testing.T) {
			c, args := newMocked(t, test.fault), strings.Fields(test.command)
			var compressed bytes.Buffer
			w := gzip.NewWriter(&compressed)
			must(w.Write(must(os.ReadFile(c.path("in/a")))))
			check(w.Close())
			c.put(map[string]string{"a.gz": compressed.String()})
			c.yarn(args...).succeeds().mustEqual(t, c.local(args...).succeeds())
			if _, reduceCount := c.getMaxTaskCounts(); reduceCount < 2 {
				t.Errorf("expected several reduces, got %d", reduceCount)
			}
		})
	}
}

func TestUndividedPartitionWarnsIfLarge(t *testing.T) {
	for _, test := range []struct{ command, expectedWarning string }{
		{"few-keys", ""},
		{"parquet", "files of its output format cannot be joined"},
		{"whole-partition", "its reducer takes a whole partition"},
		{"sessions -Driffle.client.max.bytes=0", "its mapper cannot run in the client to sample keys"},
		{"sessions-named-parquet", `files of the named output \\?"first-parquet\\?" cannot be joined, so it runs again`},
	} {
		t.Run(test.command, func(t *testing.T) {
			c, args := newMocked(t, ""), strings.Fields(test.command+" in out")
			p := c.yarn(args...)
			p.succeeds().mustEqual(t, c.local(args...).succeeds())
			warning := regexp.MustCompile("reduces in one task, because " + test.expectedWarning + `.* pass --partitions \d+`)
			if warning.MatchString(p.stderr.String()) != (test.expectedWarning != "") {
				t.Errorf("expected the warning %q, got:\n%s", test.expectedWarning, &p.stderr)
			}
			if log := c.mockLog(); !strings.HasPrefix(log[strings.LastIndex(log, "-numReduceTasks"):], "-numReduceTasks 1 ") {
				t.Errorf("expected one reduce, got:\n%s", log)
			}
		})
	}
}

func TestSingleFileIsJoined(t *testing.T) {
	for _, test := range []struct{ command, output string }{{"map-only-csv", "out.csv"}, {"many-keys", "out.txt.gz"}} {
		t.Run(test.command, func(t *testing.T) {
			c := newMocked(t, "repeat")
			readOutput := func(p *process) []byte {
				if <-p.ended; !p.cmd.ProcessState.Success() {
					t.Fatal(p.stderr.String())
				}
				return must(os.ReadFile(p.outputPath()))
			}
			actual := readOutput(c.yarn(test.command, "in", test.output))
			if expected := readOutput(c.local(test.command, "in", "local-"+test.output)); !bytes.Equal(actual, expected) {
				t.Errorf("expected %d bytes, %.80q; got %d, %.80q", len(expected), expected, len(actual), actual)
			}
			if mapCount, reduceCount := c.getMaxTaskCounts(); mapCount < 2 || reduceCount == 1 {
				t.Errorf("expected several writers, got %d maps and %d reduces", mapCount, reduceCount)
			}
		})
	}
}
