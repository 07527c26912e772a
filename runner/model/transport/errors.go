package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
)

// maxWords bounds, in bytes, how much of a server's message an error repeats.
const maxWords = 600

// APIError is an error in a provider's own words, from a response or an event.
type APIError struct {
	// status is the HTTP status, or the one that an event names; else 0.
	status     int
	kinds      []string
	message    string
	retryDelay time.Duration
	// words is the message before it was cut, in lower case.
	words  string
	limits model.Limits
	// daily says that the quota which ran out is a day's.
	daily bool
}

// Words is all of the message, in lower case, for matching.
func (e *APIError) Words() string { return e.words }

func (e *APIError) Error() string { return e.message }

// ParseError reads an error that a server sent inside a stream.
func ParseError(data []byte) *APIError { return parseError(0, data) }

// parseError reads any provider's error, whose fields differ in type as well as
// in name.
func parseError(status int, data []byte) *APIError {
	e := &APIError{status: status}
	var value any
	if json.Unmarshal(data, &value) == nil {
		e.collect(value)
	}
	e.message = strings.Join(strings.Fields(cmp.Or(e.message, string(data))), " ")
	e.words = strings.ToLower(e.message[:min(len(e.message), maxErrorBytes)])
	e.retryDelay = cmp.Or(e.retryDelay, e.namedWait())
	if e.status != http.StatusTooManyRequests {
		e.limits = e.namedLimits()
	}
	if len(e.message) > maxWords {
		e.message = e.message[:maxWords] + "…"
	}
	e.message = cmp.Or(strings.TrimSuffix(strings.ToValidUTF8(e.message, ""), "."), "no message")
	return e
}

// collect gathers an error's fields from value and the objects that it wraps.
func (e *APIError) collect(value any) {
	switch value := value.(type) {
	case string:
		e.message = value
	case []any:
		for _, item := range value {
			e.collect(item)
		}
	case map[string]any:
		for _, key := range []string{"type", "code", "status", "reason", "error_type", "error_code"} {
			switch field := value[key].(type) {
			case string:
				e.kinds = append(e.kinds, strings.ToLower(field))
			case float64:
				if e.status == 0 && field >= 400 && field < 600 {
					e.status = int(field)
				}
			}
		}
		if delay, ok := value["retryDelay"].(string); ok {
			e.retryDelay, _ = time.ParseDuration(delay)
		}
		if quota, ok := value["quotaId"].(string); ok && strings.Contains(quota, "PerDay") {
			e.daily = true
		}
		// The innermost message is the provider's; outer ones are a gateway's.
		for _, key := range []string{"violations", "details", "detail", "message", "error", "metadata", "raw"} {
			e.collect(value[key])
		}
	}
}

func (e *APIError) is(kinds ...string) bool {
	return slices.ContainsFunc(e.kinds, func(kind string) bool { return slices.Contains(kinds, kind) })
}

func (e *APIError) says(phrases ...string) bool {
	message := strings.ToLower(e.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// tooLong has to read the message too: Anthropic, Gemini and vLLM give this
// error no code of its own.
func (e *APIError) tooLong() bool {
	return e.limits.Window > 0 || e.status == http.StatusRequestEntityTooLarge ||
		e.is("context_length_exceeded", "exceed_context_size_error", "request_too_large", "payload_too_large") ||
		e.status != http.StatusTooManyRequests && e.says("prompt is too long", "input is too long", "input too long", "too many input tokens",
			"context limit", "context length", "context window", "context size", "exceeds the maximum number of tokens", "tokens exceed the configured limit",
			"maximum prompt length", "maximum model length", "maximum input length", "while limit is", "`max_new_tokens` must be", "payload size exceeds")
}

// Filtered reports whether the provider's policy on content is the cause.
func (e *APIError) Filtered() bool {
	return e.is("content_filter", "content_policy_violation", "image_content_policy_violation", "bio_policy", "cyber_policy", "misalignment_policy_violation", "refusal")
}

// invalid reports whether the request as it stands is said to be the cause.
func (e *APIError) invalid() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusUnprocessableEntity || e.status == 0 && e.is("invalid_request_error")
}

// badImage takes "image input" at any status: of a model that cannot see,
// OpenRouter says 404, and llama.cpp 500.
func (e *APIError) badImage() bool {
	return e.status != http.StatusTooManyRequests && (e.says("image input") || e.invalid() && e.says("image", "multimodal") || e.badPDF() || e.is("media_processing_failed") ||
		slices.ContainsFunc(e.kinds, func(kind string) bool { return strings.Contains(kind, "image") }))
}

// badPDF also knows the words of servers that have no part for a file.
func (e *APIError) badPDF() bool {
	return e.invalid() && e.says("pdf page", "pdf specified", "pdf input", ".pdf.source", "application/pdf", "document has no pages",
		".file_data", "uploaded file", "type: file", "variant `file`", "variant `document`")
}

func (e *APIError) staleReasoning() bool {
	return e.is("invalid_encrypted_content") ||
		e.invalid() && (e.says("signature") && e.says("thinking", "thought") || e.says("redacted_thinking"))
}

// aboutContent reports whether the same request would fail again, whatever the status suggests.
func (e *APIError) aboutContent() bool {
	return e.Filtered() || e.tooLong() || e.badImage() || e.staleReasoning() || e.limits.MaxOutput > 0 || e.UnreadableCall()
}

func (e *APIError) unpaid() bool {
	return e.status == http.StatusPaymentRequired || e.says("credit balance", "api usage limits", "spending cap", "credits are depleted") ||
		e.is("insufficient_quota", "billing_error", "enforced_spend_limit_reached", "contract_spend_limit_reached", "linked_organization_spend_limit_reached")
}

func (e *APIError) transient() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusConflict || e.status == http.StatusTooManyRequests ||
		e.status >= 500 && e.status != http.StatusNotImplemented
}

// explainStatus classes a response other than 200, and adds the remedy.
func (c *Client) explainStatus(e *APIError, header http.Header) *model.Error {
	status := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status)))
	err := fmt.Errorf("%s answered %s: %w", c.config.Name, status, e)
	if location := header.Get("Location"); e.status/100 == 3 {
		location, _, _ = strings.Cut(location, "?")
		return &model.Error{Fault: model.Rejected, Err: fmt.Errorf("%s answered %s, to %q, where the key and the request are not passed on; if that is the API, set %s to it",
			c.config.Name, status, location, c.config.URLHint)}
	}
	retry := header.Get("X-Should-Retry")
	if !e.aboutContent() && !e.unpaid() && (retry == "true" || e.transient() && retry != "false") {
		return &model.Error{Fault: model.Unavailable, Err: err}
	}
	return c.lasting(e, err)
}

// lasting adds the remedy to an error that a retry would only repeat.
func (c *Client) lasting(e *APIError, err error) *model.Error {
	fault := model.Rejected
	remedy := "check that the model supports tools, and any --effort or images given"
	switch {
	case e.Filtered():
		fault = model.Filtered
		remedy = "reword the prompt, or try another model"
	case e.tooLong():
		fault = model.TooLong
		remedy = "shorten the input, or use a model with a larger context window"
	case e.badImage():
		fault = model.BadImage
		remedy = "give fewer or smaller images, or use a model that takes them"
	case e.staleReasoning():
		fault = model.StaleReasoning
		remedy = "start a new session"
	case e.says("/v1/responses"):
		remedy = `set BLITZ_OPENAI_API=responses, or api = "responses" in [llm.` + c.config.Name + "]"
	case e.unpaid():
		remedy = "add credit to the account, or raise its spending limit"
	case e.status == http.StatusUnauthorized || e.is("api_key_invalid", "authentication_error"):
		remedy = "check " + c.config.KeyHint
	case e.status == http.StatusForbidden:
		remedy = "check that " + c.config.KeyHint + " may use this model"
	case e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed || e.is("model_not_found", "not_found_error"):
		remedy = "check the name in --model, and " + c.config.URLHint
	case e.limits.MaxOutput > 0:
		remedy = "set max_output_tokens in the model's [pricing]"
	case e.transient():
		remedy = "try again later"
	}
	return &model.Error{Fault: fault, Err: fmt.Errorf("%w; %s", err, remedy), Limits: e.limits}
}

// explainStream classes an error that came after a 200.
func (c *Client) explainStream(err error) *model.Error {
	if errors.Is(err, errWebPage) {
		return &model.Error{Fault: model.Rejected, Err: fmt.Errorf("%s: %w; check %s", c.config.Name, err, c.config.URLHint)}
	}
	e, ok := errors.AsType[*APIError](err)
	if ok && (e.aboutContent() || e.unpaid() || e.status != 0 && !e.transient() ||
		e.is("invalid_request_error", "authentication_error", "permission_error", "not_found_error", "invalid_prompt", "data_residency_mismatch")) {
		return c.lasting(e, fmt.Errorf("%s: %w", c.config.Name, e))
	}
	return c.broken(err)
}

// Broken is the error for a stream that ended well, but held no whole reply.
func (c *Client) Broken(cause error) error { return c.broken(cause) }

func (c *Client) broken(cause error) *model.Error {
	return &model.Error{Fault: model.Broken, Err: fmt.Errorf("%s: the reply broke off: %w", c.config.Name, cause)}
}
