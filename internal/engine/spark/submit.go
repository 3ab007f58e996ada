package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
	"github.com/riffle-mr/riffle/internal/stats"
)

// startupJavaOptions turns off the optimizing JIT compiler, which costs more CPU time
// than it saves in JVMs that process no records. The user's options follow and override it.
const startupJavaOptions = "-XX:TieredStopAtLevel=1"

const driverOptionsKey = "spark.driver.extraJavaOptions"

// A submitCommand is an invocation of spark-submit with no secret in its arguments.
type submitCommand struct {
	arguments, environment []string
}

// newSubmitCommand returns the command that applies properties. If any may be a secret,
// it writes them all to a file in privateDirectory.
func newSubmitCommand(ctx context.Context, privateDirectory string, properties map[string]string) (submitCommand, error) {
	command := submitCommand{
		arguments:   []string{"--deploy-mode", "client"},
		environment: []string{"SPARK_SUBMIT_OPTS=" + startupJavaOptions + " " + os.Getenv("SPARK_SUBMIT_OPTS")},
	}
	keys := slices.Sorted(maps.Keys(properties))
	if !slices.ContainsFunc(keys, func(key string) bool { return stats.IsSecret(key, properties[key]) }) {
		for _, key := range keys {
			command.arguments = append(command.arguments, "--conf", key+"="+properties[key])
		}
		return command, nil
	}

	// --properties-file replaces spark-defaults.conf. Of duplicate keys, the last applies.
	content, err := command.readSiteDefaults(ctx, privateDirectory)
	if err != nil {
		return command, fmt.Errorf("reading spark-defaults.conf: %w", err)
	}
	content = append(content, "\n\n"...) // ends a continued line
	escaper := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, " ", `\ `, "=", `\=`, ":", `\:`)
	for _, key := range keys {
		value := properties[key]
		if key == driverOptionsKey && stats.IsSecret(key, value) {
			// Spark would copy this property to the JVM's command line.
			command.environment = append(command.environment, "JAVA_TOOL_OPTIONS="+os.Getenv("JAVA_TOOL_OPTIONS")+" "+value)
			value = ""
		}
		content = fmt.Appendf(content, "%s=%s\n", escaper.Replace(key), escaper.Replace(value))
	}
	path := filepath.Join(privateDirectory, "spark.properties")
	command.arguments = append(command.arguments, "--properties-file", path)
	return command, os.WriteFile(path, content, 0o600)
}

// readSiteDefaults returns the content of spark-defaults.conf, or nil if there is none.
// A distribution's wrapper script or spark-env.sh may set SPARK_CONF_DIR, so its value
// comes from a shell script that spark-submit runs in place of a Python driver.
func (c submitCommand) readSiteDefaults(ctx context.Context, privateDirectory string) ([]byte, error) {
	scriptPath, emptyPath := filepath.Join(privateDirectory, "print_conf_directory.py"), filepath.Join(privateDirectory, "empty.properties")
	script := `printf %s "${SPARK_CONF_DIR:-$SPARK_HOME/conf}" >"$0.out"`
	if err := cmp.Or(os.WriteFile(scriptPath, []byte(script), 0o600), os.WriteFile(emptyPath, nil, 0o600)); err != nil {
		return nil, err
	}
	if err := c.run(ctx, "--master", "local", "--properties-file", emptyPath, "--conf", "spark.pyspark.driver.python=/bin/sh", scriptPath); err != nil {
		return nil, err
	}
	confDirectory, err := os.ReadFile(scriptPath + ".out")
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(string(confDirectory), "spark-defaults.conf"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// run runs spark-submit with extraArguments after the command's own.
func (c submitCommand) run(ctx context.Context, extraArguments ...string) error {
	err := cluster.Command(ctx, c.environment, nil, "spark-submit", slices.Concat(c.arguments, extraArguments)...)
	if err == nil {
		return nil
	}
	// Each JVM prints the value of JAVA_TOOL_OPTIONS.
	return errors.New(regexp.MustCompile(`\n.*Picked up JAVA_TOOL_OPTIONS.*`).ReplaceAllString(err.Error(), ""))
}
