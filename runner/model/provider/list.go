package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire/anthropic"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// maxPages bounds a list whose server always promises more.
const maxPages = 20

// Configured names the providers that have a key, a URL or settings.
func Configured(options Options) (names []string) {
	for _, v := range options.vendors() {
		_, set := options.Endpoints[v.name]
		if set || v.locate == nil && (v.signer(options) != nil || options.variable(v.urlVariable) != "") {
			names = append(names, v.name)
		}
	}
	return names
}

// List returns a provider's models, sorted, as its API lists them. A cloud's
// API for models has no list, so only its default model is returned, if any.
func List(ctx context.Context, name string, options Options) (models []*Model, err error) {
	all := options.vendors()
	i := slices.IndexFunc(all, func(v vendor) bool { return strings.EqualFold(v.name, name) })
	if i < 0 {
		return nil, spelling.Unknown("provider", name, names(all))
	}
	v := all[i]
	ids := []string{all[i].standard}
	if v.locate == nil {
		if ids, err = v.list(ctx, options); err != nil {
			return nil, err
		}
	} else if v.standard == "" {
		return nil, nil
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		m, err := v.describe(id, options)
		if err != nil {
			return nil, err
		}
		models = append(models, m)
	}
	return models, nil
}

// A page is one answer of any API's list.
type page struct {
	Data    []struct{ ID string }
	HasMore bool   `json:"has_more"`
	LastID  string `json:"last_id"`

	Models []struct {
		Name    string
		Methods []string `json:"supportedGenerationMethods"`
	}
	NextPageToken string
}

func (v vendor) list(ctx context.Context, options Options) (ids []string, err error) {
	config, err := v.config(options)
	if err != nil {
		return nil, err
	}
	client := transport.New(config)
	query := url.Values{}
	header := http.Header{}
	if v.name == "anthropic" || options.Endpoints[v.name].API == "messages" {
		header.Set("Anthropic-Version", anthropic.Version)
		query.Set("limit", "1000")
	}
	for range maxPages {
		var p page
		if err := client.Get(ctx, "models", query, header, &p); err != nil {
			return nil, err
		}
		for _, item := range p.Data {
			ids = append(ids, item.ID)
		}
		for _, item := range p.Models {
			if slices.Contains(item.Methods, "generateContent") {
				ids = append(ids, item.Name)
			}
		}
		switch {
		case p.NextPageToken != "":
			query.Set("pageToken", p.NextPageToken)
		case p.HasMore && p.LastID != "":
			query.Set("after_id", p.LastID)
		default:
			return slices.DeleteFunc(ids, func(id string) bool { return id == "" }), nil
		}
	}
	return nil, fmt.Errorf("%s lists more than %d pages of models; check %s", v.name, maxPages, cmp.Or(config.URLHint, "its URL"))
}
