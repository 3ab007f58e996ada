//go:build linux

package cluster_test

import (
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/engine/cluster"
	"github.com/riffle-mr/riffle/storage"
)

// The job "lookup" emits the files in -D lookup, which only its tasks open.
func init() {
	jobs["lookup"] = riffle.Job[string, string]{MapOnly: true, Map: riffle.Lines(func(c *riffle.Context, _ string, emit func(string, string)) error {
		hold(c, "map")
		for path := range strings.FieldsSeq(c.Setting("lookup")) {
			content, err := storage.ReadFile(c, cli.Storage(), path)
			if err != nil {
				return err
			}
			emit(path, strings.TrimSpace(string(content)))
		}
		return nil
	})}
}

// A task takes its node's environment from the file node-env in the first directory of PATH.
func init() {
	if os.Getenv("RIFFLE_TASK") == "" {
		return
	}
	content, _ := os.ReadFile(filepath.Join(filepath.SplitList(os.Getenv("PATH"))[0], "node-env")) // only an awsClient has one
	for variable := range strings.FieldsSeq(string(content)) {
		name, value, _ := strings.Cut(variable, "=")
		check(os.Setenv(name, value))
	}
}

// An awsClient is a client with a mock AWS. Its nodes have other AWS and Hadoop
// settings, which lead to a second mock that must receive no request.
type awsClient struct {
	*client
	server  *mockAWS
	url     string
	nodeEnv string
}

func newAWSClient(t *testing.T) *awsClient {
	c := &awsClient{client: newClient(t), server: &mockAWS{objects: map[string][]byte{"/data/in": []byte("ann /home 7\n"), "/side/x": []byte("side"), "/public/x": []byte("public")}}}
	decoy := &mockAWS{}
	server, decoyServer := httptest.NewServer(c.server), httptest.NewServer(decoy)
	t.Cleanup(func() {
		server.Close()
		if decoyServer.Close(); len(decoy.requests) > 0 {
			t.Errorf("the node's endpoint received %v", decoy.requests)
		}
	})
	c.url = server.URL
	c.put(map[string]string{"node/config": "[profile node]\nuse_fips_endpoint=true\n", "node/core-site.xml": "<configuration>malformed"})
	c.nodeEnv = "AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=node AWS_SECRET_ACCESS_KEY=node AWS_REGION=node-1 AWS_PROFILE=missing RIFFLE_S3_ANONYMOUS=true " +
		"AWS_CA_BUNDLE=/missing AWS_USE_FIPS_ENDPOINT=true AWS_ENDPOINT_URL_S3=" + decoyServer.URL + " AWS_CONFIG_FILE=" + c.path("node/config") + " HADOOP_CONF_DIR=" + c.path("node")
	c.put(map[string]string{"node-env": c.nodeEnv})
	c.link("mapred")
	c.link("hadoop")
	check(os.Mkdir(c.path("mock"), 0o700))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			c.env = append(c.env, name+"=")
		}
	}
	c.env = append(c.env, "PATH="+c.dir+":"+os.Getenv("PATH"), "MOCK_DIR="+c.path("mock"), "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE="+c.path("aws-config"), "AWS_SHARED_CREDENTIALS_FILE="+c.path("missing"), "HADOOP_CONF_DIR="+c.dir)
	c.setProfile("aws_access_key_id=profile\naws_secret_access_key=" + secretPrefix + "profile")
	c.setHadoopProperties(nil)
	return c
}

func (c *awsClient) addNodeRole() {
	c.put(map[string]string{"node-env": c.nodeEnv + " AWS_CONTAINER_CREDENTIALS_FULL_URI=" + c.url + "/container/node"})
}

func (c *awsClient) setProfile(lines string) {
	c.put(map[string]string{"aws-config": "[default]\nregion=eu-north-1\nendpoint_url=" + c.url + "\n" + lines + "\n"})
}

func (c *awsClient) setHadoopProperties(properties map[string]string) {
	check(cluster.WriteHadoopConf(c.path("core-site.xml"), properties))
}

// setCredentialProcess makes the profile's credentials expire after the given number of seconds.
func (c *awsClient) setCredentialProcess(lifetimeSeconds int) {
	c.put(map[string]string{"process.sh": fmt.Sprintf(`expiry=$(($(date +%%s) + %d))
printf '{"Version":1,"AccessKeyId":"process","SecretAccessKey":"%sprocess","SessionToken":"%[2]s%%s","Expiration":"%%s"}' $expiry "$(date -u -d @$expiry +%%FT%%TZ)"`, lifetimeSeconds, secretPrefix)})
	c.setProfile("credential_process=/bin/sh " + c.path("process.sh"))
}

// assertOutcome waits for p, which must succeed if expectedError is empty, and must not disclose a secret.
func (c *awsClient) assertOutcome(p *process, expectedError string) {
	c.Helper()
	if <-p.ended; p.cmd.ProcessState.Success() != (expectedError == "") || !strings.Contains(p.stderr.String(), expectedError) {
		c.Errorf("%v: %v, expected the error %q\n%s", p.cmd.Args, p.cmd.ProcessState, expectedError, &p.stderr)
	}
	log, _ := os.ReadFile(c.path("mock/log")) // absent if nothing was submitted
	report, _ := os.ReadFile(p.report)
	if disclosed := p.stderr.String() + string(log) + string(report); strings.Contains(disclosed, secretPrefix) {
		c.Errorf("a secret is in the log, Hadoop's arguments or properties, or the report:\n%s", disclosed)
	}
}

func (c *awsClient) assertIdentities(pathPrefix, expected string) {
	c.Helper()
	if actual := c.server.listIdentities(pathPrefix); actual != expected {
		c.Errorf("requests for %s: expected the identities %q, got %q", pathPrefix, expected, actual)
	}
}

func TestTasksUseClientS3Options(t *testing.T) {
	t.Parallel()
	c := newAWSClient(t)
	secondServer := &mockAWS{objects: map[string][]byte{"/side/x": []byte("second")}}
	tlsServer := httptest.NewTLSServer(secondServer)
	defer tlsServer.Close()
	c.put(map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw}))})
	c.env = append(c.env, "AWS_CA_BUNDLE=ca.pem")
	c.setHadoopProperties(map[string]string{
		"fs.s3a.endpoint": c.url, "fs.s3a.endpoint.region": "site-1", "fs.s3a.access.key": "site", "fs.s3a.encryption.algorithm": "SSE-KMS",
		"fs.s3a.bucket.out.aws.credentials.provider": "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
		"fs.s3a.assumed.role.arn":                    "arn:aws:iam::1:role/writer", "fs.s3a.assumed.role.sts.endpoint": c.url,
		"fs.s3a.bucket.side.endpoint": tlsServer.URL, "fs.s3a.bucket.side.requester.pays.enabled": "true",
		"fs.s3a.bucket.public.aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider",
	})
	c.assertOutcome(c.yarn("lookup", "-Dfs.s3a.secret.key="+secretPrefix+"site", "-Dlookup=s3a://side/x s3a://public/x", "s3://data/in", "s3a://out/result"), "")
	if actual, expected := c.server.getObject("/out/result/part-m-00000"), "s3a://side/x\tsecond\ns3a://public/x\tpublic\n"; actual != expected {
		t.Errorf("expected the output %q, got %q", expected, actual)
	}
	c.assertIdentities("/data", "profile eu-north-1")
	c.assertIdentities("/out", "writer site-1")
	c.assertIdentities("/public", "anonymous none")
	if actual := secondServer.listIdentities("/"); actual != "site site-1" || secondServer.listRequests()[0].header.Get("X-Amz-Request-Payer") != "requester" {
		t.Errorf("the second server received %v", secondServer.listRequests())
	}
	for _, request := range c.server.listRequests() {
		if request.method == "PUT" && request.header.Get("X-Amz-Server-Side-Encryption") != "aws:kms" {
			t.Errorf("%s was written without encryption", request.path)
		}
	}
}

func TestTasksUseClientContainerRole(t *testing.T) {
	t.Parallel()
	c := newAWSClient(t)
	c.setProfile("")
	c.env = append(c.env, "AWS_CONTAINER_CREDENTIALS_FULL_URI="+c.url+"/container/client")
	c.addNodeRole()
	c.assertOutcome(c.yarn("totals", "s3://data/in", "s3://out/result"), "")
	c.assertIdentities("/", "client eu-north-1")
}

func TestCredentialsAreResolvedOnlyOnDemand(t *testing.T) {
	t.Parallel()
	c := newAWSClient(t)
	c.put(map[string]string{"process.sh": "touch " + c.path("called") + "; echo " + secretPrefix})
	c.setProfile("credential_process=/bin/sh " + c.path("process.sh"))
	c.assertOutcome(c.yarn("lookup", "in/b", "out"), "")
	if _, err := os.Stat(c.path("called")); err == nil {
		t.Error("a job that does not use S3 retrieved credentials")
	}
	c.assertOutcome(c.yarn("lookup", "-Dlookup=s3://side/x", "in/b", "out2"), "the client could not resolve the options and credentials of s3://side: the credential_process")
}

func TestStaticSessionTokenExpires(t *testing.T) {
	t.Parallel()
	c := newAWSClient(t)
	c.env = append(c.env, "AWS_ACCESS_KEY_ID=static", "AWS_SECRET_ACCESS_KEY="+secretPrefix+"static", "AWS_SESSION_TOKEN="+secretPrefix+"99999999999")
	g := c.newGate("map")
	p := c.yarn("lookup", g.flag(), "s3://data/in", "s3://out/result")
	g.held(p, "map", 1)
	c.server.mutex.Lock()
	c.server.rejectsTokens = true
	c.server.mutex.Unlock()
	g.open("map")
	c.assertOutcome(p, "expired during the job; use an AWS profile that renews it")
	c.assertOutcome(p, "is static, so the job fails if it expires")
}

// Each map is held until its stage's credentials have expired, so each reduce starts
// with expired ones. The cases run together, to share that delay.
func TestExpiringCredentialsAreRenewed(t *testing.T) {
	t.Parallel()
	const lifetimeSeconds = 6
	cases := []struct {
		name, arguments, expectedError string
		hasNodeRole                    bool
		client                         *awsClient
		gate                           gate
		process                        *process
	}{
		{name: "running task", arguments: "lookup s3://data/in s3://out/result"},
		{name: "work directory on a shared disk", arguments: "lookup -Dlookup=s3://data/in s3://data/in out"},
		{name: "credentials directory", arguments: "totals -Driffle.credentials.dir=$DIR/tmp s3://data/in s3://out/result"},
		{name: "node role", arguments: "totals s3://data/in s3://out/result", hasNodeRole: true},
		{name: "unreadable renewal", arguments: "totals s3://data/in s3://out/result", expectedError: "set -D riffle.credentials.dir to a directory"},
	}
	for index := range cases {
		test, c := &cases[index], newAWSClient(t)
		if c.setCredentialProcess(lifetimeSeconds); test.hasNodeRole {
			c.addNodeRole()
		}
		test.client, test.gate = c, c.newGate("map")
		test.process = c.yarn(append([]string{test.gate.flag()}, strings.Fields(strings.ReplaceAll(test.arguments, "$DIR", c.dir))...)...)
		test.gate.held(test.process, "map", 1)
	}
	time.Sleep((lifetimeSeconds + 1) * time.Second)
	grantFileCount := 0
	for _, test := range cases {
		check(filepath.WalkDir(test.client.dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Name() == "grants" {
				if grantFileCount++; strings.Contains(string(must(os.ReadFile(path))), secretPrefix) {
					t.Errorf("%s is not encrypted", path)
				}
			}
			return nil
		}))
		test.gate.open("map")
	}
	if grantFileCount != 2 {
		t.Errorf("expected 2 grants files on disk, got %d", grantFileCount)
	}
	for _, test := range cases {
		test.client.assertOutcome(test.process, test.expectedError)
		for _, request := range test.client.server.listRequests() {
			if request.accessKey != "process" && (!test.hasNodeRole || !strings.HasSuffix(request.path, "/credentials/grants")) {
				t.Errorf("%s: %s %s was signed by %s", test.name, request.method, request.path, request.accessKey)
			}
		}
		if remaining := must(filepath.Glob(test.client.path("tmp/.riffle*"))); remaining != nil {
			t.Errorf("%s: %s was not removed", test.name, remaining)
		}
	}
}
