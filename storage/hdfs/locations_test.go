package hdfs

import (
	"math"
	"strings"
	"testing"
)

func TestRankHosts(t *testing.T) {
	var blocks []block
	for i, hosts := range []string{"a b", "c b", "d d"} {
		b := block{offset: int64(i) * 100, length: 100}
		for host := range strings.FieldsSeq(hosts) {
			b.nodes = append(b.nodes, dataNode{host: host})
		}
		blocks = append(blocks, b)
	}
	for _, test := range []struct {
		offset, length int64
		expected       string
	}{
		{0, 100, "a b"},
		{90, 100, "b c"},
		{10, 100, "b a"},
		{140, 100, "b c"},
		{200, 100, "d"},
		{1, math.MaxInt64, "b c"},
		{50, 0, ""},
		{300, 10, ""},
	} {
		if actual := strings.Join(rankHosts(blocks, test.offset, test.length), " "); actual != test.expected {
			t.Errorf("offset %d, length %d: got %q, expected %q", test.offset, test.length, actual, test.expected)
		}
	}
}
