package transport

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/goccy/go-json"
)

// Get asks once for a JSON document of up to 32 MiB, and decodes it into value.
func (c *Client) Get(ctx context.Context, path string, query url.Values, header http.Header, value any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address(path, query.Encode()), nil)
	if err != nil {
		return err
	}
	request.Header = c.header(http.Header{"Accept": {"application/json"}}, header)
	if err := c.authorize(request); err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return (&exchange{Client: c}).explainNetwork(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxEventBytes))
	switch {
	case err != nil:
		return c.broken(err)
	case response.StatusCode != http.StatusOK:
		return c.explainStatus(parseError(response.StatusCode, body), response.Header)
	case json.Unmarshal(body, value) != nil:
		return fmt.Errorf("%s did not answer as its API does; check %s", c.config.Name, c.config.URLHint)
	}
	return nil
}
