//go:build linux

package cluster_test

import (
	"bytes"
	"crypto/md5"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// A mockAWS serves path-style S3, STS's AssumeRole and container credentials. It
// verifies signatures: the secret of an access key is secretPrefix and that key. A
// session token is secretPrefix and its expiry in Unix seconds.
type mockAWS struct {
	mutex    sync.Mutex
	objects  map[string][]byte
	requests []signedRequest
	// rejectsTokens makes every session token expired.
	rejectsTokens bool
}

const secretPrefix = "s3cr3t-"

type signedRequest struct {
	method, path, accessKey, region string
	header                          http.Header
}

// listIdentities returns the distinct "ACCESSKEY REGION" of the requests whose path starts with prefix.
func (m *mockAWS) listIdentities(prefix string) string {
	identities := map[string]bool{}
	for _, request := range m.listRequests() {
		if strings.HasPrefix(request.path, prefix) {
			identities[request.accessKey+" "+request.region] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(identities)), ", ")
}

func (m *mockAWS) listRequests() []signedRequest {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

func (m *mockAWS) getObject(path string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return string(m.objects[path])
}

func writeAWSError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// authenticate records an S3 request, and returns an error code if it is signed wrongly.
func (m *mockAWS) authenticate(r *http.Request) (errorCode string) {
	authorization, token := r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token")
	fields := regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/s3/.*SignedHeaders=([^,]+)`).FindStringSubmatch(authorization)
	if fields == nil {
		m.requests = append(m.requests, signedRequest{r.Method, r.URL.Path, "anonymous", "none", r.Header})
		return ""
	}
	m.requests = append(m.requests, signedRequest{r.Method, r.URL.Path, fields[1], fields[2], r.Header})
	expected := r.Clone(r.Context())
	maps.DeleteFunc(expected.Header, func(name string, _ []string) bool {
		return !slices.Contains(strings.Split(fields[3], ";"), strings.ToLower(name))
	})
	credentials := aws.Credentials{AccessKeyID: fields[1], SecretAccessKey: secretPrefix + fields[1], SessionToken: token}
	check(v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }).SignHTTP(r.Context(), credentials, expected,
		r.Header.Get("X-Amz-Content-Sha256"), "s3", fields[2], must(time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")))))
	if expected.Header.Get("Authorization") != authorization {
		return "SignatureDoesNotMatch"
	}
	if expiry, _ := strconv.ParseInt(strings.TrimPrefix(token, secretPrefix), 10, 64); token != "" && (m.rejectsTokens || time.Now().Unix() > expiry) {
		return "ExpiredToken"
	}
	return ""
}

func (m *mockAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	path, query, expiry := r.URL.Path, r.URL.Query(), time.Now().Add(time.Hour).UTC()
	if role, ok := strings.CutPrefix(path, "/container/"); ok {
		fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":%q,"Token":"%s%d","Expiration":%q}`, role, secretPrefix+role, secretPrefix, expiry.Unix(), expiry.Format(time.RFC3339))
		return
	} else if form, _ := url.ParseQuery(string(body)); form.Get("Action") == "AssumeRole" {
		_, role, _ := strings.Cut(form.Get("RoleArn"), "role/")
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
			<SessionToken>%s%d</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			role, secretPrefix+role, secretPrefix, expiry.Unix(), expiry.Format(time.RFC3339))
		return
	}
	if code := m.authenticate(r); code != "" {
		writeAWSError(w, http.StatusBadRequest, code)
		return
	}
	bucketPath := strings.TrimSuffix(path, "/") + "/"
	content, exists := m.objects[path]
	switch source := r.Header.Get("X-Amz-Copy-Source"); {
	case query.Has("uploads"):
		fmt.Fprint(w, "<ListMultipartUploadsResult/>")
	case query.Has("list-type"):
		m.listObjects(w, bucketPath, query)
	case query.Has("delete"):
		var request struct {
			Keys []string `xml:"Object>Key"`
		}
		check(xml.Unmarshal(body, &request))
		for _, key := range request.Keys {
			delete(m.objects, bucketPath+key)
		}
		fmt.Fprint(w, "<DeleteResult/>")
	case r.Method == http.MethodDelete:
		delete(m.objects, path)
		w.WriteHeader(http.StatusNoContent)
	case source != "":
		m.objects[path] = m.objects["/"+strings.TrimPrefix(must(url.PathUnescape(source)), "/")]
		fmt.Fprintf(w, "<CopyObjectResult><ETag>%s</ETag></CopyObjectResult>", computeETag(m.objects[path]))
	case r.Method == http.MethodPut:
		m.objects[path] = body
		w.Header().Set("ETag", computeETag(body))
	case !exists:
		writeAWSError(w, http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", computeETag(content))
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(content))
	}
}

func computeETag(content []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(content)) }

func (m *mockAWS) listObjects(w io.Writer, bucketPath string, query url.Values) {
	prefix, lastDirectory := query.Get("prefix"), ""
	fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated>")
	for _, path := range slices.Sorted(maps.Keys(m.objects)) {
		name, isListed := strings.CutPrefix(path, bucketPath+prefix)
		switch directory, _, isNested := strings.Cut(name, "/"); {
		case !isListed:
		case !isNested || query.Get("delimiter") == "":
			fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag><LastModified>%s</LastModified></Contents>",
				prefix+name, len(m.objects[path]), computeETag(m.objects[path]), time.Now().UTC().Format(time.RFC3339))
		case directory != lastDirectory:
			lastDirectory = directory
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s/</Prefix></CommonPrefixes>", prefix+directory)
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}
