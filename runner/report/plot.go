package report

import (
	"fmt"
	"slices"
	"strings"
)

// A plot is a line over a session's model calls, in a box of 100 by 100.
type plot struct {
	Title, Top string
	// Calls is the length of the axis.
	Calls int
	// Line and Area are the points of an SVG polyline and polygon.
	Line, Area string
}

type point struct {
	call  int
	value float64
}

// plots draws the spend so far, and the size of the main agent's requests.
func plots(paid []payment) (drawn []plot) {
	spend := []point{{}}
	var context []point
	var total cost
	for i, one := range paid {
		total.add(one.Settlement)
		spend = append(spend, point{i + 1, total.knownUSD})
		if one.own {
			context = append(context, point{i + 1, float64(total.Context)})
		}
	}
	if len(paid) > 1 && total.knownUSD > 0 {
		drawn = append(drawn, draw("Spend so far", spend, len(paid), usd))
	}
	if len(context) > 1 {
		drawn = append(drawn, draw("Context, in tokens", context, len(paid), func(n float64) string { return tokens(int64(n)) }))
	}
	return slices.DeleteFunc(drawn, func(p plot) bool { return p.Line == "" })
}

func draw(title string, points []point, calls int, label func(float64) string) plot {
	top := 0.0
	for _, p := range points {
		top = max(top, p.value)
	}
	if top == 0 {
		return plot{}
	}
	across := func(p point) float64 { return 100 * float64(p.call) / float64(calls) }
	var line strings.Builder
	for _, p := range points {
		fmt.Fprintf(&line, "%.2f,%.2f ", across(p), 100-100*p.value/top)
	}
	area := fmt.Sprintf("%s%.2f,100 %.2f,100", &line, across(points[len(points)-1]), across(points[0]))
	return plot{Title: title, Top: label(top), Calls: calls, Line: line.String(), Area: area}
}
