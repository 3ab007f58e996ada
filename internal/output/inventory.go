package output

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/storage"
)

// An inventory lists an existing output, by names relative to its directory.
type inventory struct {
	files, directories []string
	// isFile says that the output is one file, and has no entries.
	isFile bool
}

// takeInventory lists dir, and fails if deleting it would delete an entry that
// no job wrote.
func (c *Committer) takeInventory(ctx context.Context, dir string) (*inventory, error) {
	listings := storage.CacheListings(ctx, c.fs, dir, 0)
	entries, err := c.listOutput(ctx, listings, dir)
	if err != nil {
		return nil, c.explain(err)
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e storage.Info) bool { return storage.Base(e.Path) == Success }) {
		return nil, taken("not overwriting %s: it contains %q but no %s, so it is not a job's output; delete it yourself, or choose another directory",
			c.name, storage.Base(entries[0].Path), Success)
	}
	refuse := func(name, reason string) error {
		return taken("not overwriting %s: it contains %q, %s; move or delete that entry, or choose another output directory", c.name, name, reason)
	}
	old, nonEmpty := new(inventory), map[string]bool{}
	infos := map[string]storage.Info{}
	var refusal error
	var sideFiles []string
	err = storage.Walk(ctx, listings, dir, func(name string, info storage.Info) error {
		if c.getNestedWorkDirectory() != "" && (name == nestedWorkName || strings.HasPrefix(name, nestedWorkName+"/")) {
			return nil
		}
		infos[name] = info
		kind, err := c.classifyEntry(ctx, info.Path)
		switch nonEmpty[path.Dir(name)] = true; {
		case err != nil:
			return err
		case kind != storage.OrdinaryEntry:
			refusal = refuse(name, "which is a "+string(kind))
		case info.Stream:
			refusal = refuse(name, "which is a pipe, socket or device")
		case info.Dir:
			old.directories = append(old.directories, name)
		default:
			if old.files = append(old.files, name); name == Success && info.Size > 0 {
				sideFiles, err = readManifest(ctx, c.fs, info.Path)
				return err
			}
		}
		return refusal
	})
	if refusal != nil {
		return nil, refusal
	} else if err != nil {
		return nil, c.explain(err)
	}
	declared := map[string]bool{}
	for _, name := range sideFiles {
		declared[name] = true
	}
	undeclared := slices.DeleteFunc(slices.Clone(old.files), func(name string) bool { return declared[name] })
	var foreign []string
	isListed := c.readFileList(storage.Join(dir, Success))
	if len(isListed) > 0 {
		foreign = slices.DeleteFunc(undeclared, func(name string) bool { return isListed[hashName(name)] || path.Base(name) == finderFileName })
	} else {
		foreign = findUnrecognized(undeclared)
	}
	for _, name := range old.directories {
		if !nonEmpty[name] && !emptyDirectoryPattern().MatchString(name) {
			foreign = append(foreign, name+"/")
		}
	}
	if len(foreign) > 0 {
		// Of a part file and its copy, the copy is the newer.
		newest := slices.MaxFunc(foreign, func(a, b string) int { return infos[a].ModTime.Compare(infos[b].ModTime) })
		return nil, refuse(newest, "which no job wrote")
	}
	if len(isListed) == 0 {
		if lateFiles := findLateFiles(undeclared, infos); len(lateFiles) > 0 {
			return nil, refuse(lateFiles[0], "which is newer than "+Success+", so the job did not write it (unless a copy changed the times: then touch "+Success+")")
		}
	}
	return old, nil
}

// A manifest is the content of Success in an output with files that cannot be
// recognized by name, such as a Streaming task's side files. Otherwise Success is empty.
type manifest struct {
	SideFiles []string `json:"riffleSideFiles"`
}

const maxManifestBytes = 64 << 20

func (c *Committer) writeSuccess(ctx context.Context, path string) (err error) {
	var content []byte
	if names := findUnrecognized(slices.Collect(maps.Keys(c.files))); len(names) > 0 {
		if content, err = json.Marshal(manifest{names}); err != nil {
			return err
		}
	}
	if err = writeText(ctx, c.fs, path, string(content)); err == nil {
		c.writeFileList(path)
	}
	return err
}

func readManifest(ctx context.Context, fsys storage.FS, path string) ([]string, error) {
	file, err := fsys.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxManifestBytes))
	var m manifest
	_ = json.Unmarshal(content, &m) // another committer's content declares no files
	return m.SideFiles, err
}

const (
	hiveDirectories = `(?:[^/=]+=[^/]*/)*`
	codecExtension  = `\.(?:gz|zst|zstd|bz2|deflate|zlib|snappy|lz4|lz4raw|lz4hadoop|lzo|lzo_deflate|xz|br|brotli)`
	// A format's extension, with a codec's after it or, for Parquet and ORC, before it.
	partExtension = `((?:` + codecExtension + `)?(?:\.[A-Za-z]\w*)?(?:` + codecExtension + `)?)`
	sparkJobID    = `-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:_\d{5})?(?:[-.]c\d{3,})?`
)

var (
	// The part files and named outputs of Riffle, Hadoop and Spark. The groups are
	// the name without its extension, and the extension.
	standardPartPattern = lazy.CompileRegexp(`(?s)^((?:.+-[mr]|(?:.*/)?part)-\d{5,}(?:` + sparkJobID + `)?(?:/data|/index)?)` + partExtension + `$`)
	defaultPartPattern  = lazy.CompileRegexp(`^` + hiveDirectories + `part-`)
	// Part files with a PartPrefix. The groups are the prefix, the number and the extension.
	prefixedPartPattern   = lazy.CompileRegexp(`(?s)^` + hiveDirectories + `(.+)(\d{5})` + partExtension + `$`)
	metadataPattern       = lazy.CompileRegexp(`^(?:_SUCCESS|_metadata|_common_metadata)$`)
	emptyDirectoryPattern = lazy.CompileRegexp(`^(?:` + hiveDirectories + `[^/=]+=[^/]*|_temporary(?:/\d+(?:/_temporary)?)?)$`)
)

// finderFileName names a file that the macOS Finder writes by itself.
const finderFileName = ".DS_Store"

func isMetadata(name string) bool {
	return metadataPattern().MatchString(name) || path.Base(name) == finderFileName
}

func isChecksum(name string) bool {
	return strings.HasPrefix(path.Base(name), ".") && strings.HasSuffix(name, ".crc")
}

// findUnrecognized returns, sorted, the file names that a job's part files, named
// outputs and metadata do not account for. It sorts names.
func findUnrecognized(names []string) (unrecognized []string) {
	slices.Sort(names)
	var candidates, checksums []string
	nameByStem, hasDefaultParts := map[string]string{}, false
	for _, name := range names {
		switch match := standardPartPattern().FindStringSubmatch(name); {
		case isMetadata(name):
		case isChecksum(name):
			checksums = append(checksums, name)
		case match == nil:
			candidates = append(candidates, name)
		case nameByStem[match[1]] != "": // a job writes each part in one format, so one is a user's copy
			unrecognized = append(unrecognized, name, nameByStem[match[1]])
		default:
			nameByStem[match[1]] = name
			hasDefaultParts = hasDefaultParts || defaultPartPattern().MatchString(name)
		}
	}
	// A job has one PartPrefix, which replaces the default. Its series is the one
	// with the lowest part number, and that has a leading zero, unlike a date.
	var series []string
	for _, name := range candidates {
		match := prefixedPartPattern().FindStringSubmatch(name)
		if !hasDefaultParts && match != nil && match[2][0] == '0' && (series == nil || match[2] < series[2]) {
			series = match
		}
	}
	for _, name := range candidates {
		if match := prefixedPartPattern().FindStringSubmatch(name); match == nil || series == nil || match[1] != series[1] || match[3] != series[3] {
			unrecognized = append(unrecognized, name)
		}
	}
	// Hadoop's local file system writes ".NAME.crc" beside each file NAME.
	for _, name := range checksums {
		subject := path.Join(path.Dir(name), strings.TrimSuffix(path.Base(name)[1:], ".crc"))
		if _, found := slices.BinarySearch(names, subject); !found && !standardPartPattern().MatchString(subject) {
			unrecognized = append(unrecognized, name)
		}
	}
	slices.Sort(unrecognized)
	return slices.Compact(unrecognized)
}
