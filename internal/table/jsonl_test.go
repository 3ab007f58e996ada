package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

func newJSONSource(t testing.TB, sample string) *Source {
	t.Helper()
	schema, err := inspectJSON(format.Head{Text: sample, Complete: true}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &Source{Schema: Schema{Format: "jsonl", Fields: schema.Fields}}
}

// bindJSON binds each name to its sampled field, or else to NamedField.
func bindJSON(s *Source, names ...string) (bindings []Binding) {
	for id, name := range names {
		field := slices.IndexFunc(s.Schema.Fields, func(field vector.Field) bool { return field.Name == name })
		binding := Binding{Column: &vector.Column{ID: id, Name: name, Type: vector.Of(vector.JSON)}, Field: field}
		if special, ok := map[string]int{"#record": RecordField, "#others": OtherMembersField}[name]; ok {
			binding.Field, binding.Column.Type = special, vector.Of(vector.Text)
		} else if field < 0 {
			binding.Field, binding.MustExist = NamedField, true
		}
		bindings = append(bindings, binding)
	}
	return bindings
}

// readJSONBlocks describes each row and rejection in order, and returns the result of the
// source's check. It overwrites each block once the next is requested.
func readJSONBlocks(t *testing.T, s *Source, request Request, blocks ...string) (events []string, checkErr error) {
	t.Helper()
	batch, counters := vector.NewBatch(len(request.Bindings)), map[string]int64{}
	var buffer []byte
	reader, err := newJSONInput(s, request, batch, func(name string, n int64) { counters[name] += n }).NewReader(t.Context(), &format.Section{
		Next: func() (string, error) {
			if clear(buffer); len(blocks) == 0 {
				return "", io.EOF
			}
			buffer, blocks = append(buffer[:0], blocks[0]...), blocks[1:]
			return view.String(buffer), nil
		},
		Reject: func(at format.Position, _ string, _ error) { events = append(events, fmt.Sprint(at.Line, " rejected")) },
		Fail:   func(at format.Position, reason error) error { return fmt.Errorf("line %d: %w", at.Line, reason) },
	})
	for err == nil {
		var items []struct{}
		if items, err = reader.Read(); len(items) > vector.BatchSize {
			t.Fatalf("got %d rows, expected at most %d", len(items), vector.BatchSize)
		}
		for row := range items {
			position, _ := reader.Locate(row)
			event := fmt.Sprint(position.Line)
			for _, binding := range request.Bindings {
				if v := batch.Get(binding.Column); binding.Column.Type.Kind == vector.Text {
					event += " " + v.Strings[row]
				} else {
					text, _ := v.AppendJSON(nil, row)
					event += fmt.Sprintf(" %d:%s", v.Tags[row], text)
				}
			}
			events = append(events, event)
		}
	}
	if !errors.Is(err, io.EOF) {
		return events, err
	}
	if check := getJSONCheck(s, request); check != nil {
		checkErr = check(counters)
	}
	return events, checkErr
}

var jsonTestValues = [][]string{
	{`"a"`, `""`, `"x,y:{}"`, `"é"`, `"` + strings.Repeat("long ", 30) + `"`, `"q\"\\"`, `"\u00e9\ud83d\ude00\n"`},
	{`0`, `7`, `-12`, `0.5`, `-0.25`, `12345678`, `123456789012345678901234567890123456.1234567890123456789012345678901234`, `1e5`, `-1.5E-3`},
	{`true`, `false`},
	{`null`, `[]`, `[1, "]", {"a":null}]`, `{}`, `{"a":{"b":["}\""]}}`},
}

func generateJSONLine(random *rand.Rand, names []string, noise int, space string) string {
	isRare := func() bool { return random.IntN(100) < noise }
	var members []string
	for i, name := range names {
		values := jsonTestValues[i%len(jsonTestValues)]
		if isRare() {
			values = jsonTestValues[random.IntN(len(jsonTestValues))]
		}
		if !isRare() {
			members = append(members, fmt.Sprintf("%q:%s%s", name, space, values[random.IntN(len(values))]))
		}
	}
	if isRare() && len(members) > 0 {
		members = append(members, members[0])
	}
	if isRare() {
		random.Shuffle(len(members), reflect.Swapper(members))
	}
	line := "{" + strings.Join(members, ","+space) + "}"
	if index := random.IntN(len(line)); isRare() && !strings.Contains(line[max(index-8, 0):min(index+2, len(line))], `\`) && line[index] < 0x80 {
		edits := []string{"", " ", ",", "0", "-", ".", "{", "}", "\n"}
		line = line[:index] + edits[random.IntN(len(edits))] + line[index+random.IntN(2):]
	}
	return line
}

// describeWithStandardLibrary is the reference for an event of readJSONBlocks.
func describeWithStandardLibrary(line string, names []string) (description string) {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &members) != nil || members == nil {
		return " rejected"
	}
	for _, name := range names {
		value, tag := append(members[name], "null"[:4*(1-min(len(members[name]), 1))]...), vector.TagNumber
		if known, ok := map[byte]vector.Tag{'"': vector.TagString, 'n': vector.TagString, 't': vector.TagBool, 'f': vector.TagBool, '[': vector.TagArray, '{': vector.TagObject}[value[0]]; ok {
			tag = known
		}
		if text := ""; value[0] == '"' && json.Unmarshal(value, &text) == nil {
			value, _ = json.Marshal(text)
		}
		description += fmt.Sprintf(" %d:%s", tag, value)
	}
	return description + " " + line
}

func TestJSONReaderMatchesStandardLibrary(t *testing.T) {
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	allNames := []string{"a", "b", "c", "d", "exactly12345", "a_name_that_is_longer_than_one_pattern", "g", "h", "i", "j"}
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		vector.BatchSize = []int{1, 2, 3, 17, 129, 1024}[seed%6]
		random.Shuffle(len(allNames), reflect.Swapper(allNames))
		names, boundNames := allNames[:1+random.IntN(len(allNames))], allNames[random.IntN(2):][:1+random.IntN(8)]
		noise, space, lineEnd := []int{0, 2, 10, 40}[seed/6%4], []string{"", " "}[random.IntN(2)], []string{"\n", "\r\n"}[random.IntN(2)]
		blocks, lineNumber := []string{"", ""}, 0
		var expected []string
		for i := range 500 {
			for line := range strings.SplitSeq(generateJSONLine(random, names, noise, space), "\n") {
				blocks[i/400] += line + lineEnd
				if lineNumber++; strings.TrimSpace(line) != "" {
					expected = append(expected, fmt.Sprint(lineNumber)+describeWithStandardLibrary(line, boundNames))
				}
			}
		}
		blocks[1] = strings.TrimSuffix(blocks[1], lineEnd)
		// Sampling each edited name keeps it from filling a column as a similar name.
		source := newJSONSource(t, strings.Join(blocks, ""))
		actual, _ := readJSONBlocks(t, source, Request{Bindings: bindJSON(source, append(slices.Clone(boundNames), "#record")...), SkipBad: true}, blocks...)
		for i := range max(len(expected), len(actual)) {
			if i >= min(len(expected), len(actual)) || actual[i] != expected[i] {
				t.Fatalf("seed %d: got %q, expected %q", seed, actual[i:min(i+1, len(actual))], expected[i:min(i+1, len(expected))])
			}
		}
	}
}

func TestJSONReaderMatchesNames(t *testing.T) {
	var wideNames []string
	for i := range 70 {
		wideNames = append(wideNames, fmt.Sprint("m_", i))
	}
	for _, test := range []struct {
		name, sample, record string
		columns              []string
		keepsMembers         bool
		expected             string
	}{
		{"similar name", `{"user_id":0}`, `{"userId":1}`, []string{"user_id", "#others"}, false, " 1:1 "},
		{"exact name first", `{"user_id":0}`, `{"user_id":1,"userId":2}`, []string{"user_id", "#others"}, false, ` 1:1 ,"userId":2`},
		{"exact null last", `{"user_id":0}`, `{"userId":2,"user_id":null}`, []string{"user_id"}, false, " 0:null"},
		{"both bound", `{"user_id":0}`, `{"userId":2}`, []string{"user_id", "userId"}, false, " 0:null 1:2"},
		{"both sampled", `{"user_id":0,"userId":0}`, `{"userId":2}`, []string{"user_id"}, false, " 0:null"},
		{"both letter cases sampled", `{"name":0,"Name":0}`, `{"Name":2}`, []string{"name"}, false, " 1:2"},
		{"JSON output", `{"user_id":0}`, `{"userId":"\u0061","x": [1, 2]}`, []string{"user_id", "#others"}, true, ` 0:null ,"userId":"a","x":[1, 2]`},
		{"bound twice", `{"a":0}`, `{"a":1}`, []string{"a", "a"}, false, " 1:1 1:1"},
		{"many columns", `{"m_69":0}`, `{"m_69":1,"M69":2}`, wideNames, false, " 1:1"},
	} {
		source := newJSONSource(t, test.sample)
		request := Request{Bindings: bindJSON(source, test.columns...), KnownMembers: []string{source.Schema.Fields[0].Name}, KeepsMembers: test.keepsMembers}
		// The repetition covers both the general lexer and the template.
		events, _ := readJSONBlocks(t, source, request, strings.Repeat(test.record+"\n", 400))
		if index := slices.IndexFunc(events, func(event string) bool { return !strings.HasSuffix(event, test.expected) }); index >= 0 || len(events) != 400 {
			t.Errorf("%s: got %d rows with %q, expected 400 with %q", test.name, len(events), events[max(index, 0)], test.expected)
		}
	}
}

func TestJSONReaderErrors(t *testing.T) {
	source := newJSONSource(t, `{"country":1}`)
	for _, test := range []struct{ text, column, expected string }{
		{"{\"country\":1}\n\n{\"country\":}\n", "country", "line 3: invalid JSON at byte 12"},
		{"{\"country\":1}\n", "contry", `no record has the member "contry"; did you mean "country"?`},
		{"{\"country\":1}\n{\"late\":null}\n", "late", "<nil>"},
		{"\n", "late", "<nil>"},
	} {
		if _, err := readJSONBlocks(t, source, Request{Bindings: bindJSON(source, test.column)}, test.text); !strings.HasPrefix(fmt.Sprint(err), test.expected) {
			t.Errorf("%q: got %v, expected %s", test.text, err, test.expected)
		}
	}
}

func TestInspectJSONSamplesNestedValues(t *testing.T) {
	fields := newJSONSource(t, `{"a":[{"b":1},{"b":2.5,"c":null}]}`+"\n"+`{"a":"x","d":true}`).Schema.Fields
	item := fields[0].Type.Fields[0]
	expected := vector.TypeCounts{Numbers: 2, Fractions: 1, Tags: 1 << vector.TagNumber}
	if len(fields) != 2 || item.Name != vector.ItemName || len(item.Type.Fields) != 2 || item.Type.Fields[0].Type.Untyped.Sample != expected {
		t.Errorf("got %+v", fields)
	}
	depth := 0
	for fields = newJSONSource(t, strings.Repeat(`{"a":`, 200)+"1"+strings.Repeat("}", 200)).Schema.Fields; len(fields) > 0; fields = fields[0].Type.Fields {
		depth++
	}
	if depth != maxSampleDepth {
		t.Errorf("got depth %d, expected %d", depth, maxSampleDepth)
	}
}

func BenchmarkJSONReader(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	const rowCount = 8000
	var text strings.Builder
	for range rowCount {
		fmt.Fprintf(&text, `{"id1":"id%03d","id2":"id%03d","id3":"id%010d","id4":%d,"id5":%d,"id6":%d,"v1":%d,"v2":%d,"v3":%.6f}`+"\n", random.IntN(100),
			random.IntN(100), random.IntN(1e5), random.IntN(100), random.IntN(100), random.IntN(1e5), random.IntN(5), random.IntN(15), 100*random.Float64())
	}
	source := newJSONSource(b, text.String()[:1000])
	input := newJSONInput(source, Request{Bindings: bindJSON(source, "id1", "v1")}, vector.NewBatch(2), nil)
	for b.Loop() {
		var nextErr error
		reader, err := input.NewReader(b.Context(), &format.Section{Next: func() (block string, err error) {
			if err, nextErr = nextErr, io.EOF; err == nil {
				block = text.String()
			}
			return block, err
		}})
		for err == nil {
			_, err = reader.Read()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rowCount), "ns/row")
}

func TestInspectJSONSamplesEveryFile(t *testing.T) {
	directory := t.TempDir()
	for i := range 40 {
		text := fmt.Sprintf("\n{\"m%d\":1}\n", i) + strings.Repeat("{\"a\":\""+strings.Repeat("x", 1000)+"\"}\n", 70)
		if i == 39 {
			text = "not JSON\n"
		}
		if err := os.WriteFile(filepath.Join(directory, fmt.Sprintf("%02d.jsonl", i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	source, err := Inspect(t.Context(), nil, nil, []string{directory}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	fields := source.Schema.Fields
	if sampledBytes := 1000 * fields[1].Type.Untyped.Sample.Others; len(fields) != 40 || sampledBytes > maxTotalSampleSize+2*sampleSize || source.Schema.IsSampleComplete {
		t.Errorf("got %d fields from %d bytes, expected 40 from a bounded sample", len(fields), sampledBytes)
	}
	if _, err := Inspect(t.Context(), nil, nil, []string{filepath.Join(directory, "39.jsonl")}, Options{}); !strings.Contains(fmt.Sprint(err), "39.jsonl: line 1: invalid JSON") {
		t.Errorf("got %v, expected the file and line", err)
	}
}
