//go:build linux && integration

package cluster_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/cli"
)

// The output is on S3, and the reduces start after their stage's credentials have expired.
func TestRenewedCredentialsPassThroughHDFS(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for credentials to expire")
	}
	const lifetimeSeconds = 8
	c := newAWSClient(t)
	c.env = append(c.env, "HADOOP_CONF_DIR="+os.Getenv("HADOOP_CONF_DIR"))
	c.setCredentialProcess(lifetimeSeconds)
	countDirectories := func() (count int) {
		for _, entry := range must(cli.Storage().List(t.Context(), "hdfs:///tmp")) {
			if strings.Contains(entry.Path, ".riffle-credentials-") {
				count++
			}
		}
		return count
	}
	g := c.newGate("map")
	p := c.yarn("totals", g.flag(), "s3://data/in", "s3://out/result")
	g.held(p, "map", 1)
	time.Sleep((lifetimeSeconds + 1) * time.Second)
	countDuringJob := countDirectories()
	g.open("map")
	c.assertOutcome(p, "")
	c.assertIdentities("/", "process eu-north-1")
	if countAfterJob := countDirectories(); countDuringJob != 1 || countAfterJob != 0 {
		t.Errorf("expected 1 credentials directory during the job and 0 after it, got %d and %d", countDuringJob, countAfterJob)
	}
}
