//go:build integration && unix

package streaming

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/storage"
)

const (
	partitionerOptions = "-partitioner " + keyFieldPartitioner + " "
	comparatorOptions  = "-D mapred.output.key.comparator.class=" + keyFieldComparator + " "
	compressOptions    = "-D mapreduce.output.fileoutputformat.compress=true "
)

// Hadoop requires its generic options first. Each line reads "in" unless it says otherwise.
var commandLines = []string{
	"-mapper cat",
	"-mapper 'cut -f 1' -reducer 'uniq -c' -numReduceTasks 5",
	"-mapper 'cut -f 2,3' -reducer NONE -input in/a",
	"-numReduceTasks 3 -input in/a",
	"-D mapred.reduce.tasks=3 -mapper cat -reducer org.apache.hadoop.mapred.lib.IdentityReducer -input 'in/{a,b}' -input in/c.gz,in/a",
	"-files sum.awk#total -mapper 'cut -f 1,3' -combiner 'awk -f total' -reducer 'awk -f total' -numReduceTasks 2",
	"-Dstream.num.map.output.key.fields=2 -D num.key.fields.for.partition=1 -mapper cat -reducer cat -numReduceTasks 4 " + partitionerOptions,
	"-D stream.num.map.output.key.fields=3 -D mapreduce.partition.keypartitioner.options=-k2.2,2.3 -mapper cat -numReduceTasks 7 " + partitionerOptions,
	"-mapper cat -numReduceTasks 3 " + partitionerOptions,
	comparatorOptions + "-D stream.num.map.output.key.fields=3 -D 'mapred.text.key.comparator.options=-k3,3nr -k1,2' -mapper cat -reducer cat",
	comparatorOptions + "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=2 -D map.output.key.field.separator=. " +
		"-D 'mapreduce.partition.keycomparator.options=-k2,2n -k1,1r' -D mapred.text.key.partitioner.options=-k1,1 -mapper 'cut -f 2' -numReduceTasks 3 " + partitionerOptions,
	"-D stream.reduce.input.field.separator=:: -D stream.reduce.output.field.separator=. -D mapred.textoutputformat.separator=, -mapper cat -reducer sort -cmdenv LC_ALL=C",
	"-D stream.reduce.output=keyonlytext -mapper 'cut -f 1' -reducer 'cut -f 1'",
	"-D key.value.separator.in.input.line=. -inputformat KeyValueTextInputFormat -mapper cat -numReduceTasks 2",
	"-D mapreduce.input.lineinputformat.linespermap=150 -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -mapper 'sed -n 1p' -input in/a",
	"-D textinputformat.record.delimiter=. -mapper 'cut -c 1-2' -reducer uniq -input in/a",
	"-file functions.awk -mapper 'awk -f functions.awk' -reducer aggregate -numReduceTasks 2",
	"-mapper 'cut -f 1' -numReduceTasks 20 -lazyOutput -input in/b",
	"-mapper cat -reducer 'wc -l' -numReduceTasks 9 -input in/b",
	"-conf conf.xml -file env.sh -mapper env.sh -cmdenv GREETING=hello -jobconf my.other=2",
	"-archives scripts.tar#bin -mapper cat -reducer 'awk -f bin/sum.awk'",
	`-mapper "tr 'é.' '\r\t'" -input odd`,
	"-io rawbytes -mapper cat -reducer cat -numReduceTasks 3 -input in/a",
	"-io typedbytes -mapper cat -reducer cat -numReduceTasks 3 -input in/a",
	compressOptions + "-D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec -mapper cat -numReduceTasks 2",
	compressOptions + "-D mapred.output.compression.type=BLOCK -mapper cat -reducer cat -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat",
	"-inputformat SequenceFileAsTextInputFormat -mapper cat -input text_int.seq",
	"-inputformat org.apache.hadoop.mapred.SequenceFileInputFormat -io typedbytes -mapper cat -input text_int.seq",
}

func TestSameAsHadoop(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	lines := func(n int) (text string) {
		for range n {
			text += fmt.Sprintf("%s%d\t%d.%d.x\t%d\n", []string{"k", "é", "Z"}[r.IntN(3)], r.IntN(15), 100+r.IntN(9), r.IntN(20), r.IntN(200)-50)
		}
		return text
	}
	enterTempDirectory(t, map[string]string{
		"in/a": lines(400), "in/b": lines(4), "in/c": lines(50), "in/_hidden": "x\n", "odd": "\ufeffa.b\r\n\nxéy\rlast",
		"text_int.seq": string(must(os.ReadFile("../../../format/seqfile/testdata/text_int_block_gzip.seq"))),
		"sum.awk":      `{ n[$1] += $NF } END { for (k in n) print k "\t" n[k] | "LC_ALL=C sort" }`,
		"functions.awk": `BEGIN { split("LongValueSum LongValueMax LongValueMin DoubleValueSum StringValueMax StringValueMin UniqValueCount ValueHistogram", f) }
			{ for (i in f) print f[i] ":" $1 i "\t" $3 }`,
		"env.sh":   "#!/bin/sh\ncat >/dev/null; echo \"$map_input_file $mapreduce_task_ismap $mapreduce_job_reduces $GREETING $my_own $my_other\"\n",
		"conf.xml": "<configuration><property><name>my.own</name><value>a${mapreduce.job.reduces}</value></property><property><name>mapreduce.job.reduces</name><value>2</value></property></configuration>",
	})
	if out, err := exec.Command("sh", "-c", "gzip in/c && tar cf scripts.tar sum.awk").CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	for i, line := range commandLines {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if !strings.Contains(line, "-input ") {
				line += " -input in"
			}
			hadoopOutput, riffleOutput := t.TempDir()+"/out", t.TempDir()+"/out"
			cmd := exec.Command("hadoop", splitWords("streaming -D hadoop.tmp.dir="+t.TempDir()+" -D mapreduce.task.io.sort.mb=1 -D mapreduce.client.progressmonitor.pollinterval=20 "+line+" -output "+hadoopOutput)...)
			cmd.Env = append(os.Environ(), "HADOOP_OPTS=-XX:TieredStopAtLevel=1")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", line, err, out[max(len(out)-4000, 0):])
			}
			j, _, err := Parse(splitWords(line+" -output "+riffleOutput), func(string) int { return 0 })
			if err == nil {
				err = j.Resolve(t.Context(), storage.Local{}, 0)
			}
			if err == nil {
				_, err = j.Run(t.Context(), riffle.Config{})
			}
			if got, expected := readParts(riffleOutput), readParts(hadoopOutput); err != nil || len(expected) < 2 || !maps.EqualFunc(got, expected, slices.Equal) {
				t.Errorf("%s: %v\n got %.40q\nwant %.40q", line, err, got, expected)
			}
		})
	}
}

// readParts returns the lines of each file. Hadoop promises no order for one key's
// values, so neighbours with the same first field are sorted.
func readParts(dir string) map[string][]string {
	files := map[string][]string{}
	for _, path := range must(filepath.Glob(dir + "/[^.]*")) {
		data := must(os.ReadFile(path))
		var lines []string
		if codec := compress.ForPath(path); codec != nil {
			data = must(io.ReadAll(must(codec.NewReader(bytes.NewReader(data)))))
		}
		if lines = strings.SplitAfter(string(data), "\n"); bytes.HasPrefix(data, []byte("SEQ")) {
			lines = nil
			for _, r := range must(binarytest.Read(seqfile.Input[string, string]{}, data, binarytest.Pipe)) {
				lines = append(lines, r.Key+"\t"+r.Value)
			}
		}
		for start, end := 0, 0; start < len(lines); start = end {
			key, _, _ := strings.Cut(lines[start], "\t")
			for end++; end < len(lines) && strings.HasPrefix(lines[end], key+"\t"); end++ {
			}
			slices.Sort(lines[start:end])
		}
		files[filepath.Base(path)] = lines
	}
	return files
}
