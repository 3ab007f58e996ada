// Package yarn carries a job's tasks on Hadoop YARN, as one stock Hadoop Streaming
// job for each stage.
package yarn

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
)

// Backend submits through the user's own Hadoop commands and configuration.
type Backend struct{}

// Name implements cluster.Backend.
func (Backend) Name() string { return "yarn" }

// Close implements cluster.Backend.
func (Backend) Close() {}

// Run implements cluster.Backend.
func (Backend) Run(ctx context.Context, bundle *cluster.JobBundle, stageSpec cluster.StageSpec) error {
	command := []string{"mapred", "streaming"}
	if jar := os.Getenv("HADOOP_STREAMING_JAR"); jar != "" {
		command = []string{"hadoop", "jar", jar}
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Errorf("--engine yarn submits through Hadoop's %s command, which is not on PATH", command[0])
	}
	conf := buildProperties(bundle, stageSpec)
	for name, value := range conf {
		if err := cluster.CheckNoSecretAssignment(name, value); err != nil {
			return err
		}
	}
	taskMiB, err := sizeContainers(conf, bundle, stageSpec)
	if err != nil {
		return err
	}
	submit := func(in mapInput) (*job, error) {
		arguments, err := writeJob(bundle, stageSpec, conf, taskMiB, in)
		j := newJob(stageSpec)
		if err != nil {
			return j, err
		}
		return j, j.run(ctx, slices.Concat(command, arguments))
	}
	located, isLocated, err := writeLocatedInput(bundle.Dir, stageSpec.MapSplits)
	if err != nil {
		return err
	}
	var locationErr error
	if isLocated {
		j, err := submit(located)
		if err == nil || j.id != "" || ctx.Err() != nil { // the ID is logged after the splits are computed
			return err
		}
		locationErr = err // locations only affect speed, so the job is submitted without them
	}
	j, err := submit(newEmptyInput(stageSpec.Maps))
	if locationErr != nil && j.id != "" {
		stageSpec.Warn(fmt.Sprintf("maps were scheduled without block locations, since Hadoop failed to look them up: %v", locationErr))
	}
	return err
}

// writeJob writes the job's configuration file, and returns the arguments of Hadoop Streaming.
func writeJob(bundle *cluster.JobBundle, stageSpec cluster.StageSpec, conf map[string]string, taskMiB map[string]string, in mapInput) ([]string, error) {
	conf = maps.Clone(conf)
	maps.Copy(conf, in.properties)
	confFile := filepath.Join(bundle.Dir, confName)
	var fileURLs []string
	for _, path := range append([]string{filepath.Join(bundle.Dir, cluster.ProgramFile), filepath.Join(bundle.Dir, cluster.SpecFile)}, in.files...) {
		fileURLs = append(fileURLs, formatFileURL(path))
	}
	// Streaming puts the job's properties in a task's environment, with the cluster's final values.
	formatCommand := func(phase, number string) string {
		return fmt.Sprintf(`/bin/sh -c 'exec /bin/sh %s %d %s %s %s $mapreduce_%[3]s_cpu_vcores'`, cluster.Launcher, stageSpec.Stage, phase, number, taskMiB[phase])
	}
	arguments := []string{
		"-conf", confFile, "-files", strings.Join(fileURLs, ","),
		"-archives", formatFileURL(filepath.Join(bundle.Dir, cluster.BundleFile)) + "#" + cluster.BundleDirectory,
		"-input", in.url, "-output", noOutput, "-outputformat", "org.apache.hadoop.mapred.lib.NullOutputFormat",
		"-io", "rawbytes", "-numReduceTasks", strconv.Itoa(stageSpec.Reduces), "-mapper", formatCommand("map", in.mapNumber),
	}
	if stageSpec.Reduces > 0 {
		arguments = append(arguments, "-reducer", formatCommand("reduce", taskNumber))
	}
	return arguments, cluster.WriteHadoopConf(confFile, conf)
}

const (
	confName = "job.xml"
	// taskNumber is the shell expression of Hadoop's own number for a task.
	taskNumber = "$mapreduce_task_partition"
)

// formatFileURL returns the URL of a local path, for a comma-separated list.
func formatFileURL(path string) string {
	fileURL := &url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	return strings.ReplaceAll(fileURL.String(), ",", "%2C")
}
