//go:build ruleguard

// Package rules has the project's own lint rules, which golangci-lint runs through gocritic.
package rules

import "github.com/quasilyte/go-ruleguard/dsl"

func hiddenAssignment(m dsl.Matcher) {
	const advice = "the condition does not use what is assigned before it; write two statements"
	m.Match(`if $x = $_; $condition { $*_ }`, `if $x = $_; $condition { $*_ } else { $*_ }`, `if $x = $_; $condition { $*_ } else if $*_ { $*_ }`).
		Where(!m["condition"].Contains(`$x`)).
		Report(advice)
	m.Match(`if $x, $y = $_; $condition { $*_ }`, `if $x, $y = $_; $condition { $*_ } else { $*_ }`).
		Where(!m["condition"].Contains(`$x`) && !m["condition"].Contains(`$y`)).
		Report(advice)
	m.Match(`if $_, $_ = $_, $_; $_ { $*_ }`, `if $_++; $_ { $*_ }`, `if $_ += $_; $_ { $*_ }`).
		Report("write the assignment on a line of its own")
}
