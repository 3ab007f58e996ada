package text_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/format/text"
)

// outputLine formats a pair as a new key and as a repeated one, which must agree.
func outputLine[K, V any](o text.Output, key K, value V) string {
	e, err := o.NewEncoder(&key, &value)
	if err != nil {
		return "refused: " + err.Error()
	}
	var results [3]string
	for i := range results {
		b, err := e.Append([]byte("|"), i > 0)
		if results[i] = string(b[1:]); err != nil {
			results[i] += "failed: " + err.Error()
		}
		if results[i] != results[0] {
			return "differs for a repeated key: " + results[i]
		}
	}
	return results[0]
}

type outputPair struct{ A, B string }

func TestOutputLines(t *testing.T) {
	type none = struct{}
	type stamped struct {
		time.Time
		N int
	}
	type nested struct {
		In   outputPair
		Tags []string
		Map  map[string]int
		Ptr  *int
		Skip int `text:"-"`
	}
	var tab text.Output
	noon := time.Date(2016, 9, 21, 12, 0, 0, 5e8, time.FixedZone("", 3600))
	for _, c := range []struct{ got, want string }{
		{outputLine(tab, "word", 12), "word\t12\n"},
		{outputLine(tab, "", ""), "\t\n"},
		{outputLine(tab, int8(-3), uint64(math.MaxUint64)), "-3\t18446744073709551615\n"},
		{outputLine(tab, 1e7, float32(0.1)), "10000000\t0.1\n"},
		{outputLine(tab, math.Inf(-1), 1e-9), "-Infinity\t1e-09\n"},
		{outputLine(tab, true, []byte("\x00\xff")), "true\t\x00\xff\n"},
		{outputLine(tab, "a\tb", none{}), "a\tb\n"},
		{outputLine(tab, none{}, "a\tb"), "a\tb\n"},
		{outputLine(tab, none{}, none{}), ""},
		{outputLine(tab, noon, netip.MustParseAddr("::1")), "2016-09-21T12:00:00.5+01:00\t::1\n"},
		{outputLine(tab, none{}, stamped{noon, 7}), "2016-09-21T12:00:00.5+01:00\t7\n"},
		{outputLine(tab, 1, nested{outputPair{"a", ""}, []string{"<a,b>", "\t"}, map[string]int{"b": 1, "a": 2}, nil, 9}),
			"1\ta\t\t[\"<a,b>\",\"\\t\"]\t{\"a\":2,\"b\":1}\tnull\n"},
		{outputLine(text.Output{OmitKey: true}, "k\n", "v"), "v\n"},
		{outputLine(text.Output{Separator: ","}, "a\tb", "c,d"), "a\tb,c,d\n"},
		{outputLine(text.Output{Separator: "::"}, "a:b", outputPair{":c", "d:"}), "a:b:::c::d:\n"},
		{outputLine(text.Output{Escape: true}, "a\tb", "c\\\r\n"), `a\tb` + "\t" + `c\\\r\n` + "\n"},
		{outputLine(text.Output{Escape: true, Separator: "-"}, -1, "a-b"), `\x2d1-a\x2db` + "\n"},
		{outputLine(text.Output{Escape: true, Separator: "│"}, "─", "│"), `─│\xe2\x94\x82` + "\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestOutputNeverShifts(t *testing.T) {
	var tab text.Output
	for _, c := range []struct{ got, want string }{
		{outputLine(tab, "a\tb", 1), `failed: key ("a\tb") holds the separator "\t", which would shift the columns: set Escape`},
		{outputLine(tab, 1, outputPair{"a", "b\tc"}), `failed: outputPair.B ("b\tc") holds the separator`},
		{outputLine(tab, 1, "a\nb"), `failed: value ("a\nb") holds a line break`},
		{outputLine(tab, 1, []byte("a\r")), `failed: value ("a\r") holds a line break`},
		{outputLine(text.Output{Separator: "::"}, "a:", "b"), `failed: key ("a:") holds the separator`},
		{outputLine(text.Output{Separator: "-"}, -1, "b"), `failed: key ("-1") holds the separator`},
		{outputLine(text.Output{Separator: ","}, 1, []int{1, 2}), `failed: value ("[1,2]") holds the separator`},
		{outputLine(tab, 1, []float64{math.NaN()}), "failed: writing value: "},
		{outputLine(tab, 1, struct{ hidden int }{1}), "refused: value.hidden is unexported"},
		{outputLine(tab, 1, []struct{ hidden int }{{1}}), "refused: value.hidden is unexported"},
		{outputLine(tab, 1, map[bool]int{}), "refused: value has keys of type bool"},
		{outputLine(tab, 1, make(chan int)), "refused: value holds a chan int"},
		{outputLine(text.Output{Separator: "\n"}, 1, 1), "refused: text.Output: the separator"},
		{outputLine(text.Output{Separator: "t", Escape: true}, 1, 1), "refused: text.Output: the separator"},
	} {
		if !strings.HasPrefix(c.got, c.want) {
			t.Errorf("got %q, want %q...", c.got, c.want)
		}
	}
}

func TestOutputForgetsTheKey(t *testing.T) {
	var key string
	var value int
	e, _ := text.Output{}.NewEncoder(&key, &value)
	var got []byte
	for i, k := range strings.Split("aaabbc", "") {
		same := k == key
		key, value = k, i
		got, _ = e.Append(got, same)
	}
	if want := "a\t0\na\t1\na\t2\nb\t3\nb\t4\nc\t5\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutputCompresses(t *testing.T) {
	e, _ := text.Output{}.NewEncoder(new(string), new(string))
	if ext, err := e.Extension("gzip"); ext != ".gz" || err != nil {
		t.Errorf("Extension = %q, %v", ext, err)
	}
	if _, err := e.Extension("rar"); err == nil {
		t.Error("an unknown compression was accepted")
	}
	var buf bytes.Buffer
	f, err := e.NewFile(&buf, "gzip")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(f, "a\tb\n"); err != nil || f.Close() != nil {
		t.Fatal("cannot write", err)
	}
	r, err := gzip.NewReader(&buf)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); string(got) != "a\tb\n" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func benchmarkOutput[K, V any](b *testing.B, o text.Output, key K, value V, sameKey bool) {
	e, _ := o.NewEncoder(&key, &value)
	buf := make([]byte, 0, 1024)
	for b.Loop() {
		buf, _ = e.Append(buf[:0], sameKey)
	}
	b.SetBytes(int64(len(buf)))
}

func BenchmarkOutput(b *testing.B) {
	b.Run("line", func(b *testing.B) { benchmarkOutput(b, text.Output{OmitKey: true}, 1950, "1950,50,10", true) })
	b.Run("count", func(b *testing.B) { benchmarkOutput(b, text.Output{}, "youngest", 1234, false) })
	b.Run("row", func(b *testing.B) {
		s := strings.Repeat("x", 45)
		benchmarkOutput(b, text.Output{}, "India", struct{ A, B, C string }{s, s, s}, true)
	})
}
