package credential

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// fakeAWS stands in for STS, a container's agent and an instance's metadata service.
// The id of each key says which of them gave it.
func fakeAWS(t *testing.T) string {
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	keys := func(w http.ResponseWriter, id string) {
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"secret","Token":"token","Expiration":%q}`, id, expiry)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/latest/api/token":
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			fmt.Fprint(w, "token")
		case "/latest/meta-data/iam/security-credentials/":
			fmt.Fprint(w, "role")
		case "/latest/meta-data/iam/security-credentials/role":
			keys(w, "instance")
		case "/container":
			keys(w, "container-"+r.Header.Get("Authorization"))
		default:
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>not this role</Message></Error></ErrorResponse>`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheChainFollowsTheSessionsEnvironmentAndNotTheProcesses(t *testing.T) {
	address := fakeAWS(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "process")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "process")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address+"/wrong")
	token := filepath.Join(t.TempDir(), "token")
	os.WriteFile(token, []byte("pod\n"), 0o600)

	for want, variables := range map[string]env.List{
		"instance":      nil,
		"container-pod": {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + address + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token},
		"not this role": {"AWS_WEB_IDENTITY_TOKEN_FILE=" + token, "AWS_ROLE_ARN=arn:aws:iam::1:role/ci"},
	} {
		variables = append(variables, "AWS_EC2_METADATA_SERVICE_ENDPOINT="+address, "AWS_ENDPOINT_URL_STS="+address)
		grant, err := AWS{Env: variables, Region: "us-east-1", HTTP: direct()}.Fetch(t.Context())
		if err != nil {
			if !strings.Contains(err.Error(), "AccessDenied: "+want) {
				t.Errorf("want %q, got the error %v", want, err)
			}
		} else if grant.KeyID != want || grant.SessionToken != "token" || grant.Renew.IsZero() {
			t.Errorf("want %q, got %+v", want, grant)
		}
	}
}
