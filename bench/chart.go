package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

// chart draws the first group: a panel for each workload that has peers, with a
// bar for plain Riffle and for each peer. Bars show speed, not time, so that
// the slowest peer doesn't flatten the rest. The colours suit light and dark pages.
func (r *report) chart() []byte {
	const (
		columns, panelWidth  = 3, 280
		rowHeight            = 18
		labelWidth, barWidth = 66, 150
	)
	var panels []result
	mostBars := 0
	for _, res := range r.byGroup()[0] {
		res.Entries = slices.DeleteFunc(slices.Clone(res.Entries), func(e entry) bool {
			return e.Failure != "" || isRiffle(e.Engine) && e.Engine != "riffle"
		})
		if len(res.Entries) > 1 {
			panels, mostBars = append(panels, res), max(mostBars, len(res.Entries))
		}
	}
	panelHeight := (mostBars + 2) * rowHeight
	height := (len(panels)+columns-1)/columns*panelHeight + rowHeight

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#737d88">`+"\n",
		columns*panelWidth, height)
	fmt.Fprintln(&svg, "<title>Speed of Riffle and its peers</title>")
	for i, res := range panels {
		fastest := math.Inf(1)
		for _, e := range res.Entries {
			fastest = min(fastest, median(e.Seconds))
		}
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)"><text y="14" font-weight="bold">%s, %s</text>`+"\n",
			i%columns*panelWidth, i/columns*panelHeight, html.EscapeString(res.Workload), formatBytes(res.InputBytes))
		for row, e := range res.Entries {
			y, seconds, colour := (row+1)*rowHeight+14, median(e.Seconds), "#9aa4af"
			if isRiffle(e.Engine) {
				colour = "#2f81f7"
			}
			width := barWidth * fastest / seconds
			fmt.Fprintf(&svg, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="12" fill="%s"/><text x="%.1f" y="%[1]d">%[8]s</text>`+"\n",
				y, html.EscapeString(e.Engine), labelWidth, y-10, width, colour, labelWidth+width+5, formatSeconds(seconds))
		}
		fmt.Fprintln(&svg, "</g>")
	}
	fmt.Fprintf(&svg, `<text y="%d">Bars show speed: longer is faster. %s.</text>`+"\n</svg>\n", height-5, html.EscapeString(r.Machine))
	return svg.Bytes()
}
