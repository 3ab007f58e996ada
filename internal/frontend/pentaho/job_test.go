package pentaho

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/storage"
)

var (
	lineMapper   = formatChain(formatInput("String", "String"), formatOutput("value", "value"))
	offsetMapper = formatChain(formatInput("String", "String"), formatOutput("key", "value"))
)

// formatJob returns a job with a hop from START to e1, and from each entry to the next.
func formatJob(entries ...string) string {
	items, hops := []string{formatElements("name", "e0", "type", "SPECIAL", "start", "Y")}, []string{}
	for i, options := range entries {
		items = append(items, fmt.Sprintf("<name>e%d</name>%s", i+1, options))
		hops = append(hops, fmt.Sprintf("<from>e%d</from><to>e%d</to>", i, i+1))
	}
	return "<job>" + formatList("entries", "entry", items...) + formatList("hops", "hop", hops...) + "</job>"
}

// formatMapReduce returns an entry whose options, which are names and texts, precede the defaults.
func formatMapReduce(options ...string) string {
	return formatElements(append(options, "type", mapReduceType, "map_trans", "${Internal.Job.Filename.Directory}/map.ktr", "input_path", "in", "output_path", "out")...)
}

func formatProperty(name, text string) string {
	return formatMapReduce() + formatList("user_defined_list", "user_defined", formatElements("name", name, "value", text))
}

// translateFiles translates job, beside which mapper is map.ktr.
func translateFiles(t testing.TB, job, mapper string, options Options) (*Translation, error) {
	t.Helper()
	directory := t.TempDir()
	for name, content := range map[string]string{"job.kjb": job, "map.ktr": mapper} {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	options.JobPath = filepath.Join(directory, "job.kjb")
	return Translate(t.Context(), storage.Local{}, options)
}

// describeTranslation returns the paths, job files and notes of a translation, or its error.
func describeTranslation(translation *Translation, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var text bytes.Buffer
	for _, action := range translation.Actions {
		if fmt.Fprintf(&text, "%s: %v -> %s %s%s;", action.Name, action.Inputs, action.Output, action.Compression, action.AbsentPath); action.Copy != nil {
			fmt.Fprint(&text, *action.Copy)
		}
	}
	for _, action := range translation.Actions {
		if action.Document != nil {
			_ = (&jobfile.Job{Document: action.Document}).PrintYAML(&text)
		}
	}
	return text.String() + strings.Join(translation.Notes, "\n")
}

func TestJobOptions(t *testing.T) {
	ownPaths, second := Options{UsesJobPaths: true}, formatMapReduce("input_path", "out/part-*", "output_path", "final")
	deletion := func(path string) string {
		return formatStep("DELETE_FOLDERS", formatList("fields", "field", formatElements("name", path)))
	}
	addHop := func(job, options string) string {
		return strings.Replace(job, "<hops>", "<hops><hop>"+options+"</hop>", 1)
	}
	for _, test := range []struct {
		job      string
		options  Options
		expected string
	}{
		{formatJob(formatMapReduce("input_path", "a,b/{c,d}")), ownPaths, "[a b/{c,d}] -> out"},
		{formatJob(formatMapReduce("hdfs_hostname", "localhost", "hdfs_port", "9", "output_path", "s3://b/o")), ownPaths, "[hdfs://localhost:9/in] -> s3://b/o"},
		{formatJob(formatMapReduce("cluster_name", "main", "output_path", "hc://main/o")), ownPaths, "[hdfs:///in] -> hdfs:///o"},
		{formatJob(formatMapReduce("map_trans", `${Internal.Entry.Current.Directory}\map.ktr`)), ownPaths, "[in] -> out"},
		{formatJob(formatMapReduce("input_path", "${day}")), ownPaths, "undefined variable day; pass -D day=VALUE"},
		{formatJob(formatMapReduce("input_path", "${day}")), Options{}, "[${day}] -> out"},
		{formatJob(formatMapReduce("input_path", "%%java.io.tmpdir%%")), ownPaths, "[" + os.TempDir() + "]"},
		{formatJob(formatMapReduce("input_path", "%%day%%")), Options{Variables: variables{"day": "${a}", "a": "7"}}, "[7] -> out"},
		{formatJob(formatMapReduce("input_path", "${day}")), Options{Variables: variables{"dya": "7"}}, `unknown variable in -D "dya"`},
		{formatJob(formatMapReduce()), Options{Variables: variables{"mapreduce.job.queuename": "q"}}, "variable in -D"},
		{formatJob(formatMapReduce()), Options{Variables: variables{"mapreduce.job.queuename": "q"}, IsOnCluster: true}, "[in] -> out"},
		{formatJob(formatMapReduce("num_reduce_tasks", "4")), Options{}, "parts: 4"},
		{formatJob(formatMapReduce("num_reduce_tasks", "4")), Options{PartitionCount: 5}, "parts: 5"},
		{formatJob(formatMapReduce("num_reduce_tasks", "4")), Options{Partition: "{modulo: len(key)}"}, "{modulo: len(key), parts: 4}"},
		{formatJob(formatMapReduce()), Options{Partition: "{modulo: len(key), parts: 2}", PartitionCount: 3}, "parts: 3}"},
		{formatJob(formatMapReduce()), Options{Partition: "{module: key}"}, "error: --partition: "},
		{formatJob(formatMapReduce()), Options{Partition: "null"}, "error: --partition: "},
		{formatJob(formatMapReduce("num_reduce_tasks", "0")), Options{Partition: "{parts: 2}"}, "--partition has no effect"},
		{formatJob(formatMapReduce("num_reduce_tasks", "0", "reduce_trans", "absent.ktr")), Options{}, "only its mapper runs"},
		{formatJob(formatMapReduce("num_reduce_tasks", "-1")), Options{}, "must be from 0 to"},
		{formatJob(formatMapReduce("num_reduce_tasks", "${n}")), Options{}, "pass -D n=VALUE"},
		{formatJob(formatMapReduce("reduce_trans_repo_file", "r")), Options{}, "in a Pentaho repository"},
		{formatJob(formatMapReduce("input_format_class", "com.example.TextInputFormat")), Options{}, "com.example.TextInputFormat is not supported"},
		{formatJob(formatMapReduce("output_format_class", "org.apache.hadoop.mapred.SequenceFileOutputFormat")), Options{}, "format: seqfile"},
		{formatJob(formatProperty("mapred.textoutputformat.separator", "$[2C]")), Options{}, `","`},
		{formatJob(formatProperty("mapred.textoutputformat.separator", ",")), Options{Variables: variables{"mapreduce.output.textoutputformat.separator": "$[7C]"}}, `"|"`},
		{formatJob(formatProperty("mapred.output.compress", "true")), Options{}, "out deflate;"},
		{formatJob(formatProperty("mapred.output.compress", "true")), Options{Variables: variables{"mapred.output.compression.codec": "org.apache.hadoop.io.compress.GzipCodec"}}, "out gzip;"},
		{formatJob(formatProperty("mapred.partitioner.class", "a.ByYear")), Options{}, "a.ByYear cannot be run; replace it with --partition"},
		{formatJob(formatProperty("mapred.partitioner.class", "a.ByYear")), Options{Partition: "{parts: 2}"}, "{parts: 2}"},
		{formatJob(formatProperty("mapred.output.key.comparator.class", "a.B")), Options{Partition: "{parts: 2}"}, "comparator a.B cannot be run"},
		{formatJob(formatProperty("io.sort.mb", "200")), Options{}, "The property io.sort.mb is only a variable"},
		{formatJob(formatProperty("textinputformat.record.delimiter", ";")), Options{}, "changes the job's rows"},
		{formatJob(formatProperty("KETTLE_EMPTY_STRING_DIFFERS_FROM_NULL", "Y")), Options{}, "changes the results of steps"},
		{formatJob(formatProperty("KETTLE_EMPTY_STRING_DIFFERS_FROM_NULL", "N")), Options{}, "[in] -> out"},
		{formatJob(formatMapReduce()), Options{Variables: variables{"KETTLE_DEFAULT_DATE_FORMAT": "yyyy"}}, "changes the results of steps"},
		{formatJob(formatMapReduce(), second), Options{}, "e1, e2: [in] -> final"},
		{formatJob(formatMapReduce(), second), ownPaths, "e1: [in] -> out ;e2: [out/part-*] -> final"},
		{formatJob(formatMapReduce(), formatMapReduce()), Options{}, "select one with --entry"},
		{formatJob(formatMapReduce(), second), Options{Entry: "e2"}, "e2: [out/part-*] -> final"},
		{formatJob(formatMapReduce()), Options{Entry: "e3"}, "MapReduce entry in --entry"},
		{formatJob(deletion("out"), formatMapReduce(), second), ownPaths, "e2: [in] -> out ;e3:"},
		{formatJob(deletion("in"), formatMapReduce()), ownPaths, "e1: [] ->  in;e2:"},
		{formatJob(formatMapReduce(), formatStep("ABORT")), Options{}, "move it to a failure hop"},
		{addHop(formatJob(formatMapReduce()), "<from>e1</from><to>e1</to>"), Options{}, "forms a loop"},
		{addHop(formatJob(formatMapReduce()), "<from>e1</from><to>e1</to><enabled>N</enabled>"), Options{}, "[in] -> out"},
		{addHop(formatJob(formatMapReduce()), "<from>e1</from><to>e1</to><evaluation>N</evaluation>"), Options{}, "is not followed"},
		{addHop(formatJob(formatMapReduce(), second), "<from>e0</from><to>e2</to>"), Options{}, "e1, e2:"},
		{addHop(formatJob(formatMapReduce()), "<from>e1</from><to>e9</to>"), Options{}, "an entry that the job lacks"},
		{formatJob(formatStep("SUCCESS")), Options{}, "no enabled hops lead from it"},
		{lineMapper, Options{}, "pass it as --mapper"},
	} {
		if actual := describeTranslation(translateFiles(t, test.job, lineMapper, test.options)); !strings.Contains(actual, test.expected) {
			t.Errorf("%s with %+v:\ngot %s\nexpected %s", test.job, test.options, actual, test.expected)
		}
	}
}

func TestOffsetOfIntermediateFile(t *testing.T) {
	job := formatJob(formatMapReduce(), formatMapReduce("input_path", "out"))
	if actual := describeTranslation(translateFiles(t, job, lineMapper, Options{})); strings.Contains(actual, unknownOffset) || strings.HasPrefix(actual, "error") {
		t.Errorf("a job that ignores the offset gives %s", actual)
	}
	_, err := translateFiles(t, job, offsetMapper, Options{})
	checkResult(t, "", err, "error: the byte offset in the output of the entry before it")
}

func TestCopyOfOneFile(t *testing.T) {
	directory := t.TempDir()
	source, target := filepath.Join(directory, "a.log"), filepath.Join(directory, "new")
	if err := os.WriteFile(source, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		copy     Copy
		expected string
	}{
		{Copy{Source: source, Target: target, CreatesDirectory: true}, filepath.Join(target, "a.log")},
		{Copy{Source: source, Target: target}, "error: create_destination_folder"},
		{Copy{Source: source, Target: target, IsTargetFile: true}, target},
		{Copy{Source: source, Target: source, IsTargetFile: true}, ""},
		{Copy{Source: source, Target: directory, IsTargetFile: true, Overwrites: true}, "error: cannot replace the directory"},
		{Copy{Source: directory, Target: target, IsTargetFile: true}, "error: cannot be copied to the file"},
	} {
		files, err := test.copy.ListFiles(t.Context(), storage.Local{})
		checkResult(t, filepath.FromSlash(strings.Join(slices.Collect(maps.Keys(files)), " ")), err, test.expected)
	}
}

func TestSubstitute(t *testing.T) {
	v := variables{"a": "1", "b": "${a}2", "self": "${self}", "loop": "x${loop}", "v0": "x"}
	for i := 1; i < 40; i++ {
		v[fmt.Sprint("v", i)] = strings.Repeat(fmt.Sprintf("${v%d}", i-1), 10)
	}
	for text, expected := range map[string]string{
		"${a}%%a%%${b}": "1112", "${c} %%c%% ${a": "${c} %%c%% ${a", "${self}": "${self}", "$[41,09]$[zz]$[]": "A\t\x00$[]", "100%": "100%",
		"${loop}": "refused", "${v39}": "refused", "${Internal.Hadoop.TaskId}": "refused",
	} {
		actual := "refused"
		if _, _ = catchRefusal(func() { actual = v.substitute(text) }); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestXMLLimitsAndEntities(t *testing.T) {
	secretPath := filepath.Join(t.TempDir(), "secret.txt")
	if err := os.WriteFile(secretPath, []byte(`<!ENTITY e "confidential">`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ content, expected string }{
		{"<job>" + strings.Repeat(" ", MaxBytes) + "</job>", "limit of 32 MiB"},
		{"\xff\xfe" + strings.Repeat(" \x00", MaxBytes/2), "limit of 32 MiB"},
		{strings.Repeat("<a>", MaxDepth+1), "limit of 128 levels"},
		{"<job>" + strings.Repeat("<a/>", MaxElements) + "</job>", "1000000 elements"},
		{`<!DOCTYPE job [<!ENTITY e SYSTEM "file://` + secretPath + `">]><job>&e;</job>`, "invalid character entity &e;"},
		{`<!DOCTYPE job SYSTEM "file://` + secretPath + `"><job>&e;</job>`, "invalid character entity &e;"},
		{`<!DOCTYPE job [<!ENTITY % p SYSTEM "file://` + secretPath + `">%p;]><job>&e;</job>`, "invalid character entity &e;"},
		{`<!DOCTYPE job [<!ENTITY a "x"><!ENTITY e "&a;&a;">]><job>&e;</job>`, "invalid character entity &e;"},
		{"<job><entries>", "unexpected EOF"},
		{"", "no XML element"},
	} {
		for _, files := range [][2]string{{test.content, lineMapper}, {formatJob(formatMapReduce()), test.content}} {
			_, err := translateFiles(t, files[0], files[1], Options{})
			checkResult(t, "", err, "error: "+test.expected)
		}
	}
}

func TestXMLEncodings(t *testing.T) {
	for _, test := range []struct {
		name     string
		encoding encoding.Encoding
	}{
		{"UTF-8", unicode.UTF8BOM}, {"ISO-8859-1", charmap.ISO8859_1}, {"windows-1252", charmap.Windows1252},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}, {"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, {"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		job, err := test.encoding.NewEncoder().String(`<?xml version="1.0" encoding="` + test.name + "\"?>\r\n" + formatJob(formatMapReduce("input_path", "año")))
		if actual := describeTranslation(translateFiles(t, job, lineMapper, Options{})); err != nil || !strings.Contains(actual, "[año] -> out") {
			t.Errorf("%s: got %s and the error %v", test.name, actual, err)
		}
	}
}

// FuzzTranslate checks that a translation never panics, and that its printed form has the same content.
func FuzzTranslate(f *testing.F) {
	job := formatJob(formatMapReduce("reduce_trans", "${Internal.Job.Filename.Directory}/map.ktr", "num_reduce_tasks", "2"))
	f.Add(formatJob(formatProperty("mapred.textoutputformat.separator", "\n# ${a}"), formatMapReduce("input_path", "out")), lineMapper)
	f.Add(job, strings.ReplaceAll(offsetMapper, "s1", "a&#10;- filter: false&#13;b: c\u2028d\u0085e"))
	for typeName := range stepTranslators {
		for _, options := range []string{"", formatList("fields", "field", ""), formatList("fields", "field", formatElements("name", "value", "type", "Date"))} {
			f.Add(job, formatChain(formatInput("String", "String"), formatStep(typeName, options), formatOutput("key", "value")))
		}
	}
	f.Fuzz(func(t *testing.T, job, mapper string) {
		translation, err := translateFiles(t, job, mapper, Options{})
		if err != nil {
			return
		}
		document := translation.Actions[0].Document
		var text bytes.Buffer
		var expected, actual any
		if err := (&jobfile.Job{Document: document}).PrintYAML(&text); err != nil {
			t.Fatal(err)
		}
		if document.Decode(&expected) != nil || yaml.Unmarshal(text.Bytes(), &actual) != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("the printed job differs from its document:\n%s", &text)
		}
	})
}
