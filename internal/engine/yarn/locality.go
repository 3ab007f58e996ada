package yarn

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/storage"
)

// Hadoop takes a split's hosts only from the file system of the split's file, and then reads
// that file. A Hadoop archive (HAR) separates the two, since its index maps each member to a
// byte range of another file. The job's input is an archive with one member for each map, named
// by the map's number, whose underlying file system differs between processes:
//
//   - In the client it is a ViewFileSystem that mounts HDFS, and each member is the range that
//     the map reads. Hadoop looks up the hosts of that range.
//   - In a map task it is the local disk, and each member is empty.
const (
	archiveName = "riffle-maps.har"
	archivePath = "/proc/self/cwd/" + archiveName
	archiveURL  = "har://rifflemaps-rifflemaps" + archivePath // har://SCHEME-AUTHORITY/PATH
	mountPrefix = "fs.viewfs.mounttable.rifflemaps.link." + archivePath + "/"

	indexName, masterIndexName = "_index", "_masterindex"
)

// A mapInput tells Streaming how many maps to run, and where.
type mapInput struct {
	url        string
	properties map[string]string
	// files are local paths to put in each container.
	files []string
	// mapNumber is the shell expression of a map's number.
	mapNumber string
}

// newEmptyInput returns an input without locations. An empty file gets a map each time it is named.
func newEmptyInput(mapCount int) mapInput {
	const emptyFile = "file:///dev/null"
	in := mapInput{url: emptyFile, mapNumber: taskNumber}
	if mapCount > 1 { // -input adds the last
		in.properties = map[string]string{"mapreduce.input.fileinputformat.inputdir": strings.Repeat(emptyFile+",", mapCount-2) + emptyFile}
	}
	return in
}

// An archiveMember is a byte range of a file, whose path is relative to the archive.
type archiveMember struct {
	path           string
	offset, length int64
}

// writeLocatedInput writes both forms of the archive in directory. isLocated is false if no
// map reads HDFS.
func writeLocatedInput(directory string, mapSplits [][]input.Split) (in mapInput, isLocated bool, err error) {
	clientArchive, taskArchive := filepath.Join(directory, "client-"+archiveName), filepath.Join(directory, archiveName)
	properties := map[string]string{
		"mapreduce.task.ismap":                          "false", // a map task overrides it
		"fs.rifflemaps.impl":                            "${fs.rifflemaps.ismap.${mapreduce.task.ismap}}",
		"fs.rifflemaps.ismap.false":                     "org.apache.hadoop.fs.viewfs.ViewFileSystem",
		"fs.rifflemaps.ismap.true":                      "org.apache.hadoop.fs.RawLocalFileSystem",
		"mapreduce.input.fileinputformat.split.minsize": strconv.FormatInt(math.MaxInt64, 10), // one split for each member
		mountPrefix + indexName:                         formatFileURL(filepath.Join(clientArchive, indexName)),
		mountPrefix + masterIndexName:                   formatFileURL(filepath.Join(clientArchive, masterIndexName)),
	}
	members, mountNames := make([]archiveMember, len(mapSplits)), map[string]string{}
	for number, splits := range mapSplits {
		part := findLongestHDFSRange(splits)
		if part.End == part.Start {
			continue
		}
		_, authority, filePath := storage.SplitURL(part.Path)
		if mountNames[authority] == "" {
			mountNames[authority] = "hdfs" + strconv.Itoa(len(mountNames))
			properties[mountPrefix+mountNames[authority]] = "hdfs://" + authority + "/"
		}
		members[number] = archiveMember{path.Join(mountNames[authority], filePath), part.Start, part.End - part.Start}
	}
	if len(mountNames) == 0 {
		return in, false, nil
	}
	// Hadoop orders splits by length, so its own task numbers are not those of the plan.
	in = mapInput{url: archiveURL, properties: properties, files: []string{taskArchive}, mapNumber: "${mapreduce_map_input_file##*/}"}
	return in, true, cmp.Or(writeArchive(clientArchive, members), writeArchive(taskArchive, make([]archiveMember, len(members))))
}

// indexableURL matches the HDFS files that an archive can name. Its index separates fields
// with spaces, and does not escape paths.
var indexableURL = regexp.MustCompile(`^hdfs://[\w.:-]*/[^ \r\n]+$`)

// findLongestHDFSRange returns the longest contiguous range of an HDFS file in splits, or an empty range.
func findLongestHDFSRange(splits []input.Split) (longest input.Part) {
	var current input.Part
	for _, split := range splits {
		for _, part := range split.Parts {
			if part.Path == current.Path && part.Start == current.End {
				part.Start = current.Start
			}
			if current = part; part.End-part.Start > longest.End-longest.Start && indexableURL.MatchString(part.Path) {
				longest = part
			}
		}
	}
	return longest
}

// writeArchive writes the indexes of a version 1 archive, whose members are named 0, 1, and so on.
func writeArchive(directory string, members []archiveMember) error {
	index := []byte("/ dir none 0 0")
	for number := range members {
		index = fmt.Appendf(index, " %d", number)
	}
	for number, member := range members {
		// An empty member must also name a file that exists.
		index = fmt.Appendf(index, "\n/%d file %s %d %d", number, cmp.Or(member.path, indexName), member.offset, member.length)
	}
	index = append(index, '\n')
	masterIndex := fmt.Appendf(nil, "1\n0 %d 0 %d\n", math.MaxInt32, len(index)) // one range of name hashes, and its byte range
	return cmp.Or(os.MkdirAll(directory, 0o700),
		os.WriteFile(filepath.Join(directory, indexName), index, 0o600), os.WriteFile(filepath.Join(directory, masterIndexName), masterIndex, 0o600))
}
