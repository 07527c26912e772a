package secret

import "strings"

// An issuer marks its credentials with a prefix.
type issuer struct {
	prefix, kind string
	// others are the bytes of the rest, beside letters and digits.
	others string
	// least is the length of the shortest rest.
	least int
}

// issuers are listed by their prefix's first byte.
var issuers = [256][]issuer{
	'A': {
		{"AKIA", "AWS key", "", 16},
		{"ASIA", "AWS key", "", 16},
		{"AIza", "Google key", "_-", 30},
		{"ATATT3", "Atlassian token", "_-=", 60},
		{"AGE-SECRET-KEY-1", "age key", "", 50},
	},
	'G': {{"GOCSPX-", "Google secret", "_-", 24}},
	'P': {{"PMAK-", "Postman key", "-", 50}},
	'S': {{"SG.", "SendGrid key", "_-.", 60}},
	'd': {
		{"dckr_pat_", "Docker token", "_-", 24},
		{"dop_v1_", "DigitalOcean token", "", 60},
		{"dp.pt.", "Doppler token", "", 40},
	},
	'e': {
		{"eyJhbGci", "JSON web token", "_-.", 50},
		{"eyJ0eXAi", "JSON web token", "_-.", 50},
		{"eyJraWQi", "JSON web token", "_-.", 50},
	},
	'g': {
		{"ghp_", "GitHub token", "", 30},
		{"gho_", "GitHub token", "", 30},
		{"ghs_", "GitHub token", "", 30},
		{"ghu_", "GitHub token", "", 30},
		{"ghr_", "GitHub token", "", 30},
		{"github_pat_", "GitHub token", "_", 40},
		{"glpat-", "GitLab token", "_-.", 20},
		{"glcbt-", "GitLab token", "_-.", 20},
		{"gldt-", "GitLab token", "_-.", 20},
		{"glrt-", "GitLab token", "_-.", 20},
		{"glsa_", "Grafana token", "_", 32},
		{"gsk_", "API key", "", 48},
	},
	'h': {
		{"hf_", "Hugging Face token", "", 34},
		{"hvs.", "Vault token", "_-", 24},
		{"hooks.slack.com/services/", "Slack webhook", "/", 40},
	},
	'l': {{"lin_api_", "Linear key", "", 40}},
	'n': {{"npm_", "npm token", "", 36}},
	'p': {{"pypi-AgE", "PyPI token", "_-", 40}},
	'r': {
		{"rk_live_", "Stripe key", "", 16},
		{"rubygems_", "RubyGems key", "", 48},
	},
	's': {
		{"sk-ant-", "API key", "_-", 20},
		{"sk-proj-", "API key", "_-", 20},
		{"sk-svcacct-", "API key", "_-", 20},
		{"sk-or-v1-", "API key", "", 20},
		{"sk-", "API key", "", 32},
		{"sk_live_", "Stripe key", "", 16},
		{"shpat_", "Shopify token", "", 32},
	},
	'w': {{"whsec_", "webhook secret", "+/=", 24}},
	'x': {
		{"xoxb-", "Slack token", "-", 20},
		{"xoxp-", "Slack token", "-", 20},
		{"xapp-1-", "Slack token", "-", 20},
		{"xai-", "API key", "", 60},
	},
	'y': {{"ya29.", "Google token", "_-.", 40}},
}

// shortestToken is the length of the shortest credential in the table.
const shortestToken = 20

// tokenAt recognises a credential that its issuer has marked.
func tokenAt(text string) Match {
	open := false
	for _, by := range issuers[text[0]] {
		rest, ok := strings.CutPrefix(text, by.prefix)
		if !ok {
			open = open || strings.HasPrefix(by.prefix, text)
			continue
		}
		length, goesOn := Span(rest, by.others, maxTokenBytes)
		open = open || goesOn
		length = len(strings.TrimRight(rest[:length], "."))
		if length >= by.least {
			return Match{Kind: by.kind, Length: len(by.prefix) + length, Open: open}
		}
	}
	return Match{Open: open}
}

// hasIssuerPrefix is enough for a variable's whole value, where no prose can be mistaken for a token.
func hasIssuerPrefix(value string) bool {
	for _, by := range issuers[value[0]] {
		if len(by.prefix) > 3 && strings.HasPrefix(value, by.prefix) {
			return true
		}
	}
	return tokenAt(value).Kind != ""
}
