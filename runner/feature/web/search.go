package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/web/readable"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
)

const maxHits = 10

// A Provider is a search service. The user chose its address, so no guard judges it.
type Provider struct {
	// Name is "brave", "tavily" or "searxng". URL replaces the service's own address.
	Name, URL, Key string
	Env            env.List
	// Denied reports whether the rules close a host, whose results are then left out.
	Denied func(host string) bool
}

type searchArgs struct {
	Query string `json:"query"`
}

// A hit is a result in any provider's words.
type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Content     string `json:"content"`
	Description string `json:"description"`
}

// Check says what the provider's settings lack.
func (p Provider) Check() error {
	switch {
	case p.Name == "searxng" && p.URL == "":
		return errors.New("searxng needs web.search_url, the address of an instance")
	case p.Name != "searxng" && p.Key == "":
		return fmt.Errorf("%s needs a key, in web.search_api_key or BLITZ_SEARCH_API_KEY", p.Name)
	}
	return nil
}

// Search returns web_search.
func Search(p Provider) tool.Tool {
	aliases := tool.Aliases{Names: []string{"google_web_search", "search_web"}}
	return tool.New("web_search", "Search the web. Read a result with web_fetch.",
		`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
		func(a searchArgs) (*tool.Action, error) {
			query := strings.TrimSpace(a.Query)
			if query == "" || len(query) > 400 || len(strings.Fields(query)) > 50 { // Brave's limits
				return nil, errors.New("a query has 1 to 400 bytes, and at most 50 words")
			}
			return &tool.Action{Effect: permission.Effect{Search: p.Name}, Detail: query, Run: func(ctx context.Context) (tool.Result, error) {
				hits, err := p.search(ctx, query)
				if err != nil {
					return tool.Result{}, fmt.Errorf("the search with %s failed: %w", p.Name, err)
				}
				return tool.Result{Output: p.list(hits)}, nil
			}}, nil
		}).WithAliases(aliases)
}

func (p Provider) request(ctx context.Context, query string) (*http.Request, error) {
	method := http.MethodGet
	base := p.URL
	path := "/search"
	header := http.Header{"Accept": {"application/json"}}
	var parameters url.Values
	var body []byte
	switch p.Name {
	case "brave":
		base = cmp.Or(base, "https://api.search.brave.com")
		path = "/res/v1/web/search"
		parameters = url.Values{"q": {query}, "count": {fmt.Sprint(maxHits)}}
		header.Set("X-Subscription-Token", p.Key)
	case "tavily":
		method = http.MethodPost
		base = cmp.Or(base, "https://api.tavily.com")
		body, _ = json.Marshal(map[string]any{"query": query, "max_results": maxHits}) // both always encode
		header.Set("Authorization", "Bearer "+p.Key)
		header.Set("Content-Type", "application/json")
	default:
		parameters = url.Values{"q": {query}, "format": {"json"}}
	}
	request, err := http.NewRequestWithContext(ctx, method, base, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
	}
	request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), path) + path
	request.URL.RawQuery = parameters.Encode()
	request.Header = header
	return request, nil
}

// search follows no redirect, which would take the key along.
func (p Provider) search(ctx context.Context, query string) ([]hit, error) {
	request, err := p.request(ctx, query)
	if err != nil {
		return nil, err
	}
	got, err := exchange(request, newTransport(p.Env, func(r *http.Request) (*url.URL, error) { return proxy.Upstream(p.Env)(r.URL) }).RoundTrip)
	if err != nil {
		return nil, err
	}
	if got.status == http.StatusForbidden && p.Name == "searxng" {
		return nil, errors.New("HTTP 403; the instance must list json under search.formats in its settings.yml")
	} else if got.status != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d %s: %s", got.status, http.StatusText(got.status), model.Excerpt(string(got.body), 500))
	}
	var answer struct {
		Results []hit `json:"results"`
		Web     struct {
			Results []hit `json:"results"`
		} `json:"web"`
		// Unresponsive are SearXNG's engines that failed, each with the reason.
		Unresponsive [][]any `json:"unresponsive_engines"`
	}
	if err := json.Unmarshal(got.body, &answer); err != nil {
		return nil, errors.New("its answer is not the JSON of a search; check web.search_url")
	}
	if len(answer.Results) == 0 && len(answer.Unresponsive) > 0 {
		return nil, fmt.Errorf("nothing was found, and these engines did not answer: %.500s", fmt.Sprint(answer.Unresponsive))
	}
	return slices.Concat(answer.Results, answer.Web.Results), nil
}

func (p Provider) list(hits []hit) string {
	var entries []string
	for _, h := range hits {
		if address, err := ParseURL(h.URL); err == nil && !p.Denied(address.Hostname()) && len(entries) < maxHits {
			// Only Brave's snippets are HTML.
			snippet := cmp.Or(h.Content, readable.Markdown(h.Description, address))
			entries = append(entries, fmt.Sprintf("%d. %.200s\n%s\n%.600s", len(entries)+1, prose.OneLine(h.Title), address, prose.OneLine(snippet)))
		}
	}
	return cmp.Or(strings.Join(entries, "\n\n"), "No results.")
}
