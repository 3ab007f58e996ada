package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/gob"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// enterInputDirectory changes to a new directory with the given pairs of path and content.
func enterInputDirectory(t *testing.T, pathsAndContents ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(pathsAndContents, 2) {
		if err := os.MkdirAll(filepath.Dir(pair[0]), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(pair[0], []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// readTextFields reads fields of source, or else all, with a schema that has passed through gob.
func readTextFields(t *testing.T, source *Source, options input.Options, request Request, fields ...int) (result inputtest.Result[[]string], skippedCount int64) {
	t.Helper()
	var encoded bytes.Buffer
	remote := &Source{Options: source.Options}
	if err := gob.NewEncoder(&encoded).Encode(source.Schema); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&encoded).Decode(&remote.Schema); err != nil {
		t.Fatal(err)
	}
	if fields == nil {
		for i := range source.Schema.Fields {
			fields = append(fields, i)
		}
	}
	var columns vector.Columns
	for _, field := range fields {
		request.Bindings = append(request.Bindings, Binding{Column: columns.New("", vector.Of(vector.Text)), Field: field})
	}
	batch, paths := vector.NewBatch(columns.Count), source.Paths
	if source.Pipe != nil {
		options.Stdin, paths = source.Pipe, append([]string{"-"}, paths...)
	}
	in := skipCountingInput{remote.NewInput(request, batch, nil), &skippedCount}
	plan, err := inputtest.Plan(in, options, paths...)
	if result.Err = err; err != nil {
		return result, 0
	}
	result.Err = inputtest.Drain(plan.Schedule(t.Context(), plan.Splits), func(w *input.Work) error {
		return inputtest.Each(in, w, func(s *format.Section, r format.Reader[struct{}], items []struct{}) {
			if len(items) != batch.Len || batch.Len > vector.BatchSize {
				t.Fatalf("got %d items for a batch of %d rows", len(items), batch.Len)
			}
			for row := range items {
				var record []string
				for _, v := range batch.Vectors {
					if v.Len != batch.Len {
						t.Fatalf("got a vector of %d rows in a batch of %d", v.Len, batch.Len)
					} else if v.IsNull(row) {
						record = append(record, "NULL")
					} else {
						record = append(record, strings.Clone(v.Strings[row]))
					}
				}
				at, _ := r.Locate(row)
				result.Records, result.Offsets, result.Lines = append(result.Records, record), append(result.Offsets, at.Offset), append(result.Lines, plan.Line(t.Context(), s.ID, at))
			}
		}, func(s *format.Section, at format.Position, reason error) {
			result.Rejects = append(result.Rejects, fmt.Sprintf("%d: %v", plan.Line(t.Context(), s.ID, at), reason))
		})
	})
	return result, skippedCount
}

type skipCountingInput struct {
	format.Input[struct{}]
	skippedCount *int64
}

func (in skipCountingInput) NewReader(ctx context.Context, s *format.Section) (format.Reader[struct{}], error) {
	s.SkippedRows = in.skippedCount
	return in.Input.NewReader(ctx, s)
}

func TestDelimitedBatchesMatchTypedReader(t *testing.T) {
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	random := rand.New(rand.NewPCG(1, 2))
	cells := []string{"1", "abc", "", " x", "a longer value", `"q"`, `""`, "\"a,\nb\"", `"a""b"`, `5" disk`, `"a"b`, "x,y"}
	for iteration := range 150 {
		separator, lineEnd := []string{",", "\t"}[random.IntN(2)], []string{"\n", "\r\n", "\r"}[random.IntN(3)]
		choices, rowCount, splitSizes := cells[:2+random.IntN(len(cells)-1)], random.IntN(30), []int64{1, 7, 64, 1 << 30}
		if iteration%25 == 0 {
			rowCount, splitSizes = 3000, []int64{20_000, 1 << 30}
		}
		content := []byte("a,b,c" + lineEnd)
		for range rowCount {
			if random.IntN(10) == 0 {
				content = append(content, []string{"", " ", ",,", "short"}[random.IntN(4)]+lineEnd...)
			}
			content = fmt.Appendf(content, "%s,%s,%s%s", choices[random.IntN(len(choices))], choices[random.IntN(len(choices))], choices[random.IntN(len(choices))], lineEnd)
		}
		fsys := inputtest.Everywhere(strings.ReplaceAll(string(content[:len(content)-random.IntN(2)*len(lineEnd)]), ",", separator))
		skipBad, hasQuotes := random.IntN(4) > 0, random.IntN(4) > 0
		typed := csv.Input[[]string]{Separator: separator[0], SkipBad: skipBad, NoQuotes: !hasQuotes, MultilineQuotes: true, SkipLines: -1}
		expected := inputtest.Read(typed, input.Options{FS: fsys}, "in.csv")
		source, err := Inspect(t.Context(), fsys, nil, []string{"in.csv"}, Options{Separator: separator[0], Quotes: &hasQuotes, SkipLines: new(0)})
		if err != nil {
			t.Fatal(err)
		}
		for _, splitSize := range splitSizes {
			for _, vector.BatchSize = range []int{1, 3, 1024} {
				got, _ := readTextFields(t, source, input.Options{FS: fsys, SplitSize: splitSize}, Request{SkipBad: skipBad})
				if fmt.Sprint(got.Err) == strings.TrimSuffix(fmt.Sprint(expected.Err), " (SkipBad sets such records aside)") {
					got.Err = expected.Err
				}
				if !reflect.DeepEqual(got, expected) {
					t.Fatalf("%.500q at split size %d and batch size %d:\ngot      %.1000s\nexpected %.1000s", content, splitSize, vector.BatchSize, fmt.Sprint(got), fmt.Sprint(expected))
				}
			}
		}
	}
}

func TestLineNumbersAcrossBlocks(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		const repeatCount = 20_000
		rows := strings.Repeat("some text,1\n\nmore text,2\n", repeatCount)
		fsys := inputtest.Everywhere(strings.ReplaceAll("a,b\n"+rows+"\"x\ny\",3\n"+rows+"short\n", "\n", lineEnd))
		source, err := Inspect(t.Context(), fsys, nil, []string{"in.csv"}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got, skippedCount := readTextFields(t, source, input.Options{FS: fsys, SplitSize: 1 << 30}, Request{}, 1)
		if expected := fmt.Sprintf("in.csv:%d: the row has 1 fields", 6*repeatCount+4); !strings.Contains(fmt.Sprint(got.Err), expected) || skippedCount != 2*repeatCount {
			t.Errorf("line end %q: got %v and %d skipped rows, expected %q", lineEnd, got.Err, skippedCount, expected)
		}
	}
}

func encodePairs[K, V any](t *testing.T, out format.Output, keys []K, values []V) string {
	t.Helper()
	content, err := inputtest.Write(out, keys, values)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestInspectAndRead(t *testing.T) {
	sequenceFile := encodePairs(t, seqfile.Output{}, []string{"k"}, []int32{7})
	for name, c := range map[string]struct {
		files, paths []string
		stdin        string
		options      Options
		fields       []int
		// expected is the names, the rows and the skipped row count, or part of the error.
		expected string
	}{
		"union by name":      {files: []string{"a.csv", "id,Full Name\n1,x\n", "b.tsv", "age\tfull_name\n5\ty\n", "c.csv", ""}, expected: "[id Full Name age] [[1 x NULL] [NULL y 5]] 0"},
		"later exact name":   {files: []string{"a.csv", "user_id\n1\n", "b.csv", "userId\n2\n", "c.csv", "userId,user_id\n3,4\n"}, expected: "[user_id userId] [[1 NULL] [NULL 2] [4 3]] 0"},
		"title and blanks":   {files: []string{"a.csv", "Sales\n\nshop,n\nx,1\n,\ny,2\n"}, expected: "[shop n] [[x 1] [y 2]] 3"},
		"no rows":            {files: []string{"a.csv", ""}, expected: "[] [] 0"},
		"no header":          {files: []string{"a", "x\t1\n", "b", "y\t2\n"}, options: Options{Format: "text"}, expected: "[c1 c2] [[x 1] [y 2]] 0"},
		"stated names":       {files: []string{"a.csv", "x,1\n"}, options: Options{Header: new(false), Names: []string{"k", "v"}}, expected: "[k v] [[x 1]] 0"},
		"data as header":     {files: []string{"a.csv", "1.5,7\n2.5,9\n"}, expected: "looks like data"},
		"headerless part":    {files: []string{"part-0", "name,color\nx,red\n", "part-1", "y,blue\nz,red\n"}, fields: []int{0}, expected: "part-1: the first row"},
		"part shares a name": {files: []string{"part-0", "name,color\nx,red\n", "part-1", "name,blue\nz,red\n"}, fields: []int{1}, expected: "part-1: the first row"},
		"repeated names":     {files: []string{"a.csv", "a,a,b\n1,2,3\n", "b.csv", "a,a,b\n4,5,6\n"}, expected: "[a a b] [[1 2 3] [4 5 6]] 0"},
		"moved empty name":   {files: []string{"a.csv", "a,,b\n1,2,3\n", "b.csv", "b,,a\n4,5,6\n"}, expected: "column 2 has no name of its own"},
		"mixed formats":      {files: []string{"a.csv", "a\n1\n", "b.jsonl", "{}\n"}, expected: "b.jsonl is jsonl, but other inputs are csv"},
		"special fields":     {files: []string{"a.csv", "a,b\n1,2\n\"3\",4\n", "b.csv", "b,a\n5,6\n"}, fields: []int{RecordField, PathField, NamedField}, expected: "[a b] [[1,2 a.csv NULL] [ a.csv NULL] [NULL b.csv NULL]] 0"},
		"pipe":               {files: []string{"a.csv", "b,a\n3,4\n"}, paths: []string{"-", "a.csv"}, stdin: "a\n1\n", expected: "[a b] [[1 NULL] [4 3]] 0"},
		"later pipe":         {files: []string{"a.csv", "a\n3\n"}, paths: []string{"a.csv", "-"}, stdin: "a,b\n1,2\n", expected: `it has the column "b"`},
		"pipe after no rows": {files: []string{"a.csv", ""}, paths: []string{"a.csv", "-"}, expected: "cannot be learned from the pipe"},
		"Parquet pipe":       {paths: []string{"-"}, stdin: "PAR1\x15", expected: "cannot come from a pipe"},
		"seqfile signature":  {files: []string{"part-0", sequenceFile}, expected: "[key value] [[k 7]] 0"},
		"seqfile pipe":       {paths: []string{"-"}, stdin: sequenceFile, expected: "[key value] [[k 7]] 0"},
		"seqfile as csv":     {files: []string{"a", sequenceFile}, options: Options{Format: "csv"}, expected: "this is a SequenceFile"},
		"lines":              {files: []string{"a", "title\nx\n\n \ny"}, options: Options{Format: "lines", SkipLines: new(1), SkipSpaces: true}, expected: "[line] [[x] [y]] 3"},
		"blank lines":        {paths: []string{"-"}, stdin: "x;;y", options: Options{Format: "lines", Delimiter: ";", KeepBlank: true}, expected: "[line] [[x] [] [y]] 0"},
		"whole files":        {files: []string{"a", "x,y"}, options: Options{Format: "files"}, expected: "[path content] [[a x,y]] 0"},
		"Hive": {
			files: []string{"run=1/y=2024/city=a%2Fb%/p.csv", "n\n1\n", "run=1/y=__HIVE_DEFAULT_PARTITION__/p.csv", "n\n2\n"}, paths: []string{"./run=1/"},
			expected: "[n y city] [[1 2024 a/b%] [2 NULL NULL]] 0",
		},
		"Hive glob":         {files: []string{"run=1/y=2/k=v.csv", "n\n1\n"}, paths: []string{"run=1/y=*/*.csv"}, expected: "[n y] [[1 2]] 0"},
		"Hive literal path": {files: []string{"y=2/p.csv", "n\n1\n"}, expected: "[n] [[1]] 0"},
		"Hive stored":       {files: []string{"y=2/p.csv", "Y,n\n02,1\n"}, paths: []string{"."}, expected: "[Y n] [[02 1]] 0"},
		"Hive partly stored": {
			files: []string{"y=2/p.csv", "y,n\n2,1\n", "y=3/p.csv", "n\n4\n"}, paths: []string{"."}, expected: "[n y] [[1 2] [4 3]] 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			enterInputDirectory(t, c.files...)
			if c.paths == nil {
				for pair := range slices.Chunk(c.files, 2) {
					c.paths = append(c.paths, pair[0])
				}
			}
			stdin := strings.NewReader(c.stdin)
			source, err := Inspect(t.Context(), nil, stdin, c.paths, c.options)
			got := fmt.Sprint(err)
			if err == nil {
				result, skippedCount := readTextFields(t, source, input.Options{Stdin: stdin}, Request{CopySeparator: ',', KeepsUnnamedFields: len(c.fields) == 0}, c.fields...)
				if got = fmt.Sprint(getNames(source.Schema.Fields), result.Records, skippedCount); result.Err != nil {
					got = result.Err.Error()
				}
			}
			if !strings.Contains(got, c.expected) {
				t.Errorf("got %s, expected %s", got, c.expected)
			}
		})
	}
}

func TestSamplesAndEstimates(t *testing.T) {
	large := "n,word\n" + strings.Repeat("12345,abc\n", 100_000)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write([]byte(large)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	enterInputDirectory(t, "small/y=1/a.csv", "n,word\n1,x\nnone,2024-01-02\n", "small/y=z/b.csv", "n\n2\n", "large.csv", large, "compressed", compressed.String())
	inspect := func(paths ...string) Schema {
		source, err := Inspect(t.Context(), nil, strings.NewReader(large), paths, Options{EmptyWords: []string{"none"}})
		if err != nil {
			t.Fatal(err)
		}
		return source.Schema
	}
	schema := inspect("small")
	for i, expected := range []vector.TypeCounts{{Numbers: 2}, {Times: 1, Others: 1}, {Numbers: 1, Others: 1}} {
		if got := schema.Fields[i].Type.Untyped.Sample; got != expected || !schema.IsSampleComplete {
			t.Errorf("sample of %s: got %+v, expected the complete sample %+v", schema.Fields[i].Name, got, expected)
		}
	}
	schema = inspect("-", "large.csv", "compressed")
	pipe, plain, zipped := schema.Files[0], schema.Files[1], schema.Files[2]
	if schema.IsSampleComplete || pipe.DataSize != pipeSize || plain.DataSize != int64(len(large)) || plain.RowCount < 95_000 || plain.RowCount > 105_000 || zipped.DataSize < compressionRatio*int64(compressed.Len()) {
		t.Errorf("got %+v", schema.Files)
	}
}

func TestUnifyTypes(t *testing.T) {
	of, listOf := vector.Of, vector.ListOf
	structOf := func(fields ...vector.Field) vector.Type { return vector.Type{Kind: vector.Struct, Fields: fields} }
	field := func(name string, kind vector.Kind) vector.Field { return vector.Field{Name: name, Type: of(kind)} }
	float32Type, int32Type := vector.Type{Kind: vector.Float, Bits: 32}, vector.Type{Kind: vector.Int, Stored: newStoredType(pqformat.SchemaElement{Type: thrift.New(pqformat.Int32)}, pqformat.Optional).Stored}
	for _, c := range [][3]vector.Type{
		{of(vector.Null), int32Type, int32Type},
		{int32Type, of(vector.Int), of(vector.Int)},
		{int32Type, of(vector.Decimal), of(vector.Decimal)},
		{of(vector.Decimal), float32Type, of(vector.Float)},
		{float32Type, of(vector.Null), float32Type},
		{float32Type, of(vector.Float), of(vector.Float)},
		{of(vector.Date), of(vector.Timestamp), of(vector.Timestamp)},
		{listOf(of(vector.Null)), listOf(of(vector.Bool)), listOf(of(vector.Bool))},
		{structOf(field("a", vector.Int)), structOf(field("a", vector.Float), field("b", vector.Text)), structOf(field("a", vector.Float), field("b", vector.Text))},
	} {
		for first := range 2 {
			got, err := unifyTypes("x", []fileType{{"a", &c[first]}, {"b", &c[1-first]}})
			if err != nil || !reflect.DeepEqual(got, c[2]) {
				t.Errorf("%v and %v: got %#v, %v, expected %#v", c[first], c[1-first], got, err, c[2])
			}
		}
	}
	_, err := unifyTypes("x", []fileType{{"a", new(of(vector.Null))}, {"b", new(structOf(field("m", vector.Int)))}, {"c", new(structOf(field("m", vector.Text)))}})
	if expected := `the column "x.m" is int in b, but text in c`; !strings.Contains(fmt.Sprint(err), expected) {
		t.Errorf("got %v, expected %s", err, expected)
	}
}

type hiveRecord struct {
	N    int64
	Year int
	City *string
}

func TestHiveColumnsOfStructs(t *testing.T) {
	type storedCount struct{ N int64 }
	type storedYear struct{ N, Year int64 }
	for name, c := range map[string]struct {
		in  format.Input[hiveRecord]
		out format.Output
	}{"csv": {csv.Input[hiveRecord]{}, csv.Output{}}, "jsonl": {jsonl.Input[hiveRecord]{}, jsonl.Output{}}, "parquet": {parquet.Input[hiveRecord]{}, parquet.Output{}}} {
		t.Run(name, func(t *testing.T) {
			counts := encodePairs(t, c.out, make([]struct{}, 2), []storedCount{{1}, {2}})
			enterInputDirectory(t, "in/year=2024/city=a%2Fb/p", counts, "invalid/year=x/city=y/p", counts,
				"in/year=x/city=__HIVE_DEFAULT_PARTITION__/p", encodePairs(t, c.out, make([]struct{}, 1), []storedYear{{3, 1999}}))
			got := inputtest.Read(c.in, input.Options{}, "in")
			expected := []hiveRecord{{1, 2024, new("a/b")}, {2, 2024, new("a/b")}, {3, 1999, nil}}
			if got.Err != nil || !reflect.DeepEqual(got.Records, expected) || got.Records[0].City == got.Records[1].City {
				t.Errorf("got %+v, expected %+v", got, expected)
			}
			if err := inputtest.Read(c.in, input.Options{}, "invalid").Err; !strings.Contains(fmt.Sprint(err), `in the directory name, column Year has "x"`) {
				t.Errorf("got the error %v", err)
			}
		})
	}
}
