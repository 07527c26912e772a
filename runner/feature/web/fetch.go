package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/web/readable"
	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	maxBody        = 10 << 20
	maxRedirects   = 10
	requestTimeout = 30 * time.Second
	userAgent      = "Mozilla/5.0 (compatible; Blitz)"
)

var errSlow = errors.New("the server did not finish its answer in 30 seconds")

type fetchArgs struct {
	URL    string  `json:"url"`
	Offset float64 `json:"offset,omitempty"`
}

// Fetch returns web_fetch. mask is applied to a page before it is cut.
func Fetch(network Network, mask func(string) string) tool.Tool {
	// A prompt says what the model looks for, which the whole page covers.
	aliases := tool.Aliases{Names: []string{"fetch", "fetch_url"}, Comments: []string{"prompt"}}
	return tool.New("web_fetch", "Read a web page as Markdown.",
		`{"type":"object","properties":{"url":{"type":"string"},"offset":{"type":"integer"}},"required":["url"]}`,
		func(a fetchArgs) (*tool.Action, error) {
			address, err := ParseURL(a.URL)
			if err != nil {
				return nil, err
			}
			return &tool.Action{Effect: permission.Effect{Host: address.Hostname()}, Detail: address.String(), Run: func(ctx context.Context) (tool.Result, error) {
				got, err := network.follow(ctx, address)
				if err != nil {
					return tool.Result{}, err
				}
				return got.result(address, mask, a.Offset)
			}}, nil
		}).WithAliases(aliases)
}

// A reply is a server's answer, read whole or up to maxBody.
type reply struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
	cut    bool
}

// follow gets a page. Each new host on the way is a call of its own to the rules.
func (n Network) follow(ctx context.Context, address *url.URL) (*reply, error) {
	allowed := []string{address.Hostname()}
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
		got, err := exchange(request, n.send)
		if err != nil {
			return nil, fmt.Errorf("cannot fetch %s: %w", address, err)
		}
		location := got.header.Get("Location")
		if got.status/100 != 3 || location == "" {
			return got, nil
		}
		if next, err := address.Parse(location); err == nil {
			location = next.String()
		}
		if address, err = ParseURL(location); err == nil && !slices.Contains(allowed, address.Hostname()) {
			args, _ := json.Marshal(fetchArgs{URL: address.String()}) // a string always encodes
			allowed = append(allowed, address.Hostname())
			err = tool.ScopeOf(ctx).Permit(ctx, tool.Step{Tool: "web_fetch", Args: args})
		}
		if err != nil {
			return nil, fmt.Errorf("%s redirects to %.300s: %w", got.url, location, err)
		}
	}
	return nil, fmt.Errorf("gave up after %d redirects, at %s", maxRedirects, address)
}

// exchange bounds a request in time and size. The size is that after decompression.
func exchange(request *http.Request, send func(*http.Request) (*http.Response, error)) (_ *reply, err error) {
	ctx, cancel := context.WithTimeoutCause(request.Context(), requestTimeout, errSlow)
	defer cancel()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	request.Header.Set("User-Agent", userAgent)
	response, err := send(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	return &reply{url: request.URL, status: response.StatusCode, header: response.Header, body: body[:min(len(body), maxBody)], cut: len(body) > maxBody}, err
}

func (r *reply) result(asked *url.URL, mask func(string) string, offset float64) (tool.Result, error) {
	head := ""
	if r.url.String() != asked.String() {
		head = fmt.Sprintf("[Redirected to %.300s]\n", r.url)
	}
	sniffed := http.DetectContentType(r.body)
	if strings.HasPrefix(sniffed, "image/") && r.status/100 == 2 {
		image, err := file.ReadImage(bytes.NewReader(r.body))
		if err != nil {
			return tool.Result{}, fmt.Errorf("%s: %w", r.url, err)
		}
		return tool.Result{Output: fmt.Sprintf("%s[%s, %d bytes]", head, image.MediaType, len(image.Data)), Images: []model.Image{image}}, nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml" || mediaType == "" && strings.HasPrefix(sniffed, "text/html")
	text := readable.Decode(r.body, parameters["charset"], isHTML)
	if isHTML {
		text = readable.Markdown(text, r.url)
	} else if sniffed == "application/pdf" || search.IsBinary([]byte(text[:min(len(text), 8<<10)])) {
		return tool.Result{}, fmt.Errorf("%s is %s, not text or an image; only a command can download it", r.url, sniffed)
	}
	text = mask(text)
	if r.status/100 != 2 {
		return tool.Result{Output: fmt.Sprintf("%sHTTP %d %s\n%s", head, r.status, http.StatusText(r.status), model.Excerpt(text, 2000)), IsError: true}, nil
	}
	if r.cut {
		text += fmt.Sprintf("\n[The page goes on, but only its first %d MiB are read.]", maxBody>>20)
	}
	if strings.TrimSpace(text) == "" {
		text = "[The page has no text. It may need JavaScript, which web_fetch does not run.]"
	}
	page, err := tool.Page(text, offset)
	return tool.Result{Output: head + page}, err
}
