//go:build integration

package seqfile_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/writable"
)

type visitor struct {
	Name string
	Year int32
}

func (*visitor) JavaClass() string               { return "Exchange$Visitor" }
func (v *visitor) Write(w *writable.Writer)      { w.UTF(v.Name); w.Int(v.Year) }
func (v *visitor) ReadFields(r *writable.Reader) { v.Name, v.Year = r.UTF(), r.Int() }

type visits = []seqfile.Record[visitor, visit]

func unpair[K, V any](r seqfile.Record[K, V]) (K, V) { return r.Key, r.Value }

func command(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// runExchange has real Hadoop read the folders, as testdata/Exchange.java says.
func runExchange(t *testing.T, folders []string) {
	t.Helper()
	const hadoop = "../../integration/bin/hadoop"
	classes := t.TempDir()
	command(t, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", command(t, hadoop, "classpath"), "-d", classes, "testdata/Exchange.java")
	t.Setenv("HADOOP_CLASSPATH", classes)
	t.Setenv("HADOOP_OPTS", "-XX:TieredStopAtLevel=1")
	command(t, hadoop, append([]string{"Exchange"}, folders...)...)
}

// randomVisits fills several blocks, and has one value larger than a codec's buffer.
func randomVisits() (records visits, text string) {
	r := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for i := range 150 {
		key := visitor{fmt.Sprint("é\x00😀", i), int32(r.Uint32())}
		value := visit{URL: strings.Repeat("/€", r.IntN(3)), Time: int64(r.Uint64())}
		tags := r.IntN(2) * r.IntN(3000)
		if i == 70 {
			tags = 30_000
		}
		for range tags {
			value.Tags = append(value.Tags, fmt.Sprint("😀", r.Int32()))
		}
		records = append(records, pair(key, value))
		fmt.Fprintf(&b, "%s|%d|%s|%d|%s\n", key.Name, key.Year, value.URL, value.Time, strings.Join(value.Tags, ","))
	}
	return records, b.String()
}

// Hadoop has no zstd without its native library.
func TestCustomClassesBothWaysInEveryCodec(t *testing.T) {
	records, text := randomVisits()
	folders := []string{binarytest.WriteByJob(t, seqfile.Output{}, "NONE-default", "", records, unpair)}
	for _, codec := range []string{"deflate", "gzip", "bzip2", "snappy", "lz4"} {
		folders = append(folders,
			binarytest.WriteByJob(t, seqfile.Output{Metadata: map[string]string{"by": "riffle"}}, "BLOCK-"+codec, codec, records, unpair),
			binarytest.WriteByJob(t, seqfile.Output{CompressRecords: true}, "RECORD-"+codec, codec, records, unpair))
	}
	runExchange(t, folders)
	for _, folder := range folders {
		if got, err := os.ReadFile(folder + ".txt"); string(got) != text || err != nil {
			t.Errorf("%s: Hadoop printed %d bytes that are not the %d expected, error %v", folder, len(got), len(text), err)
		}
		if got, err := binarytest.ReadByJob(t, seqfile.Input[visitor, visit]{}, folder+".seq", 100<<10); !reflect.DeepEqual(got, records) || err != nil {
			t.Errorf("%s: read %d records that are not the %d expected, error %v", folder, len(got), len(records), err)
		}
	}
}

func standard[T any](t *testing.T, class, compression string, values ...T) string {
	t.Helper()
	return binarytest.WriteByJob(t, seqfile.Output{KeyClass: class, ValueClass: class}, "standard", compression, values, func(v T) (T, T) { return v, v })
}

func TestStandardClassesPrintAsInHadoop(t *testing.T) {
	folders := []string{
		standard(t, seqfile.Text, "", "", "é😀", "a\tb"),
		standard(t, seqfile.BytesWritable, "", []byte{}, []byte{0, 0x7f, 0xff}),
		standard(t, seqfile.BooleanWritable, "", true, false),
		standard[int8](t, seqfile.ByteWritable, "", math.MinInt8, math.MaxInt8),
		standard[int16](t, seqfile.ShortWritable, "", math.MinInt16, math.MaxInt16),
		standard(t, seqfile.IntWritable, "", math.MinInt32, math.MaxInt32),
		standard[int64](t, seqfile.LongWritable, "", math.MinInt64, math.MaxInt64),
		standard(t, seqfile.VIntWritable, "", math.MinInt32, -113, -112, 127, 128),
		standard[int64](t, seqfile.VLongWritable, "", math.MinInt64, 1<<40, math.MaxInt64),
		standard[float32](t, seqfile.FloatWritable, "", 0.1, -4, 1e7, 1e-4),
		standard(t, seqfile.DoubleWritable, "", 0.1, -4, 1e7, 1e-4, math.Inf(-1), math.NaN()),
		standard[string](t, seqfile.Text, "gzip"),
	}
	// Keys and values of no bytes make empty compressed streams.
	for _, codec := range []string{"", "deflate", "gzip", "bzip2", "snappy", "lz4"} {
		folders = append(folders, standard(t, seqfile.NullWritable, codec, struct{}{}, struct{}{}),
			binarytest.WriteByJob(t, seqfile.Output{CompressRecords: codec != ""}, "keys", codec, []string{"a", "b"}, func(s string) (string, struct{}) { return s, struct{}{} }))
	}
	runExchange(t, folders)
	for _, folder := range folders {
		want, wantErr := os.ReadFile(folder + ".txt")
		data, dataErr := os.ReadFile(folder + "/part-r-00000")
		var got strings.Builder
		if err := seqfile.Dump(&got, bytes.NewReader(data)); got.String() != string(want) || err != nil || wantErr != nil || dataErr != nil {
			t.Errorf("%.60q: Dump gives %q and Hadoop %q, errors %v, %v, %v", data, &got, want, err, wantErr, dataErr)
		}
	}
}
