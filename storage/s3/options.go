package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

const defaultRegion = "us-east-1"

// Options holds the client settings for one bucket.
type Options struct {
	// Endpoint is an http or https URL. Empty selects Amazon's endpoint for Region.
	Endpoint string
	Region   string
	// Profile names a profile in the shared AWS files. Empty selects the default.
	Profile string
	// UsePathStyle puts the bucket in the URL's path instead of its host. Nil
	// means true if Endpoint is set.
	UsePathStyle *bool
	// UseFIPS and UseDualStack select variants of Amazon's endpoint.
	UseFIPS, UseDualStack bool
	// IsAnonymous sends unsigned requests, and overrides Credentials.
	IsAnonymous     bool
	IsRequesterPays bool
	// Encryption is the server-side encryption of new objects: "AES256", "aws:kms",
	// "aws:kms:dsse", or empty for the bucket's default.
	Encryption string
	// EncryptionKey is the ID, alias or ARN of a KMS key.
	EncryptionKey string
	// CABundlePath names a PEM file of certificates that replace the system's.
	CABundlePath string
	// Credentials signs requests. Nil selects the SDK's default chain for Profile.
	Credentials aws.CredentialsProvider
	// IsResolved marks the settings as final, so that this machine's AWS profile
	// changes none of them. It still supplies Credentials if that is nil.
	IsResolved bool
}

// ResolvePathOptions returns the options that requests for an s3:// or s3a://
// path use. It sends no request: Credentials, which is nil only if IsAnonymous
// is set, retrieves them on first use.
func ResolvePathOptions(ctx context.Context, path string) (Options, error) {
	o, err := parse(path)
	if err != nil {
		return Options{}, err
	}
	return resolveOptions(ctx, o.scheme, o.bucket)
}

// resolveOptions applies the environment, the Hadoop configuration and a cluster
// task's settings, in that order. The AWS profile fills in what is still unset.
func resolveOptions(ctx context.Context, scheme, bucket string) (Options, error) {
	options, isTask, err := getTaskOptions(scheme, bucket)
	if !isTask {
		if options, err = readEnvironmentOptions(ctx, bucket); err == nil {
			err = applyHadoopOptions(scheme, bucket, &options)
		}
	}
	if err == nil {
		err = applyProfileOptions(ctx, &options)
	}
	if err == nil {
		err = options.validate()
	}
	return options, err
}

func readEnvironmentOptions(ctx context.Context, bucket string) (Options, error) {
	environment, err := config.NewEnvConfig()
	if err != nil {
		return Options{}, fmt.Errorf("reading the AWS settings: %w", err)
	}
	options := Options{
		Region:          environment.Region,
		Profile:         environment.SharedConfigProfile,
		UseFIPS:         environment.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled,
		UseDualStack:    environment.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled,
		IsAnonymous:     isBucketListed("RIFFLE_S3_ANONYMOUS", bucket),
		IsRequesterPays: isBucketListed("RIFFLE_S3_REQUESTER_PAYS", bucket),
		CABundlePath:    environment.CustomCABundle,
		Encryption:      os.Getenv("RIFFLE_S3_ENCRYPTION"),
		EncryptionKey:   os.Getenv("RIFFLE_S3_KMS_KEY"),
	}
	if !aws.ToBool(environment.IgnoreConfiguredEndpoints) {
		options.Endpoint = getEnvironmentEndpoint(ctx, environment)
	}
	if isBucketListed("RIFFLE_S3_VIRTUAL_HOSTED", bucket) {
		options.UsePathStyle = new(false)
	}
	return options, nil
}

func getEnvironmentEndpoint(ctx context.Context, environment config.EnvConfig) string {
	endpoint, _, _ := environment.GetServiceBaseEndpoint(ctx, "S3") // never fails
	return cmp.Or(endpoint, environment.BaseEndpoint)
}

// isBucketListed reports whether an environment variable selects bucket. Its
// value is a list of buckets, or "true", "yes", "1" or "*" for all.
func isBucketListed(variable, bucket string) bool {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv(variable)), ",", " "))
	return slices.ContainsFunc(names, func(name string) bool {
		name = strings.Trim(name[strings.IndexByte(name, ':')+1:], "/") // accepts s3://bucket/
		return strings.EqualFold(name, bucket) || slices.Contains([]string{"true", "yes", "1", "*"}, name)
	})
}

func applyProfileOptions(ctx context.Context, options *Options) error {
	if options.IsAnonymous {
		options.Credentials = nil
	}
	if options.IsResolved && (options.IsAnonymous || options.Credentials != nil) {
		return nil
	}
	loaders := []func(*config.LoadOptions) error{
		config.WithRegion(options.Region), config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}),
	}
	// An explicit profile outranks AWS_ACCESS_KEY_ID, which AWS_PROFILE must not.
	if options.Profile != cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE")) {
		loaders = append(loaders, config.WithSharedConfigProfile(options.Profile))
	}
	settings, err := config.LoadDefaultConfig(ctx, loaders...)
	if err != nil {
		return fmt.Errorf("reading the AWS settings: %w", err)
	}
	if options.Credentials == nil && !options.IsAnonymous {
		options.Credentials = settings.Credentials
	}
	if options.IsResolved {
		return nil
	}
	options.Region, options.IsResolved = settings.Region, true
	var environment config.EnvConfig
	var profile config.SharedConfig
	for _, source := range settings.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			environment = source
		case config.SharedConfig:
			profile = source
		}
	}
	if isIgnored, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, settings.ConfigSources); !isIgnored {
		endpoint, _, _ := profile.GetServiceBaseEndpoint(ctx, "S3") // never fails
		options.Endpoint = cmp.Or(options.Endpoint, endpoint, profile.BaseEndpoint)
	} else if options.Endpoint == getEnvironmentEndpoint(ctx, environment) {
		options.Endpoint = ""
	}
	options.CABundlePath = cmp.Or(options.CABundlePath, profile.CustomCABundle)
	if environment.UseFIPSEndpoint == aws.FIPSEndpointStateUnset && profile.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled {
		options.UseFIPS = true
	}
	if environment.UseDualStackEndpoint == aws.DualStackEndpointStateUnset && profile.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled {
		options.UseDualStack = true
	}
	return nil
}

// encryptionNames maps the lower-case names of the S3 API and of Hadoop to the API's.
var encryptionNames = map[string]string{
	"": "", "aes256": "AES256", "sse-s3": "AES256",
	"aws:kms": "aws:kms", "sse-kms": "aws:kms", "aws:kms:dsse": "aws:kms:dsse", "dsse-kms": "aws:kms:dsse",
}

// validate checks the options, and normalizes Endpoint and Encryption.
func (o *Options) validate() error {
	if o.Endpoint != "" {
		o.Endpoint = strings.TrimRight(o.Endpoint, "/")
		// The value is omitted from the message, because it may contain a password.
		if endpoint, err := url.Parse(o.Endpoint); err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil {
			return errors.New("the S3 endpoint (AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or endpoint_url) must look like https://host:port")
		}
	}
	encryption, isKnown := encryptionNames[strings.ToLower(strings.TrimSpace(o.Encryption))]
	switch {
	case !isKnown:
		return fmt.Errorf("unsupported S3 encryption %q: set RIFFLE_S3_ENCRYPTION to AES256, aws:kms or aws:kms:dsse", o.Encryption)
	case o.EncryptionKey != "" && encryption == "AES256":
		return errors.New("the S3 encryption AES256 takes no key: unset RIFFLE_S3_KMS_KEY, or set RIFFLE_S3_ENCRYPTION to aws:kms")
	case o.EncryptionKey != "" && encryption == "":
		encryption = "aws:kms"
	}
	o.Encryption = encryption
	return nil
}
