//go:build unix

package spark

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// installMockSubmit installs a spark-submit that, like a distribution's wrapper, sets
// SPARK_CONF_DIR itself. It runs a .py argument with sh, and otherwise fails as a JVM would.
func installMockSubmit(t *testing.T, siteDefaults string) {
	directory := t.TempDir()
	const script = `#!/bin/sh
export SPARK_CONF_DIR="${0%/*}"
for last; do :; done
case $last in *.py) exec sh "$last" ;; esac
printf 'Picked up JAVA_TOOL_OPTIONS: %s\nError: no resource\n' "$JAVA_TOOL_OPTIONS" >&2
exit 1
`
	if err := cmp.Or(
		os.WriteFile(filepath.Join(directory, "spark-submit"), []byte(script), 0o700),
		os.WriteFile(filepath.Join(directory, "spark-defaults.conf"), []byte(siteDefaults), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", directory+":"+os.Getenv("PATH"))
}

func TestPlainPropertiesAreArguments(t *testing.T) {
	command, err := newSubmitCommand(t.Context(), t.TempDir(), map[string]string{"spark.master": "yarn", "spark.driver.memory": "2g"})
	expected := []string{"--deploy-mode", "client", "--conf", "spark.driver.memory=2g", "--conf", "spark.master=yarn"}
	if err != nil || !slices.Equal(command.arguments, expected) {
		t.Errorf("arguments are %q (error %v), expected %q", command.arguments, err, expected)
	}
}

func TestSecretsStayOutOfArgumentsAndErrors(t *testing.T) {
	installMockSubmit(t, `spark.master yarn\`)
	command, err := newSubmitCommand(t.Context(), t.TempDir(), map[string]string{
		"spark.jars":     "https://ann:swordfish@localhost/a.jar",
		"spark.password": "swordfish\\\nspark.master=local",
		driverOptionsKey: "-Dpassword=swordfish",
	})
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(strings.Join(command.arguments, " "), "swordfish") {
		t.Errorf("the arguments %q contain a secret", command.arguments)
	}

	path := command.arguments[len(command.arguments)-1]
	const expected = `spark.master yarn\

spark.driver.extraJavaOptions=
spark.jars=https\://ann\:swordfish@localhost/a.jar
spark.password=swordfish\\\nspark.master\=local
`
	if content, err := os.ReadFile(path); string(content) != expected {
		t.Errorf("the properties file has %q (error %v), expected %q", content, err, expected)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the properties file is %v (error %v), expected mode 0600", info, err)
	}
	if err := command.run(t.Context()); err == nil || !strings.Contains(err.Error(), "no resource") || strings.Contains(err.Error(), "swordfish") {
		t.Errorf("the error is %q, expected the cause without the secret", err)
	}
}
