package transport

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
)

// busy reports whether the error is a rate limit or an overload.
func (e *APIError) busy() bool {
	const statusOverloaded = 529
	if e.aboutContent() || e.unpaid() {
		return false
	}
	return e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable || e.status == statusOverloaded ||
		e.is("rate_limit_exceeded", "rate_limit_error", "overloaded_error", "server_is_overloaded", "slow_down", "resource_exhausted") ||
		e.says("rate limit", "rate-limit", "overloaded", "too many requests")
}

// UnreadableCall reports whether the server could not parse a call that the model wrote.
func (e *APIError) UnreadableCall() bool {
	return e.is("tool_use_failed") || e.says("error parsing tool call", "failed to parse tool call")
}

// find returns what the first of the patterns that matches the server's words captures.
func (e *APIError) find(patterns ...string) string {
	for _, pattern := range patterns {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(e.words); match != nil {
			return match[1]
		}
	}
	return ""
}

// namedWait reads a wait such as "try again in 1m11.054s", or returns 0.
func (e *APIError) namedWait() time.Duration {
	written := e.find(`(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|s|min|m|h))+)`)
	wait, _ := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(written))
	return wait
}

// namedLimits returns the model's limits, as far as a refusal names them.
func (e *APIError) namedLimits() model.Limits {
	const field = `max_(?:completion_|output_)?tokens`
	window := e.find(
		`maximum context length is (\d+)`,      // vLLM, OpenAI, OpenRouter
		`max_model_len=\D*(\d+)`,               // vLLM
		`exceed context limit: [\d +]+> (\d+)`, // Anthropic
		`max_new_tokens. must be <= (\d+)`,     // TGI
		`context length of only (\d+)`,         // LM Studio
		`n_ctx[ :(]+(\d+)`,                     // LM Studio
	)
	output := e.find(
		`at most (\d+) completion tokens`,
		field+`.{0,20}\[1, ?(\d+)\]`,
		field+`.{0,100}(?:<=|less than or equal to) .?(\d+)`,
		field+`(?: limit exceeded)?: \d+ > (\d+)`,
		`can only afford (\d+)`, // OpenRouter, of the credit that is left
	)
	var limits model.Limits
	limits.Window, _ = strconv.ParseInt(window, 10, 32)
	limits.MaxOutput, _ = strconv.ParseInt(output, 10, 32)
	return limits
}
