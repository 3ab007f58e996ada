package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// maxSampleDepth is the depth of the deepest JSON members and items that a schema lists.
	// Deeper ones are read like members that the sample lacks.
	maxSampleDepth = 64
	// maxTotalSampleSize is shared by the files that start after the first sampleSize bytes
	// of an input. Each has at least its first line sampled.
	maxTotalSampleSize = 1 << 20
)

// errJSONDetected makes Inspect start again with the format jsonl.
var errJSONDetected = errors.New("the input is JSON")

// hasJSONSignature reports whether text starts as an object does, alone or in an array. A
// valid CSV field cannot, since it has a quote after its first character.
func hasJSONSignature(text string) bool {
	const whitespace = " \t\r\n"
	text = strings.TrimPrefix(strings.TrimLeft(text, whitespace), "[")
	members, isObject := strings.CutPrefix(strings.TrimLeft(text, whitespace), "{")
	return isObject && strings.HasPrefix(strings.TrimLeft(members, whitespace), `"`)
}

// truncateHead returns head up to the first line end after size bytes.
func truncateHead(head format.Head, size int) format.Head {
	size = min(len(head.Text), size+len(head.Text)-len(strings.TrimLeft(head.Text, " \t\r\n")))
	if i := strings.IndexAny(head.Text[size:], "\r\n"); i >= 0 && strings.TrimSpace(head.Text[size+i:]) != "" {
		head.Text, head.Complete = head.Text[:size+i+1], false
	}
	return head
}

// inspectJSON returns the members of the records in head, which is the start of one file:
// at least sampleSize bytes and one line, unless it is complete. Its last line may be cut.
// It is called concurrently, and must copy what it keeps of head.Text. It sets Fields and,
// for the rows of head alone, RowCount.
func inspectJSON(head format.Head, options Options) (schema fileSchema, err error) {
	root := new(jsonSample)
	for line := range strings.FieldsFuncSeq(head.Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		schema.RowCount++
		if lineErr := root.addMembers(line, &options, 1); lineErr != nil && err == nil {
			err = fmt.Errorf("line %d: %w", 1+scan.CountLines(head.Text[:view.Offset(head.Text, line)]), lineErr)
		}
	}
	if schema.Fields = root.getFields(options.Parse); len(schema.Fields) > 0 {
		return schema, nil // the job reports any malformed record, with its line
	}
	return schema, err
}

// A jsonSample summarizes the values at one path of the sampled records.
type jsonSample struct {
	name   string
	counts vector.TypeCounts
	// children are in order of first appearance.
	children       []*jsonSample
	childrenByName map[string]*jsonSample
}

func (s *jsonSample) addMembers(object string, options *Options, depth int) error {
	return jsonrows.Members(object, func(name, value string, kind rows.Kind) { s.addChild(name, value, kind, options, depth) })
}

func (s *jsonSample) addChild(name, value string, kind rows.Kind, options *Options, depth int) {
	child := s.childrenByName[name]
	if child == nil {
		if s.childrenByName == nil {
			s.childrenByName = map[string]*jsonSample{}
		}
		child = &jsonSample{name: strings.Clone(name)}
		s.children, s.childrenByName[child.name] = append(s.children, child), child
	}
	if kind == rows.Null || slices.Contains(options.EmptyWords, strings.TrimSpace(value)) {
		return
	}
	tag := jsonrows.GetTag(value, kind)
	child.counts.AddTagged(value, tag, options.Parse)
	// An error below is an invalid escape, which the job reports if it reads that value.
	if tag == vector.TagObject && depth < maxSampleDepth {
		_ = child.addMembers(value, options, depth+1)
	} else if tag == vector.TagArray && depth < maxSampleDepth {
		_ = jsonrows.VisitItems(value, func(item string, kind rows.Kind) { child.addChild(vector.ItemName, item, kind, options, depth+1) })
	}
}

func (s *jsonSample) getFields(parse textconv.ParseOptions) (fields []vector.Field) {
	for _, child := range s.children {
		fields = append(fields, vector.Field{Name: child.name, Type: vector.Type{
			Kind: vector.JSON, Fields: child.getFields(parse), DistinctNull: true,
			Untyped: &vector.Untyped{Parse: parse, Sample: child.counts},
		}})
	}
	return fields
}
