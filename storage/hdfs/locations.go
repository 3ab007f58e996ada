package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
)

// fileBlocks holds the blocks of one version of a file.
type fileBlocks struct {
	version string
	blocks  []block
}

// GetBlockHosts returns the names of the hosts that store the most of the length
// bytes at offset in the file at path, in descending order of bytes stored. It
// returns at most as many hosts as a block of that range has replicas, and none
// for an empty range. The result is a scheduling hint, and may be stale.
func (h *FS) GetBlockHosts(ctx context.Context, path string, offset, length int64) (hosts []string, err error) {
	err = h.on(ctx, "locate", path, func(c *cluster, name string) error {
		blocks, err := c.locateBlocks(name)
		hosts = rankHosts(blocks, offset, length)
		return err
	})
	return hosts, err
}

// locateBlocks caches its last result, because the client can only request all of
// a file's blocks, and a job asks once for each split.
func (c *cluster) locateBlocks(name string) ([]block, error) {
	reader, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	version := describe(name, reader.Stat(), reader.Stat().Size()).Version
	if cached := c.lastLocated.Load(); cached != nil && cached.version == version {
		return cached.blocks, nil
	}
	if reader.Stat().Size() == 0 {
		return nil, nil
	}
	if _, err := reader.Read(nil); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	blocks, err := c.getBlocks(reader)
	if err == nil {
		c.lastLocated.Store(&fileBlocks{version, blocks})
	}
	return blocks, err
}

func rankHosts(blocks []block, offset, length int64) []string {
	storedBytes := map[string]int64{}
	replicaCount := 0
	for _, b := range blocks {
		overlap := min(b.offset+b.length-offset, length) - max(b.offset-offset, 0)
		if overlap <= 0 {
			continue
		}
		replicaCount = max(replicaCount, len(b.nodes))
		for i, node := range b.nodes {
			// A host may run several DataNodes.
			if !slices.ContainsFunc(b.nodes[:i], func(other dataNode) bool { return other.host == node.host }) {
				storedBytes[node.host] += overlap
			}
		}
	}
	hosts := slices.SortedFunc(maps.Keys(storedBytes), func(a, b string) int {
		return cmp.Or(cmp.Compare(storedBytes[b], storedBytes[a]), cmp.Compare(a, b))
	})
	return hosts[:min(len(hosts), replicaCount)]
}
