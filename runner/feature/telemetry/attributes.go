package telemetry

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	maxContentBytes = 16 << 10
	maxNameBytes    = 128
)

// validText mends a string, since one bad byte in protobuf fails a whole export.
func validText(value string) string { return strings.ToValidUTF8(value, "\uFFFD") }

func text(key, value string) attribute.KeyValue { return attribute.String(key, validText(value)) }

// excerpt is as much of the conversation's text as is exported.
func excerpt(content string) string { return validText(model.Excerpt(content, maxContentBytes)) }

// withoutEmpty returns a copy of a list that lacks the empty strings.
func withoutEmpty(list []attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(slices.Clone(list), func(a attribute.KeyValue) bool {
		return a.Value.Type() == attribute.STRING && a.Value.AsString() == ""
	})
}

func operation(name string) attribute.KeyValue { return text("gen_ai.operation.name", name) }

func agent(head *streamio.Header) attribute.KeyValue {
	return text("gen_ai.agent.name", cmp.Or(head.Agent, "blitz"))
}

// toolName is bounded, since a model may call a tool that does not exist.
func toolName(name string) attribute.KeyValue {
	return text("gen_ai.tool.name", name[:min(len(name), maxNameBytes)])
}

func modelID(name string) string {
	_, id, _ := strings.Cut(name, "/")
	return id
}

// modelOf names a model and its provider as the GenAI conventions do.
func modelOf(name string) []attribute.KeyValue {
	provider, _, _ := strings.Cut(name, "/")
	conventional := map[string]string{
		"gemini":           "gcp.gemini",
		"bedrock":          "aws.bedrock",
		"vertex-anthropic": "gcp.vertex_ai",
		"azure":            "azure.ai.openai",
	}
	return []attribute.KeyValue{
		text("gen_ai.provider.name", cmp.Or(conventional[provider], provider)),
		text("gen_ai.request.model", modelID(name)),
	}
}

// allInput is the input as the conventions count it, with the cache's share.
func allInput(t streamio.Tokens) int64 { return t.Input + t.CachedInput + t.CacheWrite }

func spent(t streamio.Tokens, usd *float64) []attribute.KeyValue {
	list := []attribute.KeyValue{
		attribute.Int64("gen_ai.usage.input_tokens", allInput(t)),
		attribute.Int64("gen_ai.usage.output_tokens", t.Output),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", t.CachedInput),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", t.CacheWrite),
	}
	if usd != nil {
		list = append(list, attribute.Float64("blitz.cost_usd", *usd))
	}
	return list
}
