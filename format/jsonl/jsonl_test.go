package jsonl_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type event struct {
	ID       int64 `json:"id"`
	UserName string
	Score    *float64
	At       time.Time
	Items    []struct{ N uint8 }
}

func TestSpellings(t *testing.T) {
	want := event{ID: 9007199254740993, UserName: "é\"😀", At: time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC), Items: []struct{ N uint8 }{{1}, {2}}}
	lines := []string{
		`{"id":9007199254740993,"UserName":"é\"😀","Score":null,"At":"2024-03-04T00:00:00Z","Items":[{"N":1},{"N":2}]}`,
		` { "items" : [ {"n":1.0} , {"n":"2"} ], "at":"2024-03-04", "user_name":"\u00e9\"\ud83d\ude00", "id":"9007199254740993", "score":"" } `,
		`{"id":9.007199254740993e15,"ID":1,"_id":{"a":[1,"}",NaN]},"username":"é\u0022😀","At":"4 Mar 2024","Items":[{"N":1,"x":{}},{"N":2}]}`,
	}
	got := inputtest.ReadEveryWay(t, jsonl.Input[event]{}, "a.jsonl", "\ufeff"+strings.Join(lines, "\r\n \n"))
	if !reflect.DeepEqual(got.Records, []event{want, want, want}) || fmt.Sprint(got.Lines, got.Err) != "[1 3 5] <nil>" {
		t.Errorf("got %+v", got)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":1.5}`:                          `a.jsonl:2: column id has "1.5": it is not a whole number`,
		`{"id":9223372036854775808}`:          "out of range",
		`{"items":[{},{"n":256}]}`:            `column Items.1.N has "256": it does not fit in uint8`,
		`{"items":3}`:                         "it is not an array",
		`{"username":{}}`:                     "it is not a single value",
		`{"at":"03/04/2024"}`:                 "the day or the month could come first",
		`{"id":1,}`:                           `invalid JSON at byte 9 of the line: expected a name in double quotes, found "}"`,
		`{"id":1} {"id":2}`:                   "expected the end of the line",
		`{"other":tru}`:                       "expected a value",
		`{"username":"\x"}`:                   "expected a valid escape",
		`{`:                                   "each record must be on one line",
		`[{"id":1}]`:                          "this is a JSON array",
		`[`:                                   "this is a JSON array",
		`null`:                                "the record is null",
		`7`:                                   "it is not an object",
		`{"x":` + strings.Repeat("[", 100000): "nested more than 1000 deep",
	} {
		content := "{}\n" + line + "\n{}"
		got := inputtest.ReadEveryWay(t, jsonl.Input[event]{}, "a.jsonl", content, 4+int64(len(line))/3)
		if got.Err == nil || !strings.Contains(got.Err.Error(), want) {
			t.Errorf("%.40s: got error %v, want %s", line, got.Err, want)
		}
		got = inputtest.ReadEveryWay(t, jsonl.Input[event]{SkipBad: true}, "a.jsonl", content, 4+int64(len(line))/3)
		if fmt.Sprint(got.Lines, len(got.Rejects), got.Err) != "[1 3] 1 <nil>" {
			t.Errorf("%.40s, skipping: got %+v", line, got)
		}
	}
}

func TestTypesRefused(t *testing.T) {
	_, unexported := jsonl.Input[struct{ a int }]{}.Layout()
	_, channel := jsonl.Input[struct{ C []chan int }]{}.Layout()
	for want, err := range map[string]error{".a is unexported": unexported, ".C is a chan": channel} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
}

type Base struct{ Shared int16 }

type tree struct {
	Name     string
	Children []tree
}

type everything struct {
	Base
	S      string `json:"s,omitempty"`
	I      int64
	U      uint64 `json:",omitzero"`
	F      float64
	F32    float32
	B      bool
	P      *string
	Bytes  []byte
	Lists  [][]int8
	Array  [2]int
	Map    map[string][]string `json:",omitempty"`
	IntMap map[int]bool
	Quoted struct {
		N int `json:",string"`
	}
	Embedded struct{ *Base }
}

func standard(t interface{ Fatal(...any) }, v any) string {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	if e.SetEscapeHTML(false); e.Encode(v) != nil {
		t.Fatal("encoding/json failed")
	}
	return strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029").Replace(b.String())
}

func sameAsStandard[T any](t *testing.T, values ...T) {
	t.Helper()
	var lines string
	want := make([]T, len(values))
	for i, v := range values {
		line := standard(t, v)
		if err := json.Unmarshal([]byte(line), &want[i]); err != nil {
			t.Fatal(err)
		}
		lines += line
	}
	written, err := inputtest.Write(jsonl.Output{}, make([]struct{}, len(values)), values)
	if written = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029").Replace(written); written != lines {
		t.Fatalf("wrote %s, %v\nwant  %s", written, err, lines)
	}
	if got := inputtest.ReadEveryWay(t, jsonl.Input[T]{}, "a", lines, 4000); !reflect.DeepEqual(got.Records, want) {
		t.Fatalf("read %+v\nwant %+v", got, want)
	}
}

func TestSameAsEncodingJSON(t *testing.T) {
	values := make([]everything, 200)
	for seed := range values {
		values[seed] = rapid.Make[everything]().Example(seed)
	}
	sameAsStandard(t, values...)
	sameAsStandard(t, tree{"a", []tree{{"b", []tree{{"c", nil}, {"d", []tree{}}}}, {"e", nil}}}, tree{"f", make([]tree, 500)})
	sameAsStandard(t, struct {
		IP  netip.Addr
		Raw json.RawMessage
		At  *time.Time
	}{netip.MustParseAddr("::1"), json.RawMessage(`{"a":[1]}`), new(time.Unix(1e9, 5).UTC())})
}

func TestOutput(t *testing.T) {
	type visit struct {
		IP   string `json:"ip"`
		Year int
	}
	for want, out := range map[string]jsonl.Output{
		`{"ip":"<a>","Year":7,"value":9223372036854775807}`: {},
		`{"a":"<a>","b":7,"c":9223372036854775807}`:         {Names: []string{"a", "b", "c"}},
		`9223372036854775807`:                               {OmitKey: true},
	} {
		if got, err := inputtest.Write(out, []visit{{"<a>", 7}}, []int64{math.MaxInt64}); got != want+"\n" {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	_, text := inputtest.Write(jsonl.Output{}, []string{"caf\xe9"}, []int{1})
	_, nan := inputtest.Write(jsonl.Output{}, []int{1}, []float64{math.NaN()})
	_, twice := inputtest.Write(jsonl.Output{}, []visit{{}}, []visit{{}})
	for want, err := range map[string]error{"is not UTF-8": text, "cannot hold the number NaN": nan, "are both the column": twice} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
}

// FuzzInput checks that no line panics, that what encoding/json accepts is read
// the same, and that what it refuses for its structure is refused.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{
		`{"a":["x","\ud83d\ude00\ud800\n"],"b":null}`, `{"id":-1e2,"Items":[{"N":1}],"At":"2024-01-02"}`,
		`{"Name":"a","Children":[{"Children":[]}]}`, `{"Lists":[[1],[]],"Map":{"\u0061":[""]},"P":"\\"}`, `{"a":[tru`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		inputtest.ReadEveryWay(t, jsonl.Input[struct {
			everything
			tree
			Event event `json:"e"`
		}]{SkipBad: true}, "a", line+"\n"+line, 1<<20)
		columns := inputtest.ReadEveryWay(t, jsonl.Input[struct{ A string }]{}, "a", line, 1<<20)
		lenient := strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' || r == 'N' || r == 'I' })
		if len(columns.Records) > 0 && !lenient && !json.Valid([]byte(line)) {
			t.Fatal("invalid JSON was accepted")
		}
		got := inputtest.ReadEveryWay(t, jsonl.Input[map[string][]string]{}, "a", line, 9)
		var want map[string][]string
		if json.Unmarshal([]byte(line), &want) != nil || want == nil || strings.ContainsAny(line, "\r\n") || !utf8.ValidString(line) {
			return
		}
		if len(got.Records) != 1 || !reflect.DeepEqual(got.Records[0], want) {
			t.Fatalf("got %+v, want %q", got, want)
		}
	})
}

func BenchmarkInput(b *testing.B) {
	type row struct {
		Country string
		Cents   int64
	}
	r := rand.New(rand.NewPCG(1, 2))
	inputtest.Benchmark(b, jsonl.Input[row]{}, "", func(n int) string {
		return fmt.Sprintf(`{"id":%d,"day":"2020-01-02","country":%q,"customer":"C%d","product":"some-thing","quantity":%d,"cents":%d,"note":%q}`+"\n",
			n, "Netherlands"[r.IntN(8):], r.IntN(1e8), r.IntN(20), r.IntN(50000), "a note of some five or six words"[r.IntN(16):])
	}, func([]row) {})
}
