// Package hadoopsite loads Hadoop's site configuration, with XInclude and final
// properties, and applies the S3A properties of the command line to it.
package hadoopsite

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/text/encoding/charmap"
)

// maxIncludeDepth also ends a cycle of includes.
const maxIncludeDepth = 16

var (
	overridesMutex sync.Mutex
	overrides      = map[string]string{}
)

// OverrideS3AProperty sets a property for later calls to Load, if name is
// fs.s3a.* or Spark's spark.hadoop.fs.s3a.*.
func OverrideS3AProperty(name, value string) {
	if name = strings.TrimPrefix(name, "spark.hadoop."); strings.HasPrefix(name, "fs.s3a.") {
		overridesMutex.Lock()
		defer overridesMutex.Unlock()
		overrides[name] = value
	}
}

// Load returns the unexpanded properties of the first configuration directory
// that has a site file. The map is empty if there is none.
func Load() (map[string]string, error) {
	l := loader{properties: map[string]string{}, isFinal: map[string]bool{}}
	if directory := os.Getenv("HADOOP_CONF_DIR"); directory != "" {
		if _, err := os.Stat(directory); err != nil { // its settings would silently be missing
			return nil, fmt.Errorf("HADOOP_CONF_DIR: %w; correct or unset it", err)
		}
	}
	for _, directory := range listDirectories() {
		hasSiteFile := false
		for _, name := range []string{"core-site.xml", "hdfs-site.xml", "mapred-site.xml"} {
			path := filepath.Join(directory, name)
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			hasSiteFile = true
			if err := l.loadFile(path, 0); err != nil {
				return nil, fmt.Errorf("reading the Hadoop configuration: %w", err)
			}
		}
		if hasSiteFile {
			break
		}
	}
	if err := loadSparkDefaults(l.properties); err != nil {
		return nil, fmt.Errorf("reading the Spark configuration: %w", err)
	}
	overridesMutex.Lock()
	defer overridesMutex.Unlock()
	maps.Copy(l.properties, overrides)
	return l.properties, nil
}

func listDirectories() (directories []string) {
	if directory := os.Getenv("HADOOP_CONF_DIR"); directory != "" {
		directories = append(directories, directory)
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		directories = append(directories, filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"))
	}
	return append(directories, "/etc/hadoop/conf")
}

// An element is a configuration, property, include or fallback element.
type element struct {
	XMLName        xml.Name
	Name           string    `xml:"name"`
	Value          string    `xml:"value"`
	Final          string    `xml:"final"`
	NameAttribute  string    `xml:"name,attr"`
	ValueAttribute string    `xml:"value,attr"`
	FinalAttribute string    `xml:"final,attr"`
	Href           string    `xml:"href,attr"`
	Children       []element `xml:",any"`
}

type loader struct {
	properties map[string]string
	isFinal    map[string]bool
}

func (l *loader) loadFile(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: includes are nested more than %d deep", path, maxIncludeDepth)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = decodeLatin1
	var root element
	if err := decoder.Decode(&root); err != nil {
		if syntaxErr, ok := errors.AsType[*xml.SyntaxError](err); ok { // its message may quote a secret
			return fmt.Errorf("%s:%d: malformed XML; write & as &amp; and < as &lt;, and close every element", path, syntaxErr.Line)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	return l.loadElement(root, path, depth)
}

func decodeLatin1(encoding string, input io.Reader) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "iso-8859-1", "us-ascii", "ascii":
		return charmap.ISO8859_1.NewDecoder().Reader(input), nil
	}
	return nil, errors.New("unsupported encoding; save the file as UTF-8")
}

func (l *loader) loadElement(e element, path string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		name, value := strings.TrimSpace(cmp.Or(e.Name, e.NameAttribute)), cmp.Or(e.Value, e.ValueAttribute)
		if value != "" && !l.isFinal[name] { // Hadoop ignores an empty value
			l.properties[name] = value
		}
		if strings.TrimSpace(cmp.Or(e.Final, e.FinalAttribute)) == "true" {
			l.isFinal[name] = true
		}
		return nil
	case "include":
		includedPath := e.Href
		if location, err := url.Parse(e.Href); err == nil && location.Scheme == "file" {
			includedPath = cmp.Or(location.Path, location.Opaque)
		} else if strings.Contains(e.Href, "://") {
			return fmt.Errorf("%s: only local files can be included; copy the included file to this machine", path)
		}
		if !filepath.IsAbs(includedPath) {
			includedPath = filepath.Join(filepath.Dir(path), includedPath)
		}
		// The only child of an include is its fallback.
		if _, err := os.Stat(includedPath); err == nil || len(e.Children) == 0 {
			return l.loadFile(includedPath, depth+1)
		}
	}
	for _, child := range e.Children {
		if err := l.loadElement(child, path, depth); err != nil {
			return err
		}
	}
	return nil
}
