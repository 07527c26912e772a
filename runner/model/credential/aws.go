package credential

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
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
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/env"
)

// AWS is the chain of AWS's own tools, in their order. The SDK's config package
// is not used: it links four service clients, whose tables would cost every run
// of Blitz most of a millisecond.
type AWS struct {
	Env     env.List
	Profile Profile
	Region  string
	// HTTP reaches STS. The machine's own services are never asked through a proxy.
	HTTP *http.Client
}

// Fetch is a [Source].
func (a AWS) Fetch(ctx context.Context) (Grant, error) {
	get, profile := a.Env.Get, a.Profile.keys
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
	grant, err := retrieve(ctx, ec2rolecreds.New(func(o *ec2rolecreds.Options) {
		o.Client = imds.New(imds.Options{Endpoint: get("AWS_EC2_METADATA_SERVICE_ENDPOINT"), HTTPClient: direct()})
	}))
	if err != nil {
		return grant, fmt.Errorf("no AWS credentials were found, nor an instance's role: %w", err)
	}
	return grant, nil
}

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

// issued is how STS, in XML, and a credential process, in JSON, give keys.
type issued struct {
	ID                            string `xml:"AccessKeyId" json:"AccessKeyId"`
	SecretAccessKey, SessionToken string
	Expiration                    time.Time
}

func (i issued) grant() (Grant, error) {
	return awsKeys(i.ID, i.SecretAccessKey, i.SessionToken, i.Expiration)
}

// process does not use the SDK's provider, which gives the program Blitz's stdin.
func (a AWS) process(ctx context.Context, failure, program string, args ...string) (Grant, error) {
	output, err := run(ctx, a.Env, program, args...)
	if err != nil {
		return Grant{}, fmt.Errorf("%s: %w", failure, err)
	}
	var keys issued
	if json.Unmarshal(output, &keys) != nil {
		return Grant{}, fmt.Errorf("%s: it did not print credentials in JSON", failure)
	}
	return keys.grant()
}

// assumeRole trades the identity token of a pod or a CI job for keys.
func (a AWS) assumeRole(ctx context.Context) (Grant, error) {
	token, err := os.ReadFile(a.Env.Get("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if err != nil {
		return Grant{}, fmt.Errorf("AWS_WEB_IDENTITY_TOKEN_FILE: %w", err)
	}
	form := url.Values{
		"Action": {"AssumeRoleWithWebIdentity"}, "Version": {"2011-06-15"}, "WebIdentityToken": {strings.TrimSpace(string(token))},
		"RoleArn": {a.Env.Get("AWS_ROLE_ARN")}, "RoleSessionName": {cmp.Or(a.Env.Get("AWS_ROLE_SESSION_NAME"), "blitz")},
	}
	address := cmp.Or(a.Env.Get("AWS_ENDPOINT_URL_STS"), "https://sts."+a.Region+".amazonaws.com")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return Grant{}, fmt.Errorf("AWS_ENDPOINT_URL_STS: %w", err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := a.HTTP.Do(request)
	if err != nil {
		return Grant{}, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Keys    issued `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
		Refusal string `xml:"Error>Message"`
	}
	if err := xml.NewDecoder(io.LimitReader(response.Body, maxOutputBytes)).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return Grant{}, fmt.Errorf("STS answered %s to AWS_ROLE_ARN: %s", response.Status, cmp.Or(answer.Refusal, "no credentials"))
	}
	return answer.Keys.grant()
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
	return retrieve(ctx, endpointcreds.New(address, func(o *endpointcreds.Options) { o.HTTPClient, o.AuthorizationToken = direct(), token }))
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
