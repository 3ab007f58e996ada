package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/avrofile"
	"github.com/riffle-mr/riffle/internal/vector"
)

const avroTestSchema = `{"type":"record","name":"Row","namespace":"test","fields":[
	{"name":"id","type":"long"},
	{"name":"Unit_price","riffle.name":"Unit price","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}},
	{"name":"note","type":["string","null"]},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"uuid","type":{"type":"string","logicalType":"uuid"}},
	{"name":"point","type":{"type":"record","name":"Point","fields":[{"name":"x","type":"float"},{"name":"ok","type":"boolean"}]}},
	{"name":"points","type":{"type":"map","values":{"type":"array","items":"Point"}}},
	{"name":"color","type":{"type":"enum","name":"Color","symbols":["RED","BLUE"]}}]}`

// encodeAvroTestFile writes rowCount rows with package ocf, in blocks of 7.
func encodeAvroTestFile(t testing.TB, rowCount int, codec ocf.Codec) []byte {
	t.Helper()
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, avro.MustParse(avroTestSchema), ocf.WithCodec(codec), ocf.WithBlockCount(7), ocf.WithSchema(avroTestSchema))
	for i := 0; i < rowCount && err == nil; i++ {
		point := map[string]any{"x": float32(i) / 2, "ok": i%2 == 0}
		err = writer.Encode(map[string]any{
			"id": i, "Unit_price": new(big.Rat).SetFrac(new(big.Int).Lsh(big.NewInt(int64(5-i)), uint(i%3*35)), big.NewInt(100)),
			"note": []any{nil, "", "é"}[i%3], "at": time.UnixMilli(int64(i) - 9).UTC(), "uuid": fmt.Sprintf("%08x-0000-4000-8000-00000000abcd", i),
			"point": point, "points": map[string]any{"k": slices.Repeat([]any{point}, i%3)}, "color": []string{"RED", "BLUE"}[i%2],
		})
	}
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func decodeAvroTestFile(t *testing.T, file []byte) (records []any) {
	t.Helper()
	reader, err := ocf.NewReader(bytes.NewReader(file))
	for err == nil {
		var record any
		if err = reader.Decode(&record); err == nil {
			records = append(records, record)
		}
	}
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		t.Fatal(err)
	}
	return records
}

// copyAvroFile reads file in sections of sectionSize bytes, and writes all its columns as Avro.
func copyAvroFile(t *testing.T, file []byte, sectionSize int64, compression string) ([]byte, error) {
	t.Helper()
	source, err := Inspect(t.Context(), nil, bytes.NewReader(file), []string{"-"}, Options{Format: "avro"})
	if err != nil {
		return nil, err
	}
	var columns vector.Columns
	request, options := Request{}, SinkOptions{Format: "avro"}
	for i, field := range source.Schema.Fields {
		column := columns.New(field.Name, field.Type)
		request.Bindings = append(request.Bindings, Binding{Column: column, Field: i})
		options.Fields, options.Names = append(options.Fields, column), append(options.Names, field.Name)
	}
	options.UnchangedColumns = options.Fields
	sink, err := NewSink(options)
	if err != nil {
		return nil, err
	}
	var copied bytes.Buffer
	writer, err := sink.Files.NewFile(&copied, compression)
	batch, size := vector.NewBatch(columns.Count), int64(len(file))
	in, render := source.NewInput(request, batch, nil), sink.NewRenderer()
	for offset := int64(0); offset < size && err == nil; offset += sectionSize {
		section := newSampleSection("")
		section.Path, section.File, section.Offset, section.End = "a.avro", io.NewSectionReader(bytes.NewReader(file), 0, size), offset, min(offset+sectionSize, size)
		var reader format.Reader[struct{}]
		for reader, err = in.NewReader(t.Context(), section); err == nil; {
			if _, err = reader.Read(); err == nil {
				if records, _ := render(nil, nil, batch); len(batch.Failures) > 0 {
					err = batch.Failures[0].Err
				} else {
					_, err = writer.Write(records)
				}
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			err = nil
		}
	}
	if err == nil {
		err = writer.Close()
	}
	return copied.Bytes(), err
}

func TestAvroCopyKeepsValuesAtAnySplit(t *testing.T) {
	for compression, codec := range map[string]ocf.Codec{"": ocf.DeflateCodec(1), "deflate": ocf.SnappyCodec(), "snappy": ocf.MustZstdCodec(nil, nil), "zstd": ocf.DeflateCodec(9)} {
		file := encodeAvroTestFile(t, 40, codec)
		whole, err := copyAvroFile(t, file, 1<<30, compression)
		if err != nil {
			t.Fatal(err)
		}
		if actual, expected := decodeAvroTestFile(t, whole), decodeAvroTestFile(t, file); !reflect.DeepEqual(actual, expected) {
			t.Errorf("compression %q: got %v, expected %v", compression, actual, expected)
		}
		for _, sectionSize := range []int64{1, 13, 500} {
			if split, err := copyAvroFile(t, file, sectionSize, compression); err != nil || !bytes.Equal(split, whole) {
				t.Errorf("compression %q, sectionSize %d: the output differs; error %v", compression, sectionSize, err)
			}
		}
	}
}

// buildAvroFile returns a file with one uncompressed block.
func buildAvroFile(schema string, recordCount int64, records []byte) []byte {
	const marker = "0123456789abcdef"
	file := avrofile.AppendBytes(avrofile.AppendBytes([]byte("Obj\x01\x02"), "avro.schema"), schema)
	return append(avrofile.AppendBytes(binary.AppendVarint(append(file, "\x00"+marker...), recordCount), records), marker...)
}

func TestAvroUnionOfSeveralTypesIsStruct(t *testing.T) {
	copied, err := copyAvroFile(t, buildAvroFile(`["null","long","string"]`, 3, []byte("\x00\x02\x0e\x04\x02a")), 1<<30, "")
	if err != nil {
		t.Fatal(err)
	}
	const expected = "[map[value:<nil>] map[value:map[long:7 string:<nil>]] map[value:map[long:<nil> string:a]]]"
	if actual := fmt.Sprint(decodeAvroTestFile(t, copied)); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestAvroLimitsAndCorruption(t *testing.T) {
	valid := buildAvroFile(`"long"`, 1, []byte{2})
	doubling := `{"type":"fixed","name":"T0","size":1}`
	for i := range 30 {
		doubling = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i+1, doubling, i)
	}
	for expected, file := range map[string][]byte{
		"lacks the signature":   []byte("a,b\n"),
		"is truncated":          valid[:len(valid)-1],
		"sync marker":           append(bytes.Clone(valid[:len(valid)-1]), 0),
		"after its last record": buildAvroFile(`"long"`, 1, []byte{2, 2}),
		"past the end":          buildAvroFile(`"string"`, 1, []byte{20}),
		"index 3 in a union":    buildAvroFile(`["null","int"]`, 1, []byte{6}),
		"is not a UUID":         buildAvroFile(`{"type":"string","logicalType":"uuid"}`, 1, []byte("\x02x")),
		"limit of 4 MiB":        binary.AppendVarint([]byte("Obj\x01\x02"), 1<<40),
		"limit of 256 MiB":      binary.AppendVarint(append(bytes.Clone(valid), 2), 1<<40),
		"limit of 1048576":      buildAvroFile(`{"type":"array","items":"null"}`, 1, binary.AppendVarint(nil, 1<<40)),
		"nesting limit of 64":   buildAvroFile(strings.Repeat(`{"type":"array","items":`, 70)+`"int"`+strings.Repeat("}", 70), 0, nil),
		"limit of 100000 types": buildAvroFile(doubling, 0, nil),
		"is recursive":          buildAvroFile(`{"type":"record","name":"Node","fields":[{"name":"next","type":["null","Node"]}]}`, 0, nil),
	} {
		if _, err := copyAvroFile(t, file, 1<<30, ""); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}

// FuzzAvro checks that the copy of any readable file is a fixed point of copying.
func FuzzAvro(f *testing.F) {
	f.Add(encodeAvroTestFile(f, 9, ocf.SnappyCodec()))
	f.Add(buildAvroFile(`{"type":"map","values":["null","long","string"]}`, 1, []byte("\x02\x02k\x02\x0e\x00")))
	f.Fuzz(func(t *testing.T, file []byte) {
		first, err := copyAvroFile(t, file, 200, "")
		if err != nil {
			return
		}
		if second, err := copyAvroFile(t, first, 1<<30, ""); err != nil || !bytes.Equal(first, second) {
			t.Errorf("got %q and error %v, expected %q", second, err, first)
		}
	})
}
