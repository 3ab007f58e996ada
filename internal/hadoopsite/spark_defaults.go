package hadoopsite

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/riffle-mr/riffle/internal/lazy"
)

var sparkS3APattern = lazy.CompileRegexp(`(?m)^[ \t]*spark\.hadoop\.(fs\.s3a\.[^\s=:]+)[ \t]*[=:]?[ \t]*(.*?)[ \t\r]*$`)

// loadSparkDefaults adds the spark.hadoop.fs.s3a.* entries of spark-defaults.conf to properties.
func loadSparkDefaults(properties map[string]string) error {
	configured, home := os.Getenv("SPARK_CONF_DIR"), os.Getenv("SPARK_HOME")
	if configured == "" && home == "" {
		return nil
	}
	content, err := os.ReadFile(filepath.Join(cmp.Or(configured, filepath.Join(home, "conf")), "spark-defaults.conf"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, match := range sparkS3APattern().FindAllStringSubmatch(string(content), -1) {
		properties[match[1]] = match[2]
	}
	return err
}
