package spark

import (
	"context"
	"sync"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/hdfs"
)

var getHDFS = sync.OnceValues(hdfs.New)

// getMapHosts returns, for each map, the hosts that store its largest part on HDFS.
// They are only a scheduling hint, so a map has none if the lookup fails.
func getMapHosts(ctx context.Context, mapSplits [][]input.Split) [][]string {
	mapHosts := make([][]string, len(mapSplits))
	for index, splits := range mapSplits {
		part := findLargestHDFSPart(splits)
		if part.Path == "" {
			continue
		}
		fsys, err := getHDFS()
		if err == nil {
			mapHosts[index], err = fsys.GetBlockHosts(ctx, part.Path, part.Start, part.End-part.Start)
		}
		if err != nil {
			break // each further lookup could wait for the same timeout
		}
	}
	return mapHosts
}

func findLargestHDFSPart(splits []input.Split) (largest input.Part) {
	for _, split := range splits {
		for _, part := range split.Parts {
			if scheme, _, _ := storage.SplitURL(part.Path); scheme == "hdfs" && part.End-part.Start > largest.End-largest.Start {
				largest = part
			}
		}
	}
	return largest
}
