package loop

import (
	"regexp"
	"strings"
	"sync"
)

// textCallForms are the ways in which models write a call that their server then
// fails to parse. The first group of each is the tool's name.
var textCallForms = sync.OnceValue(func() []*regexp.Regexp {
	const name = `(?:functions\.)?([\w-]+)`
	var forms []*regexp.Regexp
	for _, form := range []string{
		`<function=` + name,                                   // Qwen3-Coder, Llama
		`<(?:\w+:|｜DSML｜)?invoke name="` + name,               // Claude, MiniMax, DeepSeek
		`<tool_call>\s*(?:\{\s*"name":\s*")?` + name,          // Hermes, Qwen, GLM
		`\[TOOL_CALLS\]\s*(?:\[\{\s*"name":\s*")?` + name,     // Mistral
		`<\|tool_call_begin\|>\s*` + name,                     // Kimi
		`<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?` + name, // DeepSeek
		`<\|tool_call_start\|>\s*\[?` + name,                  // LFM
		`<function_calls>\s*` + name + `\(`,                   // Olmo
		`to=functions\.([\w-]+)`,                              // gpt-oss
	} {
		forms = append(forms, regexp.MustCompile(form))
	}
	return forms
})

// bareCall is an answer that ends with a call as plain JSON, fenced or not.
var bareCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?ms)^(?:<\|python_tag\|>)?\[?\{\s*(?:"type":\s*"function",\s*)?"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)":.*\}\]?\s*(?:` + "```" + `)?\s*\z`)
})

// writesCall reports whether an answer is a call of one of the tools, written as
// text. A form that is quoted as code is only talked about.
func writesCall(answer string, isTool func(name string) bool) bool {
	if !strings.ContainsAny(answer, "<[{=") {
		return false
	}
	if match := bareCall().FindStringSubmatch(answer); match != nil && isTool(match[1]) {
		return true
	}
	for _, form := range textCallForms() {
		match := form.FindStringSubmatchIndex(answer)
		if match == nil {
			continue
		}
		quoted := strings.Count(answer[:match[0]], "`")%2 == 1
		if !quoted && isTool(answer[match[2]:match[3]]) {
			return true
		}
	}
	return false
}
