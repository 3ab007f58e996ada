package streaming

import (
	"cmp"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/lazy"
)

// A plan is the result of resolving a job's options and properties.
type plan struct {
	input inputFormat
	// A command is nil where a stock class does the work.
	mapper, combiner, partitioner, reducer *command
	aggregate                              bool
	// reduceCount is 0 in a map-only job.
	reduceCount int
	// shuffled and written are the classes of the pairs after map, and at the end.
	shuffled, written classes
	// hash is nil for the hash of the key's bytes, and order for their order.
	hash   func(key string) int32
	order  func(dst []byte, key string) []byte
	output outputFormat

	timeout           time.Duration
	ignoreExitStatus  bool
	mayStopEarly      bool
	reporterPrefix    string
	maxVariableLength int
	mapEnv, reduceEnv []string
}

type classes struct{ key, value string }

var textClasses = classes{seqfile.Text, seqfile.Text}

const (
	libPackage          = "org.apache.hadoop.mapred.lib."
	keyFieldPartitioner = libPackage + "KeyFieldBasedPartitioner"
	keyFieldComparator  = libPackage + "KeyFieldBasedComparator"
)

// plan reads the job's properties. It records the first error in p.
func (j *Job) plan(p *properties) *plan {
	pl := &plan{
		input:             readInputFormat(p, j.InputFormat),
		reduceCount:       p.getInt(reducesKey, 1, 0),
		timeout:           time.Duration(min(p.getInt(timeoutKey, 600_000, 0), 1<<40)) * time.Millisecond,
		ignoreExitStatus:  !p.getBool("stream.non.zero.exit.is.failure", true),
		mayStopEarly:      p.getTrimmed(stopEarlyKey) == "0",
		reporterPrefix:    p.getString("stream.stderr.reporter.prefix", "reporter:"),
		maxVariableLength: p.getInt("stream.jobconf.truncate.limit", -1, -1),
		mapEnv:            splitList(p.getString("mapreduce.map.env", p.getString("mapred.child.env", ""))),
		reduceEnv:         splitList(p.getString("mapreduce.reduce.env", p.getString("mapred.child.env", ""))),
	}
	if j.Reducer == "NONE" {
		pl.reduceCount = 0
	}
	pl.shuffled = pl.input.classes
	if line := cmp.Or(j.Mapper, p.getTrimmed("mapred.mapper.class")); j.isCommand(p, "mapper", line, "IdentityMapper", "Mapper") {
		pl.mapper = newCommand(p, "mapper", line, "map")
		pl.mapper.in.omitKey = p.getBool("stream.map.input.ignoreKey", pl.input.omitKey)
		pl.shuffled = pl.mapper.out.classes()
	}
	if pl.reduceCount > 0 {
		j.planReduce(p, pl)
	} else {
		for _, given := range []string{j.Combiner, j.Partitioner, strings.TrimPrefix(j.Reducer, "NONE")} {
			if given != "" {
				j.addNotef("%q does not run: the job has no reduce tasks", given)
			}
		}
	}
	pl.output = readOutputFormat(p, j.OutputFormat)
	if pl.shuffled == (classes{}) && (pl.reduceCount > 0 || pl.output.sequence) {
		pl.shuffled = getDeclaredClasses(p, pl.reducer)
	}
	if pl.written = pl.shuffled; pl.reducer != nil {
		pl.written = pl.reducer.out.classes()
	}
	if pl.reduceCount > 0 {
		j.planShuffle(p, pl)
	}
	return pl
}

func (j *Job) planReduce(p *properties, pl *plan) {
	reducer := cmp.Or(j.Reducer, p.getTrimmed("mapred.reducer.class"))
	combiner := cmp.Or(j.Combiner, p.getTrimmed("mapred.combiner.class"))
	if pl.aggregate = strings.EqualFold(reducer, "aggregate") || getStockName(reducer) == "ValueAggregatorReducer"; pl.aggregate {
		if combiner != "" && getStockName(combiner) != "ValueAggregatorCombiner" {
			j.addNotef("%q does not run: aggregate has a combiner of its own", combiner)
		}
		pl.shuffled = cmp.Or(pl.shuffled, textClasses)
		return
	}
	if j.isCommand(p, "reducer", reducer, "IdentityReducer", "Reducer") {
		pl.reducer = newCommand(p, "reducer", reducer, "reduce")
	}
	if j.isCommand(p, "combiner", combiner, "IdentityReducer", "Reducer") {
		pl.combiner = newCommand(p, "combiner", combiner, "reduce")
	}
}

// getDeclaredClasses returns what Hadoop takes the pairs of an identity mapper to be.
func getDeclaredClasses(p *properties, reducer *command) classes {
	last := classes{p.getTrimmed("mapreduce.job.output.key.class"), p.getTrimmed("mapreduce.job.output.value.class")}
	if reducer != nil {
		last = reducer.out.classes()
	}
	return classes{
		cmp.Or(p.getTrimmed("mapreduce.map.output.key.class"), last.key, seqfile.LongWritable),
		cmp.Or(p.getTrimmed("mapreduce.map.output.value.class"), last.value, seqfile.Text),
	}
}

func (j *Job) planShuffle(p *properties, pl *plan) {
	switch {
	case pl.aggregate && pl.shuffled != textClasses:
		p.failf("aggregate needs a mapper that prints lines of text")
	case pl.combiner != nil && pl.combiner.out.classes() != pl.shuffled:
		p.failf("the combiner must print what the mapper does; give stream.reduce.output the value of stream.map.output")
	}
	key := pl.shuffled.key
	if !holdsContent(key) {
		if pl.hash, pl.order = getNumberKeyFuncs(key); pl.hash == nil {
			p.failf("keys of class %s cannot be sorted without Java; use a -mapper that prints text", key)
		}
	}

	partitioner := cmp.Or(j.Partitioner, p.getTrimmed("mapred.partitioner.class"))
	if j.isCommand(p, "partitioner", partitioner, "HashPartitioner", "KeyFieldBasedPartitioner") {
		pl.partitioner = &command{role: "partitioner", line: partitioner, in: framing{kind: keyOnlyText}, out: framing{kind: keyOnlyText}}
	} else if getStockName(partitioner) == "KeyFieldBasedPartitioner" {
		var options string
		from := partitionOptionsKey
		if n := p.getTrimmed(partitionFieldsKey); n != "" && n != "0" {
			options, from = "-k1,"+n, partitionFieldsKey
		} else {
			delete(p.read, partitionFieldsKey)
			options = p.getString(from, "")
		}
		fields := j.keyFields(p, pl, from, options)
		pl.hash = func(data string) int32 { return fields.hash(datum{key, data}.text()) }
		if len(fields.separator) > 1 && fields.getLastField() > 1 {
			j.addNotef("as on Hadoop, field offsets drift after a separator of several bytes, which can skew the partitions; prefer one byte in %s", fieldSeparatorKey)
		}
	}

	switch comparator := p.getTrimmed(comparatorKey); {
	case comparator == "":
	case getStockName(comparator) != "KeyFieldBasedComparator":
		p.failf("%s: the Java class %s is not available; use %s with %s, or print keys that sort as bytes", comparatorKey, comparator, keyFieldComparator, sortOptionsKey)
	case key != seqfile.Text:
		p.failf("%s needs keys of text, not %s", keyFieldComparator, key)
	default:
		if fields := j.keyFields(p, pl, sortOptionsKey, p.getString(sortOptionsKey, "")); len(fields.ranges) > 0 {
			pl.order = fields.appendOrder
		}
	}
	if grouping := p.getTrimmed(groupingKey); grouping != "" {
		p.failf("%s: the Java class %s is not available; leave it out, since a command sees every key and finds its own groups", groupingKey, grouping)
	}
}

// keyFields reads the options in a property, and points out those that do nothing.
func (j *Job) keyFields(p *properties, pl *plan, property, options string) keyFields {
	fields, ignored, err := parseKeyFields(options, p.getString(fieldSeparatorKey, "\t"))
	if err != nil {
		p.failf("%s: %w", property, err)
	}
	for _, word := range ignored {
		j.addNotef("nothing reads %q in %s: Hadoop knows only -k, -n, -r and -nr", word, property)
	}
	if m := pl.mapper; m != nil && m.out.kind == plainText && m.out.separator == fields.separator && fields.getLastField() > m.out.keyFields {
		j.addNotef("%s names field %d, but keys end at field %d; raise stream.num.map.output.key.fields", property, fields.getLastField(), m.out.keyFields)
	}
	return fields
}

var javaClass = lazy.CompileRegexp(`^([a-z_][a-z0-9_]*\.)+[A-Z][A-Za-z0-9_$]*[a-z][A-Za-z0-9_$]*$`)

// getStockName returns the short name of a class of Hadoop's, and otherwise "".
func getStockName(class string) string {
	if !strings.HasPrefix(class, "org.apache.hadoop.") || !javaClass().MatchString(class) {
		return ""
	}
	return class[strings.LastIndexByte(class, '.')+1:]
}

// substitutes says what does the work of a class that Riffle does not have.
var substitutes = map[string]string{
	"FieldSelectionMapReduce": "cut or awk",
	"InverseMapper":           `awk -F'\t' '{ print $2 "\t" $1 }' in a script`,
	"TokenCountMapper":        "a command that prints LongValueSum:WORD, a tab and 1, with -reducer aggregate",
	"RegexMapper":             "grep -o",
	"LongSumReducer":          "-reducer aggregate, with keys such as LongValueSum:KEY",
	"TotalOrderPartitioner":   "'riffle sort', or a command that prints each key's partition",
}

// isCommand tells a command from nothing and from the stock classes. It refuses
// any other class.
func (j *Job) isCommand(p *properties, role, line string, stock ...string) bool {
	for _, name := range stock {
		if getStockName(line) == name {
			return false
		}
	}
	if javaClass().MatchString(line) && !j.hasSideFile(line) {
		p.failf("-%s: the Java class %s is not available; use %s", role, line,
			cmp.Or(substitutes[getStockName(line)], "a command in any language (a script of that name is ./"+line+"), or "+libPackage+stock[0]))
	}
	return line != ""
}
