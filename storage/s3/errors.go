package s3

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/riffle-mr/riffle/storage/internal/remote"
)

// serverError is an error response. It does not wrap the SDK's error, whose
// text can repeat the access key and the session token.
type serverError struct {
	status                int
	code, message, remedy string
}

func (e *serverError) Error() string {
	text := fmt.Sprintf("S3 answered %d %s", e.status, cmp.Or(e.code, http.StatusText(e.status)))
	if e.message != "" {
		text += ": " + e.message
	}
	if e.remedy != "" {
		text += " (" + e.remedy + ")"
	}
	return text
}

func (e *serverError) Unwrap() error {
	switch e.status {
	case http.StatusNotFound:
		return fs.ErrNotExist
	case http.StatusForbidden:
		return fs.ErrPermission
	}
	return nil
}

// getStatus returns the HTTP status of a serverError, or 0 for any other error.
func getStatus(err error) int {
	if failure, ok := errors.AsType[*serverError](err); ok {
		return failure.status
	}
	return 0
}

// translateError removes identity's secrets from an SDK error, and marks it as transient if it is.
func (c *client) translateError(err error, identity aws.Credentials) error {
	if failure, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
			return failure.Err
		}
		return markConnectionError(failure.Err)
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err
	}
	if response.HTTPStatusCode()/100 == 2 || response.HTTPStatusCode() == 0 {
		return markConnectionError(response.Err)
	}
	failure := &serverError{status: response.HTTPStatusCode()}
	// For a response without a body, the SDK makes up both fields from the status.
	if details, ok := errors.AsType[smithy.APIError](err); ok && details.ErrorMessage() != http.StatusText(failure.status) {
		failure.code, failure.message = details.ErrorCode(), details.ErrorMessage()
	}
	for _, secret := range []string{identity.SessionToken, identity.SecretAccessKey, identity.AccessKeyID} {
		if secret != "" {
			failure.message = strings.ReplaceAll(failure.message, secret, "[hidden]")
		}
	}
	switch status := failure.status; {
	case status == http.StatusForbidden && c.options.IsAnonymous:
		failure.remedy = "the request was unsigned; unset RIFFLE_S3_ANONYMOUS, or list only public buckets in it"
	case status == http.StatusForbidden:
		failure.remedy = "check the AWS credentials, and what they may do in this bucket"
	case status == http.StatusServiceUnavailable, status == http.StatusTooManyRequests, failure.code == "SlowDown":
		return remote.MarkThrottled(failure) // a SlowDown response to HEAD has only its status
	case status >= 500 && status != http.StatusNotImplemented, status == http.StatusRequestTimeout,
		failure.code == "RequestTimeout", failure.code == "OperationAborted":
		return remote.Transient(failure)
	}
	return failure
}

// markConnectionError returns a transient error that does not match io.EOF.
func markConnectionError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server closed the connection")
	}
	return remote.Transient(err)
}

// checkResponse rejects an empty response with status 200, which the SDK decodes
// as success. S3 sends that status before it has finished a copy or an upload.
func checkResponse(output any) error {
	var isEmpty bool
	switch output := output.(type) {
	case *awss3.ListObjectsV2Output:
		isEmpty = output.Name == nil && output.IsTruncated == nil && len(output.Contents)+len(output.CommonPrefixes) == 0
	case *awss3.CopyObjectOutput:
		isEmpty = output.CopyObjectResult == nil
	case *awss3.UploadPartCopyOutput:
		isEmpty = output.CopyPartResult == nil
	case *awss3.CreateMultipartUploadOutput:
		isEmpty = output.UploadId == nil
	case *awss3.CompleteMultipartUploadOutput:
		isEmpty = output.ETag == nil && output.Key == nil
	}
	if isEmpty {
		return remote.Transient(errors.New("the server's response has status 200 but no S3 result"))
	}
	return nil
}

// getBucketRegion returns the region that an error response names, or "".
func getBucketRegion(err error) string {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.Response != nil {
		if region := failure.Response.Header.Get("X-Amz-Bucket-Region"); smithyhttp.ValidHostLabel(region) {
			return region
		}
	}
	return ""
}
