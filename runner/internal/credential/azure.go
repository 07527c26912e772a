package credential

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/model"
)

// Azure is a token of Microsoft Entra ID for a scope, from the chain of
// DefaultAzureCredential. That library reads the process's own environment,
// so it is not asked if that leads to other programs than the guarded one does.
func Azure(scope string, environ, guarded env.List, client *http.Client) Source {
	return func(ctx context.Context) (Grant, error) {
		for _, program := range []string{"az", "azd", "pwsh"} {
			if found := environ.Find(program); found != guarded.Find(program) {
				return Grant{}, fmt.Errorf("signing in could run %s, which the agent can change; take its folder off the PATH", found)
			}
		}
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
			return Grant{}, errors.New(model.Excerpt(prose.OneLine(err.Error()), 1000))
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
