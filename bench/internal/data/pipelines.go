package data

import (
	"fmt"
	"math/rand/v2"
)

// Hits is a month of page views by 200,000 users, in order of time. They come in visits of about eight.
var Hits = Set{Name: "hits.csv", Header: "user,time,url\n", NewRows: func(scale float64) (int, Row) {
	const start, duration = 1_735_689_600, 31 * 24 * 3600
	rowCount, userCount := int(11e6*scale)+1, int(200_000*scale)+1
	activeUsers := make([]int, int(500*scale)+1)
	return rowCount, func(b []byte, r *rand.Rand, n int) []byte {
		user := &activeUsers[r.IntN(len(activeUsers))]
		if *user == 0 || r.IntN(8) == 0 {
			*user = 1 + r.IntN(userCount)
		}
		return fmt.Appendf(b, "user%d,%d,/products/%d/reviews", *user, start+int64(n)*duration/int64(rowCount), r.IntN(100_000))
	}
}}

// Edges is a graph of 3 million edges on 300,000 nodes. In-degrees are skewed, and a tenth of the nodes have no links.
var Edges = Set{Name: "edges.tsv", NewRows: func(scale float64) (int, Row) {
	nodeCount := int(300_000*scale) + 10
	return 10 * nodeCount, func(b []byte, r *rand.Rand, _ int) []byte {
		return fmt.Appendf(b, "%d\t%d", nodeCount/10+r.IntN(nodeCount-nodeCount/10), r.IntN(1+r.IntN(nodeCount)))
	}
}}
