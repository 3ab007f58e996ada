package hdfs

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// exclusionTimeout approximates the 10.5 minutes for which a NameNode, by default,
// keeps assigning blocks to a DataNode after its last heartbeat.
const exclusionTimeout = 10 * time.Minute

// An exclusionSet holds the DataNodes that write pipelines omit. The zero value is empty.
type exclusionSet struct {
	mu          sync.Mutex
	expiryTimes map[dataNode]time.Time
}

func (s *exclusionSet) addNodes(nodes ...dataNode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiryTimes == nil {
		s.expiryTimes = map[dataNode]time.Time{}
	}
	for _, node := range nodes {
		s.expiryTimes[node] = time.Now().Add(exclusionTimeout)
	}
}

func (s *exclusionSet) getNodes() []dataNode {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.expiryTimes, func(_ dataNode, expiry time.Time) bool { return time.Now().After(expiry) })
	return slices.Collect(maps.Keys(s.expiryTimes))
}

// removeNodes returns the members of nodes that are not in removed.
func removeNodes(nodes, removed []dataNode) []dataNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(node dataNode) bool { return slices.Contains(removed, node) })
}
