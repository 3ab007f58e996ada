package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// mockBucket serves s3://bucket from a flat key space, as Amazon S3 does. SeaweedFS
// has real directories, so it cannot store both "data" and "data/a.csv". As with
// Object Lock, each upload needs a valid checksum.
type mockBucket struct {
	mu      sync.Mutex
	objects map[string]string
	parts   map[string]string // by key and part number
	// allowedPrefixes, if set, is a policy that allows object operations on
	// PREFIX*, and ListBucket with the condition that s3:prefix is like PREFIX*.
	allowedPrefixes []string
	// intercept, if set, may answer a request instead of the bucket.
	intercept     func(operation string, w http.ResponseWriter, r *http.Request) (isAnswered bool)
	requestCounts map[string]int // by operation
}

func newMockBucket(t *testing.T, objects map[string]string) (*FS, *mockBucket) {
	b := &mockBucket{objects: objects, parts: map[string]string{}, requestCounts: map[string]int{}}
	return mock(t, b.ServeHTTP), b
}

// update calls change while no request is being served.
func (b *mockBucket) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *mockBucket) takeRequestCounts() (counts map[string]int) {
	b.update(func() { counts, b.requestCounts = b.requestCounts, map[string]int{} })
	return counts
}

func (b *mockBucket) isAllowed(key string) bool {
	return b.allowedPrefixes == nil || slices.ContainsFunc(b.allowedPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func getOperationName(r *http.Request) string {
	query, isCopy := r.URL.Query(), r.Header.Get("X-Amz-Copy-Source") != ""
	switch {
	case query.Has("list-type"):
		return "ListObjectsV2"
	case query.Has("delete"):
		return "DeleteObjects"
	case query.Has("uploads"):
		return map[string]string{"GET": "ListMultipartUploads", "POST": "CreateMultipartUpload"}[r.Method]
	case query.Has("uploadId") && isCopy:
		return "UploadPartCopy"
	case query.Has("uploadId"):
		return map[string]string{"PUT": "UploadPart", "POST": "CompleteMultipartUpload", "DELETE": "AbortMultipartUpload"}[r.Method]
	case isCopy:
		return "CopyObject"
	}
	return map[string]string{"HEAD": "HeadObject", "GET": "GetObject", "PUT": "PutObject", "DELETE": "DeleteObject"}[r.Method]
}

func writeError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func computeETag(content string) string {
	return fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(content)))
}

func hasValidChecksum(header http.Header, body []byte) bool {
	if encoded := header.Get("Content-Md5"); encoded != "" {
		sum := md5.Sum(body)
		return encoded == base64.StdEncoding.EncodeToString(sum[:])
	}
	return header.Get("X-Amz-Sdk-Checksum-Algorithm")+header.Get("X-Amz-Checksum-Crc32") != "" &&
		header.Get("X-Amz-Checksum-Crc32") == base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)))
}

func (b *mockBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	operation, key, query := getOperationName(r), strings.TrimPrefix(r.URL.Path, "/bucket/"), r.URL.Query()
	if b.requestCounts[operation]++; b.intercept != nil && b.intercept(operation, w, r) {
		return
	}
	sourceKey, _ := url.PathUnescape(strings.TrimPrefix(r.Header.Get("X-Amz-Copy-Source"), "bucket/"))
	content, exists := b.objects[key]
	isAllowed := b.isAllowed(key) && (sourceKey == "" || b.isAllowed(sourceKey))
	switch operation {
	case "ListObjectsV2":
		isAllowed = b.isAllowed(query.Get("prefix"))
	case "DeleteObjects":
		isAllowed = true // checked for each key
	case "ListMultipartUploads", "AbortMultipartUpload":
		isAllowed = b.allowedPrefixes == nil
	case "HeadObject", "GetObject":
		isAllowed = isAllowed && (exists || b.allowedPrefixes == nil)
	}
	if !isAllowed {
		writeError(w, http.StatusForbidden, "AccessDenied")
		return
	}
	if slices.Contains([]string{"PutObject", "UploadPart", "DeleteObjects"}, operation) && !hasValidChecksum(r.Header, body) {
		writeError(w, http.StatusBadRequest, "InvalidRequest")
		return
	}
	var request struct {
		Keys        []string `xml:"Object>Key"`
		PartNumbers []string `xml:"Part>PartNumber"`
	}
	switch operation {
	case "ListObjectsV2":
		b.writeListing(w, query)
	case "HeadObject", "GetObject":
		if !exists {
			writeError(w, http.StatusNotFound, "NoSuchKey")
			return
		}
		w.Header().Set("ETag", computeETag(content))
		http.ServeContent(w, r, key, mockTime, strings.NewReader(content))
	case "PutObject":
		b.objects[key] = string(body)
	case "CopyObject":
		b.objects[key] = b.objects[sourceKey]
		fmt.Fprint(w, "<CopyObjectResult/>")
	case "DeleteObject":
		delete(b.objects, key)
	case "DeleteObjects":
		if xml.Unmarshal(body, &request) != nil || len(request.Keys) > 1000 {
			writeError(w, http.StatusBadRequest, "MalformedXML")
			return
		}
		fmt.Fprint(w, "<DeleteResult>")
		for _, key := range request.Keys {
			if b.isAllowed(key) {
				delete(b.objects, key)
			} else {
				fmt.Fprintf(w, "<Error><Key>%s</Key><Code>AccessDenied</Code></Error>", key)
			}
		}
		fmt.Fprint(w, "</DeleteResult>")
	case "CreateMultipartUpload":
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case "UploadPart":
		b.parts[key+query.Get("partNumber")] = string(body)
	case "UploadPartCopy":
		var first, last int
		_, _ = fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last)
		b.parts[key+query.Get("partNumber")] = b.objects[sourceKey][first : last+1]
		fmt.Fprint(w, "<CopyPartResult/>")
	case "CompleteMultipartUpload":
		_ = xml.Unmarshal(body, &request)
		b.objects[key] = ""
		for _, number := range request.PartNumbers {
			b.objects[key] += b.parts[key+number]
		}
		fmt.Fprint(w, "<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>")
	}
}

var mockTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func (b *mockBucket) writeListing(w io.Writer, query url.Values) {
	maxKeys, err := strconv.Atoi(query.Get("max-keys"))
	if err != nil {
		maxKeys = 1000
	}
	fmt.Fprint(w, "<ListBucketResult><Name>bucket</Name><EncodingType>url</EncodingType>")
	defer fmt.Fprint(w, "</ListBucketResult>")
	prefix, lastEntry := query.Get("prefix"), query.Get("continuation-token")
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		rest, isMatch := strings.CutPrefix(key, prefix)
		name, _, isNested := strings.Cut(rest, "/")
		if isNested = isNested && query.Has("delimiter"); isNested {
			key = prefix + name + "/"
		}
		switch {
		case !isMatch || key <= lastEntry:
			continue
		case maxKeys == 0:
			fmt.Fprintf(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>", lastEntry)
			return
		case isNested:
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", url.QueryEscape(key))
		default:
			fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag><LastModified>%s</LastModified></Contents>",
				url.QueryEscape(key), len(b.objects[key]), computeETag(b.objects[key]), mockTime.Format(time.RFC3339))
		}
		lastEntry, maxKeys = key, maxKeys-1
	}
}
