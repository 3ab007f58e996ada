package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// A header is what all tasks of a stage need to know.
type header struct {
	Shape, RunID string
	// StageIndex and Label are the stage's. A task's own stage number counts executions.
	StageIndex, Label int
	Bounds            [][]byte
	// Broadcasts holds, by stage index, the paths of the results that the stage broadcasts.
	Broadcasts    map[int][]string
	Maps, Reduces int
	Division      division
}

// findReduce returns the reduce that takes a pair. previous is that of the pair before it, or 0.
func (h *header) findReduce(stage *task.Stage, partition int, sortKey []byte, previous int) int {
	bounds, reduce := h.Division.RangeBounds, previous
	if bounds == nil && h.Reduces == stage.Partitions { // no division for each segment
		return partition
	} else if bounds == nil {
		return partition * h.Reduces / stage.Partitions
	}
	for reduce < len(bounds) && bytes.Compare(bounds[reduce], stage.GetRangeKey(sortKey)) <= 0 {
		reduce++
	}
	return reduce
}

// getPartitions returns the first and last partition that a reduce takes pairs of.
func (h *header) getPartitions(stage *task.Stage, reduce int) (first, last int) {
	if h.Division.RangeBounds != nil {
		return 0, 0
	}
	return ceilDiv(reduce*stage.Partitions, h.Reduces), ceilDiv((reduce+1)*stage.Partitions, h.Reduces) - 1
}

// getResultsDirectory keeps the results of a divided run apart from those of an undivided rerun.
func (h *header) getResultsDirectory(stageDirectory string) string {
	if h.Division.WritesFragments {
		return storage.Join(stageDirectory, fragmentsName, resultsName)
	}
	return storage.Join(stageDirectory, resultsName)
}

// shape describes the program and its job well enough to show when a task has
// built another.
func shape(job *engine.Job) string {
	var b strings.Builder
	if info, ok := debug.ReadBuildInfo(); ok {
		fmt.Fprint(&b, info.Path, " ", info.Main.Version)
	}
	for _, s := range job.Stages {
		fmt.Fprintf(&b, "; %d inputs to %d partitions %s", len(s.Sources), s.Partitions, s.Partitioner)
	}
	return b.String()
}

// A plan file is a table of offsets, and then the sections between them: the
// header, and each map's splits. So a task reads only its own part of the listing.
const (
	planName   = "plan"
	offsetSize = 8
)

func writePlan(ctx context.Context, fsys storage.FS, dir string, head header, tasks [][]input.Split) error {
	sections := []any{head}
	for _, splits := range tasks {
		sections = append(sections, splits)
	}
	file := bytes.NewBuffer(make([]byte, offsetSize*(len(sections)+1)))
	for i, section := range sections {
		binary.BigEndian.PutUint64(file.Bytes()[offsetSize*i:], uint64(file.Len()))
		if err := gob.NewEncoder(file).Encode(section); err != nil {
			return err
		}
	}
	binary.BigEndian.PutUint64(file.Bytes()[offsetSize*len(sections):], uint64(file.Len()))
	return storage.WriteFile(ctx, fsys, storage.Join(dir, planName), file)
}

// readPlan returns a stage's header and, for a map, its splits.
func readPlan(ctx context.Context, fsys storage.FS, dir string, id taskID) (head header, splits []input.Split, err error) {
	f, err := fsys.Open(ctx, storage.Join(dir, planName))
	if err != nil {
		return head, nil, err
	}
	defer f.Close()
	if err = readSection(f, 0, &head); err == nil && id.Phase == "map" {
		err = readSection(f, 1+id.Number, &splits)
	}
	return head, splits, err
}

func readSection(f io.ReaderAt, index int, into any) error {
	var span [2]int64
	if err := binary.Read(io.NewSectionReader(f, int64(offsetSize*index), 2*offsetSize), binary.BigEndian, &span); err != nil {
		return err
	}
	return gob.NewDecoder(io.NewSectionReader(f, span[0], span[1]-span[0])).Decode(into)
}

func encode(value any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(value)
	return b.Bytes(), err
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }
