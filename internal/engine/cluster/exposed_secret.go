package cluster

import (
	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/task"
)

// secretAssignmentPattern is narrower than stats.IsSecret, since a match stops the job.
var secretAssignmentPattern = lazy.CompileRegexp(`(?i)(secret|passw(or)?d|session.?token|(access|api).?key)([._-]?(access)?[._-]?(key|id))?=`)

// CheckNoSecretAssignment refuses a property that the cluster shows to others, if its value is a list
// of variables or options that holds a secret.
func CheckNoSecretAssignment(name, value string) error {
	if !secretAssignmentPattern().MatchString(value) {
		return nil
	}
	return task.ConfigErrorf("%s holds a secret, which the cluster would show on its pages or command lines; tasks get the client's S3 credentials without it, and other secrets through -D or cli.Ship", name)
}
