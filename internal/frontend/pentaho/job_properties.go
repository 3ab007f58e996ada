package pentaho

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

const partitionExample = `'{modulo: "int(key)", parts: 3}'`

// currentPropertyNames maps the deprecated names of the properties that are honoured.
var currentPropertyNames = map[string]string{
	"mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
	"key.value.separator.in.input.line": "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"mapred.output.compress":            "mapreduce.output.fileoutputformat.compress",
	"mapred.output.compression.codec":   "mapreduce.output.fileoutputformat.compress.codec",
	"mapred.partitioner.class":          "mapreduce.job.partitioner.class",
	"mapreduce.partitioner.class":       "mapreduce.job.partitioner.class",
}

var codecNames = map[string]string{"DefaultCodec": "deflate", "DeflateCodec": "deflate", "GzipCodec": "gzip", "BZip2Codec": "bzip2", "SnappyCodec": "snappy", "Lz4Codec": "lz4", "ZStandardCodec": "zstd"}

var (
	// kettleSwitchPattern matches the variables that change the results of supported steps unless
	// they are N, and kettleSettingPattern those that do with any value.
	kettleSwitchPattern  = lazy.CompileRegexp(`^KETTLE_(EMPTY_STRING_|FILTER_TREAT_|DO_NOT_NORMALIZE_|XML_(EMPTY|MISSING)_TAG|LENIENT_|AGGREGATION_|SPLIT_FIELDS_|COMPATIBILITY_(MEMORY_GROUP_BY|CALCULATION|SELECT_VALUES))`)
	kettleSettingPattern = lazy.CompileRegexp(`^KETTLE_(DEFAULT_\w+_FORMAT|BIGDECIMAL_|DATEDIFF_)`)
	// rowPropertyPattern matches the other properties that change a job's rows or paths.
	rowPropertyPattern = lazy.CompileRegexp(`^(textinputformat\.record\.delimiter|.*linerecordreader\.(line\.)?maxlength|mapred\.(input|output)\.dir|mapreduce\.(input\.fileinputformat\.input|output\.fileoutputformat\.output)dir|transformation-.*|user\.(timezone|language|country)|file\.encoding)$`)
)

// readProperties applies the user-defined properties of m, and -D, which takes precedence. It
// returns the former, which are also variables.
func (t *translator) readProperties(m *mapReduceEntry) variables {
	own, properties := variables{}, variables{}
	for _, item := range m.entry.findAll("user_defined_list/user_defined") {
		t.translateEntry(m.entry, func() {
			if name, text := t.variables.substitute(item.getText("name")), t.variables.substitute(item.getText("value")); name != "" && text != "" {
				own[name] = text
			}
		})
	}
	given := variables{}
	for _, name := range slices.Sorted(maps.Keys(t.Variables)) {
		t.translateEntry(m.entry, func() { given[name] = t.variables.substitute(t.Variables[name]) })
	}
	for _, layer := range []variables{own, given} {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			properties[cmp.Or(currentPropertyNames[name], name)] = layer[name]
		}
	}
	names := mergeVariables(own, given)
	for name, text := range t.variables { // of the job's parameters, only these are settings
		if _, isSet := names[name]; !isSet && strings.HasPrefix(name, "KETTLE_") {
			names[name], properties[name] = text, text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		t.translateEntry(m.entry, func() {
			if t.applyProperty(m, cmp.Or(currentPropertyNames[name], name), properties) {
				t.usedNames[name] = true
			} else if own[name] != "" && strings.ContainsAny(name, ".-") {
				t.report.addNote(fmt.Sprintf("The property %s is only a variable here: it does not change Riffle's settings.", name))
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		own[strings.TrimPrefix(name, "java.system.")] = own[name]
	}
	return own
}

// applyProperty reports whether Riffle has an equivalent of the property.
func (t *translator) applyProperty(m *mapReduceEntry, name string, properties variables) bool {
	text := properties[name]
	className := text[strings.LastIndex(text, ".")+1:]
	systemName := strings.TrimPrefix(name, "java.system.")
	switch {
	case name == "mapreduce.output.textoutputformat.separator":
		requireDefined(name, text)
		m.separator = text
	case name == "mapreduce.input.keyvaluelinerecordreader.key.value.separator":
		if requireDefined(name, text); text == "" || text[0] >= 0x80 {
			refusef("the property %s must start with an ASCII character, got %q; correct it", name, text)
		}
		m.inputSeparator = text[:1] // Hadoop ignores the rest
	case name == "mapreduce.output.fileoutputformat.compress":
		if requireDefined(name, text); strings.EqualFold(strings.TrimSpace(text), "true") {
			codec := cmp.Or(strings.TrimSpace(properties[name+".codec"]), "DefaultCodec")
			if m.compression = codecNames[strings.TrimPrefix(codec, "org.apache.hadoop.io.compress.")]; m.compression == "" {
				refusef("the codec %s is not supported; remove the property, and pass --compress", codec)
			}
		}
	case name == "mapreduce.output.fileoutputformat.compress.codec":
	case name == "mapreduce.job.partitioner.class":
		if m.partition == nil && m.reducerCount > 0 && (className != "HashPartitioner" || !strings.HasPrefix(text, "org.apache.hadoop.")) {
			refusef(`the Java partitioner %s cannot be run; replace it with --partition and an expression over key, such as --partition "{modulo: 'int(split(key, \"\\t\")[1])', parts: %d}", with --entry if a MapReduce entry follows`, text, m.reducerCount)
		}
	case strings.HasSuffix(name, ".class") && (strings.Contains(name, "comparator") || strings.Contains(name, "groupfn")):
		refusef("the Java comparator %s cannot be run; remove the property %s, choose each key's reducer with --partition, and use Sort Rows and Group By in the reducer", text, name)
	case strings.HasSuffix(name, ".class") && strings.HasPrefix(name, "mapred"):
		refusef("the Java class %s cannot be run; remove the property %s, and use --partition for a partitioner or Go for other code", text, name)
	case kettleSwitchPattern().MatchString(systemName) && strings.EqualFold(text, "N"), systemName == "user.timezone" && (text == "UTC" || text == "GMT"):
	case kettleSwitchPattern().MatchString(systemName) || kettleSettingPattern().MatchString(systemName):
		refusef("%s=%s changes the results of steps, which are converted only with Pentaho's defaults; remove it", name, text)
	case rowPropertyPattern().MatchString(systemName):
		refusef("the property %s changes the job's rows or paths, and is not supported; remove it, and edit the job file that riffle import prints", name)
	default:
		return false
	}
	return true
}
