package streaming

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/riffle-mr/riffle/internal/hadoopsite"
	"github.com/riffle-mr/riffle/internal/hadoopvars"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/storage"
)

// The sizes at which Hadoop cuts a file, by default.
const (
	blockSize     = 32 << 20
	hdfsBlockSize = 128 << 20
)

// Resolve reads the configuration files, checks the job, and lists its input. A
// splitSize of 0 means Hadoop's. An error in the job's settings matches
// riffle.ErrConfig.
func (j *Job) Resolve(ctx context.Context, fsys storage.FS, splitSize int64) error {
	if len(j.Inputs) == 0 || j.Output == "" {
		return configError{errors.New("both -input and -output are required")}
	}
	if err := j.readConfiguration(); err != nil {
		return configError{err}
	}
	p := j.properties()
	plan := j.plan(p)
	addFiles(j, p.getString(cacheFilesKey, ""))
	addArchives(j, p.getString(cacheArchivesKey, ""))
	j.Files, j.Archives = removeDuplicates(j.Files), removeDuplicates(j.Archives)
	j.qualifyPaths(p)
	minSplit, requestedMapCount := int64(p.getInt(minSplitKey, 0, 0)), int64(p.getInt(mapsKey, 1, 0))
	recursive, ignoreDirectories := p.getBool(recursiveKey, false), p.getBool(ignoreDirectoriesKey, false)
	if p.err != nil {
		return configError{p.err}
	}
	j.addUnreadPropertyNotes(p)

	if ignoreDirectories && !recursive {
		if err := j.dropSubdirectories(ctx, fsys); err != nil {
			return err
		}
	}
	sources := []input.Source{{Paths: j.Inputs, Layout: plan.input.layout}}
	j.SplitSize = blockSize
	if slices.ContainsFunc(j.Inputs, func(path string) bool { return strings.HasPrefix(path, "hdfs:") }) {
		j.SplitSize = hdfsBlockSize
	}
	j.SplitSize = cmp.Or(splitSize, max(j.SplitSize, minSplit))
	splits, err := input.NewPlan(ctx, sources, input.Options{FS: fsys, SplitSize: j.SplitSize})
	if err == nil && splitSize == 0 && requestedMapCount > 1 && splits.Bytes/requestedMapCount < j.SplitSize {
		j.SplitSize = max(splits.Bytes/requestedMapCount, minSplit, 1)
		splits, err = input.NewPlan(ctx, sources, input.Options{FS: fsys, SplitSize: j.SplitSize})
	}
	if err != nil {
		return err
	}
	j.Maps, j.ID = len(splits.Splits), fmt.Sprintf("local%d_0001", os.Getpid())
	return nil
}

func removeDuplicates(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		defer func() { seen[item] = true }()
		return seen[item]
	})
}

// readConfiguration puts -conf files under the other properties, and the site's
// files under those, and expands variables.
func (j *Job) readConfiguration() error {
	site, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return fmt.Errorf("reading Hadoop's configuration: %w", err)
	}
	given := map[string]string{}
	for _, path := range j.confs {
		if err := readConf(given, path); err != nil {
			return fmt.Errorf("-conf %s: %w", path, err)
		}
	}
	maps.Copy(given, j.Properties)

	variables := map[string]string{"user.name": getUserName()}
	maps.Copy(variables, site)
	for key, value := range given {
		variables[key], variables[cmp.Or(oldNames[key], key)] = value, value
	}
	for key, value := range given {
		j.Properties[key] = hadoopvars.Expand(variables, value)
		hadoopsite.OverrideS3AProperty(key, j.Properties[key])
	}
	j.Site = map[string]string{}
	for key, value := range site { // the rest is the cluster's business, and may be secret
		if key = getCurrentName(key); oldNames[key] != "" || strings.HasPrefix(key, "stream.") {
			j.Site[key] = hadoopvars.Expand(variables, value)
		}
	}
	return nil
}

func readConf(into map[string]string, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var conf struct {
		XMLName    xml.Name   `xml:"configuration"`
		Includes   []struct{} `xml:"include"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	if err := xml.Unmarshal(content, &conf); err != nil {
		return err
	}
	if len(conf.Includes) > 0 {
		return errors.New("it includes other files; give each with a -conf of its own")
	}
	for _, p := range conf.Properties {
		if name := strings.TrimSpace(p.Name); name != "" && p.Value != "" {
			into[getCurrentName(name)] = p.Value
		}
	}
	return nil
}

func getUserName() string {
	name := os.Getenv("HADOOP_USER_NAME")
	if me, err := user.Current(); name == "" && err == nil {
		return me.Username
	}
	return name
}

// qualifyPaths puts the input and output on the default file system.
func (j *Job) qualifyPaths(p *properties) {
	root := p.getTrimmed(defaultFSKey)
	scheme, host, _ := storage.SplitURL(root)
	switch {
	case root == "" || root == "local" || scheme == "file":
		return
	case scheme == "": // Hadoop 1 wrote host:port
		scheme, host = "hdfs", root
	}
	qualify := func(path string) string {
		if own, _, _ := storage.SplitURL(path); own != "" || path == "-" {
			return path
		}
		if _, given := j.Properties[defaultFSKey]; !given {
			j.addNotef("paths are on %s, as Hadoop's configuration says; give -fs local for this machine's", root)
		}
		if !strings.HasPrefix(path, "/") {
			path = "/user/" + getUserName() + "/" + path
		}
		return scheme + "://" + host + path
	}
	for i, path := range j.Inputs {
		j.Inputs[i] = qualify(path)
	}
	j.Output = qualify(j.Output)
}

// dropSubdirectories replaces each input by the files that it names or holds directly.
func (j *Job) dropSubdirectories(ctx context.Context, fsys storage.FS) error {
	const hidden = "_."
	var paths []string
	for _, pattern := range j.Inputs {
		named, err := input.Glob(ctx, fsys, pattern, hidden)
		if err != nil {
			return err
		}
		if len(named) == 0 { // listing will say why
			paths = append(paths, pattern)
		}
		for _, info := range named {
			inside := []storage.Info{info}
			if info.Dir {
				if inside, err = input.Glob(ctx, fsys, storage.Join(info.Path, "*"), hidden); err != nil {
					return err
				}
			}
			for _, file := range inside {
				if !file.Dir {
					paths = append(paths, file.Path)
				}
			}
		}
	}
	if j.Inputs = paths; len(paths) == 0 {
		return fmt.Errorf("the input has no file outside subdirectories, and %s is set", ignoreDirectoriesKey)
	}
	return nil
}

// addUnreadPropertyNotes says which of Hadoop's properties do nothing, and why.
func (j *Job) addUnreadPropertyNotes(p *properties) {
	for _, key := range slices.Sorted(maps.Keys(j.Properties)) {
		value := j.Properties[key]
		switch {
		case p.read[key]:
			if strings.HasSuffix(key, "separator") && len(value) == 2 && value[0] == '\\' {
				j.addNotef("%s is the two characters %s; in a shell, $'%[2]s' gives the one that they stand for", key, value)
			}
		case key == sortOptionsKey:
			j.addNotef("nothing reads %s: it needs a reducer and -D %s=%s", key, comparatorKey, keyFieldComparator)
		case key == partitionOptionsKey && p.read[partitionFieldsKey]:
			j.addNotef("nothing reads %s: %s overrides it", key, partitionFieldsKey)
		case key == partitionOptionsKey || key == partitionFieldsKey:
			j.addNotef("nothing reads %s: it needs a reducer and -partitioner %s", key, keyFieldPartitioner)
		case key == fieldSeparatorKey:
			j.addNotef("nothing reads %s: only the key-field partitioner and comparator do, and the mapper's output is cut at stream.map.output.field.separator", key)
		case isHadoopProperty(key) && key != "mapreduce.job.name":
			j.Tuning = append(j.Tuning, key)
		}
	}
}
