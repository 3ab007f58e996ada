package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/riffle-mr/riffle/internal/stats"
)

// The geometry of the graph, in pixels.
const (
	boxWidth, boxHeight = 520, 48
	rowHeight           = 72
	laneWidth           = 16
	// maxTitleWidth is what fits in a box, in columns of its monospace font.
	maxTitleWidth = 60
)

// A graph has one row for each stage, in execution order. An edge that skips rows runs in a lane
// on the left, and one that feeds a loop's next round on the right, so none crosses a box.
type graph struct {
	Left, Width, Height int
	BoxWidth, BoxHeight int
	Boxes               []box
	Edges               []edge
}

type box struct {
	Y                        int
	Title, FullTitle, Detail string
	IsFinal, IsRepeated      bool
}

type edge struct {
	Path, Title string
	IsFeedback  bool
}

func newGraph(nodes []stats.Node) *graph {
	g := &graph{Height: len(nodes)*rowHeight - (rowHeight - boxHeight) + 2, BoxWidth: boxWidth, BoxHeight: boxHeight}
	var leftLanes, rightLanes lanes
	for to, node := range nodes {
		records, title := node.Records(), formatStageTitle(node.Number, node.Name)
		detail := fmt.Sprintf("%s in → %s out", humanize.Comma(records.In), humanize.Comma(records.Out))
		if records.Rejected > 0 {
			detail += ", " + humanize.Comma(records.Rejected) + " rejected"
		}
		g.Boxes = append(g.Boxes, box{to * rowHeight, truncateToWidth(title, maxTitleWidth), title, detail + formatStageNote(node), !node.Intermediate, node.RoundCount > 0})
		for _, from := range node.Upstream {
			e := edge{Title: fmt.Sprintf("Stage %d to stage %d", nodes[from].Number, node.Number), IsFeedback: from >= to}
			startY, endY := from*rowHeight+boxHeight*2/3, to*rowHeight+boxHeight/3
			switch {
			case e.IsFeedback:
				e.Path = fmt.Sprintf("M%d %dH%dV%dH%[1]d", boxWidth, startY, boxWidth+rightLanes.reserve(to, from), endY)
			case from == to-1:
				e.Path = fmt.Sprintf("M%d %dV%d", boxWidth/2, from*rowHeight+boxHeight, to*rowHeight)
			default:
				e.Path = fmt.Sprintf("M0 %dH%dV%dH0", startY, -leftLanes.reserve(from, to), endY)
			}
			g.Edges = append(g.Edges, e)
		}
	}
	g.Left = -getLaneOffset(len(leftLanes)) - 1 // a stroke is centred on its lane
	g.Width = boxWidth + getLaneOffset(len(rightLanes)) + 1 - g.Left
	return g
}

// lanes holds, for each lane, the first and last row of each of its edges.
type lanes [][][2]int

// reserve returns the distance from the boxes of the nearest lane that is free between two rows.
func (l *lanes) reserve(firstRow, lastRow int) int {
	index := slices.IndexFunc(*l, func(ranges [][2]int) bool {
		return !slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= lastRow && firstRow <= r[1] })
	})
	if index < 0 {
		index, *l = len(*l), append(*l, nil)
	}
	(*l)[index] = append((*l)[index], [2]int{firstRow, lastRow})
	return getLaneOffset(index + 1)
}

func getLaneOffset(laneNumber int) int { return laneNumber*laneWidth + laneWidth/2 }
