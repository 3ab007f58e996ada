package cluster

import (
	"encoding/xml"
	"errors"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

const hadoopName = "hadoop"

// checkKerberos refuses paths on a Kerberized HDFS. Tasks have no ticket, only a
// delegation token, and the HDFS client cannot log in with one.
func checkKerberos(paths []string) error {
	if !onStore(paths, "hdfs") {
		return nil
	}
	conf, err := hadoopconf.LoadFromEnvironment()
	if strings.EqualFold(strings.TrimSpace(conf["hadoop.security.authentication"]), "kerberos") {
		return errors.New("this HDFS uses Kerberos, and Riffle's tasks cannot log in to it, since they have no ticket; run without --engine, which uses yours, or keep input and output on S3 or a shared disk")
	}
	return err
}

// isDefaultHDFSUsable reports whether fs.defaultFS is an HDFS that tasks can log in to.
func isDefaultHDFSUsable() bool {
	conf, _ := hadoopconf.LoadFromEnvironment() // checkKerberos returns the error
	defaultFS := []string{strings.TrimSpace(conf["fs.defaultFS"])}
	return onStore(defaultFS, "hdfs") && checkKerberos(defaultFS) == nil
}

// packHadoop lets tasks reach HDFS as the client does.
func (s *spec) packHadoop(bundle string) error {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return err
	}
	if me, err := user.Current(); err == nil {
		s.env["HADOOP_USER_NAME"] = me.Username
	}
	s.copyEnv("HADOOP_USER_NAME")

	// Only what finds HDFS and shapes new files: the rest may hold passwords.
	needed := regexp.MustCompile(`^(dfs\.(nameservice|ha\.namenodes|namenode\.rpc-address|client\.use|replication$|blocksize$)|fs\.(default|permissions))`)
	maps.DeleteFunc(conf, func(name, _ string) bool { return !needed.MatchString(name) })
	if err := os.Mkdir(filepath.Join(bundle, hadoopName), 0o700); err != nil {
		return err
	}
	return WriteHadoopConf(filepath.Join(bundle, hadoopName, "core-site.xml"), conf)
}

// useClientHadoopConf gives the client's HDFS settings to a node that has none of its
// own, and its S3 settings to every node.
func (t *Task) useClientHadoopConf() {
	defer t.useClientS3Options() // it may read from HDFS
	lent := filepath.Join(t.bundle, hadoopName)
	if _, err := os.Stat(lent); err != nil {
		return
	}
	if own, _ := hadoopconf.LoadFromEnvironment(); own["fs.defaultFS"] == "" {
		_ = os.Setenv("HADOOP_CONF_DIR", lent) // the name is valid
	}
}

// WriteHadoopConf writes properties as one of Hadoop's configuration files.
func WriteHadoopConf(path string, properties map[string]string) error {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    struct{}   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		file.Properties = append(file.Properties, property{name, properties[name]})
	}
	data, err := xml.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
