package seqfile_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/binarytest"
	"github.com/riffle-mr/riffle/writable"
)

var codecs = []string{"deflate", "gzip", "bzip2", "snappy", "lz4", "zstd"}

func read[K, V any](data []byte, splitSize int) ([]seqfile.Record[K, V], error) {
	return binarytest.Read(seqfile.Input[K, V]{}, data, splitSize)
}

func write[K, V any](o seqfile.Output, compression string, perWrite int, records ...seqfile.Record[K, V]) ([]byte, error) {
	return binarytest.Write(o, compression, perWrite, len(records), func(i int) (K, V) { return records[i].Key, records[i].Value })
}

func pair[K, V any](key K, value V) seqfile.Record[K, V] {
	return seqfile.Record[K, V]{Key: key, Value: value}
}

func testFile(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func lines[K, V any](data []byte, splitSize int, format string) (string, error) {
	records, err := read[K, V](data, splitSize)
	var b strings.Builder
	for _, r := range records {
		fmt.Fprintf(&b, format, r.Key, r.Value)
	}
	return b.String(), err
}

// Hadoop 3.4.2 wrote the files.
func TestHadoopFilesAtEverySplit(t *testing.T) {
	for _, row := range strings.Split(strings.TrimSpace(string(testFile(t, "manifest.tsv"))), "\n")[1:] {
		f := strings.Split(row, "\t")
		data, want := testFile(t, f[0]), string(testFile(t, f[8]))
		sizes := []int{binarytest.Pipe, len(data), 100, 777}
		if f[6] != "" { // cut at a sync, and just either side
			var sync int
			_, _ = fmt.Sscanf(f[6], "%d", &sync)
			sizes = append(sizes, sync-1, sync, sync+1, sync+19)
		}
		for _, size := range sizes {
			got, err := lines[string, int32](data, size, "%s\t%d\n")
			if f[1] == seqfile.LongWritable {
				got, err = lines[int64, []byte](data, size, "%d\t%x\n")
			}
			if got != want || err != nil {
				t.Fatalf("%s in splits of %d: %d bytes of %d, error %v", f[0], size, len(got), len(want), err)
			}
		}
	}
}

func TestHadoopFilesThroughAJob(t *testing.T) {
	for _, row := range strings.Split(strings.TrimSpace(string(testFile(t, "manifest.tsv"))), "\n")[1:] {
		f := strings.Split(row, "\t")
		records, err := binarytest.ReadByJob(t, seqfile.Input[seqfile.Raw, seqfile.Raw]{}, "testdata/"+f[0], 300)
		var got []byte
		for _, r := range records {
			got, _ = r.Key.AppendText(got)
			value, _ := r.Value.AppendText(nil)
			if r.Value.Class == seqfile.BytesWritable {
				value = bytes.ReplaceAll(value, []byte(" "), nil)
			}
			got = fmt.Appendf(got, "\t%s\n", value)
		}
		if want := testFile(t, f[8]); !bytes.Equal(got, want) || err != nil {
			t.Errorf("%s: %d bytes of %d, error %v", f[0], len(got), len(want), err)
		}
	}
}

func TestJobNamesTheDamagedFile(t *testing.T) {
	head, _ := write[string, string](seqfile.Output{}, "", 1)
	for want, data := range map[string][]byte{
		"a record claims 2147483647 bytes": binary.BigEndian.AppendUint64(head, math.MaxInt32<<32),
		"truncated":                        testFile(t, "text_int_block_gzip.seq")[:2000],
		"not a SequenceFile":               []byte("a,b\n"),
	} {
		path := filepath.Join(t.TempDir(), "bad.seq")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := binarytest.ReadByJob(t, seqfile.Input[seqfile.Raw, seqfile.Raw]{}, path, 300)
		t.Log(err)
		wantError(t, err, path)
		wantError(t, err, want)
	}
}

func TestDump(t *testing.T) {
	var got strings.Builder
	if err := seqfile.Dump(&got, bytes.NewReader(testFile(t, "text_int_block_lz4.seq"))); err != nil || got.String() != string(testFile(t, "text_int.expected.tsv")) {
		t.Errorf("got %.40q, %v", got.String(), err)
	}
	if got := dump(t, pair(struct{}{}, []byte{1, 255})) + dump(t, pair(true, 1e7)) + dump(t, pair(int8(-1), visit{"a", 1, nil})); got !=
		"(null)\t01 ff\ntrue\t1.0E7\n-1\t00 01 61 00 00 00 00 00 00 00 01 00\n" {
		t.Errorf("got %q", got)
	}
}

func dump[K, V any](t *testing.T, r seqfile.Record[K, V]) string {
	data, err := write(seqfile.Output{}, "", 1, r)
	var b strings.Builder
	if err != nil || seqfile.Dump(&b, bytes.NewReader(data)) != nil {
		t.Fatal("cannot dump", r, err)
	}
	return b.String()
}

func TestRoundTripWhateverTheCuts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	records := make([]seqfile.Record[int, string], 120)
	for i := range records {
		records[i] = pair(rng.Int(), strings.Repeat(fmt.Sprint(i, "\x00é"), rng.IntN(2)*rng.IntN(8000)))
	}
	for _, compression := range append([]string{""}, codecs...) {
		for _, o := range []seqfile.Output{{Metadata: map[string]string{"a": "1", "b": "2"}}, {CompressRecords: compression != ""}} {
			records := records
			if compression == "bzip2" { // slow on text this repetitive
				records = records[:4]
			}
			data, err := write(o, compression, 1, records...)
			if again, _ := write(o, compression, 50, records...); err != nil || !bytes.Equal(data, again) {
				t.Fatalf("%q %v: the bytes depend on the writes, or %v", compression, o, err)
			}
			if got, err := read[int, string](data, len(data)/7); err != nil || !reflect.DeepEqual(got, records) {
				t.Errorf("%q %v: read %d records, %v", compression, o, len(got), err)
			}
			empty, _ := write[int, string](o, compression, 1)
			if got, err := read[int, string](empty, 10); len(got) > 0 || err != nil {
				t.Errorf("%q %v: an empty file gives %v, %v", compression, o, got, err)
			}
		}
	}
}

func TestFileAsValue(t *testing.T) {
	filler := pair("", bytes.Repeat([]byte("x"), 200<<10))
	inner, _ := write(seqfile.Output{}, "", 1, filler, filler)
	outer, err := write(seqfile.Output{}, "", 1, pair("inner", inner), filler)
	if got, _ := read[string, []byte](outer, 50<<10); err != nil || len(got) != 2 || !bytes.Equal(got[0].Value, inner) {
		t.Errorf("read %d records, %v", len(got), err)
	}
	_, err = write(seqfile.Output{}, "", 1, filler, pair("inner", inner))
	wantError(t, err, "own sync mark")
}

type visit struct {
	URL  string
	Time int64
	Tags []string
}

func (*visit) JavaClass() string { return "Exchange$Visit" }

func (v *visit) Write(w *writable.Writer) {
	w.UTF(v.URL)
	w.Long(v.Time)
	w.VInt(int32(len(v.Tags)))
	for _, tag := range v.Tags {
		w.Text(tag)
	}
}

func (v *visit) ReadFields(r *writable.Reader) {
	v.URL, v.Time = r.UTF(), r.Long()
	for n := r.VInt(); n > 0 && r.Err() == nil; n-- {
		v.Tags = append(v.Tags, r.Text())
	}
}

func convert[K, V any](o seqfile.Output, in any) (out seqfile.Record[K, V], err error) {
	var data []byte
	switch r := in.(type) {
	case seqfile.Record[int64, float64]:
		data, err = write(o, "", 1, r)
	case seqfile.Record[string, visit]:
		data, err = write(o, "", 1, r)
	case seqfile.Record[uint64, seqfile.Raw]:
		data, err = write(o, "", 1, r)
	}
	if err != nil {
		return out, err
	}
	records, err := read[K, V](data, len(data))
	if err != nil {
		return out, err
	}
	return records[0], nil
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestClasses(t *testing.T) {
	var plain seqfile.Output
	same := func(got any, err error) func(any) {
		return func(want any) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, %v, want %v", got, err, want)
			}
		}
	}
	v := visit{"\x00😀", -1, []string{"a", ""}}
	text := seqfile.Raw{Class: seqfile.Text, Data: "\x02hi"}
	same(convert[uint8, float32](seqfile.Output{KeyClass: seqfile.VIntWritable, ValueClass: seqfile.FloatWritable}, pair(int64(200), 0.5)))(pair(uint8(200), float32(0.5)))
	same(convert[[]byte, visit](plain, pair("k", v)))(pair([]byte("k"), v))
	same(convert[seqfile.Raw, struct{}](plain, pair("hi", v)))(pair(text, struct{}{}))
	same(convert[int, string](seqfile.Output{ValueClass: seqfile.Text}, pair(uint64(1), text)))(pair(1, "hi"))
	if s, ok := text.Payload(); s != "hi" || !ok {
		t.Errorf("Payload = %q, %v", s, ok)
	}

	fails := func(_ any, err error) func(string) { return func(text string) { t.Helper(); wantError(t, err, text) } }
	fails(convert[int8, float64](plain, pair(int64(200), 0.0)))("200 does not fit in int8")
	fails(convert[uint64, float64](plain, pair(int64(-1), 0.0)))("-1 does not fit in uint64")
	fails(convert[int64, float32](plain, pair(int64(1), 0.1)))("DoubleWritable does not match the Go type float32: use a float64")
	fails(convert[int, int](seqfile.Output{KeyClass: seqfile.IntWritable}, pair(int64(1<<31), 0.0)))("2147483648 does not fit in IntWritable")
	fails(convert[int, string](seqfile.Output{ValueClass: seqfile.Text}, pair(uint64(math.MaxUint64), text)))("does not fit in LongWritable")
	fails(convert[int, string](plain, pair(uint64(1), text)))("set ValueClass")
	fails(convert[int, string](seqfile.Output{ValueClass: seqfile.BytesWritable}, pair(uint64(1), text)))("its class is")
	fails(convert[string, string](plain, pair("k", v)))("the value class Exchange$Visit does not match")
	fails(convert[string, []int](plain, pair("k", v)))("[]int matches no Writable")
	fails(convert[string, visit](plain, pair("k", visit{URL: strings.Repeat("x", 65536)})))("at most 65535")
	fails(convert[string, visit](seqfile.Output{CompressRecords: true}, pair("k", v)))("no compression")
}

// A file cut between records cannot be told from a shorter one. Any other cut
// must be an error.
func TestTruncation(t *testing.T) {
	records := []seqfile.Record[string, int32]{pair("a", int32(1)), pair("bb", int32(2))}
	for compression, wantClean := range map[string]int{"": 2, "snappy": 1} {
		data, _ := write(seqfile.Output{}, compression, 1, records...)
		clean := 0
		for n := 1; n < len(data); n++ {
			if _, err := read[string, int32](data[:n], 16); err == nil {
				clean++
			}
		}
		if clean != wantClean {
			t.Errorf("%q: %d cuts went unnoticed, want %d", compression, clean, wantClean)
		}
	}
}

func TestDamage(t *testing.T) {
	data := testFile(t, "text_int_none.seq")
	data[813+10]++
	for _, size := range []int{813, len(data)} {
		_, err := read[string, int32](data, size)
		wantError(t, err, "byte 813: corrupt SequenceFile: a sync mark is wrong")
	}
	_, err := read[string, int32]([]byte("a,b\n"), 10)
	wantError(t, err, "not a SequenceFile")

	bomb, _ := write(seqfile.Output{CompressRecords: true}, "zstd", 1, pair("", make([]byte, binarytest.MaxRecord)))
	_, err = read[string, []byte](bomb, len(bomb))
	wantError(t, err, "expands to more than the limit")
}

func TestHugeClaimIsRefusedCheaply(t *testing.T) {
	head, _ := write[string, string](seqfile.Output{}, "", 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := read[string, string](binary.BigEndian.AppendUint64(bytes.Clone(head), math.MaxInt32<<32), binarytest.Pipe)
	wantError(t, err, "a record claims 2147483647 bytes")
	wantError(t, seqfile.Dump(io.Discard, bytes.NewReader(binary.BigEndian.AppendUint64(head, 1e9<<32))), "truncated")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

// Splitting a file must never lose records in silence.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"text_int_none.seq", "text_int_record_snappy.seq", "text_int_block_lz4.seq", "empty_block_default.seq"} {
		f.Add(testFile(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := read[seqfile.Raw, seqfile.Raw](data, binarytest.Pipe)
		if err != nil {
			return
		}
		for _, r := range whole {
			_, _ = r.Key.AppendText(nil)
		}
		if split, err := read[seqfile.Raw, seqfile.Raw](data, len(data)/3+1); err == nil && len(split) < len(whole) {
			t.Errorf("splits give %d records of %d", len(split), len(whole))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	data, _ := binarytest.Write(seqfile.Output{}, "", 1000, 200_000, func(i int) (string, int) { return fmt.Sprint("key", i), i })
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		r, _ := seqfile.Input[string, int]{}.NewReader(context.Background(), binarytest.Section(data, 0, len(data)))
		for _, err := r.Read(); err == nil; _, err = r.Read() {
			continue
		}
	}
}
