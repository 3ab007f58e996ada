package table

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

// newTextVector makes a null of "<null>".
func newTextVector(values ...string) *vector.Vector {
	v := vector.New(vector.Type{Kind: vector.Text, Untyped: new(vector.Untyped)})
	for _, value := range values {
		if value == "<null>" {
			v.AppendNull()
		} else {
			v.AppendString(value)
		}
	}
	return v
}

func newIntVector(kind vector.Kind, scale int, values ...int64) *vector.Vector {
	return &vector.Vector{Type: vector.Of(kind), Len: len(values), Ints: values, Scale: scale}
}

func newFloatVector(values ...float64) *vector.Vector {
	return &vector.Vector{Type: vector.Of(vector.Float), Len: len(values), Floats: values}
}

// newSinkBatch adds vectors to options as the fields a, b and so on. They take the column
// IDs from 2 on, since 0 is for Record and 1 for OtherMembers.
func newSinkBatch(options *SinkOptions, vectors ...*vector.Vector) *vector.Batch {
	for i, v := range vectors {
		options.Fields = append(options.Fields, &vector.Column{ID: 2 + i, Type: v.Type})
		options.Names = append(options.Names, string(rune('a'+i)))
	}
	return &vector.Batch{Len: vectors[0].Len, Vectors: append([]*vector.Vector{nil, nil}, vectors...)}
}

func renderRecords(t *testing.T, render Renderer, b *vector.Batch) (records []string) {
	t.Helper()
	b.Failures = nil
	text, ends := render([]byte("x"), []int{1}, b)
	var emptyRows, failedRows []int
	for row := range b.Len {
		if records = append(records, string(text[ends[row]:ends[row+1]])); records[row] == "" {
			emptyRows = append(emptyRows, row)
		}
	}
	for _, failure := range b.Failures {
		failedRows = append(failedRows, failure.Row)
	}
	if !slices.Equal(emptyRows, failedRows) {
		t.Errorf("got failures in rows %v, expected %v", failedRows, emptyRows)
	}
	return records
}

func TestRenderers(t *testing.T) {
	long := strings.Repeat("x", 100)
	list := vector.New(vector.ListOf(vector.Of(vector.Int)))
	list.Children[0].AppendInt(1)
	list.Children[0].AppendInt(2)
	list.EndRow()
	list.AppendNull()
	tagged := vector.New(vector.Of(vector.JSON))
	tagged.AppendTagged(`{"k": 1}`, vector.TagObject)
	tagged.AppendTagged("1", vector.TagString)
	typed := []*vector.Vector{newIntVector(vector.Decimal, 2, -150, 200), newIntVector(vector.Date, 0, 0, 19782), newIntVector(vector.Bool, 0, 1, 0), newFloatVector(0.1, math.Inf(1)), list, tagged}
	for _, test := range []struct {
		options         SinkOptions
		vectors         []*vector.Vector
		records, others *vector.Vector
		// expected has an empty record for a failed row.
		expected []string
	}{
		{SinkOptions{Format: "csv"}, typed, nil, nil, []string{`-1.5,1970-01-01,true,0.1,"[1,2]","{""k"": 1}"`, "2,2024-02-29,false,Infinity,,1"}},
		{SinkOptions{Format: "jsonl"}, typed, nil, nil, []string{`{"a":-1.5,"b":"1970-01-01","c":true,"d":0.1,"e":[1,2],"f":{"k": 1}}`, `{"a":2,"b":"2024-02-29","c":false,"d":"Infinity","e":null,"f":"1"}`}},
		{SinkOptions{Format: "csv"}, []*vector.Vector{newTextVector("a,b", "", " ", long), newTextVector("\"\n", "<null>", "", long)}, nil, nil, []string{"\"a,b\",\"\"\"\n\"", `"",`, `" ",`, long + "," + long}},
		{SinkOptions{Format: "csv", Separator: '.'}, []*vector.Vector{newFloatVector(1.5), newFloatVector(2)}, nil, nil, []string{`"1.5".2`}},
		{SinkOptions{Format: "tsv", Spreadsheet: true}, []*vector.Vector{newTextVector("=1+1", "-5"), newTextVector("a,b", "a\tb")}, nil, nil, []string{"'=1+1\ta,b", "-5\t\"a\tb\""}},
		{SinkOptions{Format: "text"}, []*vector.Vector{newTextVector(`"`, "ok", "\t"), newTextVector("", "\n", "\r")}, nil, nil, []string{"\"\t", "", ""}},
		{SinkOptions{Format: "text"}, []*vector.Vector{newTextVector("a\tb")}, nil, nil, []string{"a\tb"}},
		{SinkOptions{Format: "jsonl"}, []*vector.Vector{newTextVector("", "<null>", "\xff", "é\"\x01", "abcd\\")}, nil, nil, []string{`{"a":""}`, `{"a":null}`, "", `{"a":"é\"\u0001"}`, `{"a":"abcd\\"}`}},
		{SinkOptions{Format: "jsonl"}, []*vector.Vector{newTextVector("\xff", "y")}, newTextVector(`{ "a":1}`, ""), newTextVector("", `,"z":1`), []string{`{ "a":1}`, `{"a":"y","z":1}`}},
		{SinkOptions{Format: "csv"}, []*vector.Vector{newTextVector("x", "y", "z")}, newTextVector("copied", "", ""), newTextVector("", `,"z":1`, ""), []string{"copied", "", "z"}},
	} {
		b := newSinkBatch(&test.options, test.vectors...)
		if b.Vectors[0], b.Vectors[1] = test.records, test.others; test.records != nil {
			test.options.Record, test.options.OtherMembers = &vector.Column{ID: 0}, []*vector.Column{{ID: 1}}
		}
		sink, err := NewSink(test.options)
		if err != nil {
			t.Fatal(err)
		}
		render := sink.NewRenderer()
		for range 2 {
			for row, record := range renderRecords(t, render, b) {
				if expected := test.expected[row]; record != expected+"\n" && record+expected != "" {
					t.Errorf("%s: got %q, expected %q", test.options.Format, record, expected)
				}
			}
		}
	}
}

func TestRenderersIgnoreDictionaryHint(t *testing.T) {
	for _, name := range []string{"csv", "text", "jsonl"} {
		options := SinkOptions{Format: name}
		b := newSinkBatch(&options, newTextVector(""))
		sink, err := NewSink(options)
		if err != nil {
			t.Fatal(err)
		}
		render := sink.NewRenderer()
		for _, entry := range []string{"x", `a,"b"`, "\n\xff", "y"} {
			plain, encoded := newTextVector(entry, "<null>", "z"), newTextVector(entry, "<null>", "z")
			encoded.Dictionary, encoded.Codes = newTextVector("z", "unused", "", entry), []uint32{3, 4, 0}
			b.Len, b.Vectors[2] = 3, plain
			expected := renderRecords(t, sink.NewRenderer(), b)
			b.Vectors[2] = encoded
			for range 3 {
				if actual := renderRecords(t, render, b); !slices.Equal(actual, expected) {
					t.Errorf("%s: got %q, expected %q", name, actual, expected)
				}
			}
		}
	}
}

func TestSequenceFileRenderer(t *testing.T) {
	numbers, options := newIntVector(vector.Int, 0, 7), SinkOptions{Format: "seqfile"}
	numbers.AppendNull()
	b := newSinkBatch(&options, newTextVector("k", "l"), numbers)
	sink, err := NewSink(options)
	if err != nil {
		t.Fatal(err)
	}
	encoder, _ := seqfile.Output{}.NewEncoder(new("k"), new(int64(7)))
	expected, _ := encoder.Append(nil, false)
	if actual := renderRecords(t, sink.NewRenderer(), b); !slices.Equal(actual, []string{string(expected), ""}) {
		t.Errorf("got %q, expected %q and a failure", actual, expected)
	}
}

func TestSinkHeaderAndErrors(t *testing.T) {
	options := SinkOptions{Format: "csv", Header: true, Spreadsheet: true}
	newSinkBatch(&options, newTextVector(), newTextVector(), newTextVector())
	options.Names = []string{"=a", "b,c", "=a"}
	sink, _ := NewSink(options)
	var file bytes.Buffer
	if _, err := sink.Files.NewFile(&file, ""); err != nil || file.String() != "\ufeff'=a,\"b,c\",'=a\n" {
		t.Errorf("got the header %q and %v", &file, err)
	}
	for name, expected := range map[string]string{"jsonl": `two members named "=a"`, "seqfile": "two fields, not 3"} {
		options.Format = name
		if _, err := NewSink(options); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: got %v, expected %s", name, err, expected)
		}
	}
}

func BenchmarkRenderers(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	short, long, integers, floats := newTextVector(), newTextVector(), newIntVector(vector.Int, 0), newFloatVector()
	for range 1024 {
		short.AppendString(fmt.Sprintf("id%03d", random.IntN(100)))
		long.AppendString(fmt.Sprintf("id%010d", random.IntN(1e5)))
		integers.AppendInt(random.Int64N(1e5))
		floats.AppendFloat(float64(random.IntN(1e8)) / 1e6)
	}
	for _, name := range []string{"csv", "jsonl", "parquet"} {
		b.Run(name, func(b *testing.B) {
			options := SinkOptions{Format: name}
			batch := newSinkBatch(&options, short, short, long, integers, integers, integers, integers, integers, floats)
			sink, _ := NewSink(options)
			render := sink.NewRenderer()
			text, ends := render(nil, nil, batch)
			for b.Loop() {
				text, ends = render(text[:0], ends[:0], batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}

// Fields that are substrings of one input line must render as copies of them do.
func TestAdjacentFieldsRenderAsCopiesDo(t *testing.T) {
	// Each line has fields of 1, 3 and 1 bytes.
	for _, lastLine := range []string{"a,bcd,e", "a,b,d,e", "a,b\"d,e", "a,b\nd,e", "a\tbcd\te", "a,bcd;e", " ,   , ", "=,bcd,e"} {
		var shared, copied [3][]string
		for _, line := range append(slices.Repeat([]string{"1,234,5"}, 200), lastLine) {
			for i, field := range []string{line[:1], line[2:5], line[6:]} {
				shared[i], copied[i] = append(shared[i], field), append(copied[i], strings.Clone("padding" + field)[len("padding"):])
			}
		}
		for _, options := range []SinkOptions{{Format: "csv"}, {Format: "tsv"}, {Format: "text", Separator: ','}, {Format: "csv", Spreadsheet: true}} {
			render := func(fields [3][]string) []string {
				options := options
				b := newSinkBatch(&options, newTextVector(fields[0]...), newTextVector(fields[1]...), newTextVector(fields[2]...))
				sink, err := NewSink(options)
				if err != nil {
					t.Fatal(err)
				}
				return renderRecords(t, sink.NewRenderer(), b)
			}
			if got, expected := render(shared), render(copied); !slices.Equal(got, expected) {
				t.Errorf("%q as %s: got %q, expected %q", lastLine, options.Format, got[199:], expected[199:])
			}
		}
	}
}
