package table

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

func readFooterFields(t *testing.T, data []byte) []vector.Field {
	t.Helper()
	schema, err := inspectParquet(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return schema.Fields
}

func TestArrowTimeZonesAreKept(t *testing.T) {
	// pyarrow wrote the columns t (Asia/Tokyo), l (a list, +05:30), u (UTC) and n (an integer).
	data, err := os.ReadFile("testdata/time-zones.parquet")
	if err != nil {
		t.Fatal(err)
	}
	input := readFooterFields(t, data)
	var columns vector.Columns
	options := SinkOptions{Format: "parquet", Names: []string{"computed", "u", "l", "renamed"}}
	for _, columnType := range []vector.Type{vector.Of(vector.Timestamp), input[2].Type, input[1].Type, input[0].Type} {
		options.Fields = append(options.Fields, columns.New("", columnType))
	}
	sink, err := NewSink(options)
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	file, err := sink.Files.NewFile(&written, "")
	if err != nil || file.Close() != nil {
		t.Fatal("cannot write the file:", err)
	}
	output := readFooterFields(t, written.Bytes())
	zones := []string{getTimeZone(output[0].Type), getTimeZone(output[1].Type), getTimeZone(output[2].Type.Fields[0].Type), getTimeZone(output[3].Type)}
	if expected := []string{"", "", "+05:30", "Asia/Tokyo"}; !slices.Equal(zones, expected) {
		t.Errorf("expected the zones %q, got %q", expected, zones)
	}

	if unified := unifyStoredTypes(vector.Timestamp, []fileType{{Type: &input[0].Type}, {Type: &input[2].Type}}, false); unified != input[2].Type.Stored {
		t.Error("expected files with different zones to give UTC, in their own unit")
	}
	if unified := unifyStoredTypes(vector.Timestamp, []fileType{{Type: &input[0].Type}}, true); unified != input[0].Type.Stored {
		t.Error("expected a column that some files lack to keep its zone")
	}

	footer, err := parquetfile.ReadFooter(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, malformed := range []string{"", "!", "/////w==", footer.KeyValues[0].Value[:40]} {
		root, _ := parseParquetSchema(footer.Schema)
		readArrowTimeZones(root.Type.Fields, []pqformat.KeyValue{{Key: arrowSchemaKey, Value: malformed}})
		if zone := getTimeZone(root.Type.Fields[0].Type); zone != "" {
			t.Errorf("metadata %q: expected no zone, got %q", malformed, zone)
		}
	}
}
