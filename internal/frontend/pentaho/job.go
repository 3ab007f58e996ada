package pentaho

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/storage"
)

// Options select what Translate reads, and replace parts of it.
type Options struct {
	// JobPath is a .kjb file. Without it, Mapper, Combiner and Reducer are .ktr files, or "".
	JobPath, Mapper, Combiner, Reducer string
	// Entry, if set, is the name of the only MapReduce entry to translate.
	Entry     string
	Variables map[string]string
	// Partition is a job file's partition in YAML. It and PartitionCount apply to the last entry.
	Partition      string
	PartitionCount int
	// UsesJobPaths makes each entry an Action on its own paths. Otherwise the MapReduce entries
	// become one Action, and the others are skipped.
	UsesJobPaths bool
	// IsOnCluster allows Variables with dotted names that the job does not use.
	IsOnCluster bool
}

// A Translation is what a job does, in order.
type Translation struct {
	Actions []Action
	// Notes tell the user where Riffle and Pentaho differ for this job.
	Notes []string
}

// An Action has one of Document, Copy and AbsentPath.
type Action struct {
	// Name has the names of its entries.
	Name string
	// Document is a job file. Inputs and Output are the job's own paths.
	Document *yaml.Node
	Inputs   []string
	Output   string
	// Compression is the name of the output's codec, or "".
	Compression string
	// CleansOutput says that Pentaho would delete Output first.
	CleansOutput bool

	Copy *Copy
	// AbsentPath is a directory that Pentaho would delete, and in which a later entry reads.
	AbsentPath string
}

// A translator holds the state of one call of Translate.
type translator struct {
	Options
	ctx  context.Context
	fsys storage.FS
	// report collects the problems and notes of all entries.
	report builder
	// flagErrors are the problems of a job that has no file.
	flagErrors []error
	// variables are those of the job, and usedNames those that any file declares or refers to.
	variables variables
	usedNames map[string]bool
	partition *yaml.Node
}

// Translate reads a Pentaho job and its transformations from fsys. Its error lists every entry
// and step that cannot be converted.
func Translate(ctx context.Context, fsys storage.FS, options Options) (*Translation, error) {
	t := &translator{Options: options, ctx: ctx, fsys: fsys, usedNames: map[string]bool{}}
	var err error
	if t.partition, err = parsePartition(options.Partition); err != nil {
		return nil, err
	}
	readEntries := t.readJob
	if options.JobPath == "" {
		readEntries = t.readBareTransformations
	}
	entries, err := readEntries()
	if err != nil {
		return nil, err
	}
	actions := t.buildActions(entries)
	if t.report.problems != nil {
		return nil, errors.Join(append(t.flagErrors, t.report.problems)...)
	} else if t.flagErrors != nil {
		return nil, errors.Join(t.flagErrors...)
	}
	return &Translation{actions, t.report.notes}, t.checkVariables()
}

// checkVariables refuses a -D that has no effect.
func (t *translator) checkVariables() error {
	for _, text := range t.Variables {
		for _, name := range findReferences(text) {
			t.usedNames[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Variables)) {
		if !t.usedNames[name] && (!t.IsOnCluster || !strings.Contains(name, ".")) {
			return suggest.NewUnknownError("variable in -D", name, slices.Sorted(maps.Keys(t.usedNames)))
		}
	}
	return nil
}

// readXML returns the root element of the file at path.
func (t *translator) readXML(path string) (*element, error) {
	if err := storage.CheckNoSecret(path); err != nil {
		return nil, err
	}
	file, err := t.fsys.Open(t.ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	root, err := parseXML(decodeUTF16(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid .kjb or .ktr file: %w", path, err)
	}
	collectReferences(root, t.usedNames)
	return root, nil
}

var declarationPattern = lazy.CompileRegexp(`^<\?xml[^>\n]*\?>`)

// decodeUTF16 converts XML in UTF-16, which package xml cannot read, and leaves other content unchanged.
func decodeUTF16(content []byte) []byte {
	byteOrder, isUTF16 := map[string]unicode.Endianness{
		"\xff\xfe": unicode.LittleEndian, "<\x00": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian, "\x00<": unicode.BigEndian,
	}[string(content[:min(2, len(content))])]
	if !isUTF16 || len(content) > MaxBytes {
		return content
	}
	decoded, _ := unicode.UTF16(byteOrder, unicode.UseBOM).NewDecoder().Bytes(content) // invalid code units become U+FFFD
	return declarationPattern().ReplaceAll(decoded, nil)                               // it names the old encoding
}

// readParameters returns the defaults of a list of parameters. One with no default is "", as in Pentaho.
func (t *translator) readParameters(list *element) variables {
	defaults := variables{}
	for _, parameter := range list.findAll("parameter") {
		name := parameter.getText("name")
		defaults[name], t.usedNames[name] = parameter.getText("default_value"), true
	}
	return defaults
}

// getDirectoryURL returns the directory of path as Pentaho's internal variables have it.
func getDirectoryURL(path string) string {
	if scheme, _, _ := storage.SplitURL(path); scheme != "" {
		return storage.Dir(path)
	}
	directory, _ := filepath.Abs(filepath.Dir(path)) // it fails only without a working directory
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(directory), "/")
}

// readJob returns the entries of the .kjb file that are to run, in order.
func (t *translator) readJob() ([]*entry, error) {
	root, err := t.readXML(t.JobPath)
	if err != nil {
		return nil, err
	} else if root.name == "transformation" {
		return nil, fmt.Errorf("%s is a transformation, not a job; pass it as --mapper, --combiner or --reducer", t.JobPath)
	} else if root.name != "job" {
		return nil, fmt.Errorf("%s: expected a Pentaho job, but the root element is <%s>", t.JobPath, root.name)
	}
	directory := getDirectoryURL(t.JobPath)
	t.variables = mergeVariables(getSystemVariables(), variables{
		"Internal.Job.Filename.Directory": directory, "Internal.Entry.Current.Directory": directory,
		"Internal.Job.Filename.Name": storage.Base(t.JobPath), "Internal.Job.Name": root.getText("name"),
	}, t.readParameters(root.find("parameters")), t.Variables)
	all, err := readEntryGraph(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.JobPath, err)
	}
	if t.Entry == "" {
		return t.sortEntries(all)
	}
	var names []string
	for _, e := range all {
		if e.typeName == mapReduceType && strings.EqualFold(e.name, t.Entry) {
			return []*entry{e}, nil
		} else if e.typeName == mapReduceType {
			names = append(names, e.name)
		}
	}
	return nil, suggest.NewUnknownError("MapReduce entry in --entry", t.Entry, names)
}

// readBareTransformations returns the entry that a job for the .ktr files of Options would have.
func (t *translator) readBareTransformations() ([]*entry, error) {
	if t.Entry != "" {
		return nil, errors.New("--entry needs a .kjb file")
	}
	t.variables = mergeVariables(getSystemVariables(), t.Variables)
	e := &entry{element: new(element), name: "MapReduce", typeName: mapReduceType}
	options := map[string]string{"map_trans": t.Mapper, "combiner_trans": t.Combiner, "reduce_trans": t.Reducer}
	if t.Combiner == "" && t.Reducer == "" && t.partition == nil {
		options["num_reduce_tasks"] = "0"
	}
	if t.Mapper == "" {
		options["input_format_class"] = "org.apache.hadoop.mapred.KeyValueTextInputFormat"
	}
	for name, text := range options {
		e.children = append(e.children, &element{name: name, text: text})
	}
	return []*entry{e}, nil
}

// translateEntry runs translate, and records the problem if that refuses e.
func (t *translator) translateEntry(e *entry, translate func()) {
	if reason, _ := catchRefusal(translate); reason != "" && t.JobPath == "" {
		t.flagErrors = append(t.flagErrors, fmt.Errorf("the job: %s", reason))
	} else if reason != "" {
		t.report.problems.add(problem{t.JobPath, e.line, fmt.Sprintf("entry %q (%s)", e.name, e.typeName), reason})
	}
}

// buildActions translates entries, and records their problems.
func (t *translator) buildActions(entries []*entry) (actions []Action) {
	var chain []*mapReduceEntry
	for i, e := range entries {
		switch e.typeName {
		case "SPECIAL", "SUCCESS":
		case mapReduceType:
			isLast := !slices.ContainsFunc(entries[i+1:], func(later *entry) bool { return later.typeName == mapReduceType })
			if m := t.readMapReduce(e, isLast); t.UsesJobPaths {
				actions = append(actions, t.buildJobAction(m))
			} else {
				chain = append(chain, m)
			}
		case "HadoopCopyFilesPlugin", "COPY_FILES":
			if t.UsesJobPaths {
				t.translateEntry(e, func() { actions = append(actions, t.readCopies(e)...) })
			} else {
				t.report.addNote(fmt.Sprintf("The entry %q is skipped: it copies files for the job's own paths.", e.name))
			}
		case "DELETE_FOLDERS":
			if t.report.addNote(fmt.Sprintf("The entry %q deletes nothing: an output is replaced only under --overwrite.", e.name)); t.UsesJobPaths {
				t.translateEntry(e, func() { actions = append(actions, t.readDeletions(e)...) })
			}
		default:
			t.translateEntry(e, func() { refusef("%s", getEntryRemedy(e.typeName)) })
		}
	}
	if t.UsesJobPaths {
		return resolveDeletions(actions)
	} else if chain == nil {
		return nil
	}
	for i := 1; i < len(chain); i++ {
		t.translateEntry(chain[i].entry, func() { chain[i].requireInputFrom(chain[i-1]) })
	}
	return []Action{t.buildJobAction(chain...)}
}
