package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/credential"
	"github.com/blitz-runner/blitz/runner/internal/wire/anthropic"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// What a model costs in a cloud or a region, in percent of its maker's listed price.
const (
	globalPrice   = 100
	regionalPrice = 110
)

// clouds host other makers' models, at a URL that depends on the account.
func clouds() []vendor {
	return []vendor{
		{name: "bedrock", standard: "global.anthropic.claude-sonnet-5-5", locate: bedrock},
		{name: "vertex-anthropic", standard: "claude-sonnet-5-5", locate: vertex},
		{name: "azure", locate: azure},
	}
}

// variable returns the first of some variables that is set.
func (o Options) variable(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(o.Env.Get(name)); value != "" {
			return value
		}
	}
	return ""
}

// guarded is the environment of a program that gets a credential.
func (o Options) guarded() env.List { return o.Env.Guarded(o.Writable...) }

// checkName refuses what would change the meaning of the URL that it goes into.
func checkName(what, name, also string) error {
	if !spelling.IsLower(name, "-"+also) {
		return fmt.Errorf("%q is not a %s; write its id, in small letters, digits and hyphens", name, what)
	}
	return nil
}

// bedrock uses the Messages API of the bedrock-runtime endpoint. The vendors' SDKs take
// other routes, so this one rests on AWS's user guide and on users' reports.
func bedrock(v *vendor, id string, options Options) error {
	if strings.HasPrefix(id, "claude-") {
		return fmt.Errorf("Bedrock has its own names for models; write bedrock/global.anthropic.%s, or us., eu. and so on to stay in a region", id)
	}
	endpoint := options.Endpoints[v.name]
	profile, err := credential.ReadProfile(endpoint.Profile, options.Env)
	if err != nil {
		return err
	}
	region := strings.ToLower(cmp.Or(endpoint.Region, options.variable("AWS_REGION", "AWS_DEFAULT_REGION"), profile.Region()))
	if region == "" {
		return errors.New("bedrock needs a region; set AWS_REGION, or region in [llm.bedrock]")
	}
	chain := credential.AWS{Env: options.guarded(), Profile: profile, Region: region, HTTP: transport.HTTP(options.Env)}
	v.keys = []keySource{{"AWS_BEARER_TOKEN_BEDROCK", "X-Api-Key"}}
	v.adapter = messages
	v.urlVariable = "ANTHROPIC_BEDROCK_BASE_URL"
	v.defaultURL = "https://bedrock-runtime." + region + ".amazonaws.com"
	v.version = "anthropic/v1"
	v.chain = &signer{
		from: "the AWS credentials (AWS_ACCESS_KEY_ID, AWS_PROFILE, a role, or AWS_BEARER_TOKEN_BEDROCK)", source: chain.Fetch, sign: chain.Sign,
		variables: []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
	}
	if endpoint.Profile != "" { // The environment's keys are then free for commands.
		v.chain.variables = nil
	}
	// An id is [SCOPE.]anthropic.MODEL[-v1[:0]], alone or at the end of an ARN.
	scope, listed, _ := strings.Cut(id[strings.LastIndex(id, "/")+1:], "anthropic.")
	v.resale = &resale{listed: strings.TrimSuffix(strings.TrimSuffix(listed, ":0"), "-v1")}
	switch scope {
	case "global.":
		v.resale.percent = globalPrice
	case "us.", "ca.", "eu.", "jp.", "au.", "apac.":
		v.resale.percent = regionalPrice
	}
	if strings.HasPrefix(region, "us-gov-") {
		v.resale.percent = 0
	}
	return checkName("region", region, "")
}

func vertex(v *vendor, id string, options Options) error {
	endpoint := options.Endpoints[v.name]
	chain := credential.Google{Env: options.Env, HTTP: transport.HTTP(options.Env)}
	region := strings.ToLower(cmp.Or(endpoint.Region, options.variable("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"), "global"))
	project := cmp.Or(endpoint.Project, options.variable("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"), chain.Project())
	if project == "" {
		return errors.New("vertex-anthropic needs a project; set GOOGLE_CLOUD_PROJECT, or project in [llm.vertex-anthropic]")
	}
	v.defaultURL = "https://" + region + "-aiplatform.googleapis.com"
	v.resale = &resale{id, regionalPrice}
	switch region {
	case "global":
		v.defaultURL = "https://aiplatform.googleapis.com"
		v.resale.percent = globalPrice
	case "us", "eu":
		v.defaultURL = "https://aiplatform." + region + ".rep.googleapis.com"
	}
	v.keys = []keySource{{"", bearer}}
	v.urlVariable = "ANTHROPIC_VERTEX_BASE_URL"
	v.version = "v1"
	v.adapter = func(t target) (model.Provider, error) {
		return anthropic.OnVertex(t.client, project, region, t.id), nil
	}
	v.chain = &signer{
		from: "the Google Cloud credentials (GOOGLE_APPLICATION_CREDENTIALS, or gcloud auth application-default login)", source: chain.Fetch,
		sign: func(request *http.Request, grant credential.Grant) error {
			if grant.QuotaProject != "" {
				request.Header.Set("X-Goog-User-Project", grant.QuotaProject)
			}
			return inHeader(bearer)(request, grant)
		},
	}
	return cmp.Or(checkName("region", region, ""), checkName("project", project, ".:"))
}

// azure serves deployments, whose names are their owners' choice. A name
// therefore never gives a price.
func azure(v *vendor, id string, options Options) error {
	endpoint := options.Endpoints[v.name]
	scope := "https://cognitiveservices.azure.com/.default"
	v.keys = []keySource{{"AZURE_OPENAI_API_KEY", "Api-Key"}, {"AZURE_OPENAI_AD_TOKEN", bearer}}
	v.urlVariable = "AZURE_OPENAI_ENDPOINT"
	v.version = "openai/v1"
	v.resale = &resale{listed: id}
	v.adapter = func(t target) (model.Provider, error) { t.official = true; return openAI(t) }
	if endpoint.API == "messages" || strings.Contains(strings.ToLower(id), "claude") {
		v.keys = []keySource{{"ANTHROPIC_FOUNDRY_API_KEY", "X-Api-Key"}, {"AZURE_OPENAI_API_KEY", "X-Api-Key"}}
		v.version = "anthropic/v1"
		v.adapter = messages
		scope = "https://ai.azure.com/.default"
		if resource := strings.ToLower(options.variable("ANTHROPIC_FOUNDRY_RESOURCE")); resource != "" {
			if err := checkName("Foundry resource", resource, ""); err != nil {
				return err
			}
			v.defaultURL = "https://" + resource + ".services.ai.azure.com"
		}
		if cmp.Or(v.defaultURL, options.variable("ANTHROPIC_FOUNDRY_BASE_URL")) != "" {
			v.urlVariable = "ANTHROPIC_FOUNDRY_BASE_URL"
		}
	}
	if cmp.Or(options.variable(v.urlVariable), endpoint.BaseURL, v.defaultURL) == "" {
		return errors.New("azure needs its resource's URL; set AZURE_OPENAI_ENDPOINT, or base_url in [llm.azure], to one such as https://NAME.services.ai.azure.com")
	}
	v.chain = &signer{
		from: "the Azure credentials (" + v.keys[0].variable + ", or a sign-in to Entra ID)", sign: inHeader(bearer),
		source: credential.Azure(scope, options.Env, options.guarded(), transport.HTTP(options.Env)), variables: []string{"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD"},
	}
	return nil
}
