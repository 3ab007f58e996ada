package hadoopsite

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestLoadSparkDefaults(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("SPARK_CONF_DIR", directory)
	const content = "spark.master local\r\n spark.hadoop.fs.s3a.endpoint   http://127.0.0.1:9 \r\n#spark.hadoop.fs.s3a.a 1\nspark.hadoop.fs.s3a.path.style.access = true"
	if err := os.WriteFile(filepath.Join(directory, "spark-defaults.conf"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	actual, expected := map[string]string{}, map[string]string{"fs.s3a.endpoint": "http://127.0.0.1:9", "fs.s3a.path.style.access": "true"}
	if err := loadSparkDefaults(actual); err != nil || !maps.Equal(actual, expected) {
		t.Errorf("got %v and the error %v, expected %v", actual, err, expected)
	}
}
