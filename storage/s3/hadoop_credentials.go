package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/riffle-mr/riffle/internal/awsrole"
	"github.com/riffle-mr/riffle/internal/hadoopvars"
)

const (
	providerProperty     = "aws.credentials.provider"
	roleProviderProperty = "assumed.role.credentials.provider"
	// probeTimeout bounds the test of a provider that has a successor in its list.
	probeTimeout = 30 * time.Second
)

func (c *s3aConfig) applyCredentials(options *Options) {
	var provider aws.CredentialsProvider
	if classes := c.getString(providerProperty); classes != "" {
		provider = c.selectProvider(providerProperty, classes, options.Region)
	} else {
		// Hadoop's default list. Without keys the SDK's default chain, which contains the rest of it, applies.
		provider = c.newKeyProvider(c.getString("session.token"))
	}
	_, options.IsAnonymous = provider.(aws.AnonymousCredentials)
	options.Credentials = provider
}

// selectProvider returns the first provider in classes, the value of the property name, that has credentials.
func (c *s3aConfig) selectProvider(name, classes, region string) aws.CredentialsProvider {
	aliases := map[string]string{}
	for pair := range strings.SplitSeq(c.getString("aws.credentials.provider.mapping"), ",") {
		alias, class, _ := strings.Cut(pair, "=")
		aliases[strings.TrimSpace(alias)] = strings.TrimSpace(class)
	}
	classNames := strings.Fields(strings.ReplaceAll(classes, ",", " "))
	for index, class := range classNames {
		provider := c.newProvider(name, cmp.Or(aliases[class], class), region)
		if c.err != nil {
			return nil
		}
		// A cache wraps exactly the providers whose availability is unknown until they are called.
		if cache, ok := provider.(*aws.CredentialsCache); ok && index < len(classNames)-1 && !cache.IsCredentialsProvider(&stscreds.AssumeRoleProvider{}) {
			ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
			_, err := cache.Retrieve(ctx)
			if cancel(); err != nil {
				continue
			}
		}
		if provider != nil {
			return provider
		}
	}
	c.recordError(name, "no credentials from %s", strings.Join(classNames, ", "))
	return nil
}

// newProvider returns the equivalent of a Java class, or nil if it has no credentials.
func (c *s3aConfig) newProvider(name, class, region string) aws.CredentialsProvider {
	environment, _ := config.NewEnvConfig() // readEnvironmentOptions has reported any error
	packages := regexp.MustCompile(`^(org\.apache\.hadoop\.fs\.s3a(\.auth)?|com\.amazonaws\.auth(\.profile)?|software\.amazon\.awssdk\.auth\.credentials)\.`)
	switch packages.ReplaceAllString(class, "") {
	case "SimpleAWSCredentialsProvider":
		return c.newKeyProvider("")
	case "TemporaryAWSCredentialsProvider":
		token := c.getString("session.token")
		if provider := c.newKeyProvider(token); token != "" {
			return provider
		}
	case "AnonymousAWSCredentialsProvider", "AnonymousAWSCredentials", "AnonymousCredentialsProvider":
		return aws.AnonymousCredentials{}
	case "EnvironmentVariableCredentialsProvider":
		if environment.Credentials.HasKeys() {
			return credentials.StaticCredentialsProvider{Value: environment.Credentials}
		}
	case "InstanceProfileCredentialsProvider":
		if strings.HasPrefix(class, "software.") { // Hadoop maps the version 1 class to its own
			return aws.NewCredentialsCache(ec2rolecreds.New())
		}
		return awsrole.NewProvider()
	case "IAMInstanceCredentialsProvider", "EC2ContainerCredentialsProviderWrapper":
		return awsrole.NewProvider()
	case "ContainerCredentialsProvider":
		return awsrole.NewContainerProvider()
	case "DefaultAWSCredentialsProviderChain", "DefaultCredentialsProvider":
		settings, err := config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}))
		if err != nil {
			c.recordError(name, "reading the AWS settings: %v", err)
		}
		return settings.Credentials
	case "ProfileCredentialsProvider":
		return c.newProfileProvider(name, cmp.Or(environment.SharedConfigProfile, "default"))
	case "WebIdentityTokenCredentialsProvider", "WebIdentityTokenFileCredentialsProvider":
		if environment.WebIdentityTokenFilePath != "" {
			return aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(c.newSTSClient(environment, region, nil), environment.RoleARN,
				stscreds.IdentityTokenFile(environment.WebIdentityTokenFilePath), func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = environment.RoleSessionName }))
		}
	case "AssumedRoleCredentialProvider":
		if name != roleProviderProperty {
			return c.newAssumedRoleProvider(environment, region)
		}
		c.recordError(name, "%s cannot supply its own source credentials", class)
	default:
		c.recordError(name, "Riffle cannot load the Java class %s; use a provider of Hadoop or the AWS SDK, or an s3:// path with an AWS profile's credential_process", class)
	}
	return nil
}

// newKeyProvider returns the keys in the configuration, or nil if there are none.
func (c *s3aConfig) newKeyProvider(sessionToken string) aws.CredentialsProvider {
	c.rejectCredentialStores("export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and set fs.s3a.aws.credentials.provider to com.amazonaws.auth.EnvironmentVariableCredentialsProvider")
	switch accessKey, secretKey := c.getString("access.key"), c.getString("secret.key"); {
	case accessKey != "" && secretKey != "":
		return credentials.NewStaticCredentialsProvider(accessKey, secretKey, sessionToken)
	case accessKey != "":
		c.recordError("secret.key", "it must be set together with fs.s3a.access.key")
	case secretKey != "" || sessionToken != "":
		c.recordError("access.key", "it must be set together with fs.s3a.secret.key and fs.s3a.session.token")
	}
	return nil
}

// rejectCredentialStores rejects a key store that may hold S3A secrets, which would outrank the XML files.
func (c *s3aConfig) rejectCredentialStores(remedy string) {
	const name = "security.credential.provider.path"
	stores := c.getString(name)
	if commonStores := strings.TrimSpace(hadoopvars.Expand(c.properties, c.properties["hadoop."+name])); stores == "" {
		stores, c.sourceNames[name] = commonStores, "hadoop."+name
	} else {
		stores += "," + commonStores
	}
	for _, store := range strings.Fields(strings.ReplaceAll(stores, ",", " ")) {
		// A JCEKS file has its aliases in plain text, and often holds only other services' passwords.
		if path, isLocal := strings.CutPrefix(strings.TrimPrefix(store, "local"), "jceks://file"); isLocal {
			if content, err := os.ReadFile(path); err == nil && !bytes.Contains(content, []byte(s3aPrefix)) {
				continue
			}
		}
		c.recordError(name, "Riffle cannot read a JCEKS or other Hadoop credential store; %s", remedy)
	}
}

// newProfileProvider returns nil if the profile is missing or has no credentials of its own.
func (c *s3aConfig) newProfileProvider(name, profile string) aws.CredentialsProvider {
	settings, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(profile), config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}))
	if _, isMissing := errors.AsType[config.SharedConfigProfileNotExistError](err); err != nil && !isMissing {
		c.recordError(name, "reading the AWS settings: %v", err)
	}
	if aws.IsCredentialsProvider(settings.Credentials, &ec2rolecreds.Provider{}) || aws.IsCredentialsProvider(settings.Credentials, &endpointcreds.Provider{}) {
		return nil
	}
	return settings.Credentials
}

func (c *s3aConfig) newAssumedRoleProvider(environment config.EnvConfig, region string) aws.CredentialsProvider {
	roleARN := c.getString("assumed.role.arn")
	if roleARN == "" {
		c.recordError("assumed.role.arn", "AssumedRoleCredentialProvider requires it")
	}
	source := c.selectProvider(roleProviderProperty, cmp.Or(c.getString(roleProviderProperty), "SimpleAWSCredentialsProvider"), region)
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(c.newSTSClient(environment, region, source), roleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = c.getString("assumed.role.session.name"), c.getSessionDuration()
		if current, err := user.Current(); o.RoleSessionName == "" && err == nil {
			o.RoleSessionName = regexp.MustCompile(`[^A-Za-z0-9,.@-]`).ReplaceAllString(cmp.Or(os.Getenv("HADOOP_USER_NAME"), current.Username), "-")
		}
		if policy := c.getString("assumed.role.policy"); policy != "" {
			o.Policy = &policy
		}
		if externalID := c.getString("assumed.role.external.id"); externalID != "" {
			o.ExternalID = &externalID
		}
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

func (c *s3aConfig) getSessionDuration() time.Duration {
	const name = "assumed.role.session.duration"
	text := strings.ToLower(cmp.Or(c.getString(name), "30m"))
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		c.recordError(name, "expected a duration such as 30m or 1h, got %q", text)
	}
	return duration
}

func (c *s3aConfig) newSTSClient(environment config.EnvConfig, region string, source aws.CredentialsProvider) *sts.Client {
	const name = "assumed.role.sts.endpoint"
	options := sts.Options{Credentials: source, Region: cmp.Or(c.getString(name+".region"), region, defaultRegion)}
	environmentEndpoint, _, _ := environment.GetServiceBaseEndpoint(context.Background(), "STS") // never fails
	if endpoint := cmp.Or(c.getString(name), environmentEndpoint, environment.BaseEndpoint); endpoint == "sts.amazonaws.com" {
		options.Region = "aws-global"
	} else if endpoint != "" {
		if !strings.Contains(endpoint, "://") {
			endpoint = "https://" + endpoint
		}
		c.parseEndpoint(name, endpoint)
		options.BaseEndpoint = &endpoint
	}
	return sts.New(options)
}
