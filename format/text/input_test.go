package text_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type hexText string

func (h *hexText) UnmarshalText(digits []byte) error {
	b, err := hex.AppendDecode(nil, digits)
	*h = hexText(b)
	return err
}

func everySize(content string) (sizes []int64) {
	for n := range len(content) + 1 {
		sizes = append(sizes, int64(n+1))
	}
	return sizes
}

// TestHadoopVectors compares records and offsets with those of Hadoop's
// TextInputFormat.
func TestHadoopVectors(t *testing.T) {
	var vectors []struct {
		Name      string
		File      string  `json:"file_name"`
		Delimiter hexText `json:"delimiter_hex"`
		Input     hexText `json:"input_hex"`
		Records   []struct {
			Offset int64
			Line   hexText `json:"line_hex"`
		}
	}
	data, err := os.ReadFile("testdata/lines.json")
	if err != nil || json.Unmarshal(data, &vectors) != nil || len(vectors) == 0 {
		t.Fatal("cannot read the vectors:", err)
	}
	for _, v := range vectors {
		var want inputtest.Result[string]
		for _, r := range v.Records {
			want.Records, want.Offsets = append(want.Records, string(r.Line)), append(want.Offsets, r.Offset)
		}
		got := inputtest.ReadEveryWay(t, text.Lines{Delimiter: string(v.Delimiter)}, v.File, string(v.Input), everySize(string(v.Input))...)
		if got.Lines = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", v.Name, got, want)
		}
	}
}

// TestLongLines puts each line end across the edges of blocks and splits.
func TestLongLines(t *testing.T) {
	const block = 256 << 10
	want := []string{strings.Repeat("a", 4095), strings.Repeat("b", block-4098), strings.Repeat("5 MB ", 1e6), "", "last"}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, mark := range []string{"", "\ufeff"} {
			got := inputtest.ReadEveryWay(t, text.Lines{}, "a", mark+strings.Join(want, end), 4096, block, 1<<20)
			if !slices.Equal(got.Records, want) || fmt.Sprint(got.Lines, got.Err) != "[1 2 3 4 5] <nil>" {
				t.Errorf("%q, %q: got lines %v, %v", end, mark, got.Lines, got.Err)
			}
		}
	}
}

func TestLinesPerSplit(t *testing.T) {
	path := inputtest.File(t, "a", "\ufeff1\r\n2\n\n4\r5")
	plan, err := inputtest.Plan(text.Lines{PerSplit: 2}, input.Options{}, path, path)
	if err != nil || len(plan.Splits) != 6 {
		t.Fatalf("got %+v, %v, want 6 splits", plan, err)
	}
	if got := inputtest.Read(text.Lines{PerSplit: 2}, input.Options{}, path); fmt.Sprint(got.Records, got.Lines, got.Err) != "[1 2  4 5] [1 2 3 4 5] <nil>" {
		t.Errorf("got %+v", got)
	}
}

type stay struct {
	Nights int
	From   time.Time
}

func TestKeyValues(t *testing.T) {
	plain := inputtest.ReadEveryWay(t, text.KeyValues[string, string]{}, "a", "k\tv\tw\nalone\n\n\tv")
	if got := fmt.Sprintf("%q", plain.Records); got != `[{"k" "v\tw"} {"alone" ""} {"" ""} {"" "v"}]` {
		t.Errorf("got %s, %v", got, plain.Err)
	}
	typed := inputtest.ReadEveryWay(t, text.KeyValues[int, stay]{Separator: "::", SkipBad: true}, "a", "7::2::2024-03-04\r\n\r\n8::2\nx::2::2024-03-04\n::::")
	want := inputtest.Result[text.Pair[int, stay]]{
		Records: []text.Pair[int, stay]{{Key: 7, Value: stay{2, time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)}}}, Offsets: []int64{0}, Lines: []int64{1},
		Rejects: []string{`3: the line has 2 columns separated by "::", but the key and value need 3; set Separator, or read a table with csv.Input`, `4: column key has "x": it is not a number`},
	}
	if !reflect.DeepEqual(typed, want) {
		t.Errorf("got %+v", typed)
	}
}

func TestWholeFiles(t *testing.T) {
	a, b := inputtest.File(t, "a", "\ufeffone\r\ntwo"), inputtest.File(t, "b", "")
	got := inputtest.Read(text.WholeFiles{}, input.Options{SplitSize: 2}, a, b)
	if want := []text.File{{Path: a, Content: "\ufeffone\r\ntwo"}, {Path: b}}; got.Err != nil || !slices.Equal(got.Records, want) {
		t.Errorf("got %+v", got)
	}
	got = inputtest.Read(text.WholeFiles{}, input.Options{MaxRecord: 10}, a)
	if !strings.Contains(fmt.Sprint(got.Err), "the file is larger than the limit of 10 bytes") {
		t.Errorf("got error %v", got.Err)
	}
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// FuzzInput compares lines, delimited records, Split and Words with the standard
// library, and checks that escaped pairs read back as they were written.
func FuzzInput(f *testing.F) {
	f.Add("a\r\n\rb\n\nc", "\n\n")
	f.Add("\ufeffaaabaaaa\\x\t", "aa")
	f.Add(strings.Repeat("a_b\tc|+|+|\r", 30), "|+|")
	f.Fuzz(func(t *testing.T, content, delimiter string) {
		checkSplit(t, content)
		inputtest.ReadEveryWay(t, text.KeyValues[string, stay]{Separator: delimiter, Escape: true, SkipBad: true}, "a", content, 1<<20)
		if written, err := inputtest.Write(text.Output{Separator: delimiter, Escape: true}, []string{"k" + content}, []string{content}); err == nil {
			got := inputtest.ReadEveryWay(t, text.KeyValues[string, string]{Separator: delimiter, Escape: true}, "a", written, 1<<20)
			if want := []text.Pair[string, string]{{Key: "k" + content, Value: content}}; !slices.Equal(got.Records, want) {
				t.Fatalf("%q reads as %q, %v", written, got.Records, got.Err)
			}
		}
		got := inputtest.ReadEveryWay(t, text.Lines{Delimiter: delimiter}, "a", content, 2, 13)
		if input.IsUTF16(content) || compress.Detect("", []byte(content)) != nil || strings.Contains(fmt.Sprint(got.Err), "not text") {
			return
		}
		content = strings.TrimPrefix(content, "\ufeff")
		want := lineEnd.Split(content, -1)
		if delimiter != "" {
			want = strings.Split(content, delimiter)
		}
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		if got.Err != nil || !slices.Equal(got.Records, want) {
			t.Fatalf("got %q, %v, want %q", got.Records, got.Err, want)
		}
	})
}
