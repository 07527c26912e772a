package action

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// Attachment gets a file that was uploaded to a thread. A private repository's
// has a signed address, which only the thread's HTML shows.
func (f *Forge) Attachment(ctx context.Context, t *ci.Thread, address string) ([]byte, error) {
	server := strings.TrimSuffix(f.site.URL, "/"+f.site.Name)
	upload := regexp.MustCompile(`^` + regexp.QuoteMeta(server) + `/(?:user-attachments/assets|` + regexp.QuoteMeta(f.site.Name) + `/assets/\d+)/([0-9a-f-]{36})$`)
	id := upload.FindStringSubmatch(address)
	if id == nil {
		return nil, ci.ErrElsewhere
	}
	signed := regexp.MustCompile(`src="(https://private-user-images\.githubusercontent\.com/[^"]*` + id[1] + `[^"]*)"`)
	if found := signed.FindStringSubmatch(f.rendered(ctx, t)); found != nil {
		address = html.UnescapeString(found[1])
	}
	return rest.Download(ctx, f.api.Client(), address, ci.MaxImageBytes)
}

// rendered returns the HTML of a thread's description and its first hundred comments, as far as it can be had.
func (f *Forge) rendered(ctx context.Context, t *ci.Thread) (page string) {
	type text struct {
		HTML string `json:"body_html"`
	}
	get := func(path string, into any) {
		asHTML := func(request *http.Request) { request.Header.Set("Accept", "application/vnd.github.html+json") }
		if request, err := f.api.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/issues/%d%s", f.site.Name, t.Number, path), nil, asHTML); err == nil {
			_, _ = f.api.Do(ctx, request, into) // The plain address serves a public repository.
		}
	}
	var description text
	var comments []text
	get("", &description)
	get("/comments?per_page=100", &comments)
	for _, part := range append(comments, description) {
		page += part.HTML
	}
	return page
}
