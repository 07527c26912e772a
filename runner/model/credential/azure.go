package credential

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/model"
)

// Azure is a token of Microsoft Entra ID for a scope, from the chain of
// DefaultAzureCredential. That library reads the process's own environment.
func Azure(scope string, environ env.List, client *http.Client) Source {
	return func(ctx context.Context) (Grant, error) {
		chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
			ClientOptions: policy.ClientOptions{Transport: directForIdentity{client}},
			// Discovery asks the public cloud about an authority that the user chose.
			DisableInstanceDiscovery: environ.Get("AZURE_AUTHORITY_HOST") != "",
		})
		if err != nil {
			return Grant{}, err
		}
		token, err := chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		if err != nil {
			return Grant{}, errors.New(model.Excerpt(strings.Join(strings.Fields(err.Error()), " "), 1000))
		}
		return Grant{Key: token.Token, Renew: renewal(token.ExpiresOn)}, nil
	}
}

// directForIdentity keeps a proxy out of the requests for a managed identity,
// which go to the machine itself and are the only ones without TLS.
type directForIdentity struct{ client *http.Client }

func (d directForIdentity) Do(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" {
		return direct().Do(request)
	}
	return d.client.Do(request)
}
