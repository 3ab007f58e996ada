package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/riffle-mr/riffle/storage"
)

// hadoopMarkerSuffix ends the directory markers of EMR and of Hadoop's s3n client.
const hadoopMarkerSuffix = "_$folder$"

// listPages yields a whole listing with decoded keys, or ends with an error.
func (c *client) listPages(ctx context.Context, input awss3.ListObjectsV2Input) iter.Seq2[*awss3.ListObjectsV2Output, error] {
	return func(yield func(*awss3.ListObjectsV2Output, error) bool) {
		input.Bucket, input.EncodingType = c.bucket, types.EncodingTypeUrl // XML cannot represent every key
		for {
			page, err := sendWithRetries(ctx, c, c.api.ListObjectsV2, &input)
			if err == nil {
				err = decodeKeys(page)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			isTruncated, token := aws.ToBool(page.IsTruncated), aws.ToString(page.NextContinuationToken)
			if isTruncated && (token == "" || token == aws.ToString(input.ContinuationToken)) {
				err = errors.New("the server gave part of a listing, and no new continuation token")
			}
			if !yield(page, err) || err != nil || !isTruncated {
				return
			}
			input.ContinuationToken = &token
		}
	}
}

// decodeKeys unescapes the keys and prefixes of page, and makes them non-nil.
func decodeKeys(page *awss3.ListObjectsV2Output) (err error) {
	decodeKey := func(encoded *string) *string {
		key := aws.ToString(encoded)
		if page.EncodingType == types.EncodingTypeUrl && err == nil {
			key, err = url.QueryUnescape(key)
		}
		return &key
	}
	for i, entry := range page.Contents {
		page.Contents[i].Key = decodeKey(entry.Key)
	}
	for i, entry := range page.CommonPrefixes {
		page.CommonPrefixes[i].Prefix = decodeKey(entry.Prefix)
	}
	return err
}

// findFirstKey returns the first key that starts with prefix, or "" if there is none.
func (c *client) findFirstKey(ctx context.Context, prefix string) (string, error) {
	input := awss3.ListObjectsV2Input{Prefix: &prefix}
	// SeaweedFS counts a directory that it has not yet pruned against MaxKeys, and
	// then reports an empty, complete listing.
	if c.isAmazon {
		input.MaxKeys = new(int32(1))
	}
	for page, err := range c.listPages(ctx, input) {
		if err != nil {
			return "", err
		}
		if len(page.Contents) > 0 {
			return *page.Contents[0].Key, nil
		}
	}
	return "", nil
}

// List implements storage.FS.
func (s *FS) List(ctx context.Context, dir string) ([]storage.Info, error) {
	listings, err := s.listDirectories(ctx, dir, new("/"), 0)
	return listings[strings.TrimRight(dir, "/")], err
}

// ListRecursively implements storage.ObjectStore.
func (s *FS) ListRecursively(ctx context.Context, dir string, maxObjects int) (map[string][]storage.Info, error) {
	return s.listDirectories(ctx, dir, nil, maxObjects)
}

// listDirectories returns the entries of dir and, if delimiter is nil, of each directory below it.
func (s *FS) listDirectories(ctx context.Context, dir string, delimiter *string, maxObjects int) (map[string][]storage.Info, error) {
	root, listings := strings.TrimRight(dir, "/"), map[string][]storage.Info{}
	err := s.runOperation(ctx, "list", dir, func(c *client, key string) error {
		prefix, keyCount := getPrefix(key), 0
		// addKey adds the entry for a key or common prefix, and the directories that lead to it.
		addKey := func(key string, info storage.Info) error {
			keyCount++
			name := strings.TrimPrefix(key, prefix)
			path, parent := root+"/"+name, root
			for {
				directoryName, rest, isNested := strings.Cut(name, "/")
				if !isNested {
					break
				} else if directoryName == "" {
					return fmt.Errorf("the keys that start with %q have a directory with no name; rename them", strings.TrimSuffix(key, rest))
				}
				directory := path[:len(parent)+1+len(directoryName)]
				if _, isKnown := listings[directory]; !isKnown {
					listings[directory], listings[parent] = nil, append(listings[parent], storage.Info{Path: directory, Dir: true})
				}
				parent, name = directory, rest
			}
			if info.Path = path; name != "" && !strings.HasSuffix(name, hadoopMarkerSuffix) {
				listings[parent] = append(listings[parent], info)
			}
			return nil
		}
		listings[root] = nil
		for page, err := range c.listPages(ctx, awss3.ListObjectsV2Input{Prefix: &prefix, Delimiter: delimiter}) {
			for i := 0; err == nil && i < len(page.Contents); i++ {
				entry := page.Contents[i]
				err = addKey(*entry.Key, storage.Info{Size: aws.ToInt64(entry.Size), ModTime: aws.ToTime(entry.LastModified), Version: getVersion(entry.ETag)})
			}
			for i := 0; err == nil && i < len(page.CommonPrefixes); i++ {
				err = addKey(*page.CommonPrefixes[i].Prefix, storage.Info{})
			}
			if err != nil {
				return err
			} else if maxObjects > 0 && keyCount >= maxObjects && aws.ToBool(page.IsTruncated) {
				return fmt.Errorf("more than %d objects", maxObjects)
			}
		}
		if keyCount == 0 && key != "" {
			return fs.ErrNotExist
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for directory, entries := range listings {
		entries = resolveNameConflicts(entries)
		slices.SortFunc(entries, func(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) })
		listings[directory] = entries
	}
	return listings, nil
}

// resolveNameConflicts gives each entry a path that Stat resolves to that entry.
// Where an object and a directory share a name, an empty object is dropped as the
// directory's marker, and otherwise the directory's path gets a trailing slash.
func resolveNameConflicts(entries []storage.Info) []storage.Info {
	directoryIndex := map[string]int{}
	for i, entry := range entries {
		if entry.Dir {
			directoryIndex[entry.Path] = i
		}
	}
	for _, entry := range entries {
		if i, conflict := directoryIndex[entry.Path]; conflict && entry.Size > 0 {
			entries[i].Path += "/"
		}
	}
	return slices.DeleteFunc(entries, func(entry storage.Info) bool {
		_, conflict := directoryIndex[entry.Path]
		return conflict && !entry.Dir && entry.Size == 0
	})
}
