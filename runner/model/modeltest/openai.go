package modeltest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// openAI is what OpenAI's two formats share.
type openAI struct{}

// openAIRequest has the fields that both formats take.
type openAIRequest struct {
	Model        string
	Stream       bool
	Tier         string `json:"service_tier"`
	Store        *bool
	ToolChoice   json.RawMessage       `json:"tool_choice"`
	CacheKey     string                `json:"prompt_cache_key"`
	CacheOptions struct{ Mode string } `json:"prompt_cache_options"`
}

func (body openAIRequest) fill(into *Request) error {
	into.Model = body.Model
	into.CacheKey = body.CacheKey
	into.Flex = body.Tier == "flex"
	into.noCacheWrite = body.CacheOptions.Mode == "explicit"
	switch {
	case !body.Stream || len(body.CacheKey) > 64:
		return errors.New("stream must be true, and prompt_cache_key at most 64 characters")
	case !slices.Contains([]string{"", `"auto"`, `"none"`}, string(body.ToolChoice)):
		return errForcedChoice
	case into.Effort != "" && strings.HasPrefix(body.Model, "gpt-4"), into.Effort == "max" && !strings.HasPrefix(body.Model, "gpt-6"),
		!slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}, into.Effort):
		return fmt.Errorf("the reasoning effort %q is not supported with this model", into.Effort)
	}
	return nil
}

func imageAt(url string) (Item, error) {
	mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil {
		return Item{}, errors.New("invalid image URL")
	}
	return Item{Kind: KindImage, Name: mediaType, Text: string(data)}, nil
}

func (openAI) errorBody(r *refusal) any {
	fields := object{"message": r.message, "type": "invalid_request_error", "param": nil, "code": nil}
	if r.status == http.StatusTooManyRequests {
		fields["type"] = "tokens"
		fields["code"] = cmp.Or(r.code, "rate_limit_exceeded")
	} else if r.status >= 500 {
		fields["type"] = "server_error"
	} else if r.code != "" {
		fields["code"] = r.code
	}
	return object{"error": fields}
}

func (openAI) tooLong(tokens, window int64) *refusal {
	return &refusal{http.StatusBadRequest, "context_length_exceeded", fmt.Sprintf("Input tokens exceed the configured limit of %d tokens. Your messages resulted in %d tokens.", window, tokens)}
}
