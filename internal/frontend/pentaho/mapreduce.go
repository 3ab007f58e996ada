// Package pentaho translates Pentaho MapReduce jobs (.kjb) and transformations (.ktr) into job files.
package pentaho

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/suggest"
)

// A phase is a mapper, combiner or reducer.
type phase struct {
	*transformation
	// inputStep and outputStep are names. An empty one is found by its type.
	inputStep, outputStep string
	variables             variables
	// isSingleThreaded makes the steps of a combiner or reducer finish each key separately.
	isSingleThreaded bool
}

// A fileFormat is one of Hadoop's input or output formats.
type fileFormat int

const (
	formatText fileFormat = iota
	// formatKeyValueText is only for input.
	formatKeyValueText
	formatSequenceFile
)

// A mapReduce is one Pentaho MapReduce entry.
type mapReduce struct {
	// combiner and reducer may be nil.
	mapper, combiner, reducer *phase
	inputFormat, outputFormat fileFormat
	// reducerCount is 0 for a map-only job.
	reducerCount int
	// partition, if set, replaces Hadoop's hash of the key.
	partition *yaml.Node
	// separator is between a key and its value in text output, and inputSeparator in formatKeyValueText.
	separator, inputSeparator string
	// These make a key or value a NullWritable.
	omitsMapKey, omitsMapValue, omitsKey, omitsValue bool
}

// A pair is a record between two phases, as Writables hold it. A NullWritable has the kind "".
type pair struct{ key, value value }

// addChain translates entries, each of which reads the output of the one before, into a job file.
func (b *builder) addChain(entries []mapReduce) *spec.Mapping {
	job := spec.NewMapping("version", 1)
	records := pair{value{newValueMeta(kindInteger), "_offset", ""}, value{newValueMeta(kindString), "line", ""}}
	if entries[0].inputFormat == formatSequenceFile {
		job.Put("input", spec.NewMapping("format", "seqfile"))
		// Each MapReduce Input field converts these as it needs.
		records = pair{value{newValueMeta(kindString), b.addColumn("input key", "string(key)"), ""}, value{newValueMeta(kindString), b.addColumn("input value", "string(value)"), ""}}
	} else {
		job.Put("input", spec.NewMapping("format", "lines").Put("keep-blank", true))
	}
	b.scope = []sortKey{{column: "_file"}}
	var output *spec.Mapping
	for i, entry := range entries {
		if entry.inputFormat == formatKeyValueText {
			records = b.splitLine(records.value.expression, entry.inputSeparator)
		}
		isLast := i == len(entries)-1
		if records = b.addMapReduce(entry, records, isLast); isLast {
			output = b.addOutput(entry, records)
		} else if b.scope = nil; entry.outputFormat != formatSequenceFile {
			// The files between two entries are not written, so their offsets are unknown.
			line := b.addColumn("line", formatLine(records, entry.separator))
			b.addRequirement(fmt.Sprintf(`not (%s contains "\n" or %[1]s contains "\r")`, line)) // Hadoop would read several lines
			records = pair{value{newValueMeta(kindInteger), unknownOffset, ""}, value{newValueMeta(kindString), line, ""}}
		}
	}
	if b.stages == nil {
		job.Put("steps", b.steps)
	} else {
		b.stages[len(b.stages)-1].Put("then", b.steps)
		job.Put("stages", b.stages)
	}
	return job.Put("output", output)
}

// unknownOffset is a name that no job file has, so that a job that uses it is refused.
const unknownOffset = "_offset_in_intermediate_file"

// splitLine reads a line as KeyValueTextInputFormat does.
func (b *builder) splitLine(line, separator string) pair {
	key, rest := b.newColumn("input key"), b.newColumn("input value")
	b.addStep("split", spec.NewMapping("field", line).Put("separator", separator).Put("into", []string{key, rest}).Put("extra", "keep").Put("missing", "empty"))
	return pair{value{newValueMeta(kindString), key, ""}, value{newValueMeta(kindString), rest, ""}}
}

func (b *builder) addMapReduce(entry mapReduce, records pair, isLast bool) pair {
	b.ordering = ordering{scope: b.scope, order: b.scope, isSorted: true}
	records = b.addPhase(entry.mapper, records, entry.omitsMapKey, entry.omitsMapValue)
	if entry.reducerCount == 0 {
		b.applyOrder()
		return records
	}
	if entry.combiner != nil && !repeatsReducer(entry) {
		b.addNote("The combiner runs once for each key, as it does in Hadoop with one map task and one spill.")
		records = b.shuffle(records, entry.combiner, b.newColumn("combiner key"), "Hadoop runs a combiner for each spill")
		records = b.addPhase(entry.combiner, records, entry.omitsMapKey, entry.omitsMapValue)
	}
	keyColumn, splitReason := "key", "" // the name that a partition's expression uses
	if !isLast {
		keyColumn = b.newColumn("key")
	}
	if entry.reducerCount > 1 || entry.partition != nil {
		splitReason = "the job has several reducers"
	}
	keyKind := records.key.kind
	if records = b.shuffle(records, entry.reducer, keyColumn, splitReason); entry.reducer != nil {
		records = b.addPhase(entry.reducer, records, entry.omitsKey, entry.omitsValue)
	}
	if b.applyOrder(); !isLast || splitReason == "" {
		return records
	}
	partition := any(entry.partition)
	if entry.partition == nil {
		if partition = spec.NewMapping("hash", []string{"key"}).Put("parts", entry.reducerCount); keyKind == kindNumber || keyKind == kindBoolean {
			b.problems.add(problem{entry.mapper.path, entry.mapper.root.line, "the output key", fmt.Sprintf("Hadoop's hash of a %s is not supported; convert the key to a String, or pass --partition", keyKind)})
		}
	}
	b.stages[len(b.stages)-1].Put("partition", partition)
	return records
}

// shuffle stores the key of records in keyColumn, and orders them for next, which may be nil.
func (b *builder) shuffle(records pair, next *phase, keyColumn, splitReason string) pair {
	key := records.key.expression
	switch records.key.kind {
	case kindString:
		key = "string(" + key + ")"
	case "":
		key = `""`
	}
	b.comment = "The shuffle's key"
	b.setColumn(keyColumn, key)
	// The key of an earlier shuffle determines nothing in the new order.
	for name, old := range b.dependencies {
		if old == dependsOnKey {
			b.dependencies[name] = dependsOnRow
		}
	}
	b.setDependency(keyColumn, dependsOnKey)
	records.key.expression = keyColumn
	b.ordering = ordering{keyColumn: keyColumn, order: []sortKey{{column: keyColumn}}, splitReason: splitReason}
	if next != nil && next.isSingleThreaded {
		b.scope = b.order
	}
	return records
}

// addPhase returns the records that p writes.
func (b *builder) addPhase(p *phase, records pair, omitsKey, omitsValue bool) pair {
	input := b.findPhaseStep(p, p.inputStep, "input", "HadoopEnterPlugin", "Injector")
	output := b.findPhaseStep(p, p.outputStep, "output", "HadoopExitPlugin", "Dummy")
	b.variables = p.variables
	b.addTransformation(p.transformation, input, output, func() { b.readRecords(input, records) })
	result := pair{value{newValueMeta(kindString), "line", ""}, value{newValueMeta(kindString), "line", ""}}
	if output != nil {
		b.translateStep(p.transformation, output, func() {
			b.comment = output.name
			result = b.writeRecords(omitsKey, omitsValue)
		})
	}
	b.comment = ""
	return result
}

// findPhaseStep returns the step with a name or else, if there is only one, that of the first of
// typeNames that has any. role is "input" or "output".
func (b *builder) findPhaseStep(p *phase, name, role string, typeNames ...string) *step {
	if name != "" {
		s := p.findStep(name)
		if s == nil {
			var names []string
			for _, other := range p.steps {
				names = append(names, other.name)
			}
			b.problems.add(problem{p.path, p.root.line, "the " + role + " step", "the job names an " + suggest.NewUnknownError("step", name, names).Error()})
		}
		return s
	}
	steps, _ := p.sortSteps()
	for _, typeName := range typeNames {
		matches := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool {
			return s.typeName != typeName || role == "output" && s.targets != nil && typeName == "Dummy"
		})
		if len(matches) == 1 {
			return matches[0]
		}
	}
	b.problems.add(problem{p.path, p.root.line, "the " + role + " step", "expected one MapReduce " + strings.ToUpper(role[:1]) + role[1:] + " step with an enabled hop; add one"})
	return nil
}

func isInputType(typeName string) bool {
	return typeName == "HadoopEnterPlugin" || typeName == "Injector"
}

// readRecords sets the fields of the input step, with the conversions that Pentaho has for Writables.
func (b *builder) readRecords(input *step, records pair) {
	if !isInputType(input.typeName) {
		refusef("it cannot be the input step; use MapReduce Input")
	}
	for _, options := range input.findAll("fields/field") {
		name, meta := options.getText("name"), newValueMeta(parseKind(options.getText("type")))
		meta.length, meta.precision = options.getInt("length", -1), options.getInt("precision", -1)
		source, isRecord := map[string]value{"key": records.key, "value": records.value}[strings.ToLower(name)]
		converted := value{meta, source.expression, ""}
		switch conversion := [2]kind{source.kind, cmp.Or(meta.kind, source.kind)}; {
		case !isRecord || source.kind == "":
			converted = newValue(meta, "nil")
		case conversion[0] == conversion[1]:
			converted.kind = source.kind
		case conversion[1] == kindString:
			converted.expression = formatJavaValue(source)
		case conversion == [2]kind{kindString, kindInteger}:
			b.addRequirement(parenthesize(source.expression) + ` matches "^[-+]?[0-9]+$"`)
			converted.expression = "int(" + source.expression + ")"
		case conversion == [2]kind{kindNumber, kindInteger}:
			converted.expression = "int(" + source.expression + ")"
		default:
			refusef("Pentaho cannot convert the %s from %s to %s; declare it as %[2]s", name, source.kind, meta.kind)
		}
		if b.addField(name, converted); strings.EqualFold(name, "key") {
			b.keyAlias = b.fields[len(b.fields)-1].expression
		}
	}
	if b.findFieldIndex("key") < 0 || b.findFieldIndex("value") < 0 {
		refusef("it lacks the field key or value; rename its fields")
	}
}

// writeRecords converts the fields of the output step to Writables. Pentaho counts and drops a row
// whose key or value is null.
func (b *builder) writeRecords(omitsKey, omitsValue bool) pair {
	if !b.hasUnknownFields && (b.findFieldIndex("outKey") < 0 || b.findFieldIndex("outValue") < 0) {
		refusef("its rows lack the field outKey or outValue; use MapReduce Output, or rename the fields")
	}
	var nullConditions []string
	convert := func(name, counter string, isOmitted bool) value {
		v := b.getField(name).value
		if isOmitted {
			return value{}
		} else if v.isNull != "" {
			b.addStep("count", spec.NewMapping("counter", counter).Put("where", v.isNull))
			nullConditions = append(nullConditions, v.isNull)
		}
		if v.kind == kindString || v.kind == kindBigNumber || v.kind == kindDate {
			v = b.formatValue(v)
		}
		return value{newValueMeta(v.kind), v.expression, ""}
	}
	result := pair{convert("outKey", "OUT_RECORD_WITH_NULL_KEY", omitsKey), convert("outValue", "OUT_RECORD_WITH_NULL_VALUE", omitsValue)}
	if nullConditions != nil {
		b.addFilter(negate(joinConditions("or", nullConditions...)))
	}
	return result
}

// formatLine returns a record as TextOutputFormat writes it.
func formatLine(records pair, separator string) string {
	var operands []string
	for _, v := range []value{records.key, records.value} {
		if v.kind == kindString {
			operands = append(operands, v.expression)
		} else if v.kind != "" {
			operands = append(operands, formatJavaValue(v))
		}
	}
	return "concat(" + cmp.Or(strings.Join(operands, ", "+quoteText(separator)+", "), `""`) + ")"
}

// addOutput adds the last steps, and returns the job's output options.
func (b *builder) addOutput(entry mapReduce, records pair) *spec.Mapping {
	b.comment = "Hadoop's output format"
	if entry.outputFormat == formatSequenceFile {
		key, value := b.newColumn("output key"), b.newColumn("output value")
		b.setColumn(key, cmp.Or(records.key.expression, "nil"))
		b.setColumn(value, cmp.Or(records.value.expression, "nil"))
		b.addStep("select", []string{key, value})
		return spec.NewMapping("format", "seqfile").Put("prefix", "part-")
	}
	line := b.addColumn("output line", formatLine(records, entry.separator))
	if records.key.kind == "" && records.value.kind == "" {
		b.addFilter("false")
	}
	b.addStep("select", []string{line})
	return spec.NewMapping("format", "text").Put("prefix", "part-")
}

// repeatsReducer reports whether the combiner can be left out, because the reducer gives the same
// result without it.
func repeatsReducer(entry mapReduce) bool {
	reduction := describeReduction(entry.combiner)
	return reduction != "" && entry.reducer != nil && reduction == describeReduction(entry.reducer)
}
