package s3

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/hadoopsite"
	"github.com/riffle-mr/riffle/internal/hadoopvars"
)

const s3aPrefix = "fs.s3a."

// applyHadoopOptions applies the fs.s3a.* properties for bucket to options, for
// s3a:// and for an s3:// that the site maps to S3A.
func applyHadoopOptions(scheme, bucket string, options *Options) error {
	properties, err := hadoopsite.Load()
	if scheme != "s3a" && !strings.Contains(properties["fs."+scheme+".impl"], "S3AFileSystem") {
		return nil
	} else if err != nil {
		return err
	}
	c := newS3AConfig(properties, bucket)
	c.rejectUnsupportedProperties()
	c.applyEndpoint(options)
	c.applyEncryption(options)
	options.IsRequesterPays = c.getBool("requester.pays.enabled", false) || options.IsRequesterPays
	if c.err == nil && !options.IsAnonymous {
		c.applyCredentials(options)
	}
	return c.err
}

// An s3aConfig is the Hadoop configuration with one bucket's overrides applied.
// Its methods take property names without s3aPrefix.
type s3aConfig struct {
	properties map[string]string
	bucket     string
	// sourceNames maps a property to the per-bucket property that overrides it.
	sourceNames map[string]string
	err         error // the first one
}

func newS3AConfig(properties map[string]string, bucket string) *s3aConfig {
	c := &s3aConfig{properties: maps.Clone(properties), bucket: bucket, sourceNames: map[string]string{}}
	currentNames := strings.NewReplacer("server-side-encryption-algorithm", "encryption.algorithm", "server-side-encryption.key", "encryption.key")
	bucketPrefix := s3aPrefix + "bucket." + bucket + "."
	// Later assignments win. In reverse order, a deprecated name precedes its current one.
	names := slices.Sorted(maps.Keys(properties))
	slices.Reverse(names)
	for _, prefix := range []string{s3aPrefix, bucketPrefix, bucketPrefix + s3aPrefix} {
		for _, sourceName := range names {
			if name, ok := strings.CutPrefix(sourceName, prefix); ok && !strings.HasPrefix(name, "bucket.") {
				name = currentNames.Replace(name)
				c.properties[s3aPrefix+name], c.sourceNames[name] = properties[sourceName], sourceName
			}
		}
	}
	return c
}

// recordError records an error in a property. Only the caller knows whether its value can be shown.
func (c *s3aConfig) recordError(name, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("Hadoop property %s, for bucket %s: %s", cmp.Or(c.sourceNames[name], s3aPrefix+name), c.bucket, fmt.Sprintf(format, args...)) //nolint:staticcheck // a proper noun
	}
}

func (c *s3aConfig) getString(name string) string {
	value := strings.TrimSpace(hadoopvars.Expand(c.properties, c.properties[s3aPrefix+name]))
	// A session policy may use IAM's variables, such as ${aws:username}.
	if variable := regexp.MustCompile(`\$\{[\w.-]+\}`).FindString(value); variable != "" {
		c.recordError(name, "the variable %s is undefined or recursive", variable)
	}
	return value
}

func (c *s3aConfig) getBool(name string, defaultValue bool) bool {
	value := strings.ToLower(c.getString(name))
	if value != "" && value != "true" && value != "false" {
		c.recordError(name, "expected true or false, got %q", value)
	}
	return value == "true" || value == "" && defaultValue
}

// rejectUnsupportedProperties rejects what would change the destination or the
// identity of requests if it were ignored.
func (c *s3aConfig) rejectUnsupportedProperties() {
	for _, property := range []struct{ name, supportedPattern, feature string }{
		{"impl", `\.(S3AFileSystem|EmrFileSystem)`, "another file system class"},
		{"s3.client.factory.impl", `\.DefaultS3ClientFactory`, "a custom client factory"},
		{"delegation.token.binding", ``, "delegation tokens"},
		{"signing-algorithm", `^AWS(S3V4|4)SignerType`, "a signer other than Signature Version 4"},
		{"s3.signing-algorithm", `^AWS(S3V4|4)SignerType`, "a signer other than Signature Version 4"},
		{"http.signer.enabled", `^false`, "a custom signer"},
		{"access.grants.enabled", `^false`, "S3 Access Grants"},
		{"accesspoint.arn", ``, "access point ARNs"},
		{"accesspoint.required", `^false`, "access point ARNs"},
		{"encryption.context", ``, "a KMS encryption context"},
	} {
		value := c.getString(property.name)
		if value != "" && (property.supportedPattern == "" || !regexp.MustCompile(`(?i)`+property.supportedPattern+`$`).MatchString(value)) {
			c.recordError(property.name, "Riffle does not support %s; unset the property, or use an s3:// path with the AWS_* variables", property.feature)
		}
	}
	if host := c.getString("proxy.host"); host != "" {
		variable := "HTTPS_PROXY"
		if strings.HasPrefix(c.getEndpointURL(), "http://") {
			variable = "HTTP_PROXY"
		}
		if !strings.Contains(cmp.Or(os.Getenv(variable), os.Getenv(strings.ToLower(variable))), host) {
			c.recordError("proxy.host", "Riffle takes its proxy from the environment; set %s to the URL of this proxy", variable)
		}
	}
}

func (c *s3aConfig) getEndpointURL() string {
	endpoint := c.getString("endpoint")
	switch {
	case endpoint == "" || strings.Contains(endpoint, "://"):
		return endpoint
	case c.getBool("connection.ssl.enabled", true):
		return "https://" + endpoint
	}
	return "http://" + endpoint
}

func (c *s3aConfig) applyEndpoint(options *Options) {
	region, useFIPS := c.getString("endpoint.region"), c.getBool("endpoint.fips", false)
	if endpoint := c.getEndpointURL(); endpoint != "" {
		parsed := c.parseEndpoint("endpoint", endpoint)
		if parsed == nil {
			return
		}
		if parsed.Host == "s3.amazonaws.com" { // the global endpoint stands for every region
			endpoint = ""
		} else if useFIPS {
			c.recordError("endpoint.fips", "FIPS selects Amazon's endpoint; unset this property or fs.s3a.endpoint")
		} else {
			options.UseFIPS, options.UseDualStack = false, false
		}
		region = cmp.Or(region, parseAmazonRegion(parsed.Hostname()), options.Region, defaultRegion)
		options.Endpoint, options.UsePathStyle, options.IsResolved = endpoint, new(false), true
	}
	if c.getString("path.style.access") != "" {
		options.UsePathStyle = new(c.getBool("path.style.access", false))
	}
	options.Region, options.UseFIPS = cmp.Or(region, options.Region), useFIPS || options.UseFIPS
}

// parseEndpoint returns nil if endpoint is invalid. The error omits it, as it may contain a password.
func (c *s3aConfig) parseEndpoint(name, endpoint string) *url.URL {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		c.recordError(name, "expected HOST[:PORT] or an http or https URL without a user name")
		return nil
	}
	return parsed
}

// parseAmazonRegion returns the region in a regional or VPC endpoint's host name, or "".
func parseAmazonRegion(host string) string {
	match := regexp.MustCompile(`[.-]([a-z]{2}(?:-gov|-iso[a-z]?)?-[a-z]+-\d+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$`).FindStringSubmatch(host)
	if match == nil {
		return ""
	}
	return match[1]
}

func (c *s3aConfig) applyEncryption(options *Options) {
	algorithm, key := c.getString("encryption.algorithm"), c.getString("encryption.key")
	switch encryption, isSupported := encryptionNames[strings.ToLower(algorithm)]; {
	case algorithm == "":
	case !isSupported:
		c.recordError("encryption.algorithm", "expected AES256, SSE-KMS or DSSE-KMS; Riffle supports neither SSE-C nor client-side encryption")
	case encryption == "AES256" && key != "":
		c.recordError("encryption.key", "the algorithm AES256 takes no key; unset the key, or use SSE-KMS")
	default:
		if encryption != "AES256" && key == "" {
			c.rejectCredentialStores("set fs.s3a.encryption.key")
		}
		options.Encryption, options.EncryptionKey = encryption, key
	}
}
