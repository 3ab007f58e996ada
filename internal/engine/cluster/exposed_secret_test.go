//go:build linux

package cluster_test

import (
	"strings"
	"testing"
)

func TestExposedSecretsAreRefused(t *testing.T) {
	c := newMocked(t, "")
	for _, flags := range []string{
		"-Dmapreduce.map.env=A=1,AWS_SECRET_ACCESS_KEY=hunter2",
		"--engine=spark --conf=spark.executor.extraJavaOptions=-Ddb.password=hunter2",
	} {
		p := c.yarn(strings.Fields("totals " + flags + " in/b out")...)
		if p.fails(2, "holds a secret"); strings.Contains(p.stderr.String(), "hunter2") {
			t.Errorf("the error shows the secret: %s", &p.stderr)
		}
	}
}
