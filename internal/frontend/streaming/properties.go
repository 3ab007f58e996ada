package streaming

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	reducesKey           = "mapreduce.job.reduces"
	mapsKey              = "mapreduce.job.maps"
	defaultFSKey         = "fs.defaultFS"
	delimiterKey         = "textinputformat.record.delimiter"
	minSplitKey          = "mapreduce.input.fileinputformat.split.minsize"
	recursiveKey         = "mapreduce.input.fileinputformat.input.dir.recursive"
	ignoreDirectoriesKey = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
	linesPerMapKey       = "mapreduce.input.lineinputformat.linespermap"
	maxLineKey           = "mapreduce.input.linerecordreader.line.maxlength"
	keyValueSeparatorKey = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	outputSeparatorKey   = "mapreduce.output.textoutputformat.separator"
	compressKey          = "mapreduce.output.fileoutputformat.compress"
	comparatorKey        = "mapreduce.job.output.key.comparator.class"
	groupingKey          = "mapreduce.job.output.group.comparator.class"
	sortOptionsKey       = "mapreduce.partition.keycomparator.options"
	partitionOptionsKey  = "mapreduce.partition.keypartitioner.options"
	partitionFieldsKey   = "num.key.fields.for.partition"
	fieldSeparatorKey    = "mapreduce.map.output.key.field.separator"
	timeoutKey           = "mapreduce.task.timeout"
	cacheFilesKey        = "mapreduce.job.cache.files"
	cacheArchivesKey     = "mapreduce.job.cache.archives"
)

// oldNames holds the Hadoop 1 name for each property that has one.
var oldNames = map[string]string{
	reducesKey:             "mapred.reduce.tasks",
	mapsKey:                "mapred.map.tasks",
	defaultFSKey:           "fs.default.name",
	minSplitKey:            "mapred.min.split.size",
	recursiveKey:           "mapred.input.dir.recursive",
	linesPerMapKey:         "mapred.line.input.format.linespermap",
	maxLineKey:             "mapred.linerecordreader.maxlength",
	keyValueSeparatorKey:   "key.value.separator.in.input.line",
	outputSeparatorKey:     "mapred.textoutputformat.separator",
	compressKey:            "mapred.output.compress",
	compressKey + ".codec": "mapred.output.compression.codec",
	compressKey + ".type":  "mapred.output.compression.type",
	comparatorKey:          "mapred.output.key.comparator.class",
	groupingKey:            "mapred.output.value.groupfn.class",
	sortOptionsKey:         "mapred.text.key.comparator.options",
	partitionOptionsKey:    "mapred.text.key.partitioner.options",
	fieldSeparatorKey:      "map.output.key.field.separator",
	timeoutKey:             "mapred.task.timeout",
	cacheFilesKey:          "mapred.cache.files",
	cacheArchivesKey:       "mapred.cache.archives",

	"mapreduce.job.name":               "mapred.job.name",
	"mapreduce.job.output.key.class":   "mapred.output.key.class",
	"mapreduce.job.output.value.class": "mapred.output.value.class",
	"mapreduce.map.output.key.class":   "mapred.mapoutput.key.class",
	"mapreduce.map.output.value.class": "mapred.mapoutput.value.class",

	"mapreduce.input.fileinputformat.split.maxsize": "mapred.max.split.size",
	"mapreduce.map.output.compress":                 "mapred.compress.map.output",
	"mapreduce.map.output.compress.codec":           "mapred.map.output.compression.codec",
	"mapreduce.task.io.sort.mb":                     "io.sort.mb",
	"mapreduce.task.io.sort.factor":                 "io.sort.factor",
	"mapreduce.map.combine.minspills":               "min.num.spills.for.combine",
	"mapreduce.map.maxattempts":                     "mapred.map.max.attempts",
	"mapreduce.reduce.maxattempts":                  "mapred.reduce.max.attempts",
	"mapreduce.job.queuename":                       "mapred.job.queue.name",
	"mapreduce.cluster.local.dir":                   "mapred.local.dir",

	"mapreduce.input.fileinputformat.inputdir":    "mapred.input.dir",
	"mapreduce.output.fileoutputformat.outputdir": "mapred.output.dir",
	"mapreduce.map.input.file":                    "map.input.file",
	"mapreduce.map.input.start":                   "map.input.start",
	"mapreduce.map.input.length":                  "map.input.length",
	"mapreduce.task.partition":                    "mapred.task.partition",
	"mapreduce.task.ismap":                        "mapred.task.is.map",
	"mapreduce.job.id":                            "mapred.job.id",
	"mapreduce.task.id":                           "mapred.tip.id",
	"mapreduce.task.attempt.id":                   "mapred.task.id",
	"mapreduce.task.output.dir":                   "mapred.work.output.dir",
}

func getCurrentName(key string) string {
	for current, old := range oldNames {
		if key == old {
			return current
		}
	}
	return key
}

// properties reads a job's properties. It remembers which were read, and the
// first that was invalid.
type properties struct {
	given, site map[string]string
	read        map[string]bool
	err         error
}

func (j *Job) properties() *properties {
	return &properties{given: j.Properties, site: j.Site, read: map[string]bool{}}
}

func (p *properties) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *properties) getString(key, defaultValue string) string {
	p.read[key] = true
	if value, ok := p.given[key]; ok {
		return value
	}
	if value, ok := p.site[key]; ok {
		return value
	}
	return defaultValue
}

func (p *properties) getTrimmed(key string) string { return strings.TrimSpace(p.getString(key, "")) }

func (p *properties) getInt(key string, defaultValue, minimum int) int {
	word := p.getTrimmed(key)
	if word == "" {
		return defaultValue
	}
	n, err := strconv.Atoi(word)
	if err != nil || n < minimum {
		p.failf("%s is %q; it must be a whole number, %d or more", key, word, minimum)
		return defaultValue
	}
	return n
}

func (p *properties) getBool(key string, defaultValue bool) bool {
	switch word := p.getTrimmed(key); strings.ToLower(word) {
	case "":
	case "true":
		return true
	case "false":
		return false
	default:
		p.failf("%s is %q; it must be true or false", key, word)
	}
	return defaultValue
}

// getUnread returns the properties that the user gave and nothing has read.
func (p *properties) getUnread() map[string]string {
	unread := map[string]string{}
	maps.Copy(unread, p.given)
	maps.DeleteFunc(unread, func(key, _ string) bool { return p.read[key] })
	return unread
}

// isHadoopProperty tells Hadoop's properties from those that a user's commands read.
func isHadoopProperty(key string) bool {
	first, _, dotted := strings.Cut(key, ".")
	return dotted && slices.Contains([]string{"mapreduce", "mapred", "stream", "yarn", "dfs", "fs", "io", "ipc", "hadoop"}, first)
}
