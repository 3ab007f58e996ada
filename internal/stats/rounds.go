package stats

import (
	"cmp"
	"slices"
)

// A Node is a stage of the graph with all its executions, of which a loop has one for each round.
type Node struct {
	// Stage holds the sums of the counters and rejections, and all else from the last execution.
	*Stage
	// Number is that of the first execution, from 1.
	Number int
	// RoundCount is 0 outside a loop.
	RoundCount int
	// ResumedCount is how many executions a checkpoint replaced.
	ResumedCount int
	// Upstream holds the indexes of the nodes that any execution read.
	Upstream []int
}

// CollapseRounds returns the nodes of stages in order of first execution, and the index of the
// node of each of stages. It does not modify stages.
func CollapseRounds(stages []*Stage) (nodes []Node, nodeIndexes []int) {
	indexByNode := map[int]int{}
	for i, s := range stages {
		index, isRepeat := indexByNode[s.Node]
		if !isRepeat || s.Node == 0 {
			index, indexByNode[s.Node] = len(nodes), len(nodes)
			nodes = append(nodes, Node{Stage: &Stage{}, Number: i + 1})
		}
		nodeIndexes = append(nodeIndexes, index)
		nodes[index].addExecution(s)
		for _, number := range s.Reads {
			if upstream := nodeIndexes[number-1]; !slices.Contains(nodes[index].Upstream, upstream) {
				nodes[index].Upstream = append(nodes[index].Upstream, upstream)
			}
		}
	}
	return nodes, nodeIndexes
}

func (n *Node) addExecution(s *Stage) {
	counters, rejections := n.Counters, n.Rejected
	*n.Stage = *s
	n.Counters, n.Rejected = counters, rejections
	n.Counters.AddAll(s.Counters)
	for _, r := range s.Rejected {
		if i := slices.IndexFunc(n.Rejected, func(other Rejection) bool { return other.Kind == r.Kind && other.Phase == r.Phase }); i >= 0 {
			n.Rejected[i].Count += r.Count
		} else {
			n.Rejected = append(n.Rejected, r)
		}
	}
	if s.Resumed {
		n.ResumedCount++
	}
	if s.Round > 0 {
		n.RoundCount++
		slices.SortStableFunc(n.Rejected, func(a, b Rejection) int { return cmp.Compare(b.Count, a.Count) })
	}
}

// GetAllFindings returns the findings of stages. Of the rounds of one stage, only the first that
// has a kind of finding reports it.
func GetAllFindings(stages []*Stage, isComplete bool) (findings []Finding) {
	type key struct {
		node int
		kind string
	}
	isReported := map[key]bool{}
	for i, s := range stages {
		for _, f := range GetFindings(s, i+1, isComplete) {
			if k := (key{s.Node, f.Kind}); s.Round == 0 || !isReported[k] {
				findings, isReported[k] = append(findings, f), true
			}
		}
	}
	return findings
}
