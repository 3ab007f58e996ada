package yarn

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
	"github.com/riffle-mr/riffle/internal/input"
)

func TestContainersPassVirtualMemoryCheck(t *testing.T) {
	const key = "mapreduce.map.memory.mb"
	for _, test := range []struct {
		name                           string
		taskMiB                        int
		settings, site                 map[string]string
		expectedSize, expectedOverhead string
		expectedWarningCount           int
	}{
		{"default", 1536, nil, nil, "2048", "512", 0},
		{"large", 64 << 10, nil, nil, "66048", "512", 0},
		{"small budget", 172, nil, nil, "1213", "1041", 0},
		{"small container", 1536, map[string]string{key: "1024"}, nil, "1396", "884", 1},
		{"check disabled by -D", 1536, map[string]string{key: "1024", virtualCheckKey: "false"}, nil, "1024", "512", 0},
		{"check disabled by site", 172, nil, map[string]string{virtualCheckKey: " FALSE "}, "684", "512", 0},
		{"site ratio", 1536, map[string]string{key: "1024"}, map[string]string{virtualRatioKey: "5"}, "1024", "512", 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			directory, warningCount := t.TempDir(), 0
			t.Setenv("HADOOP_CONF_DIR", directory)
			if err := cluster.WriteHadoopConf(filepath.Join(directory, "yarn-site.xml"), test.site); err != nil {
				t.Fatal(err)
			}
			bundle := &cluster.JobBundle{Dir: directory, TaskMiB: test.taskMiB, Settings: test.settings}
			stageSpec := cluster.StageSpec{Warn: func(string) { warningCount++ }}
			conf := buildProperties(bundle, stageSpec)
			taskMiB, err := sizeContainers(conf, bundle, stageSpec)
			if err != nil || conf[key] != test.expectedSize || taskMiB["map"] != "$((mapreduce_map_memory_mb-"+test.expectedOverhead+"))" || warningCount != test.expectedWarningCount {
				t.Errorf("expected %+v, got size %s, task memory %s, %d warnings, error %v", test, conf[key], taskMiB["map"], warningCount, err)
			}
		})
	}
}

func TestKilledAttemptsAreExplained(t *testing.T) {
	const timeoutMessage = "attempt_1 timed out: it made no progress for 600 s"
	for diagnostic, expected := range map[string]string{
		"AttemptID:attempt_1 Timed out after 600 secs":                                                                    timeoutMessage,
		"AttemptID:attempt_1 task timeout set: 600s, taskTimedOut: true; task stuck timeout set: 600s, taskStuck: false":  timeoutMessage,
		"AttemptID:attempt_1 task timeout set: 600s, taskTimedOut: false; task stuck timeout set: 600s, taskStuck: true":  "taskStuck: true",
		"Container [pid=1,containerID=container_1] is running 9B beyond the 'VIRTUAL' memory limit. Current usage: 1 GB.": "Raise -D mapreduce.map.memory.mb",
	} {
		var warning string
		j := newJob(cluster.StageSpec{Warn: func(message string) { warning = message }})
		j.watch("INFO mapreduce.Job: Task Id : attempt_1, Status : FAILED")
		j.watch(diagnostic)
		if !strings.Contains(j.attemptError, expected) || (warning != "") != (expected == timeoutMessage) {
			t.Errorf("%s: expected %q, got error %q and warning %q", diagnostic, expected, j.attemptError, warning)
		}
	}
}

func TestArchiveNamesEachMapsLongestRange(t *testing.T) {
	newSplit := func(path string, start, end int64) input.Split {
		return input.Split{Parts: []input.Part{{Path: path, Start: start, End: end}}}
	}
	mapSplits := [][]input.Split{
		{newSplit("hdfs:///a", 0, 30), newSplit("hdfs:///b", 10, 30), newSplit("hdfs:///b", 30, 50)},
		{newSplit("s3://bucket/c", 0, 90), newSplit("hdfs://other:8020/d,[1]", 0, 5)},
		{newSplit("hdfs:///with space", 0, 5)},
		nil,
	}
	directory := t.TempDir()
	in, isLocated, err := writeLocatedInput(directory, mapSplits)
	if !isLocated || err != nil || in.properties[mountPrefix+"hdfs0"] != "hdfs:///" || in.properties[mountPrefix+"hdfs1"] != "hdfs://other:8020/" {
		t.Fatalf("got isLocated %t, error %v, properties %v", isLocated, err, in.properties)
	}
	const root, emptyMembers = "/ dir none 0 0 0 1 2 3\n", "/2 file _index 0 0\n/3 file _index 0 0\n"
	for name, expected := range map[string]string{
		"client-" + archiveName: root + "/0 file hdfs0/b 10 40\n/1 file hdfs1/d,[1] 0 5\n" + emptyMembers,
		archiveName:             root + "/0 file _index 0 0\n/1 file _index 0 0\n" + emptyMembers,
	} {
		if actual, err := os.ReadFile(filepath.Join(directory, name, indexName)); string(actual) != expected {
			t.Errorf("%s: expected index %q, got %q, %v", name, expected, actual, err)
		}
	}
	if _, isLocated, _ := writeLocatedInput(directory, mapSplits[2:]); isLocated {
		t.Error("expected no locations for maps without an indexable HDFS range")
	}
}

func TestJobIsResubmittedIfLocationLookupFails(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the mock is a shell script")
	}
	directory := t.TempDir()
	const script = "#!/bin/sh\ncase $* in *har://*) echo no such mount; exit 5; esac\necho Submitting tokens for job: job_1_1\n"
	if err := os.WriteFile(filepath.Join(directory, "mapred"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", directory)
	t.Setenv("HADOOP_STREAMING_JAR", "")
	var warning string
	err := Backend{}.Run(t.Context(), &cluster.JobBundle{Dir: directory, TaskMiB: 1536}, cluster.StageSpec{
		Maps: 1, MapSplits: [][]input.Split{{{Parts: []input.Part{{Path: "hdfs:///a", End: 1}}}}}, Warn: func(message string) { warning = message },
	})
	if err != nil || !strings.Contains(warning, "without block locations") || !strings.Contains(warning, "no such mount") {
		t.Errorf("expected success with a warning, got error %v and warning %q", err, warning)
	}
}
