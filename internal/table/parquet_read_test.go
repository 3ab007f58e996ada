package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A sampleLeaf makes a value of one Parquet type from a number, with the text that it must read as.
type sampleLeaf struct {
	node     pq.Node
	generate func(n int64) (value any, expected string)
}

func getSampleLeaves() []sampleLeaf {
	formatDecimal := func(n *big.Int, scale int) string {
		text := new(big.Rat).SetFrac(n, vector.ShiftBig(big.NewInt(1), scale)).FloatString(scale)
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	formatTime := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	formatClock := func(d time.Duration) string { return time.Unix(0, int64(d)).UTC().Format("15:04:05.999999999") }
	generateText := func(n int64) (any, string) {
		text := strings.Repeat("é", int(n&3)) + strconv.FormatInt(n, 36)[:n&1]
		return text, text
	}
	generateDecimal := func(size int) func(int64) (any, string) {
		return func(n int64) (any, string) {
			coefficient := big.NewInt(n >> max(64-8*size, 0))
			if size > 8 && n%5 == 0 {
				coefficient.Lsh(coefficient, 40)
			}
			twosComplement := new(big.Int).Mod(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
			return twosComplement.FillBytes(make([]byte, size)), formatDecimal(coefficient, 3)
		}
	}
	return []sampleLeaf{
		{pq.Leaf(pq.BooleanType), func(n int64) (any, string) { return n&1 == 1, fmt.Sprint(n&1 == 1) }},
		{pq.Int(8), func(n int64) (any, string) { return int32(int8(n)), fmt.Sprint(int8(n)) }},
		{pq.Int(32), func(n int64) (any, string) { return int32(n), fmt.Sprint(int32(n)) }},
		{pq.Int(64), func(n int64) (any, string) { return n, fmt.Sprint(n) }},
		{pq.Uint(32), func(n int64) (any, string) { return int32(n), fmt.Sprint(uint32(n)) }},
		{pq.Uint(64), func(n int64) (any, string) { return n, fmt.Sprint(uint64(n)) }},
		{pq.Leaf(pq.FloatType), func(n int64) (any, string) { return float32(int8(n)) / 4, fmt.Sprint(float32(int8(n)) / 4) }},
		{pq.Leaf(pq.DoubleType), func(n int64) (any, string) { return float64(int16(n)) / 8, fmt.Sprint(float64(int16(n)) / 8) }},
		{pq.Decimal(2, 9, pq.Int32Type), func(n int64) (any, string) { return int32(n >> 40), formatDecimal(big.NewInt(n>>40), 2) }},
		{pq.Decimal(4, 18, pq.Int64Type), func(n int64) (any, string) { return n >> 8, formatDecimal(big.NewInt(n>>8), 4) }},
		{pq.Decimal(3, 11, pq.FixedLenByteArrayType(5)), generateDecimal(5)},
		{pq.Decimal(3, 38, pq.FixedLenByteArrayType(16)), generateDecimal(16)},
		{pq.Decimal(3, 38, pq.ByteArrayType), generateDecimal(14)},
		{pq.Date(), func(n int64) (any, string) {
			return int32(int16(n)), time.Unix(int64(int16(n))*vector.SecondsPerDay, 0).UTC().Format(time.DateOnly)
		}},
		{pq.Time(pq.Millisecond), func(n int64) (any, string) {
			return int32(n & 0xffffff), formatClock(time.Duration(n&0xffffff) * time.Millisecond)
		}},
		{pq.Time(pq.Nanosecond), func(n int64) (any, string) { return n & (1<<46 - 1), formatClock(time.Duration(n & (1<<46 - 1))) }},
		{pq.Timestamp(pq.Millisecond), func(n int64) (any, string) { return n >> 32 * 500, formatTime(time.UnixMilli(n >> 32 * 500)) }},
		{pq.Timestamp(pq.Microsecond), func(n int64) (any, string) { return n >> 10, formatTime(time.UnixMicro(n >> 10)) }},
		{pq.Timestamp(pq.Nanosecond), func(n int64) (any, string) { return n, formatTime(time.Unix(0, n)) }},
		{pq.Leaf(pq.Int96Type), func(n int64) (any, string) {
			return deprecated.Int96{uint32(n), 1, uint32(2440588 + n>>50)}, formatTime(time.Unix(n>>50*vector.SecondsPerDay, 1<<32+int64(uint32(n))))
		}},
		{pq.String(), generateText},
		{pq.Enum(), generateText},
		{pq.JSON(), generateText},
		{pq.Leaf(pq.ByteArrayType), generateText},
		{pq.UUID(), func(n int64) (any, string) {
			return binary.BigEndian.AppendUint64(make([]byte, 8), uint64(n)), fmt.Sprintf("00000000-0000-0000-%04x-%012x", uint64(n)>>48, n&(1<<48-1))
		}},
	}
}

// A sampleField is a random part of a schema. generate appends one value to the columns, at
// the given levels, and returns what describeValue must return for it.
type sampleField struct {
	node     pq.Node
	generate func(repetition, definition int) string
}

type sampleSchema struct {
	random  *rand.Rand
	leaves  []sampleLeaf
	columns []pq.Row
}

func (s *sampleSchema) newLeaf(leaf sampleLeaf) sampleField {
	encodings := []encoding.Encoding{&pq.Plain, &pq.RLEDictionary, &pq.RLEDictionary}
	kind := leaf.node.Type().Kind()
	switch kind {
	case pq.Boolean:
		encodings = append(encodings, &pq.RLE)
	case pq.Int32, pq.Int64:
		encodings = append(encodings, &pq.DeltaBinaryPacked, &pq.ByteStreamSplit)
	case pq.Float, pq.Double:
		encodings = append(encodings, &pq.ByteStreamSplit)
	case pq.ByteArray:
		encodings = append(encodings, &pq.DeltaByteArray, &pq.DeltaLengthByteArray)
	case pq.FixedLenByteArray:
		encodings = append(encodings, &pq.DeltaByteArray, &pq.ByteStreamSplit)
	}
	index, distinctCount := len(s.columns), []uint64{1, 7, 1 << 30}[s.random.IntN(3)]
	s.columns = append(s.columns, nil)
	return sampleField{pq.Encoded(leaf.node, encodings[s.random.IntN(len(encodings))]), func(repetition, definition int) string {
		value, expected := leaf.generate(int64((s.random.Uint64N(distinctCount) + 1) * 0x9e3779b97f4a7c15))
		stored := pq.ValueOf(value)
		if kind == pq.FixedLenByteArray {
			stored = pq.FixedLenByteArrayValue(value.([]byte))
		}
		s.columns[index] = append(s.columns[index], stored.Level(repetition, definition, index))
		return strconv.Quote(expected)
	}}
}

// newField returns a field with listDepth lists around it.
func (s *sampleSchema) newField(maxDepth, listDepth int) sampleField {
	var field sampleField
	first, end := len(s.columns), 0
	appendNulls := func(repetition, definition int) {
		for i := first; i < end; i++ {
			s.columns[i] = append(s.columns[i], pq.NullValue().Level(repetition, definition, i))
		}
	}
	newList := func(node pq.Node, item sampleField) sampleField {
		return sampleField{node, func(repetition, definition int) string {
			items := make([]string, s.random.IntN(4))
			if len(items) == 0 {
				appendNulls(repetition, definition)
			}
			for i := range items {
				items[i], repetition = item.generate(repetition, definition+1), listDepth+1
			}
			return "[" + strings.Join(items, " ") + "]"
		}}
	}
	newPair := func(a, b sampleField) sampleField {
		return sampleField{pq.Group{"a": a.node, "b": b.node}, func(repetition, definition int) string {
			return "{" + a.generate(repetition, definition) + " " + b.generate(repetition, definition) + "}"
		}}
	}
	choice := s.random.IntN(6)
	switch {
	case maxDepth == 0 || choice < 2:
		field = s.newLeaf(s.leaves[s.random.IntN(len(s.leaves))])
	case choice == 2:
		field = newPair(s.newField(maxDepth-1, listDepth), s.newField(maxDepth-1, listDepth))
	case choice == 3:
		item := s.newField(maxDepth-1, listDepth+1)
		if field = newList(pq.List(item.node), item); item.node.Repeated() {
			field = newList(pq.List(pq.Group{"a": item.node}), sampleField{nil, func(repetition, definition int) string {
				return "{" + item.generate(repetition, definition) + "}"
			}})
		}
	case choice == 4:
		key, value := s.newLeaf(s.leaves[2]), s.newField(maxDepth-1, listDepth+1)
		field = newList(pq.Map(key.node, value.node), newPair(key, value))
	default: // the legacy list: a repeated field with no annotation
		item := newPair(s.newField(maxDepth-1, listDepth+1), s.newField(0, listDepth+1))
		field = newList(pq.Repeated(item.node), item)
	}
	nullRate := []float64{-1, 0, 0.3, 0.9}[s.random.IntN(4)]
	if end = len(s.columns); nullRate < 0 || field.node.Repeated() {
		return field
	}
	return sampleField{pq.Optional(field.node), func(repetition, definition int) string {
		if s.random.Float64() < nullRate {
			appendNulls(repetition, definition)
			return "null"
		}
		return field.generate(repetition, definition+1)
	}}
}

// generateParquetFile returns a file with a random schema, and its rows as readParquetRows gives them.
func generateParquetFile(t *testing.T, seed uint64, rowCount, maxDepth int) (data []byte, expected []string) {
	s := &sampleSchema{random: rand.New(rand.NewPCG(seed, 0)), leaves: getSampleLeaves()}
	group, fields := pq.Group{}, make([]sampleField, 6)
	for i := range fields {
		fields[i] = s.newField(maxDepth, 0)
		group[fmt.Sprint("c", i)] = fields[i].node
	}
	codecs := []compress.Codec{&pq.Uncompressed, &pq.Snappy, &pq.Gzip, &pq.Zstd, &pq.Brotli, &pq.Lz4Raw}
	var file bytes.Buffer
	w := pq.NewWriter(&file, pq.NewSchema("sample", group), pq.Compression(codecs[seed%6]), pq.DataPageVersion(1+s.random.IntN(2)),
		pq.PageBufferSize([]int{500, 1 << 16}[s.random.IntN(2)]), pq.MaxRowsPerRowGroup(int64(rowCount/3+s.random.IntN(rowCount))))
	for range rowCount {
		var values []string
		for _, field := range fields {
			values = append(values, field.generate(0, 0))
		}
		if _, err := w.WriteRows([]pq.Row{slices.Concat(s.columns...)}); err != nil {
			t.Fatal(err)
		}
		clear(s.columns)
		expected = append(expected, strings.Join(values, " "))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), expected
}

// describeValue also shows a row that breaks an invariant of Vector.
func describeValue(v *vector.Vector, row int) string {
	var parts []string
	switch {
	case v.Dictionary != nil && v.IsNull(row) != (int(v.Codes[row]) == v.Dictionary.Len),
		v.Dictionary != nil && !v.IsNull(row) && v.Dictionary.GetText(int(v.Codes[row])) != v.GetText(row):
		return "wrong code"
	case v.IsNull(row):
		if len(v.Ints) > 0 && len(v.Bigs) == 0 && v.Ints[row] != 0 || len(v.Strings) > 0 && v.Strings[row] != "" || len(v.Floats) > 0 && v.Floats[row] != 0 {
			return "null with a value"
		}
		return "null"
	case v.Type.Kind == vector.Timestamp:
		return strconv.Quote(v.GetTime(row).Format(time.RFC3339Nano))
	case v.Type.Kind == vector.Float:
		return strconv.Quote(fmt.Sprint(v.Floats[row]))
	case v.Type.Kind == vector.Struct:
		for _, child := range v.Children {
			parts = append(parts, describeValue(child, row))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case v.Type.Kind.IsNested():
		for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
			parts = append(parts, describeValue(v.Children[0], int(item)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return strconv.Quote(v.GetText(row))
}

type parquetReadOptions struct {
	// fields defaults to those of the file. Predicates are for the first.
	fields     []vector.Field
	predicates []Predicate
	// keepsValue, if set, filters each of the first filterCount fields by its description.
	keepsValue  func(description string) bool
	filterCount int
	// visitRow is called, if there are filters, with each row and its index in the file.
	visitRow func(rowIndex int, values []string)
	// filteredRowCount, if set, is increased by the rows that the filters drop.
	filteredRowCount *int
	// sectionCount divides the file evenly.
	sectionCount, maxRecord int
}

// readParquetRows describes each row, and checks that Locate gives it the right number unless rows are pruned.
func readParquetRows(t testing.TB, data []byte, options parquetReadOptions) (rows []string, err error) {
	if options.fields == nil {
		schema, err := inspectParquet(binarytest.Section(data, 0, 0).File, Options{})
		if err != nil {
			return nil, err
		}
		options.fields = schema.Fields
	}
	columns, request := vector.Columns{}, Request{Predicates: options.predicates}
	for i, field := range options.fields {
		request.Bindings = append(request.Bindings, Binding{Column: columns.New(field.Name, field.Type), Field: i})
	}
	for i := range request.Predicates {
		request.Predicates[i].Column = request.Bindings[0].Column
	}
	for _, binding := range request.Bindings[:options.filterCount] {
		request.Filters = append(request.Filters, Filter{Columns: []*vector.Column{binding.Column}, Evaluate: func(b *vector.Batch) []int64 {
			results := make([]int64, b.Len)
			for row := range results {
				if options.keepsValue(describeValue(b.Get(binding.Column), row)) {
					results[row] = 1
				}
			}
			return results
		}})
	}
	request.CountFilteredRows = func(rowCount int) { *options.filteredRowCount += rowCount }
	batch, sectionCount := vector.NewBatch(columns.Count), max(options.sectionCount, 1)
	in := newParquetInput(&Source{Schema: Schema{Fields: options.fields}}, request, batch)
	for i := range sectionCount {
		section := binarytest.Section(data, len(data)*i/sectionCount, len(data)*(i+1)/sectionCount)
		section.MaxRecord = cmp.Or(options.maxRecord, section.MaxRecord)
		reader, err := in.NewReader(t.Context(), section)
		for err == nil {
			var items []struct{}
			items, err = reader.Read()
			for row := range items {
				var values []string
				for _, v := range batch.Vectors {
					values = append(values, describeValue(v, row))
				}
				if position, _ := reader.Locate(row); options.filterCount > 0 {
					options.visitRow(int(section.ID.Lines+position.Line)-1, values)
				}
				rows = append(rows, strings.Join(values, " "))
			}
			if len(items) > 0 && len(options.predicates)+options.filterCount == 0 {
				if position, _ := reader.Locate(len(items) - 1); section.ID.Lines+position.Line != int64(len(rows)) {
					t.Fatalf("Locate: expected row %d, got %d", len(rows), section.ID.Lines+position.Line)
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			return rows, err
		}
		_ = reader.Close()
	}
	return rows, nil
}

func expectParquetRows(t *testing.T, data []byte, options parquetReadOptions, expected ...string) {
	t.Helper()
	rows, err := readParquetRows(t, data, options)
	if err != nil || len(rows) != len(expected) {
		t.Fatalf("expected %d rows, got %d and the error %v", len(expected), len(rows), err)
	}
	for i := range rows {
		if rows[i] != expected[i] {
			t.Fatalf("row %d:\nexpected %s\n     got %s", i+1, expected[i], rows[i])
		}
	}
}

func writeParquetRows[T any](t *testing.T, rows []T, options ...pq.WriterOption) []byte {
	var file bytes.Buffer
	if err := pq.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestParquetReaderReadsGeneratedFiles(t *testing.T) {
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rowCount, maxDepth := 150, 3
			if seed%4 == 0 {
				rowCount, maxDepth = 1500, 0
			}
			data, expected := generateParquetFile(t, seed, rowCount, maxDepth)
			for _, vector.BatchSize = range []int{3, 61, 1024} {
				expectParquetRows(t, data, parquetReadOptions{sectionCount: vector.BatchSize % 5}, expected...)
			}
			expectParquetRows(t, data, parquetReadOptions{sectionCount: 3, maxRecord: 1 << 10}, expected...) // in windows
		})
	}
}

func TestParquetReaderDropsOnlyRowsThatFailAFilter(t *testing.T) {
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	keepsValue := func(description string) bool { return crc32.ChecksumIEEE([]byte(description))%3 == 0 }
	totalFilteredRowCount := 0
	for seed := range uint64(24) {
		data, expected := generateParquetFile(t, seed, 400, int(seed%3))
		vector.BatchSize = []int{3, 61, 1024, 1024}[seed%4]
		// readMatches returns the indexes of the rows that pass keepsValue in matchCount fields.
		readMatches := func(filter func(string) bool, matchCount int) (indexes []int) {
			filteredRowCount := 0
			options := parquetReadOptions{sectionCount: 2, keepsValue: filter, filterCount: matchCount, filteredRowCount: &filteredRowCount}
			options.visitRow = func(rowIndex int, values []string) {
				if row := strings.Join(values, " "); row != expected[rowIndex] {
					t.Fatalf("seed %d, row %d:\nexpected %s\n     got %s", seed, rowIndex+1, expected[rowIndex], row)
				}
				if !slices.ContainsFunc(values[:matchCount], func(value string) bool { return !keepsValue(value) }) {
					indexes = append(indexes, rowIndex)
				}
			}
			if rows, err := readParquetRows(t, data, options); err != nil || len(rows)+filteredRowCount != len(expected) {
				t.Fatalf("seed %d: expected %d rows, got %d, %d filtered and the error %v", seed, len(expected), len(rows), filteredRowCount, err)
			}
			totalFilteredRowCount += filteredRowCount
			return indexes
		}
		for filterCount := 1; filterCount <= 3; filterCount++ {
			expectedIndexes := readMatches(func(string) bool { return true }, filterCount)
			if indexes := readMatches(keepsValue, filterCount); !slices.Equal(indexes, expectedIndexes) {
				t.Fatalf("seed %d, %d filters: expected the rows %v, got %v", seed, filterCount, expectedIndexes, indexes)
			}
		}
	}
	if totalFilteredRowCount == 0 {
		t.Error("expected the filters to drop rows")
	}
}

func TestParquetReaderConvertsToUnifiedTypes(t *testing.T) {
	type point struct{ X int32 }
	type row struct {
		Count  int32
		Total  int64 `parquet:",dict"`
		Price  int64 `parquet:",decimal(2:18)"`
		Day    int32 `parquet:",date"`
		Points []point
	}
	members := []vector.Field{{Name: "y", Type: vector.Of(vector.Text)}, {Name: "x", Type: vector.Of(vector.Float)}}
	fields := []vector.Field{
		{Name: "points", Type: vector.ListOf(vector.Type{Kind: vector.Struct, Fields: members})},
		{Name: "absent", Type: vector.ListOf(vector.Of(vector.Int))},
		{Name: "count", Type: vector.Of(vector.Decimal)},
		{Name: "total", Type: vector.Of(vector.Float)},
		{Name: "price", Type: vector.Of(vector.Float)},
		{Name: "day", Type: vector.Of(vector.Timestamp)},
	}
	data := writeParquetRows(t, []row{{1, 2, 1999, 1, []point{{5}, {6}}}, {-1, -2, -30, -1, nil}})
	expectParquetRows(t, data, parquetReadOptions{fields: fields},
		`[{null "5"} {null "6"}] null "1" "2" "19.99" "1970-01-02T00:00:00Z"`, `[] null "-1" "-2" "-0.3" "1969-12-31T00:00:00Z"`)

	fields[2].Type = vector.Of(vector.Text)
	if _, err := readParquetRows(t, data, parquetReadOptions{fields: fields}); err == nil || !strings.Contains(err.Error(), "column count: expected the type text") {
		t.Errorf("expected an error for a changed type, got %v", err)
	}
}

func TestParquetReaderResolvesLargeDictionaries(t *testing.T) {
	type row struct {
		Small int32    `parquet:",dict"`
		Large *float64 `parquet:",dict"`
		Text  string   `parquet:",dict"`
	}
	var rows []row
	var expected []string
	for i := range 6000 {
		r, large := row{int32(-i), nil, fmt.Sprint("t", i%5000)}, "null"
		if i%9 > 0 {
			r.Large, large = new(float64(i)), fmt.Sprintf(`"%d"`, i)
		}
		rows, expected = append(rows, r), append(expected, fmt.Sprintf(`"%d" %s %q`, -i, large, r.Text))
	}
	expectParquetRows(t, writeParquetRows(t, rows), parquetReadOptions{sectionCount: 2}, expected...)
}

func TestParquetSchemaLegacyListsAndLimits(t *testing.T) {
	newElement := func(name string, repetition pqformat.FieldRepetitionType, childCount int32) pqformat.SchemaElement {
		element := pqformat.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(childCount)}
		if childCount == 0 {
			element.Type = thrift.New(pqformat.Int32)
		}
		return element
	}
	root, list, item := newElement("schema", pqformat.Required, 1), newElement("v", pqformat.Optional, 1), newElement("x", pqformat.Optional, 0)
	list.ConvertedType = thrift.New(deprecated.List)
	for _, test := range []struct {
		expected string
		elements []pqformat.SchemaElement
	}{
		{"list of int", []pqformat.SchemaElement{newElement("v", pqformat.Repeated, 0)}},
		{"list of int", []pqformat.SchemaElement{list, newElement("array", pqformat.Repeated, 0)}},
		{"list of int", []pqformat.SchemaElement{list, newElement("bag", pqformat.Repeated, 1), item}},
		{"list of {x: int}", []pqformat.SchemaElement{list, newElement("array", pqformat.Repeated, 1), item}},
		{"list of {x: int}", []pqformat.SchemaElement{list, newElement("v_tuple", pqformat.Repeated, 1), item}},
		{"list of {x: int, x: int}", []pqformat.SchemaElement{list, newElement("list", pqformat.Repeated, 2), item, item}},
	} {
		if f, err := parseParquetSchema(append([]pqformat.SchemaElement{root}, test.elements...)); err != nil {
			t.Error(err)
		} else if got := f.Type.Fields[0].Type.String(); got != test.expected {
			t.Errorf("%v: expected %s, got %s", test.elements, test.expected, got)
		}
	}
	if _, err := parseParquetSchema(append(slices.Repeat([]pqformat.SchemaElement{root}, maxParquetDepth+1), item)); err == nil || !strings.Contains(err.Error(), "nesting limit") {
		t.Errorf("expected the nesting limit, got %v", err)
	}
}

func TestConvertFloat16(t *testing.T) {
	for half, expected := range map[uint16]float64{0x3c00: 1, 0xc100: -2.5, 0x7bff: 65504, 1: 0x1p-24, 0x8000: math.Copysign(0, -1), 0xfc00: math.Inf(-1), 0x7e00: math.NaN()} {
		if got := convertFloat16(half); fmt.Sprint(got) != fmt.Sprint(expected) {
			t.Errorf("%#x: expected %v, got %v", half, expected, got)
		}
	}
}

func TestParquetCountReadsNoPages(t *testing.T) {
	data := writeParquetRows(t, make([]struct{ N int64 }, 3))
	clear(data[4:20])
	expectParquetRows(t, data, parquetReadOptions{fields: []vector.Field{}}, "", "", "")
	if _, err := readParquetRows(t, data, parquetReadOptions{}); err == nil || !strings.Contains(err.Error(), "column N: corrupt Parquet file") {
		t.Errorf("expected an error with the column, got %v", err)
	}
}

func TestLargeRowGroupIsSplit(t *testing.T) {
	data := writeParquetRows(t, make([]struct{ N int32 }, 2*minParquetSplitRows))
	cuts, err := new(parquetInput).findCuts(t.Context(), binarytest.Section(data, 0, 0).File)
	if err != nil || len(cuts) != 1 || cuts[0] != int64(4+(len(data)-4)/2) {
		t.Errorf("expected one cut in the middle of %d bytes, got %v and the error %v", len(data), cuts, err)
	}
	data = writeParquetRows(t, make([]struct{ N [16]byte }, 2*minParquetSplitRows), pq.PageBufferSize(16<<20))
	if cuts, err = new(parquetInput).findCuts(t.Context(), binarytest.Section(data, 0, 0).File); err != nil || len(cuts) > 0 {
		t.Errorf("expected no cut inside a single page, got %v and the error %v", cuts, err)
	}
}

func TestCorruptParquetGivesErrors(t *testing.T) {
	errorCount := 0
	for seed := range uint64(8) {
		original, _ := generateParquetFile(t, 6*seed, 30, int(seed%3))
		random := rand.New(rand.NewPCG(seed, 1))
		for range 100 {
			data := removeChecksums(t, original)
			data[random.IntN(len(data))] ^= byte(1 << random.IntN(8))
			if _, err := readParquetRows(t, data, parquetReadOptions{}); err != nil {
				errorCount++
			}
		}
	}
	if errorCount == 0 {
		t.Error("expected some of the changed files to be refused")
	}
}

// removeChecksums returns a copy of a file whose page checksums are zero, which means absent.
func removeChecksums(t *testing.T, original []byte) []byte {
	file, err := pq.OpenFile(bytes.NewReader(original), int64(len(original)))
	if err != nil {
		t.Fatal(err)
	}
	data := slices.Clone(original)
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			offset := int(cmp.Or(column.MetaData.DictionaryPageOffset, column.MetaData.DataPageOffset))
			for _, start := range []int{offset, int(column.MetaData.DataPageOffset)} {
				// A header starts with four 32-bit fields, of which the checksum is the last.
				for i := 0; i < 4 && data[start] == 0x15; i++ {
					_, size := binary.Uvarint(data[start+1:])
					if i == 3 {
						copy(data[start+1:], append(bytes.Repeat([]byte{0x80}, size-1), 0))
					}
					start += 1 + size
				}
			}
		}
	}
	return data
}

// checkPruning compares the rows that survive each predicate with those that satisfy it.
func checkPruning[T any](t *testing.T, values []*T, constants []*vector.Vector, compare func(value *T, constantIndex int) (order int, ok bool)) {
	type row struct {
		Value *T
		Index int64
	}
	var rows []row
	for i, value := range values {
		rows = append(rows, row{value, int64(i)})
	}
	data, prunedCount := writeParquetRows(t, rows, pq.MaxRowsPerRowGroup(3)), 0
	for op, orders := range map[string][]int{"==": {0}, "in": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}} {
		for constantIndex, constant := range constants {
			kept, err := readParquetRows(t, data, parquetReadOptions{predicates: []Predicate{{Op: op, Values: constant}}})
			if err != nil {
				t.Fatal(err)
			}
			prunedCount += len(rows) - len(kept)
			for i, value := range values {
				isKept := slices.ContainsFunc(kept, func(row string) bool { return strings.HasSuffix(row, fmt.Sprintf(` "%d"`, i)) })
				if order, ok := compare(value, constantIndex); ok && slices.Contains(orders, order) && !isKept {
					t.Errorf("%T %s %s: row %d matches, but was pruned", value, op, constant.GetText(0), i)
				}
			}
		}
	}
	if prunedCount == 0 {
		t.Errorf("%T: expected some row groups to be pruned", values)
	}
}

func checkOrderedPruning[T cmp.Ordered](t *testing.T, kind vector.Kind, appendValue func(*vector.Vector, T), candidates ...T) {
	random := rand.New(rand.NewPCG(1, 2))
	values, constants := make([]*T, 90), []*vector.Vector{}
	for i := range values {
		if random.IntN(6) > 0 {
			values[i] = &candidates[(i/3+random.IntN(2))%len(candidates)]
		}
	}
	for i, candidate := range candidates {
		constants = append(constants, vector.New(vector.Of(kind)))
		appendValue(constants[i], candidate)
	}
	checkPruning(t, values, constants, func(value *T, constantIndex int) (int, bool) {
		return cmp.Compare(*cmp.Or(value, new(T)), candidates[constantIndex]), value != nil || kind == vector.Text
	})
}

func TestPruningKeepsMatchingRows(t *testing.T) {
	checkOrderedPruning(t, vector.Int, (*vector.Vector).AppendInt, math.MinInt64, -1, 0, 5, math.MaxInt64)
	checkOrderedPruning(t, vector.Int, func(v *vector.Vector, n uint32) { v.AppendInt(int64(n)) }, 0, 7, 1<<31, math.MaxUint32)
	checkOrderedPruning(t, vector.Decimal, func(v *vector.Vector, n uint64) { v.AppendBigDecimal(new(big.Int).SetUint64(n), 0) }, 0, 7, 1<<63, math.MaxUint64)
	checkOrderedPruning(t, vector.Float, (*vector.Vector).AppendFloat, math.Inf(-1), math.Copysign(0, -1), 0, 1.5, math.NaN(), 8, 9)
	checkOrderedPruning(t, vector.Text, (*vector.Vector).AppendString, "", "a", "b", strings.Repeat("b", 5000), "é", "\U0010ffff")
}
