package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// A tool is a program that has to be built or installed before it is timed.
type tool struct {
	name string
	// prepare returns the start of the shell command that runs the tool.
	prepare func(context.Context, *session) (string, error)
}

func goProgram(pkg string) tool {
	return tool{pkg, func(ctx context.Context, s *session) (string, error) {
		binary := filepath.Join(s.dir, s.work, "bin", path.Base(pkg))
		_, err := output(ctx, "env", "CGO_ENABLED=0", "go", "build", "-C", s.root, "-o", binary, pkg)
		return quote(binary), err
	}}
}

// pinned keeps a program to one core.
func pinned(t tool) tool {
	return tool{"pinned " + t.name, func(ctx context.Context, s *session) (string, error) {
		program, err := s.program(ctx, t)
		return "taskset -c 0 " + program, err
	}}
}

var shell = tool{"coreutils", func(ctx context.Context, s *session) (string, error) {
	version, err := output(ctx, "sort", "--version")
	s.noteVersion("coreutils", version)
	return "", err
}}

var sparkTool = tool{"spark", func(ctx context.Context, s *session) (string, error) {
	bin, err := s.conda(ctx, "pyspark")
	return "SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost SPARK_LOCAL_DIRS=$TMPDIR PATH=" + bin + `:"$PATH" ` +
		`spark-submit --master 'local[$CORES]' --driver-memory 8g --conf spark.ui.enabled=false ` +
		`--conf spark.sql.shuffle.partitions=$((2 * $CORES)) "$ROOT"/bench/peers/spark_jobs.py`, err
}}

var hadoopTool = tool{"hadoop", func(ctx context.Context, s *session) (string, error) {
	if _, err := output(ctx, "env", "RIFFLE_SERVERS=hdfs", filepath.Join(s.root, "integration", "run"), "fetch"); err != nil {
		return "", err
	}
	hadoop := filepath.Join(s.root, "integration", "bin", "hadoop")
	version, err := output(ctx, hadoop, "version")
	if err != nil {
		return "", err
	}
	s.noteVersion("hadoop", version)
	classpath, err := output(ctx, hadoop, "classpath")
	if err != nil {
		return "", err
	}
	classes := s.path(filepath.Join(s.work, "classes"))
	_, err = output(ctx, "javac", "-proc:none", "-cp", classpath, "-d", classes, filepath.Join(s.root, "bench", "peers", "Jobs.java"))
	return "HADOOP_CONF_DIR= HADOOP_HEAPSIZE=6144 HADOOP_OPTS='-XX:-UseSerialGC -XX:+UseParallelGC' " +
		"HADOOP_CLASSPATH=" + quote(classes) + " " + quote(hadoop), err
}}

// hadoopTuning gives the local runner a task slot for each core, a large sort
// buffer and few splits.
const hadoopTuning = "-D hadoop.tmp.dir=$TMPDIR " +
	"-D mapreduce.local.map.tasks.maximum=$CORES -D mapreduce.local.reduce.tasks.maximum=$CORES " +
	"-D mapreduce.task.io.sort.mb=512 -D mapreduce.input.fileinputformat.split.minsize=125000000 " +
	"-D mapreduce.client.completion.pollinterval=50"

// noteVersion records the last word of a banner's first line.
func (s *session) noteVersion(peer, banner string) {
	line, _, _ := strings.Cut(banner, "\n")
	s.report.Peers[peer] = line[strings.LastIndex(line, " ")+1:]
}

// conda installs a package from conda-forge unless it is there, notes its
// version, and returns the quoted directory of its programs.
func (s *session) conda(ctx context.Context, pkg string) (string, error) {
	prefix, err := filepath.Abs(filepath.Join(s.tools, pkg))
	if err != nil {
		return "", err
	}
	// A package's record is named NAME-VERSION-BUILD.json.
	records := filepath.Join(prefix, "conda-meta", pkg+"-[0-9]*.json")
	found, _ := filepath.Glob(records)
	if len(found) == 0 {
		log.Printf("installing %s in %s", pkg, prefix)
		if _, err := output(ctx, "micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", pkg); err != nil {
			return "", err
		}
		if found, _ = filepath.Glob(records); len(found) == 0 {
			return "", fmt.Errorf("micromamba left no %s", records)
		}
	}
	s.report.Peers[pkg] = strings.Split(strings.TrimPrefix(filepath.Base(found[0]), pkg), "-")[1]
	return quote(filepath.Join(prefix, "bin")), nil
}

// output runs an untimed command and returns what it prints.
func output(ctx context.Context, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, tail(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// tail is the end of a failed command's messages, where the cause usually is.
func tail(messages string) string {
	return strings.TrimSpace(messages[max(0, len(messages)-1500):])
}
