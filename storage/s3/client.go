package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/riffle-mr/riffle/storage/internal/remote"
)

// maxXMLBytes bounds an XML response. A page of 1,000 longest keys takes 3 MiB.
const maxXMLBytes = 16 << 20

// client is the SDK's client for one bucket.
type client struct {
	api       *awss3.Client
	bucket    *string
	options   Options
	transport *http.Transport
	// region starts as options.Region, and follows the server's redirects.
	region  atomic.Pointer[string]
	retrier remote.Retrier
	// isAmazon selects CRC32 as the checksum of request bodies. Otherwise it is
	// Content-MD5, which is slower, but which all compatible servers accept.
	isAmazon bool
}

func newClient(bucket string, options Options) (*client, error) {
	c := &client{bucket: &bucket, options: options, isAmazon: isAmazonEndpoint(options.Endpoint)}
	c.region.Store(&options.Region)
	c.transport = awshttp.NewBuildableClient().GetTransport()
	c.transport.DialContext = remote.Dial
	c.transport.DisableCompression = true // otherwise objects with Content-Encoding: gzip are decompressed
	c.transport.MaxIdleConnsPerHost = 2 * maxRequests
	if options.CABundlePath != "" {
		certificates, err := os.ReadFile(options.CABundlePath)
		pool := x509.NewCertPool()
		if err == nil && !pool.AppendCertsFromPEM(certificates) {
			err = errors.New("it contains no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("reading the CA bundle %s (AWS_CA_BUNDLE or ca_bundle): %s", options.CABundlePath, err.Error())
		}
		c.transport.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	}
	settings := awss3.Options{
		Region:       options.Region,
		HTTPClient:   smithyhttp.ClientDoFunc(c.roundTrip),
		UsePathStyle: options.Endpoint != "",
		Retryer:      aws.NopRetryer{}, // c.retrier also covers response bodies, and limits time instead of attempts
		// The writer computes checksums as it spools, so the SDK need not reread a part.
		RequestChecksumCalculation:   aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation:   aws.ResponseChecksumValidationWhenRequired,
		ContinueHeaderThresholdBytes: -1,
		APIOptions:                   []func(*middleware.Stack) error{removeAcceptEncoding},
	}
	if options.UsePathStyle != nil {
		settings.UsePathStyle = *options.UsePathStyle
	}
	if options.Endpoint != "" {
		settings.BaseEndpoint = &options.Endpoint
	}
	if options.Endpoint == "" && options.UseFIPS {
		settings.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
	}
	if options.Endpoint == "" && options.UseDualStack {
		settings.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
	}
	if options.IsRequesterPays {
		settings.APIOptions = append(settings.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
	c.api = awss3.New(settings)
	return c, nil
}

func isAmazonEndpoint(endpoint string) bool {
	address, err := url.Parse(endpoint)
	return endpoint == "" || err == nil && strings.HasSuffix(strings.TrimSuffix(address.Hostname(), ".cn"), ".amazonaws.com")
}

// removeAcceptEncoding drops a signed header that proxies rewrite, which invalidates the signature.
func removeAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // fails if the operation has none
	return nil
}

// roundTrip follows no redirect, and bounds every response body but an object's.
func (c *client) roundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if err == nil && (request.Header.Get("Range") == "" || response.StatusCode/100 != 2) {
		response.Body = http.MaxBytesReader(nil, response.Body, maxXMLBytes)
	}
	return response, err
}

// An operation is a method of the SDK's client.
type operation[Input, Output any] func(context.Context, *Input, ...func(*awss3.Options)) (*Output, error)

// sendRequest makes one attempt at an operation, and a second one if the server names another region.
func sendRequest[Input, Output any](ctx context.Context, c *client, invoke operation[Input, Output], input *Input, adjustments ...func(*awss3.Options)) (*Output, error) {
	identity, err := c.retrieveCredentials(ctx)
	if err != nil {
		return nil, err
	}
	for isRedirected := false; ; isRedirected = true {
		if body := getRequestBody(input); body != nil {
			if _, err := body.Seek(0, io.SeekStart); err != nil {
				return nil, err
			}
		}
		region := *c.region.Load()
		output, err := invoke(ctx, input, append(adjustments, func(settings *awss3.Options) {
			if settings.Region = region; !c.options.IsAnonymous {
				settings.Credentials = credentials.StaticCredentialsProvider{Value: identity}
			}
		})...)
		if err == nil {
			return output, checkResponse(output)
		}
		if bucketRegion := getBucketRegion(err); bucketRegion != "" && bucketRegion != region {
			if c.region.Store(&bucketRegion); !isRedirected {
				continue
			}
		}
		return nil, c.translateError(err, identity)
	}
}

// sendWithRetries repeats sendRequest while its error is transient.
func sendWithRetries[Input, Output any](ctx context.Context, c *client, invoke operation[Input, Output], input *Input, adjustments ...func(*awss3.Options)) (output *Output, err error) {
	err = c.retrier.Retry(ctx, func() (err error) {
		output, err = sendRequest(ctx, c, invoke, input, adjustments...)
		return err
	})
	return output, err
}

func getRequestBody(input any) (body io.Seeker) {
	switch input := input.(type) {
	case *awss3.PutObjectInput:
		body, _ = input.Body.(io.Seeker)
	case *awss3.UploadPartInput:
		body, _ = input.Body.(io.Seeker)
	}
	return body
}

func (c *client) retrieveCredentials(ctx context.Context) (aws.Credentials, error) {
	if c.options.IsAnonymous {
		return aws.Credentials{}, nil
	}
	identity, err := c.options.Credentials.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's message quotes the program's output.
		return identity, errors.New("the credential_process of the AWS profile failed, or printed no valid credentials")
	} else if err != nil {
		return identity, fmt.Errorf("no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for a public bucket RIFFLE_S3_ANONYMOUS=%s: %w", *c.bucket, err)
	}
	return identity, nil
}
