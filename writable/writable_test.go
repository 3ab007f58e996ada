package writable_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/writable"
)

// Hadoop 3.4.2 wrote the vectors.
func TestHadoopVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/writable.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")[1:] {
		f := strings.Split(line, "\t")
		n, _ := strconv.ParseInt(f[1], 10, 64)
		x, _ := strconv.ParseFloat(f[1], 64)
		raw, _ := hex.DecodeString(f[1])
		encoded, _ := hex.DecodeString(f[2])
		var w writable.Writer
		var r writable.Reader
		r.Reset(string(encoded))
		var got any
		switch f[0] {
		case "VIntWritable":
			w.VInt(int32(n))
			got = r.VInt()
		case "VLongWritable":
			w.VLong(n)
			got = r.VLong()
		case "ByteWritable":
			w.Byte(int8(n))
			got = r.Byte()
		case "ShortWritable":
			w.Short(int16(n))
			got = r.Short()
		case "IntWritable":
			w.Int(int32(n))
			got = r.Int()
		case "LongWritable":
			w.Long(n)
			got = r.Long()
		case "BooleanWritable":
			w.Bool(f[1] == "true")
			got = r.Bool()
		case "FloatWritable":
			w.Float(float32(x))
			got = string(textconv.AppendJavaFloat(nil, float64(r.Float()), 32))
		case "DoubleWritable":
			w.Double(x)
			got = string(textconv.AppendJavaFloat(nil, r.Double(), 64))
		case "Text":
			w.Text(string(raw))
			got = hex.EncodeToString([]byte(r.Text()))
		case "writeUTF":
			w.UTF(string(raw))
			got = hex.EncodeToString([]byte(r.UTF()))
		case "BytesWritable":
			w.Bytes(raw)
			got = hex.EncodeToString(r.Bytes())
		case "NullWritable":
			got = f[1]
		}
		if b, err := w.Result(); hex.EncodeToString(b) != f[2] || err != nil {
			t.Errorf("%.80s: wrote %x, %v", line, b, err)
		}
		if fmt.Sprint(got) != f[1] || r.Err() != nil || r.Len() > 0 {
			t.Errorf("%.80s: read %v, %v", line, got, r.Err())
		}
	}
}

func TestFirstErrorStays(t *testing.T) {
	var r writable.Reader
	r.Reset("\x05abc")
	if s, n := r.Text(), r.Byte(); s != "" || n != 0 || !errors.Is(r.Err(), writable.ErrShort) {
		t.Errorf("read %q, %d, %v", s, n, r.Err())
	}
	r.Reset("\x00\x03\xed\xa0\xbd")
	if s := r.UTF(); r.Err() == nil {
		t.Errorf("half a surrogate pair read as %q", s)
	}
	var w writable.Writer
	w.UTF("\xff")
	w.UTF("fine")
	if _, err := w.Result(); err == nil {
		t.Error("invalid UTF-8 was written")
	}
}

func FuzzReader(f *testing.F) {
	f.Add("\x00\x08\xc0\x80\xed\xa0\xbd\xed\xb8\x80\x87\x70\x02hi")
	f.Fuzz(func(t *testing.T, data string) {
		var r writable.Reader
		r.Reset(data)
		s, n, text := r.UTF(), r.VLong(), r.Text()
		var w writable.Writer
		w.UTF(s)
		w.VLong(n)
		w.Text(text)
		b, err := w.Result()
		if err != nil && len(s) < 1<<15 {
			t.Fatal(err)
		}
		if r.Reset(string(b)); err == nil && (r.UTF() != s || r.VLong() != n || r.Text() != text) {
			t.Errorf("%q, %d, %q do not survive", s, n, text)
		}
	})
}
