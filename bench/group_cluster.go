package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// Jobs on the clusters that integration/run starts, with their data on the disk
// that all nodes share.
var cluster = []workload{
	{name: "cluster-wordcount", input: data.Text.Resized("text-2GB.txt", 2*data.GB), expect: uniqueKeys,
		targets: []target{fasterOnYARN, requireSpeedup("riffle-spark", "spark", 1.5)},
		engines: []engine{
			example("wordcount").with("-yarn", "--engine yarn"), example("wordcount").with("-spark", "--engine spark"),
			javaOnYARN("wordcount"), {"spark", sparkCluster, "wordcount " + sharedPaths},
		}},
	{name: "cluster-sort", input: data.Records.Resized("sort-2GB.txt", 2*data.GB), expect: sortedCopy, targets: []target{fasterOnYARN}, engines: []engine{
		command("sort --partitions 2 $IN $OUT").with("-yarn", "--engine yarn"), command("sort --partitions 2 $IN $OUT").with("-spark", "--engine spark"),
		javaOnYARN("sort"),
	}},
	newSparkWorkload("groupby-3", groupByDataset.newWorkloads(groupByQueries[2:3], "", "csv")[0], tablePaths),
	newSparkWorkload("tpch-3", newTPCH3Workload(), tablePaths),
	newSparkWorkload("pagerank", newPageRankWorkload(), sharedPaths),
}

// newSparkWorkload runs the Riffle engine of a local workload on Spark, beside the DataFrame job called name.
func newSparkWorkload(name string, w workload, paths string) workload {
	local := w.engines[slices.IndexFunc(w.engines, func(e engine) bool { return isRiffle(e.name) })]
	w.name, w.targets = "cluster-"+name, []target{requireSpeedup("riffle-spark", "spark", 2)}
	w.engines = []engine{local.with("-spark", "--engine spark"), {"spark", sparkCluster, name + " " + paths}}
	return w
}

var fasterOnYARN = requireSpeedup("riffle-yarn", "hadoop", 2)

const (
	sharedPaths = `"file://$PWD"/$IN "file://$PWD"/$OUT`
	tablePaths  = `"file://$PWD" "file://$PWD"/$OUT`
)

// javaOnYARN gives Hadoop the splits and the containers that Riffle has by default.
func javaOnYARN(job string) engine {
	return engine{"hadoop", hadoopJar, "Jobs -D mapreduce.input.fileinputformat.split.minsize=536870912 -D mapreduce.task.io.sort.mb=512 " +
		"-D mapreduce.map.memory.mb=2048 -D mapreduce.reduce.memory.mb=2048 " + job + " " + sharedPaths}
}

var errNoCluster = errors.New("there is no cluster; run this under integration/run exec")

var hadoopJar = tool{"hadoop jar", func(ctx context.Context, s *session) (string, error) {
	if os.Getenv("RIFFLE_TEST_YARN") == "" {
		return "", errNoCluster
	}
	jar := s.path(filepath.Join(s.work, "jobs.jar"))
	_, err := s.program(ctx, hadoopTool) // it compiles the classes
	if err == nil {
		_, err = output(ctx, "jar", "cf", jar, "-C", s.path(filepath.Join(s.work, "classes")), ".")
	}
	return "hadoop jar " + quote(jar), err
}}

var sparkCluster = tool{"spark-submit", func(context.Context, *session) (string, error) {
	if os.Getenv("RIFFLE_TEST_SPARK") == "" {
		return "", errNoCluster
	}
	return `spark-submit --executor-memory 2g --conf spark.sql.shuffle.partitions=4 "$ROOT"/bench/peers/spark_jobs.py`, nil
}}
