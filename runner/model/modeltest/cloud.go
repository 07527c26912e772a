package modeltest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The clouds. Each has its own paths and credentials around one wire format.
const (
	Bedrock     API = "bedrock"
	Vertex      API = "vertex"
	AzureOpenAI API = "azure-openai"
	AzureClaude API = "azure-claude"
)

// AccessKeyID goes with [Key] at the fake of Bedrock.
const AccessKeyID = "AKIDFAKEFAKEFAKE"

// Clouds lists the clouds.
func Clouds() []API { return []API{Bedrock, Vertex, AzureOpenAI, AzureClaude} }

// Everywhere is [Each] for the clouds too.
func Everywhere(t *testing.T, test func(t *testing.T, api API)) {
	each(t, append(APIs(), Clouds()...), test)
}

// Format is the wire format that an API has.
func (a API) Format() API {
	switch a {
	case Bedrock, Vertex, AzureClaude:
		return Anthropic
	case AzureOpenAI:
		return Responses
	}
	return a
}

// NoMetadata keeps every cloud's library from asking the machine for credentials.
func NoMetadata() []string {
	return []string{"AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential"}
}

func (s *Server) cloudEnv() []string {
	switch s.host {
	case Bedrock:
		return append(NoMetadata(), "ANTHROPIC_BEDROCK_BASE_URL="+s.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID="+AccessKeyID, "AWS_SECRET_ACCESS_KEY="+Key)
	case Vertex:
		return append(NoMetadata(), "ANTHROPIC_VERTEX_BASE_URL="+s.URL, "GOOGLE_CLOUD_PROJECT=fake-project", "GOOGLE_APPLICATION_CREDENTIALS="+s.googleFile)
	default:
		return append(NoMetadata(), "AZURE_OPENAI_ENDPOINT="+s.URL, "AZURE_OPENAI_API_KEY="+Key)
	}
}

// federate writes the credentials of a federated workload, whose token a fake
// of Google's token service trades for [Key].
func federate(t testing.TB) (file string) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("subject_token") != "fake-identity" || r.FormValue("scope") != "https://www.googleapis.com/auth/cloud-platform" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		_, _ = w.Write(marshal(object{"access_token": Key, "token_type": "Bearer", "expires_in": 3600}))
	}))
	t.Cleanup(tokens.Close)
	dir := t.TempDir()
	for name, content := range map[string][]byte{"identity": []byte("fake-identity"), "google.json": marshal(object{
		"type": "external_account", "token_url": tokens.URL, "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"audience":          "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/fake",
		"credential_source": object{"file": filepath.Join(dir, "identity")},
	})} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "google.json")
}

// unwrap checks what is particular to a cloud, and returns the request as the
// format's own API would have got it.
func (s *Server) unwrap(r *http.Request, req *Request) (*http.Request, error) {
	if !slices.Contains(Clouds(), s.host) {
		return r, nil
	}
	own := r.Clone(r.Context())
	own.Header.Set("Authorization", "Bearer "+Key)
	var err error
	own.URL.Path = "/v1/messages"
	switch {
	case s.host == AzureOpenAI:
		own.URL.Path = "/v1/responses"
		err = admit(r, "/openai/v1/responses", "Api-Key", "Authorization")
	case s.host == Bedrock && r.URL.Path == "/anthropic/v1/messages" && signed(r, req.Body):
	case s.host == Bedrock:
		err = admit(r, "/anthropic/v1/messages", "X-Api-Key")
	case s.host == AzureClaude:
		err = admit(r, "/anthropic/v1/messages", "X-Api-Key", "Authorization")
	default:
		const version = `"anthropic_version":"vertex-2023-10-16"`
		place, name, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, ":streamRawPredict"), "/publishers/anthropic/models/")
		region := strings.TrimPrefix(place, "/v1/projects/fake-project/locations/")
		err = admit(r, "/v1/projects/fake-project/locations/"+region+"/publishers/anthropic/models/"+name+":streamRawPredict", "Authorization")
		if !bytes.HasPrefix(req.Body, []byte("{"+version+`,"stream"`)) {
			return own, fmt.Errorf("the body must have %s, and no model", version)
		}
		req.Body = bytes.Replace(req.Body, []byte(version), fmt.Appendf(nil, `"model":%q`, name), 1)
		own.Header.Set("Anthropic-Version", "in the body")
	}
	return own, err
}

// signed checks a Signature Version 4 from its specification.
func signed(r *http.Request, body []byte) bool {
	given := r.Header.Get("Authorization")
	date := r.Header.Get("X-Amz-Date")
	_, names, _ := strings.Cut(given, "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	canonical := fmt.Appendf(nil, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), r.URL.RawQuery)
	for name := range strings.SplitSeq(names, ";") {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		canonical = fmt.Appendf(canonical, "%s:%s\n", name, value)
	}
	canonical = fmt.Appendf(canonical, "\n%s\n%x", names, sha256.Sum256(body))
	scope := fmt.Sprintf("%.8s/us-east-1/bedrock/aws4_request", date)
	signature := []byte("AWS4" + Key)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256(canonical))) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	return given == fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", AccessKeyID, scope, names, signature)
}
