package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/vector"
)

func newStoredType(element pqformat.SchemaElement, repetition pqformat.FieldRepetitionType) vector.Type {
	element.RepetitionType.Set(repetition)
	t, _ := getParquetLeafType(&element)
	t.Stored = storedType{Element: element}.encode()
	return t
}

func inspectParquetFields(t *testing.T, data []byte) []vector.Field {
	t.Helper()
	schema, err := inspectParquet(binarytest.Section(data, 0, 0).File, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return schema.Fields
}

// renderParquetFile writes b after each call of fillBatch that returns true.
func renderParquetFile(t *testing.T, options SinkOptions, b *vector.Batch, fillBatch func() bool) []byte {
	t.Helper()
	sink, err := newParquetSink(options)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, err := sink.Files.NewFile(&file, "")
	for render := sink.NewRenderer(); err == nil && fillBatch(); {
		_, err = io.WriteString(w, strings.Join(renderRecords(t, render, b), ""))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// expectParquetColumn writes v as the column a. Each of expected is a row as describeValue
// gives it, or "error: " and part of the row's failure.
func expectParquetColumn(t *testing.T, v *vector.Vector, expectedSchema string, expected ...string) {
	t.Helper()
	var options SinkOptions
	b, batchCount := newSinkBatch(&options, v), 0
	options.UnchangedColumns = options.Fields
	data := renderParquetFile(t, options, b, func() bool { batchCount++; return batchCount == 1 })
	var expectedRows []string
	failures := b.Failures
	for row, text := range expected {
		if message, isError := strings.CutPrefix(text, "error: "); !isError {
			expectedRows = append(expectedRows, text)
		} else if len(failures) == 0 || failures[0].Row != row || !strings.Contains(failures[0].Err.Error(), message) {
			t.Fatalf("row %d: expected the failure %q, got %v", row, message, failures)
		} else {
			failures = failures[1:]
		}
	}
	expectParquetRows(t, data, parquetReadOptions{}, expectedRows...)
	file, err := pq.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if actual := strings.Join(strings.Fields(file.Schema().String()), " "); actual != "message schema { "+expectedSchema+" }" {
		t.Errorf("expected the schema %s, got %s", expectedSchema, actual)
	}
}

func TestParquetCopyKeepsSchemaAndValues(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			data, expected := generateParquetFile(t, seed, 200, int(seed%4))
			fields := inspectParquetFields(t, data)
			var columns vector.Columns
			var request Request
			var options SinkOptions
			for i, field := range fields {
				column := columns.New(field.Name, field.Type)
				request.Bindings = append(request.Bindings, Binding{Column: column, Field: i})
				options.Fields, options.Names = append(options.Fields, column), append(options.Names, field.Name)
			}
			options.UnchangedColumns = options.Fields
			b := vector.NewBatch(columns.Count)
			reader, err := newParquetInput(&Source{Schema: Schema{Fields: fields}}, request, b).NewReader(t.Context(), binarytest.Section(data, 0, len(data)))
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			copied := renderParquetFile(t, options, b, func() bool {
				items, err := reader.Read()
				if b.Len = len(items); err != nil && !errors.Is(err, io.EOF) {
					t.Fatal(err)
				}
				return err == nil
			})
			if len(b.Failures) > 0 {
				t.Fatal(b.Failures[0].Err)
			}
			expectParquetRows(t, copied, parquetReadOptions{}, expected...)
			if actual := inspectParquetFields(t, copied); !reflect.DeepEqual(actual, fields) {
				t.Errorf("expected the fields %#v, got %#v", fields, actual)
			}
		})
	}
}

func TestParquetSinkRejectsValuesThatDoNotFit(t *testing.T) {
	decimals := vector.New(vector.Of(vector.Decimal))
	decimals.AppendDecimal(-125, 2)
	decimals.AppendNull()
	expectParquetColumn(t, decimals, "optional fixed_len_byte_array(16) a (DECIMAL(38,18));", `"-1.25"`, "null")
	decimals.AppendDecimal(1, 19)
	decimals.AppendBigDecimal(vector.ShiftBig(big.NewInt(-1), 20), 0)
	decimals.AppendBigDecimal(vector.ShiftBig(big.NewInt(-99), 18), 0)
	expectParquetColumn(t, decimals, "optional fixed_len_byte_array(16) a (DECIMAL(38,18));",
		`"-1.25"`, "null", "error: 18 after", "error: 20 digits before", `"-99000000000000000000"`)

	times := vector.New(vector.Of(vector.Timestamp))
	times.AppendTimestamp(-1, vector.Clock{Nanos: 1000})
	times.AppendTimestamp(0, vector.Clock{Nanos: 1})
	times.AppendTimestamp(1<<50, vector.Clock{})
	expectParquetColumn(t, times, "optional int64 a (TIMESTAMP(isAdjustedToUTC=true,unit=MICROS));",
		`"1969-12-31T23:59:59.000001Z"`, "error: in microseconds", "error: in microseconds")

	expectParquetColumn(t, newTextVector("é", "\xff", "", "<null>"), "optional binary a (STRING);", `"é"`, "error: not UTF-8", `""`, "null")

	expectParquetColumn(t, newTextVector("é", "", "<null>"), "optional binary a (STRING);", `"é"`, `""`, "null")
	expectParquetColumn(t, newTextVector("\xc3", "\xa9", "x"), "optional binary a (STRING);", "error: not UTF-8", "error: not UTF-8", `"x"`)
	longText := strings.Repeat("x", 300)
	expectParquetColumn(t, newTextVector("x", longText), "optional binary a (STRING);", `"x"`, `"`+longText+`"`)

	integers := newIntVector(vector.Int, 0, -128, 128)
	integers.AppendNull()
	integers.Type = newStoredType(pqformat.SchemaElement{
		Type: thrift.New(pqformat.Int32), LogicalType: pqformat.LogicalType{Value: &pqformat.IntType{BitWidth: 8, IsSigned: true}},
	}, pqformat.Required)
	expectParquetColumn(t, integers, "required int32 a (INT(8,true));", `"-128"`, "error: from -128 to 127", "error: required")
}

func TestGetFloat16Bits(t *testing.T) {
	for expected := range 1 << 16 {
		f := float64(convertFloat16(uint16(expected)))
		actual, isExact := getFloat16Bits(f)
		if !isExact || int(actual) != expected && !(math.IsNaN(f) && actual|0x200 == uint16(expected)|0x200) {
			t.Fatalf("%v: expected %#x, got %#x and isExact %v", f, expected, actual, isExact)
		}
	}
	for _, f := range []float64{0.1, 65536, 2049, 0x1p-25} {
		if _, isExact := getFloat16Bits(f); isExact {
			t.Errorf("expected %v to be inexact", f)
		}
	}
}

func TestParquetSinkTypesJSONBySample(t *testing.T) {
	const listSchema = "optional group a (LIST) { repeated group list { %s } }"
	for _, c := range []struct {
		sample, values, expectedSchema string
		expected                       []string
	}{
		{`1`, `[-7, 1e3, 1.5, "2", null]`, "optional int64 a (INT(64,true));", []string{`"-7"`, `"1000"`, "error: integer", "error: got the string 2", "null"}},
		{`1.5`, `[2, 0.10000000000000001, 9007199254740993, 1e-400, 1e400, 0.0]`, "optional double a;",
			[]string{`"2"`, `"0.1"`, "error: would change", "error: would change", "error: would change", `"0"`}},
		{`true`, `[false, true, 1]`, "optional boolean a;", []string{`"false"`, `"true"`, "error: expected a JSON boolean"}},
		{`null`, `["x", 1]`, "optional binary a (STRING);", []string{`"x"`, "error: expected a JSON string"}},
		{`[1, "x"]`, `[[1, "x", {}, null], []]`, fmt.Sprintf(listSchema, "optional binary element (JSON);"), []string{`["1" "\"x\"" "{}" null]`, "[]"}},
		{`{"n": 1, "s": "x"}`, `[{"s": "\n", "n": 2}, {"other": null}, {"other": 1}, {"n": 1, "n": 2}, {"n": []}]`,
			"optional group a { optional int64 n (INT(64,true)); optional binary s (STRING); }",
			[]string{`{"2" "\n"}`, "{null null}", `error: unexpected member "other"`, "error: twice", "error: n: expected a JSON number"}},
	} {
		t.Run(c.sample, func(t *testing.T) {
			v := vector.New(newJSONSource(t, `{"a":`+c.sample+"}\n").Schema.Fields[0].Type)
			if err := jsonrows.VisitItems(c.values, func(value string, kind rows.Kind) {
				if kind == rows.Null {
					v.AppendNull()
				} else {
					v.AppendTagged(value, jsonrows.GetTag(value, kind))
				}
			}); err != nil {
				t.Fatal(err)
			}
			expectParquetColumn(t, v, c.expectedSchema, c.expected...)
		})
	}
}

func TestUnifyStoredTypes(t *testing.T) {
	int32Element, int64Element := pqformat.SchemaElement{Type: thrift.New(pqformat.Int32)}, getDefaultElement(vector.Int)
	int8Element, nanosElement := int32Element, getDefaultElement(vector.Timestamp)
	int8Element.LogicalType.Value = &pqformat.IntType{BitWidth: 8, IsSigned: true}
	nanosElement.ConvertedType = thrift.Null[deprecated.ConvertedType]{}
	nanosElement.LogicalType.Value = &pqformat.TimestampType{IsAdjustedToUTC: true, Unit: pqformat.TimeUnit{Value: &pqformat.NanoSeconds{}}}
	for i, c := range [][3]pqformat.SchemaElement{
		{int8Element, int8Element, int8Element},
		{int8Element, int32Element, int32Element},
		{int32Element, int64Element, int64Element},
		{newDecimalElement(38, 0), newDecimalElement(5, 2), newDecimalElement(40, 2)},
		{int64Element, newDecimalElement(5, 2), newDecimalElement(22, 2)},
		{getDefaultElement(vector.Timestamp), nanosElement, nanosElement},
	} {
		for first, repetition := range []pqformat.FieldRepetitionType{pqformat.Required, pqformat.Optional} {
			a, b, expected := newStoredType(c[first], pqformat.Required), newStoredType(c[1-first], repetition), newStoredType(c[2], repetition)
			if actual, err := unifyTypes("x", []fileType{{"a", &a}, {"b", &b}}); err != nil || actual.Stored != expected.Stored {
				t.Errorf("case %d, %v: expected %q, got %q and the error %v", i, repetition, expected.Stored, actual.Stored, err)
			}
		}
	}
}
