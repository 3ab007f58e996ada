package pentaho

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/storage"
)

// requireDefined refuses the substituted text of an option if it still refers to a variable.
func requireDefined(option, text string) {
	for _, name := range findReferences(text) {
		refusef("%s refers to the undefined variable %s; pass -D %[2]s=VALUE", option, name)
	}
}

// requirePath refuses a path that cannot be used, if the job runs on its own paths.
func (t *translator) requirePath(option, path string) {
	if err := storage.CheckNoSecret(path); err != nil && t.UsesJobPaths {
		refusef("%s: %v", option, err)
	} else if t.UsesJobPaths && path == "" {
		refusef("%s is empty; set it, or give INPUT and OUTPUT on the command line", option)
	} else if t.UsesJobPaths {
		requireDefined(option, path)
	}
}

// resolvePath converts a path of Pentaho's file system. One in the job's directory is spelled as
// the job's own path is, and one on a named cluster is on Hadoop's default file system.
func (t *translator) resolvePath(path string) string {
	scheme, host, rest := storage.SplitURL(path)
	if scheme == "hc" {
		t.report.addNote(fmt.Sprintf("The named cluster %q is taken to be fs.defaultFS of HADOOP_CONF_DIR.", host))
		return "hdfs://" + rest
	}
	if scheme == "file" { // a job that was saved on Windows
		path = strings.ReplaceAll(path, `\`, "/")
	}
	if name, ok := strings.CutPrefix(path, getDirectoryURL(t.JobPath)+"/"); ok && scheme == "file" && !strings.Contains(t.JobPath, "://") {
		return filepath.Join(filepath.Dir(t.JobPath), name)
	}
	return path
}

// resolveClusterPath puts a path with no scheme on the cluster of e, if it has one.
func (t *translator) resolveClusterPath(e *entry, option, path string) string {
	t.requirePath(option, path)
	if scheme, _, _ := storage.SplitURL(path); scheme != "" || path == "" {
		return t.resolvePath(path)
	}
	host, clusterName := t.variables.substitute(e.getText("hdfs_hostname")), e.getText("cluster_name")
	if port := t.variables.substitute(e.getText("hdfs_port")); host != "" && port != "" {
		host += ":" + port
	}
	if absolutePath := "/" + strings.TrimPrefix(path, "/"); host != "" {
		t.requirePath("hdfs_hostname", host)
		return "hdfs://" + host + absolutePath
	} else if clusterName != "" {
		return t.resolvePath("hc://" + clusterName + absolutePath)
	}
	return path
}

var partGlobPattern = lazy.CompileRegexp(`(/+((part-?)?\*)?)$`)

// trimPartGlob returns the directory of a path that names all of a job's output. It leaves out
// HDFS's default port, so that two spellings compare equal.
func trimPartGlob(path string) string {
	return strings.Replace(partGlobPattern().ReplaceAllString(path, ""), ":8020/", "/", 1)
}

// isWithin reports whether path is directory or is below it.
func isWithin(path, directory string) bool {
	return strings.HasPrefix(trimPartGlob(path)+"/", trimPartGlob(directory)+"/")
}

// readDeletions returns an Action for each directory of a Delete Folders entry.
func (t *translator) readDeletions(e *entry) (actions []Action) {
	requireListedPaths(e)
	for _, item := range e.findAll("fields/field") {
		path := t.variables.substitute(item.getText("name"))
		t.requirePath("its directory", path)
		actions = append(actions, Action{Name: e.name, AbsentPath: t.resolvePath(path)})
	}
	return actions
}

// resolveDeletions keeps only the deletions without which a later entry would read stale files.
func resolveDeletions(actions []Action) (resolved []Action) {
	for i, action := range actions {
		isNeeded, outputs := action.AbsentPath == "", []string{}
		for j := i + 1; j < len(actions) && action.AbsentPath != ""; j++ {
			later := &actions[j]
			for _, path := range later.Inputs {
				isReplaced := slices.ContainsFunc(outputs, func(output string) bool { return isWithin(path, output) })
				isNeeded = isNeeded || !isReplaced && (isWithin(path, action.AbsentPath) || isWithin(action.AbsentPath, path))
			}
			if later.Document != nil {
				outputs, later.CleansOutput = append(outputs, later.Output), later.CleansOutput || isWithin(later.Output, action.AbsentPath)
			}
		}
		if isNeeded {
			resolved = append(resolved, action)
		}
	}
	return resolved
}

// A Copy is one row of a Copy Files entry.
type Copy struct {
	Source, Target string
	// Pattern is a job-file pattern for the names of the files to copy from a directory.
	Pattern                                                 string
	IsRecursive, Overwrites, IsTargetFile, CreatesDirectory bool
}

// Pentaho's dialog writes these before a path, and in place of a cluster's name.
var (
	copyPrefixPattern = lazy.CompileRegexp(`^EMPTY_(SOURCE|DEST)_URL-\d+-`)
	noClusterPattern  = lazy.CompileRegexp(`^(LOCAL|STATIC|S3)-(SOURCE|DEST)-FILE-`)
)

// requireListedPaths refuses a file entry whose paths are the result of another.
func requireListedPaths(e *entry) {
	if e.getFlag("arg_from_previous", false) {
		refusef("it takes its paths from the previous entry's rows; list them in the entry")
	}
}

func (t *translator) readCopies(e *entry) (actions []Action) {
	if requireListedPaths(e); e.getFlag("remove_source_files", false) {
		t.report.addNote(fmt.Sprintf("The entry %q copies its files, but does not remove them.", e.name))
	}
	for _, item := range e.findAll("fields/field") {
		readPath := func(side string) string {
			path := t.variables.substitute(copyPrefixPattern().ReplaceAllString(item.getText(side+"_filefolder"), ""))
			t.requirePath(side+"_filefolder", path)
			scheme, _, _ := storage.SplitURL(path)
			if clusterName := item.getText(side + "_configuration_name"); scheme == "" && clusterName != "" && !noClusterPattern().MatchString(clusterName) {
				path = "hc://" + clusterName + "/" + strings.TrimPrefix(path, "/")
			}
			return t.resolvePath(path)
		}
		c := &Copy{
			Source: readPath("source"), Target: readPath("destination"),
			IsRecursive: e.getFlag("include_subfolders", false), Overwrites: e.getFlag("overwrite_files", false),
			IsTargetFile: e.getFlag("destination_is_a_file", false), CreatesDirectory: e.getFlag("create_destination_folder", false),
		}
		if wildcard := t.variables.substitute(item.getText("wildcard")); wildcard != "" {
			requireDefined("wildcard", wildcard)
			c.Pattern = parseJavaPattern(&patternParser{source: wildcard, isFullMatch: true}, "").text
		}
		if _, err := pattern.Compile(c.Pattern); err != nil {
			refusef("its wildcard is not a valid regular expression: %v", err)
		}
		actions = append(actions, Action{Name: e.name, Copy: c})
	}
	return actions
}

// ListFiles returns the files to copy, by target path.
func (c *Copy) ListFiles(ctx context.Context, fsys storage.FS) (map[string]storage.Info, error) {
	source, err := fsys.Stat(ctx, c.Source)
	if err != nil {
		return nil, err
	}
	directory, files := c.Target, map[string]storage.Info{}
	switch {
	case c.IsTargetFile && source.Dir:
		return nil, fmt.Errorf("the directory %s cannot be copied to the file %s; clear destination_is_a_file", c.Source, c.Target)
	case c.IsTargetFile:
		directory, files[c.Target] = storage.Dir(c.Target), source
	case !source.Dir:
		files[storage.Join(c.Target, storage.Base(c.Source))] = source
	default:
		namePattern, _ := pattern.Compile(c.Pattern) // readCopies has validated it
		add := func(name string, info storage.Info) error {
			match, err := namePattern.NewMatcher().FindFirst(storage.Base(name))
			if !info.Dir && match != nil {
				files[storage.Join(c.Target, name)] = info
			}
			return err
		}
		if c.IsRecursive {
			err = storage.Walk(ctx, fsys, c.Source, add)
		} else {
			var children []storage.Info
			children, err = fsys.List(ctx, c.Source)
			for _, info := range children {
				err = cmp.Or(err, add(storage.Base(info.Path), info))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if _, err := fsys.Stat(ctx, directory); err != nil && !c.CreatesDirectory {
		return nil, fmt.Errorf("%w; create the directory, or set create_destination_folder", err)
	}
	for target := range files {
		if info, err := fsys.Stat(ctx, target); err == nil && info.Dir {
			return nil, fmt.Errorf("the file %s cannot replace the directory %s", files[target].Path, target)
		} else if err == nil && !c.Overwrites {
			delete(files, target)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}
