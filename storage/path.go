package storage

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// SplitURL cuts "scheme://host/rest" into the scheme in lower case, the host,
// and "/rest". Nothing is unescaped: '%', '?' and '#' are part of a name, as in
// Hadoop. A local path has no scheme or host, and is returned as rest.
func SplitURL(p string) (scheme, host, rest string) {
	scheme, rest, found := strings.Cut(p, ":")
	if !found || !isScheme(scheme) {
		return "", "", p
	}
	scheme = strings.ToLower(scheme)
	if after, ok := strings.CutPrefix(rest, "//"); ok {
		host, _, _ = strings.Cut(after, "/")
		return scheme, host, after[len(host):]
	}
	// Hadoop itself prints these two without a host, as in "file:/tmp/a".
	if strings.HasPrefix(rest, "/") && (scheme == "file" || scheme == "hdfs") {
		return scheme, "", rest
	}
	return "", "", p
}

// NormalizeScheme replaces s3a:// with s3://, for comparing canonical paths. The two
// schemes have separate settings, but usually name the same objects.
func NormalizeScheme(canonicalPath string) string {
	if rest, isS3A := strings.CutPrefix(canonicalPath, "s3a://"); isS3A {
		return "s3://" + rest
	}
	return canonicalPath
}

// CheckNoSecret refuses a URL with a password in it, as in "s3a://KEY:SECRET@bucket",
// without repeating it. Other errors, and reports, show paths as they are.
func CheckNoSecret(paths ...string) error {
	for _, p := range paths {
		scheme, host, rest := SplitURL(p)
		_, port, hasPort := strings.Cut(host[strings.LastIndexByte(host, ']')+1:], ":")
		// A secret may hold a slash, which ends the host early.
		if hasPort && (strings.Contains(port, "@") || (port == "" || strings.Trim(port, "0123456789") != "") && strings.Contains(rest, "@")) {
			return fmt.Errorf("a path that starts with %s:// has credentials in it; take them out, and for S3 set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", scheme)
		}
	}
	return nil
}

// isScheme asks for two characters, since one is a Windows drive.
func isScheme(s string) bool {
	for i, c := range s {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", c)) {
			return false
		}
	}
	return len(s) >= 2
}

// Join adds slash-separated names to a local path or a URL.
func Join(dir string, names ...string) string {
	if len(names) == 0 {
		return dir
	}
	name := path.Join(names...)
	scheme, _, rest := SplitURL(dir)
	switch {
	case scheme != "":
		return dir[:len(dir)-len(rest)] + strings.TrimSuffix(rest, "/") + "/" + name
	case strings.Contains(dir, ".."):
		// Cleaning "link/.." would name another folder.
		return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + filepath.FromSlash(name)
	}
	return filepath.Join(dir, name)
}

// Base returns the last name in a local path or a URL, or "/" for a root.
func Base(p string) string {
	scheme, _, rest := SplitURL(p)
	if scheme == "" {
		return filepath.Base(p)
	}
	return path.Base("/" + rest)
}

// Dir returns the folder that holds a local path or a URL. A trailing slash is
// ignored, and a root is its own folder.
func Dir(p string) string {
	scheme, _, rest := SplitURL(p)
	if scheme == "" {
		return filepath.Dir(filepath.Clean(p))
	}
	trimmed := strings.TrimRight(rest, "/")
	parent := trimmed[:max(strings.LastIndexByte(trimmed, '/'), 0)]
	if parent == "" {
		parent = "/"
	}
	return p[:len(p)-len(rest)] + parent
}
