package credential

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// AWS is the chain of AWS's own tools, in their order. The SDK's clients talk to
// each service, but its config package does not choose among them: that takes
// its keys and its home from the process, which sessions share, and runs a
// credential_process with the process's PATH, folder and stdin.
type AWS struct {
	Env     env.List
	Profile Profile
	Region  string
	// HTTP reaches STS. The machine's own services are never asked through a proxy.
	HTTP *http.Client
}

// Fetch is a [Source].
func (a AWS) Fetch(ctx context.Context) (Grant, error) {
	get := a.Env.Get
	profile := a.Profile.keys
	switch {
	case get("AWS_ACCESS_KEY_ID") != "" && !a.Profile.insisted:
		return awsKeys(get("AWS_ACCESS_KEY_ID"), get("AWS_SECRET_ACCESS_KEY"), get("AWS_SESSION_TOKEN"), time.Time{})
	case get("AWS_WEB_IDENTITY_TOKEN_FILE") != "" && !a.Profile.insisted:
		return a.assumeRole(ctx)
	case cmp.Or(profile["role_arn"], profile["sso_session"], profile["sso_start_url"], profile["login_session"]) != "":
		return a.process(ctx, "the profile "+a.Profile.name+" needs the AWS CLI v2, which failed",
			"aws", "configure", "export-credentials", "--format=process", "--profile="+a.Profile.name)
	case profile["aws_access_key_id"] != "":
		return awsKeys(profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"], time.Time{})
	case profile["credential_process"] != "":
		return a.process(ctx, "credential_process failed", "bash", "-c", profile["credential_process"])
	case cmp.Or(get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "":
		return a.container(ctx)
	case strings.EqualFold(get("AWS_EC2_METADATA_DISABLED"), "true"):
		return Grant{}, errors.New("no AWS credentials were found")
	}
	return a.instance(ctx)
}

// instance asks the metadata service of EC2 for the keys of the machine's role.
func (a AWS) instance(ctx context.Context) (Grant, error) {
	client := imds.New(imds.Options{
		// Given no endpoint, the SDK would look for one in the process's environment.
		Endpoint:   cmp.Or(a.Env.Get("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "http://169.254.169.254"),
		HTTPClient: direct(),
	})
	grant, err := retrieve(ctx, ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }))
	if err != nil {
		return Grant{}, fmt.Errorf("no AWS credentials were found, nor an instance's role: %w", err)
	}
	return grant, nil
}

// direct is a client that uses no proxy, and soon gives up on a service that is not there.
func direct() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext, DisableKeepAlives: true}}
}

func awsKeys(id, secret, token string, expiry time.Time) (Grant, error) {
	grant := Grant{KeyID: strings.TrimSpace(id), Key: strings.TrimSpace(secret), SessionToken: strings.TrimSpace(token), Renew: renewal(expiry)}
	if grant.KeyID == "" || grant.Key == "" {
		return Grant{}, errors.New("the AWS credentials lack the access key's id or its secret")
	}
	return grant, nil
}

func retrieve(ctx context.Context, from aws.CredentialsProvider) (Grant, error) {
	keys, err := from.Retrieve(ctx)
	if err != nil {
		return Grant{}, err
	}
	return awsKeys(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, keys.Expires)
}

// process does not use the SDK's provider, whose errors quote the keys that the program printed.
func (a AWS) process(ctx context.Context, failure, program string, args ...string) (Grant, error) {
	output, err := run(ctx, a.Env, program, args...)
	if err != nil {
		return Grant{}, fmt.Errorf("%s: %w", failure, err)
	}
	var keys processcreds.CredentialProcessResponse
	if json.Unmarshal(output, &keys) != nil {
		return Grant{}, fmt.Errorf("%s: it did not print credentials in JSON", failure)
	}
	return awsKeys(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, aws.ToTime(keys.Expiration))
}

// assumeRole trades the identity token of a pod or a CI job for keys.
func (a AWS) assumeRole(ctx context.Context) (Grant, error) {
	token, err := os.ReadFile(a.Env.Get("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if err != nil {
		return Grant{}, fmt.Errorf("AWS_WEB_IDENTITY_TOKEN_FILE: %w", err)
	}
	options := sts.Options{Region: a.Region, HTTPClient: a.HTTP}
	if address := a.Env.Get("AWS_ENDPOINT_URL_STS"); address != "" {
		options.BaseEndpoint = &address
	}
	answer, err := sts.New(options).AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn:          new(a.Env.Get("AWS_ROLE_ARN")),
		RoleSessionName:  new(cmp.Or(a.Env.Get("AWS_ROLE_SESSION_NAME"), "blitz")),
		WebIdentityToken: new(strings.TrimSpace(string(token))),
	})
	if err != nil {
		return Grant{}, fmt.Errorf("STS gave no credentials for AWS_ROLE_ARN: %w", err)
	}
	keys := answer.Credentials
	if keys == nil {
		return Grant{}, errors.New("STS gave no credentials for AWS_ROLE_ARN")
	}
	return awsKeys(aws.ToString(keys.AccessKeyId), aws.ToString(keys.SecretAccessKey), aws.ToString(keys.SessionToken), aws.ToTime(keys.Expiration))
}

// container asks the agent of ECS or of EKS Pod Identity.
func (a AWS) container(ctx context.Context) (Grant, error) {
	address := a.Env.Get("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := a.Env.Get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		address = "http://169.254.170.2/" + strings.TrimPrefix(path, "/")
	}
	if !isContainerAgent(address) {
		return Grant{}, errors.New("AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, loopback, or the address of the ECS or EKS agent")
	}
	token := a.Env.Get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
	if file := a.Env.Get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return Grant{}, fmt.Errorf("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: %w", err)
		}
		token = strings.TrimSpace(string(content))
	}
	return retrieve(ctx, endpointcreds.New(address, func(o *endpointcreds.Options) {
		o.HTTPClient = direct()
		o.AuthorizationToken = token
	}))
}

// isContainerAgent keeps the container's token from crossing a network in the clear.
func isContainerAgent(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "https" || net.ParseIP(parsed.Hostname()).IsLoopback() ||
		slices.Contains([]string{"localhost", "169.254.170.2", "169.254.170.23", "fd00:ec2::23"}, parsed.Hostname()))
}

// Sign gives a request to Bedrock its Signature Version 4.
func (a AWS) Sign(request *http.Request, grant Grant) error {
	body, err := request.GetBody()
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	digest := sha256.New()
	if _, err := io.Copy(digest, body); err != nil {
		return err
	}
	keys := aws.Credentials{AccessKeyID: grant.KeyID, SecretAccessKey: grant.Key, SessionToken: grant.SessionToken}
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, hex.EncodeToString(digest.Sum(nil)), "bedrock", a.Region, time.Now())
}
