package pentaho

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/storage"
)

// A mapReduceEntry is a mapReduce with its paths.
type mapReduceEntry struct {
	mapReduce
	entry               *entry
	inputs              []string
	output, compression string
}

var (
	inputFormats  = map[string]fileFormat{"TextInputFormat": formatText, "KeyValueTextInputFormat": formatKeyValueText, "SequenceFileInputFormat": formatSequenceFile, "SequenceFileAsTextInputFormat": formatSequenceFile}
	outputFormats = map[string]fileFormat{"TextOutputFormat": formatText, "SequenceFileOutputFormat": formatSequenceFile}
)

// identityMapper stands in for a missing --mapper.
const identityMapper = `<transformation><order><hop><from>Input</from><to>Output</to></hop></order>
<step><name>Input</name><type>HadoopEnterPlugin</type><fields><field><name>key</name></field><field><name>value</name></field></fields></step>
<step><name>Output</name><type>HadoopExitPlugin</type><outkeyfieldname>key</outkeyfieldname><outvaluefieldname>value</outvaluefieldname></step></transformation>`

// readMapReduce records every problem of e. The result's mapper is nil if it cannot be read.
func (t *translator) readMapReduce(e *entry, isLast bool) *mapReduceEntry {
	m := &mapReduceEntry{entry: e, mapReduce: mapReduce{
		separator: "\t", inputSeparator: "\t", reducerCount: 1,
		omitsMapKey: e.getFlag("suppress_output_map_key", false), omitsMapValue: e.getFlag("suppress_output_map_value", false),
		omitsKey: e.getFlag("suppress_output_key", false), omitsValue: e.getFlag("suppress_output_value", false),
	}}
	t.translateEntry(e, func() { m.inputFormat = parseFormat(e.getText("input_format_class"), inputFormats) })
	t.translateEntry(e, func() { m.outputFormat = parseFormat(e.getText("output_format_class"), outputFormats) })
	t.translateEntry(e, func() { t.readReducerCount(m, isLast) })
	t.translateEntry(e, func() {
		for _, path := range input.SplitList(t.variables.substitute(e.getText("input_path"))) {
			m.inputs = append(m.inputs, t.resolveClusterPath(e, "input_path", path))
		}
	})
	t.translateEntry(e, func() {
		m.output = t.resolveClusterPath(e, "output_path", t.variables.substitute(e.getText("output_path")))
	})
	scope := mergeVariables(t.variables, t.readProperties(m), variables{"Internal.Hadoop.NumReduceTasks": strconv.Itoa(m.reducerCount)})
	t.translateEntry(e, func() { m.mapper = t.readPhase(e, "map", scope) })
	if m.reducerCount > 0 {
		t.translateEntry(e, func() { m.combiner = t.readPhase(e, "combiner", scope) })
		t.translateEntry(e, func() { m.reducer = t.readPhase(e, "reduce", scope) })
	} else if e.getText("combiner_trans")+e.getText("reduce_trans") != "" {
		t.report.addNote(fmt.Sprintf("The entry %q has 0 reduce tasks, so only its mapper runs, as in Hadoop.", e.name))
	}
	return m
}

func parseFormat(className string, formats map[string]fileFormat) fileFormat {
	format, isKnown := formats[className[strings.LastIndex(className, ".")+1:]]
	if className != "" && (!isKnown || !strings.HasPrefix(className, "org.apache.hadoop.")) {
		refusef("the format %s is not supported; use one of Hadoop's %s, or a format of job files", className, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
	return format
}

func (t *translator) readReducerCount(m *mapReduceEntry, isLast bool) {
	text := t.variables.substitute(m.entry.getText("num_reduce_tasks"))
	if isLast && t.PartitionCount != 0 {
		text = strconv.Itoa(t.PartitionCount)
	}
	requireDefined("num_reduce_tasks", text)
	if count, err := strconv.Atoi(text); err == nil {
		m.reducerCount = count
	} else if text != "" {
		t.report.addNote(fmt.Sprintf("The entry %q has 1 reduce task, as in Pentaho, since %q is not an integer.", m.entry.name, text))
	}
	if m.reducerCount < 0 || m.reducerCount > shuffle.MaxPartitions {
		refusef("the number of reduce tasks must be from 0 to %d, got %d; correct it or --partitions", shuffle.MaxPartitions, m.reducerCount)
	}
	if isLast && t.partition != nil {
		if m.partition = setPartCount(t.partition, m.reducerCount, t.PartitionCount != 0); m.reducerCount == 0 {
			refusef("it has 0 reduce tasks, so --partition has no effect; add --partitions")
		}
	}
}

// readPhase returns nil if e has no such transformation. role starts the names of its options.
func (t *translator) readPhase(e *entry, role string, scope variables) *phase {
	path := t.variables.substitute(e.getText(role + "_trans"))
	requireDefined(role+"_trans", path)
	var root *element
	var err error
	switch {
	case path != "":
		path = t.resolvePath(path)
		root, err = t.readXML(path)
	case e.getText(role+"_trans_repo_file")+e.getText(role+"_trans_repo_reference") != "":
		refusef("its %s transformation is in a Pentaho repository; export it as a .ktr file, and set %[1]s_trans to its path", role)
	case role != "map":
		return nil
	case t.JobPath != "":
		refusef("it has no mapper; set map_trans")
	default:
		root, err = parseXML([]byte(identityMapper))
	}
	if err != nil {
		refusef("cannot read its %s transformation: %v", role, err)
	}
	graph, err := newTransformation(path, root)
	if err != nil {
		refusef("%v", err)
	}
	p := &phase{
		transformation: graph, isSingleThreaded: e.getFlag(role+"_single_threaded", false),
		inputStep: t.variables.substitute(e.getText(role + "_input_step_name")), outputStep: t.variables.substitute(e.getText(role + "_output_step_name")),
	}
	directory := getDirectoryURL(path)
	p.variables = mergeVariables(variables{
		"Internal.Transformation.Filename.Directory": directory, "Internal.Entry.Current.Directory": directory,
		"Internal.Transformation.Filename.Name": storage.Base(path), "Internal.Transformation.Name": root.getText("info/name"),
	}, scope, t.readParameters(root.find("info/parameters")), t.Variables)
	steps, _ := graph.sortSteps()
	references := map[string]bool{}
	for _, s := range steps {
		collectReferences(s.element, references)
	}
	delete(references, "java.io.tmpdir") // where steps spill by default
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if _, isDefined := p.variables[name]; !isDefined {
			t.report.addNote(fmt.Sprintf("%s refers to the undefined variable %q, which stays as written, as in Pentaho; -D defines it.", path, name))
		}
	}
	return p
}

// requireInputFrom refuses m unless its only input is all of the output of previous.
func (m *mapReduceEntry) requireInputFrom(previous *mapReduceEntry) {
	if len(m.inputs) != 1 || m.inputs[0] == "" || trimPartGlob(m.inputs[0]) != trimPartGlob(previous.output) {
		refusef("its input is not the output of %q, so the two cannot be one job; select one with --entry, or run the job on its own paths", previous.entry.name)
	} else if (m.inputFormat == formatSequenceFile) != (previous.outputFormat == formatSequenceFile) {
		refusef("its input format cannot read the output of %q; correct input_format_class", previous.entry.name)
	}
}

// buildJobAction translates entries that each read the output of the one before.
func (t *translator) buildJobAction(chain ...*mapReduceEntry) Action {
	last := chain[len(chain)-1]
	action := Action{Inputs: chain[0].inputs, Output: last.output, Compression: last.compression, CleansOutput: last.entry.getFlag("clean_output_path", false)}
	var entries []mapReduce
	var names []string
	for _, m := range chain {
		if names = append(names, m.entry.name); m.mapper == nil { // its reducer's steps are still checked
			root, _ := parseXML([]byte(identityMapper))
			graph, _ := newTransformation("", root)
			m.mapper = &phase{transformation: graph}
		}
		entries = append(entries, m.mapReduce)
	}
	action.Name = strings.Join(names, ", ")
	b := newBuilder()
	t.translateEntry(last.entry, func() {
		action.Document = spec.NewYAMLNode(b.addChain(entries))
		simplifyDocument(action.Document)
	})
	for _, item := range b.problems {
		item.path = cmp.Or(item.path, t.JobPath)
		t.report.problems.add(item)
	}
	for _, note := range b.notes {
		t.report.addNote(note)
	}
	return action
}
