package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// setHadoopProperties writes a core-site.xml from "name=value" words. Names that
// start with neither fs. nor hadoop. get the prefix fs.s3a.
func setHadoopProperties(t *testing.T, words string) {
	directory := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"HADOOP_CONF_DIR": directory, "AWS_CONFIG_FILE": filepath.Join(directory, "aws"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(directory, "missing"),
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "hunter2",
	} {
		t.Setenv(name, value)
	}
	site := "<configuration>"
	for word := range strings.FieldsSeq(strings.ReplaceAll(words, "HADOOP.", "org.apache.hadoop.fs.s3a.")) {
		name, value, _ := strings.Cut(word, "=")
		if !strings.HasPrefix(name, "fs.") && !strings.HasPrefix(name, "hadoop.") {
			name = s3aPrefix + name
		}
		site += "<property><name>" + name + "</name><value>\n " + value + "\n</value></property>"
	}
	storagetest.Put(t, storage.Local{}, directory, map[string]string{
		"core-site.xml": site + "</configuration>", "ldap.jceks": "ldap.password", "s3.jceks": "fs.s3a.secret.key",
		"aws": "[default]\naws_access_key_id=profile\naws_secret_access_key=hunter2\n",
	})
}

// describePathOptions returns the options of path, or their error, as space-terminated words.
func describePathOptions(t *testing.T, path string) string {
	options, err := ResolvePathOptions(t.Context(), path)
	if err != nil {
		return err.Error() + " "
	}
	description := fmt.Sprintf("endpoint=%s region=%s fips=%t pays=%t encryption=%s/%s anonymous=%t ",
		options.Endpoint, options.Region, options.UseFIPS, options.IsRequesterPays, options.Encryption, options.EncryptionKey, options.IsAnonymous)
	if options.UsePathStyle != nil {
		description += fmt.Sprintf("pathStyle=%t ", *options.UsePathStyle)
	}
	if !options.IsAnonymous {
		identity, err := options.Credentials.Retrieve(t.Context())
		storagetest.Check(t, err)
		description += "identity=" + identity.AccessKeyID + "/" + identity.SessionToken + " "
	}
	return description
}

func TestHadoopProperties(t *testing.T) {
	const keys, providers = "access.key=site secret.key=hunter2 ", "aws.credentials.provider="
	const environmentProvider = "com.amazonaws.auth.EnvironmentVariableCredentialsProvider"
	for _, test := range []struct{ properties, expected string }{
		{"", "identity=environment/"},
		{"endpoint=store.test:9000", "endpoint=https://store.test:9000 region=us-east-1"},
		{"endpoint=store.test", "pathStyle=false"},
		{"endpoint=store.test path.style.access=TRUE", "pathStyle=true"},
		{"endpoint=store.test connection.ssl.enabled=false endpoint.region=r1", "endpoint=http://store.test region=r1"},
		{"endpoint=s3.eu-west-2.amazonaws.com", "region=eu-west-2"},
		{"endpoint=s3-us-gov-west-1.amazonaws.com", "region=us-gov-west-1"},
		{"endpoint=https://bucket.vpce-1a-2b.s3.ap-south-1.vpce.amazonaws.com", "region=ap-south-1"},
		{"endpoint=s3.amazonaws.com endpoint.fips=true", "endpoint= region=us-east-1 fips=true"},
		{"endpoint=a.test bucket.my.data.endpoint=b.test bucket.my.endpoint=c.test", "endpoint=https://b.test"},
		{"endpoint=${fs.s3a.host}:${env.RIFFLE_UNSET:-81} host=a.test bucket.my.data.host=b.test", "endpoint=https://b.test:81"},
		{"requester.pays.enabled=true", "pays=true"},
		{"server-side-encryption-algorithm=SSE-KMS server-side-encryption.key=k", "encryption=aws:kms/k"},
		{"server-side-encryption-algorithm=SSE-KMS encryption.algorithm=AES256", "encryption=AES256/"},
		{"encryption.algorithm=AES256 bucket.my.data.server-side-encryption-algorithm=DSSE-KMS", "encryption=aws:kms:dsse/"},
		{"bucket.other.encryption.algorithm=SSE-C", "encryption=/"},
		{keys, "identity=site/"},
		{keys + "session.token=t", "identity=site/t"},
		{keys + "bucket.my.data.access.key=short bucket.my.data.fs.s3a.access.key=long", "identity=long/"},
		{keys + "session.token=t " + providers + "HADOOP.SimpleAWSCredentialsProvider", "identity=site/"},
		{keys + providers + "HADOOP.TemporaryAWSCredentialsProvider," + environmentProvider, "identity=environment/"},
		{keys + providers + "HADOOP.SimpleAWSCredentialsProvider,com.example.Provider", "identity=site/"},
		{providers + "HADOOP.auth.IAMInstanceCredentialsProvider,HADOOP.AnonymousAWSCredentialsProvider", "anonymous=true"},
		{providers + "com.amazonaws.auth.profile.ProfileCredentialsProvider", "identity=profile/"},
		{providers + "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider", "identity=environment/"},
		{providers + "x aws.credentials.provider.mapping=x=HADOOP.AnonymousAWSCredentialsProvider", "anonymous=true"},
		{keys + "hadoop.security.credential.provider.path=localjceks://file${env.HADOOP_CONF_DIR}/ldap.jceks", "identity=site/"},
		{"hadoop.security.credential.provider.path=jceks://hdfs/s.jceks " + providers + environmentProvider, "identity=environment/"},

		{"hadoop.security.credential.provider.path=jceks://hdfs/s.jceks", "hadoop.security.credential.provider.path, for bucket my.data: Riffle cannot read a JCEKS"},
		{"security.credential.provider.path=jceks://file${env.HADOOP_CONF_DIR}/s3.jceks", "cannot read a JCEKS"},
		{providers + "com.example.SimpleAWSCredentialsProvider," + environmentProvider, "cannot load the Java class com.example.SimpleAWSCredentialsProvider;"},
		{providers + "HADOOP.SimpleAWSCredentialsProvider", "no credentials from"},
		{providers + "HADOOP.auth.AssumedRoleCredentialProvider", "fs.s3a.assumed.role.arn,"},
		{"secret.key=hunter2", "fs.s3a.access.key,"},
		{"bucket.my.data.encryption.algorithm=SSE-C encryption.key=hunter2", "fs.s3a.bucket.my.data.encryption.algorithm,"},
		{"endpoint=${store.host}", "${store.host} is undefined"},
		{"endpoint=https://me:hunter2@store.test", "without a user name"},
		{"endpoint=store.test endpoint.fips=true", "fs.s3a.endpoint.fips,"},
		{"path.style.access=yes", `expected true or false, got "yes"`},
		{"proxy.host=proxy.test", "set HTTPS_PROXY"},
		{"delegation.token.binding=x", "does not support delegation tokens;"},
		{"signing-algorithm=S3SignerType", "fs.s3a.signing-algorithm,"},
		{"bucket.my.data.accesspoint.arn=x", "does not support access point ARNs;"},
	} {
		setHadoopProperties(t, test.properties)
		if actual := describePathOptions(t, "s3a://my.data/x"); !strings.Contains(actual, test.expected+" ") || strings.Contains(actual, "hunter2") {
			t.Errorf("%s: expected %q and no secret, got %q", test.properties, test.expected, actual)
		}
	}
}

func TestHadoopPropertiesApplyToS3SchemeOnlyIfMapped(t *testing.T) {
	for properties, expected := range map[string]string{"": "endpoint= ", "fs.s3.impl=HADOOP.S3AFileSystem": "endpoint=https://store.test "} {
		setHadoopProperties(t, "endpoint=store.test "+properties)
		if actual := describePathOptions(t, "s3://data/x"); !strings.HasPrefix(actual, expected) {
			t.Errorf("%q: expected %q, got %q", properties, expected, actual)
		}
	}
}

func TestHadoopRoleProviders(t *testing.T) {
	// The session token repeats the parameters that the server received.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"AccessKeyId":"container","SecretAccessKey":"x","Token":%q}`, r.Header.Get("Authorization"))
			return
		}
		_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		fields := strings.Split(scope, "/")
		token := []string{fields[0], fields[2]}
		for _, name := range []string{"RoleArn", "RoleSessionName", "DurationSeconds", "ExternalId", "Policy"} {
			token = append(token, r.FormValue(name))
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>x</SecretAccessKey>
			<SessionToken>%s</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, strings.Join(token, ","))
	}))
	defer server.Close()
	setHadoopProperties(t, `bucket.container.aws.credentials.provider=HADOOP.auth.IAMInstanceCredentialsProvider
		aws.credentials.provider=HADOOP.auth.AssumedRoleCredentialProvider access.key=site secret.key=x assumed.role.arn=arn
		assumed.role.session.name=nightly assumed.role.session.duration=1h assumed.role.external.id=external assumed.role.policy=${aws:username}
		assumed.role.sts.endpoint.region=sts-1 assumed.role.sts.endpoint=`+server.URL)
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "authorized")
	for bucket, expected := range map[string]string{"role": "role/site,sts-1,arn,nightly,3600,external,${aws:username}", "container": "container/authorized"} {
		if actual := describePathOptions(t, "s3a://"+bucket); !strings.HasSuffix(actual, "identity="+expected+" ") {
			t.Errorf("expected the identity %q, got %q", expected, actual)
		}
	}
}
