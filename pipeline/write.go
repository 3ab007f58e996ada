package pipeline

import (
	"fmt"
	"io/fs"
	"reflect"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// An output is a root of the graph.
type output struct {
	name  string
	link  *link
	build func(b *builder) *task.Stage
}

// Write writes c to the subdirectory name of the output. If c is the only output, name may be
// empty, and the output may then be a stream.
//
// After a shuffle, there is one part file for each partition. Each of directories is a level of
// Hive directories, chosen from the record, within which the records keep their order. Parquet
// files leave out a field that has the name of a directory.
func Write[T any](c Collection[T], name string, out format.Output, directories ...riffle.Folder[T]) {
	in := newEdge(c, observesOrder)
	p := in.pipeline
	p.setError(checkOutputName(name, p.outputs))
	p.outputs = append(p.outputs, output{name, in.link, func(b *builder) *task.Stage {
		levels, out := bindDirectories(out, directories)
		stage := buildWriter(b, in.open(b, levels == nil), writeTarget[T]{name: name, format: out, directories: levels})
		stage.Name, stage.Subdirectory = addNames(stage.Name, strings.TrimSpace("write "+name)), name
		return stage
	}})
}

// OutputNames returns the subdirectories that the pipeline writes.
func (p *Pipeline) OutputNames() (names []string) {
	for _, o := range p.outputs {
		if o.name != "" {
			names = append(names, o.name)
		}
	}
	return names
}

func checkOutputName(name string, others []output) error {
	if name != "" && (!fs.ValidPath(name) || strings.ContainsAny(name, `\=:`) || strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/_")) {
		return fmt.Errorf(`Write: the name %q must be a relative path with no \, = or :, whose elements do not start with . or _`, name)
	}
	for _, other := range others {
		a, b := strings.ToLower(name)+"/", strings.ToLower(other.name)+"/"
		if name == "" || other.name == "" || strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
			return fmt.Errorf("Write: the outputs %q and %q overlap; give each a subdirectory of its own", other.name, name)
		}
	}
	return nil
}

// A writeTarget says how a stage writes records.
type writeTarget[T any] struct {
	name        string
	format      format.Output
	directories []typed.DirectoryLevel[int, T]
	// isWhole writes even a Pair as a value with no key.
	isWhole bool
	// ignoresPartitions allows any division of the records into files.
	ignoresPartitions bool
}

func (t writeTarget[T]) getKind() recordKind[T] {
	if t.isWhole {
		return plainKind[T]{}
	}
	return getRecordKind[T]()
}

// buildWriter returns the stage that writes streams.
func buildWriter[T any](b *builder, streams []stream[T], target writeTarget[T]) *task.Stage {
	kind := target.getKind()
	key, value := kind.Split(new(T))
	pairs := typed.NewOutput("", target.format, reflect.TypeOf(key).Elem(), reflect.TypeOf(value).Elem())
	if pairs.Err != nil {
		b.setError(fmt.Errorf("the output %q: %w", target.name, pairs.Err))
	}
	records := typed.NewOutput("", recordFormat[T]{target.format, kind}, reflect.TypeFor[struct{}](), reflect.TypeFor[T]())
	records.IgnoresKey = true

	if s := streams[0]; s.finishStage != nil {
		var stage *task.Stage
		if s.isBare && !target.isWhole {
			stage = s.finishStage(pairs, nil)
		} else {
			getRun := typed.MemoizeByWorker[func(any) error]()
			stage = s.finishStage(records, func(w *typed.Worker, groups any) error {
				return getRun(w, func() func(any) error {
					return s.bind(w, newRecordConsumer(w, typed.GetWriter[struct{}, T](w, records).Emit))
				})(groups)
			})
		}
		stage.Name, stage.Broadcasts = addNames(stage.Name, s.names...), s.source.Broadcasts
		return stage
	}
	stage := &task.Stage{}
	var err error
	if count := getPartitionCount(streams); target.directories == nil && (count == 0 || target.ignoresPartitions || target.isWhole) {
		err = (&typed.Program[struct{}, T]{MapOnly: true, Maps: bindSources(stage, streams, newRecordConsumer[T]), Output: records}).Bind(stage)
	} else {
		err = bindRepartition(stage, streams, max(count, 1), target.directories, records)
	}
	b.setError(err)
	return stage
}

func newRecordConsumer[T any](_ *typed.Worker, emit func(struct{}, T)) consumer[T] {
	return consumer[T]{emit: func(record T) { emit(struct{}{}, record) }}
}

// bindRepartition makes a stage write each record to its Hive directory and its stored partition.
// The shuffle keeps the records of each in order.
func bindRepartition[T any](stage *task.Stage, streams []stream[T], partitionCount int, directories []typed.DirectoryLevel[int, T], out *typed.Output) error {
	p := &typed.Program[int, T]{Output: out, Directories: directories, Partitioner: typed.NewPartitioner(typed.PartitionSpec[int]{
		Kind: stats.UpstreamPartitioner, Count: partitionCount,
		NewAssigner: func(partition *int, _ int) func() int { return func() int { return *partition } },
	})}
	p.Maps = bindSources(stage, streams, func(w *typed.Worker, emit func(int, T)) consumer[T] {
		var section *format.Section
		partition := 0
		return consumer[T]{emit: func(record T) {
			if partitionCount > 1 && section != w.Section { // the name of a stored part ends in its number
				section = w.Section
				partition, _ = strconv.Atoi(section.Path[strings.LastIndexByte(section.Path, '-')+1:])
			}
			emit(partition, record)
		}}
	})
	stage.DividesGroups = true
	return p.Bind(stage)
}
