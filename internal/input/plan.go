// Package input lists a job's files, divides them into splits, and hands those
// out to workers as sections of whole records.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

const (
	// DefaultMaxRecord is the size past which a record is refused.
	DefaultMaxRecord = 64 << 20

	// MaxSplits is the limit on a plan's splits, whose numbers the shuffle stores in 24 bits.
	MaxSplits = 1 << 24

	minSplit, maxSplit = 1 << 20, 16 << 20
	// openCost is the size that a file counts for, at least, when files are packed,
	// unless that would make more than a few splits for each worker.
	openCost = 4 << 10
	// expansion is a guess at how much larger a file is once decompressed.
	expansion = 4
	// stdinPath names standard input, and a Source's Reader.
	stdinPath = "-"
)

// Source is some input in one format.
type Source struct {
	// Paths are files, folders and globs. "-" means Options.Stdin.
	Paths  []string
	Layout format.Layout
	// Reader is read instead of Paths.
	Reader io.Reader
	// Skip, if set, leaves out some of the files that Paths lists.
	Skip func(path string) bool
	// ReusesBlocks says that no one keeps text past the next block, which then overwrites it.
	ReusesBlocks bool
	// Files come before Paths.
	Files []File
}

// File is an input that is in no file system.
type File struct {
	Name string
	Size int64
	Data io.ReaderAt
}

// Options are the settings common to all sources. Each has a default.
type Options struct {
	FS    storage.FS
	Stdin io.Reader
	// SplitSize, if 0, is chosen from the total size and Workers.
	SplitSize int64
	Workers   int
	MaxRecord int
}

// Split is a range of one file, or several small files.
type Split struct {
	// Number is the split's place in input order, from 0.
	Number int
	// Source is an index of the plan's sources.
	Source int
	// Stream marks a single file that has to be read from its start.
	Stream bool
	Parts  []Part
}

// Part is the records of one file that start from Start up to End.
type Part struct {
	Path       string
	Start, End int64
	// Size and Version are the file's when it was listed.
	Size    int64
	Version string
	// Pipe marks a file that can be read only once, and has no size.
	Pipe bool

	data io.ReaderAt // set for a File
}

// Bytes is the stored size of the split.
func (s Split) Bytes() (n int64) {
	for _, p := range s.Parts {
		n += p.End - p.Start
	}
	return n
}

func (p Part) whole() bool { return p.Start == 0 && p.End == p.Size }

// Plan is a job's input, divided up.
type Plan struct {
	Splits []Split
	// Bytes is the total stored size.
	Bytes int64

	sources []Source
	opt     Options
	lines   lineIndex
}

// Rebuild returns the plan that has the given splits of sources, without
// listing anything. They may be any of another plan's splits.
func Rebuild(sources []Source, splits []Split, opt Options) *Plan {
	if opt.FS == nil {
		opt.FS = storage.Local{}
	}
	if opt.Stdin == nil {
		opt.Stdin = os.Stdin
	}
	opt.Workers = cmp.Or(opt.Workers, memory.CoreCount())
	opt.MaxRecord = min(cmp.Or(opt.MaxRecord, DefaultMaxRecord), 1<<30)
	p := &Plan{Splits: splits, sources: sources, opt: opt}
	for _, s := range splits {
		p.Bytes += s.Bytes()
	}
	return p
}

// NewPlan lists the sources' files, splits large ones and packs small ones.
func NewPlan(ctx context.Context, sources []Source, opt Options) (*Plan, error) {
	p := Rebuild(sources, nil, opt)
	files := make([][]Part, len(sources))
	pipes := map[string]bool{}
	for i, source := range sources {
		if source.Reader != nil {
			files[i] = []Part{{Path: stdinPath, Pipe: true}}
			continue
		}
		for _, file := range source.Files {
			files[i] = append(files[i], Part{Path: file.Name, End: file.Size, Size: file.Size, data: file.Data})
			p.Bytes += file.Size
		}
		for _, path := range source.Paths {
			infos := []storage.Info{{Path: stdinPath, Stream: true}}
			if path != stdinPath {
				var err error
				if infos, err = List(ctx, p.opt.FS, path); err != nil {
					return nil, err
				}
			}
			for _, info := range infos {
				if source.Skip != nil && source.Skip(info.Path) {
					continue
				}
				file := Part{Path: info.Path, End: info.Size, Size: info.Size, Version: info.Version}
				if info.Stream {
					if pipes[info.Path] && info.Path != os.DevNull {
						return nil, fmt.Errorf("%s is given twice, but can be read only once", Name(info.Path))
					}
					file, pipes[info.Path] = Part{Path: info.Path, Pipe: true}, true
				}
				files[i] = append(files[i], file)
				p.Bytes += file.Size
			}
		}
	}
	size := p.opt.SplitSize
	if size <= 0 { // enough splits that no worker is left long with the last
		size = min(max(p.Bytes/int64(32*p.opt.Workers)/minSplit*minSplit, minSplit), maxSplit)
	}
	compressed, cuts := make([][]bool, len(sources)), make([][][]int64, len(sources))
	var splitCount int64 // a lower bound, known before any split is allocated
	for i, source := range sources {
		var err error
		minSize := size
		if source.Layout.Cuts != nil {
			minSize = 0 // a file of any size may be cut
		}
		if compressed[i], err = p.detectCompression(ctx, source.Layout, files[i], minSize); err != nil {
			return nil, err
		}
		if cuts[i], err = p.cuts(ctx, source.Layout, files[i], compressed[i]); err != nil {
			return nil, err
		}
		for k, file := range files[i] {
			if !compressed[i][k] {
				splitCount += countExtraSplits(source.Layout, file.Size, cuts[i][k], size)
			}
		}
	}
	if splitCount < MaxSplits {
		for i := range sources {
			p.divide(i, files[i], compressed[i], cuts[i], size)
		}
		if splitCount = int64(len(p.Splits)); splitCount <= MaxSplits {
			return p, nil
		}
	}
	return nil, fmt.Errorf("the input makes at least %d splits, over the limit of %d; raise --split-size, or the lines per split", max(splitCount, MaxSplits+1), MaxSplits)
}

// Files lists the paths of the input files in input order, without standard input.
func (p *Plan) Files() []string {
	var paths []string
	for _, s := range p.Splits {
		for _, part := range s.Parts {
			if part.Start == 0 && part.Path != stdinPath {
				paths = append(paths, part.Path)
			}
		}
	}
	return paths
}

// Name is how messages refer to an input path.
func Name(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return path
}

func isBinary(l format.Layout) bool { return l.Text == nil && (l.Ranges || l.Cuts != nil) }

// divide adds the splits of one source's files.
func (p *Plan) divide(source int, files []Part, compressed []bool, cuts [][]int64, size int64) {
	layout := p.sources[source].Layout
	least := min(openCost, max(size*int64(8*p.opt.Workers)/int64(len(files)+1), 1))
	var room int64 // in the last split, for more small files
	add := func(part Part, stream bool) {
		p.Splits = append(p.Splits, Split{Number: len(p.Splits), Source: source, Stream: stream, Parts: []Part{part}})
		room = 0
	}
	for i, file := range files {
		cost := file.Size
		if compressed[i] {
			cost *= expansion
		}
		switch {
		case file.Pipe || compressed[i] && cost > size:
			add(file, true)
		case cost <= size && !layout.Separate:
			if cost = max(cost, least); cost <= room {
				last := &p.Splits[len(p.Splits)-1]
				last.Parts = append(last.Parts, file)
			} else {
				add(file, false)
				room = size
			}
			room -= cost
		default:
			for _, end := range splitEnds(layout, file.Size, cuts[i], size) {
				file.End = end
				add(file, false)
				file.Start = end
			}
		}
	}
}

// countExtraSplits returns len(splitEnds(...))-1, in constant memory if there are no cuts.
func countExtraSplits(layout format.Layout, fileSize int64, cuts []int64, size int64) int64 {
	if layout.Cuts == nil && (layout.Text != nil || layout.Ranges) {
		return max(fileSize-size/10-1, 0) / size
	}
	return int64(len(splitEnds(layout, fileSize, cuts, size)) - 1)
}

// splitEnds returns where each split of a plain file ends.
func splitEnds(layout format.Layout, fileSize int64, cuts []int64, size int64) (ends []int64) {
	switch {
	case layout.Cuts != nil:
		var start int64
		for _, cut := range cuts {
			if layout.Separate || cut-start >= size {
				ends, start = append(ends, cut), cut
			}
		}
	case layout.Text != nil || layout.Ranges:
		for end := size; fileSize-end > size/10; end += size {
			ends = append(ends, end)
		}
	}
	return append(ends, fileSize)
}

// cuts asks the layout where each file may be cut.
func (p *Plan) cuts(ctx context.Context, layout format.Layout, files []Part, compressed []bool) ([][]int64, error) {
	cuts := make([][]int64, len(files))
	if layout.Cuts == nil {
		return cuts, nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxOpen)
	for i, part := range files {
		group.Go(func() error {
			if part.Pipe || compressed[i] {
				if layout.Text == nil {
					return nil
				}
				return named(part.Path, errors.New("a pipe or compressed file cannot be split by lines; save it as a plain file"))
			}
			f, err := p.open(ctx, part)
			if err != nil {
				return err
			}
			defer f.close()
			all, err := layout.Cuts(ctx, f.section(0))
			cuts[i] = slices.Compact(slices.DeleteFunc(all, func(at int64) bool { return at <= 0 || at >= part.Size }))
			if err == nil && !slices.IsSorted(cuts[i]) {
				err = errors.New("its parts are listed out of order")
			}
			return named(part.Path, err)
		})
	}
	return cuts, group.Wait()
}
