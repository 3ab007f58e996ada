// Package hadoopvars expands the variables in Hadoop's configuration values.
package hadoopvars

import (
	"os"
	"strings"
)

// Expand replaces ${key} and ${env.NAME}, to the depth that Hadoop does. It stops
// at the first that is not defined.
func Expand(conf map[string]string, value string) string {
	for range 20 {
		before, rest, _ := strings.Cut(value, "${")
		key, after, closed := strings.Cut(rest, "}")
		replacement, known := conf[key]
		if name, ok := strings.CutPrefix(key, "env."); ok {
			replacement, known = lookupEnvironment(name)
		}
		if !closed || !known {
			break
		}
		value = before + strings.TrimSpace(replacement) + after
	}
	return value
}

// lookupEnvironment evaluates NAME, NAME-default or NAME:-default, as a shell does.
func lookupEnvironment(expression string) (string, bool) {
	name, defaultValue, hasDefault := strings.Cut(expression, "-")
	name, replacesEmpty := strings.CutSuffix(name, ":")
	value, isSet := os.LookupEnv(name)
	if hasDefault && (!isSet || replacesEmpty && value == "") {
		return defaultValue, true
	}
	return value, isSet
}
