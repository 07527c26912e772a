package wire

import (
	"path"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
)

// GPTVersion is the number in the name of a GPT model, which decides what its
// API takes: 6.1 for "gpt-6.1-sol", also behind a gateway's prefix. It is 0 for
// any other model.
func GPTVersion(id string) float64 {
	rest, ok := strings.CutPrefix(path.Base(id), "gpt-")
	version, err := strconv.ParseFloat(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789.")), 64)
	if !ok || err != nil {
		return 0
	}
	if version == 35 { // Azure's spelling
		return 3.5
	}
	return version
}

// PredatesReasoning reports whether a model is one of OpenAI's that refuse any
// setting about reasoning.
func PredatesReasoning(id string) bool {
	version := GPTVersion(id)
	return version > 0 && version < 5
}

// OpenAIEffort is the nearest effort that a model takes in OpenAI's formats.
func OpenAIEffort(id, effort string) string {
	switch version := GPTVersion(id); {
	case PredatesReasoning(id):
		return ""
	case effort == "low" && version >= 5 && strings.Contains(id, "-pro"):
		return "medium"
	case effort != "max" && effort != "xhigh" || version >= 6:
		return effort
	case version >= 5.2:
		return "xhigh"
	}
	return "high"
}

// AtOpenAI reports whether a host is OpenAI's own, such as the one for a region.
func AtOpenAI(host string) bool { return strings.HasSuffix("."+host, ".api.openai.com") }

// OpenAICache is the part of a request, in either format, that steers caching.
type OpenAICache struct {
	Key     string        `json:"prompt_cache_key,omitempty"`
	Options *cacheOptions `json:"prompt_cache_options,omitempty"`
}

type cacheOptions struct {
	Mode string `json:"mode"`
}

// NewOpenAICache routes a conversation to one cache, and spares a one-off
// request the price of a cache write on the models that bill for one.
func NewOpenAICache(id string, req *model.Request) OpenAICache {
	if req.CacheKey == "" && GPTVersion(id) >= 5.6 {
		return OpenAICache{Options: &cacheOptions{"explicit"}}
	}
	return OpenAICache{Key: req.CacheKey[:min(len(req.CacheKey), maxNameBytes)]}
}

// OpenAITier is the field, with its comma, that asks for a request's tier in
// either format. The standard tier needs none.
func OpenAITier(req *model.Request) string {
	if req.Flex {
		return `,"service_tier":"flex"`
	}
	return ""
}

// CacheDetails is how both formats break their count of the input down.
type CacheDetails struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}
