// Package awsrole provides the credentials of this container's or instance's IAM
// role. Unlike the SDK's default chain, it ignores keys and profiles.
package awsrole

import (
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
)

// NewProvider returns the container's role if there is one, and else the instance's.
func NewProvider() aws.CredentialsProvider {
	if provider := NewContainerProvider(); provider != nil {
		return provider
	}
	return aws.NewCredentialsCache(ec2rolecreds.New())
}

// NewContainerProvider returns nil if the environment names no credentials endpoint.
func NewContainerProvider() aws.CredentialsProvider {
	endpoint := os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		endpoint = "http://169.254.170.2" + path // the ECS agent
	} else if endpoint == "" {
		return nil
	}
	return aws.NewCredentialsCache(endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
		o.AuthorizationToken = os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN")
		if path := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); path != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(path)
				return string(token), err
			})
		}
	}))
}
