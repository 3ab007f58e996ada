package output

import (
	"crypto/sha256"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/storage"
)

// A user's file can be named like a job's, so a name alone does not permit deletion. On a local
// disk, an extended attribute of Success lists the job's files, and leaves it empty for readers
// such as "cat out/*". Without that list, modification times decide.

const nameHashBytes = 8

func hashName(name string) string {
	hash := sha256.Sum256([]byte(name))
	return string(hash[:nameHashBytes])
}

// writeFileList records the output's file names on successPath, where the store allows it.
func (c *Committer) writeFileList(successPath string) {
	if _, isLocal := c.fs.(storage.Local); isLocal {
		hashes := []byte(hashName(Success))
		for name := range c.files {
			hashes = append(hashes, hashName(name)...)
		}
		writeFileListAttribute(successPath, hashes)
	}
}

// readFileList returns the hashName of each file that writeFileList recorded, if any.
func (c *Committer) readFileList(successPath string) map[string]bool {
	isListed := map[string]bool{}
	if _, isLocal := c.fs.(storage.Local); isLocal {
		for hash := range slices.Chunk(readFileListAttribute(successPath), nameHashBytes) {
			isListed[string(hash)] = true
		}
	}
	return isListed
}

// A recursive copy writes a file within maxCopyDelay, plus its transfer time, of the previous one.
const (
	maxCopyDelay          = 2 * time.Second
	minCopyBytesPerSecond = 1 << 20
)

var partNumberPattern = lazy.CompileRegexp(`\d{5,}`)

// findLateFiles returns the data files among names that were added after the commit. A job
// writes Success last. A recursive copy may not, so main part files that follow Success without
// a pause, and continue the series of the oldest one, postpone the commit time.
func findLateFiles(names []string, infos map[string]storage.Info) (lateFiles []string) {
	var mainParts, otherFiles []string
	getNumber := func(name string) int {
		number, _ := strconv.Atoi(partNumberPattern().FindString(path.Base(name)))
		return number
	}
	hasNumber := map[int]bool{-1: true}
	for _, name := range names {
		switch {
		case isMetadata(name) || isChecksum(name):
		case defaultPartPattern().MatchString(name) || !standardPartPattern().MatchString(name):
			mainParts, hasNumber[getNumber(name)] = append(mainParts, name), true
		default:
			otherFiles = append(otherFiles, name)
		}
	}
	slices.SortStableFunc(mainParts, func(a, b string) int { return infos[a].ModTime.Compare(infos[b].ModTime) })
	commitTime := infos[Success].ModTime
	for _, name := range mainParts {
		info, oldest := infos[name], mainParts[0]
		isInSeries := hasNumber[getNumber(name)-1] && path.Ext(name) == path.Ext(oldest) && strings.Count(name, "/") == strings.Count(oldest, "/")
		switch delay := info.ModTime.Sub(commitTime); {
		case delay <= 0:
		case isInSeries && delay <= maxCopyDelay+time.Duration(info.Size/minCopyBytesPerSecond)*time.Second:
			commitTime = info.ModTime
		default:
			lateFiles = append(lateFiles, name)
		}
	}
	for _, name := range otherFiles {
		// A file that was moved here keeps its own time, but changes that of its subdirectory.
		if infos[name].ModTime.After(commitTime) || infos[path.Dir(name)].ModTime.After(commitTime) {
			lateFiles = append(lateFiles, name)
		}
	}
	return lateFiles
}
