package csv_test

import (
	stdcsv "encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type sale struct {
	ShopName string
	Amount   float64
	Count    int `csv:"n"`
	Day      time.Time
}

const clean = "shop_name,amount,n,day\n\"Zoë, \"\"Z\"\"\",1234.5,1200,2024-03-04\n5\" disk,-2,3,2024-12-25\n"

var sales = []sale{
	{`Zoë, "Z"`, 1234.5, 1200, time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)},
	{`5" disk`, -2, 3, time.Date(2024, 12, 25, 0, 0, 0, 0, time.UTC)},
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	utf16be, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	_, body, _ := strings.Cut(clean, "\n")
	for name, c := range map[string]struct {
		in      csv.Input[sale]
		content string
	}{
		"clean":             {content: clean},
		"BOM":               {content: "\ufeff" + clean},
		"UTF-16":            {content: utf16},
		"UTF-16 big-endian": {content: utf16be},
		"CRLF":              {content: edit("\n", "\r\n")},
		"CR":                {content: edit("\n", "\r")},
		"no final newline":  {content: strings.TrimSpace(clean)},
		"blank rows":        {content: "\n" + edit("\n", "\n\n  \n,,,\n")},
		"semicolons":        {content: edit(", ", ", ", ",", ";")},
		"tabs":              {content: edit(", ", ", ", ",", "\t")},
		"sep line":          {content: "sep=:\r\n" + edit(", ", ", ", ",", ":")},
		"padded":            {content: edit(", ", ", ", ",", ", ")},
		"header spelling":   {content: edit("shop_name,amount", " Shop Name ,AMOUNT")},
		"title":             {content: "Sales,,,\n# by shop\n\n" + clean},
		"long title":        {content: strings.Repeat("x", 9000) + "\n" + clean},
		"extra column":      {content: edit("\n", ",\n")},
		"number spelling":   {content: edit("1234.5", `"1,234.5"`, "1200", "1.2e3", "-2,3", "\u22122, 3.0 ")},
		"date spelling":     {content: edit("2024-03-04", "4 Mar 2024", "2024-12-25", "2024/12/25")},
		"decimal comma":     {csv.Input[sale]{Decimal: ','}, edit("1234.5", `"1.234,5"`, "1200", "1.200")},
		"day first":         {csv.Input[sale]{TimeLayout: "2/1/2006"}, edit("2024-03-04", "04/03/2024", "2024-12-25", "25/12/2024")},
		"no header":         {csv.Input[sale]{NoHeader: true}, body},
		"given header":      {csv.Input[sale]{Header: []string{"shopname", "amount", "n", "day", "x"}}, strings.ReplaceAll(body, "\n", ",x\n")},
		"skipped lines":     {csv.Input[sale]{SkipLines: 2}, "a,b,c,d,e\r\n\"\n" + clean},
	} {
		got := inputtest.ReadEveryWay(t, c.in, "a.csv", c.content)
		if got.Err != nil || !reflect.DeepEqual(got.Records, sales) {
			t.Errorf("%s: got %v, %v", name, got.Records, got.Err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for content, want := range map[string]string{
		edit("amount", "total"):                  `a.csv: there is no column "Amount" among ["shop_name" "total" "n" "day"]`,
		edit("day\n", "day,DAY\n"):               `the column "Day" twice`,
		edit("-2", "two"):                        `a.csv:3: column Amount has "two": it is not a number`,
		edit("-2", ""):                           `a.csv:3: column Amount has "": it is empty`,
		edit(",-2", `,"2,5"`):                    "set the decimal mark (Decimal)",
		edit("1200", `"1,200"`):                  "set the decimal mark (Decimal)",
		edit("1200", "15.000"):                   "set the decimal mark (Decimal)",
		edit(",-2", ",2,5"):                      "a.csv:3: the row has 5 fields, but the file has 4 columns",
		edit("-2,", ""):                          "a.csv:3: the row has 3 fields",
		edit("2024-03-04", "03/04/2024"):         `a.csv:2: column Day has "03/04/2024": the day or the month could come first`,
		edit(`5" disk`, `"5" disk`):              "a.csv:3: text follows a closing quote",
		edit(`5" disk`, `"5 disk`):               "a.csv:3: a quote is opened and never closed",
		edit("Zoë", "a\nb\r\nc", "-2", "2x"):     "a.csv:5: column Amount",
		"a,b,c,d\nshop_name,amount,n,day\n1,2\n": `there is no column "ShopName"`, // a full row is no title
	} {
		got := inputtest.ReadEveryWay(t, csv.Input[sale]{}, "a.csv", content)
		if got.Err == nil || !strings.Contains(got.Err.Error(), want) {
			t.Errorf("%q: got error %v, want %s", content, got.Err, want)
		}
	}
}

func TestSeparatorWithNoHeader(t *testing.T) {
	for content, want := range map[string]string{
		"Paris;1,5": "[] a.csv: the fields of the first row could be separated by ',' or by ';'; set Separator",
		"Paris;1":   "[{Paris 1}] <nil>",
		`"a;b",1`:   "[{a;b 1}] <nil>",
		`1,"a;b"`:   "[{1 a;b}] <nil>",
	} {
		got := inputtest.ReadEveryWay(t, csv.Input[struct{ A, B string }]{NoHeader: true}, "a.csv", content)
		if got := fmt.Sprint(got.Records, got.Err); got != want {
			t.Errorf("%s: got %s, want %s", content, got, want)
		}
	}
}

func TestSkipBad(t *testing.T) {
	got := inputtest.ReadEveryWay(t, csv.Input[struct{ A, B int }]{SkipBad: true}, "a.csv", "a,b\n1,2\nx,2\n3\n\"4\"x,5\n6,7\n")
	if fmt.Sprint(got.Records, got.Lines, got.Err) != "[{1 2} {6 7}] [2 6] <nil>" || len(got.Rejects) != 3 ||
		got.Rejects[0] != `3: column A has "x": it is not a number` || got.Rejects[1][0] != '4' || got.Rejects[2][0] != '5' {
		t.Errorf("got %+v", got)
	}
}

func TestEachFileHasItsOwnHeader(t *testing.T) {
	got := inputtest.Read(csv.Input[map[string]string]{}, input.Options{},
		inputtest.File(t, "a.csv", "a,b\n1,\n"), inputtest.File(t, "empty.csv", ""), inputtest.File(t, "b.tsv", "b\ta\n\"3\"\t4,5\n"))
	if fmt.Sprint(got.Records, got.Err) != "[map[a:1 b:] map[a:4,5 b:3]] <nil>" {
		t.Errorf("got %+v", got)
	}
}

func TestNoQuotes(t *testing.T) {
	got := inputtest.ReadEveryWay(t, csv.Input[[]string]{NoQuotes: true}, "a.tsv", "a\tb\n\"x\t\"y\" z\n\"\t\n")
	if want := [][]string{{`"x`, `"y" z`}, {`"`, ""}}; !reflect.DeepEqual(got.Records, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTypesRefused(t *testing.T) {
	_, unexported := csv.Input[struct{ a int }]{}.Layout()
	_, channel := csv.Input[struct{ C chan int }]{}.Layout()
	_, scalar := csv.Input[int]{}.Layout()
	_, separator := csv.Input[sale]{Separator: '"'}.Layout()
	for want, err := range map[string]error{".a is unexported": unexported, ".C holds a chan": channel, "use a struct": scalar, "cannot be a separator": separator} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
}

// TestQuotedLineBreaks uses fields that look like rows, and long stretches
// with no quote, which is where guessing at a split's start would go wrong.
func TestQuotedLineBreaks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, field := range map[string]func() string{
		"dense":       func() string { return []string{"a", "", "\n", `"`, ",", "x\n1,2\n", `","`, "\",\n\""}[r.IntN(8)] },
		"only quotes": func() string { return strings.Repeat("\n", r.IntN(2)) + "\n" },
		"huge": func() string {
			if r.IntN(20000) == 0 {
				return strings.Repeat("1,2\n", 400_000)
			}
			return "plain"
		},
	} {
		want := make([][]string, 30_000)
		for i := range want {
			want[i] = []string{field(), "k" + field()}
		}
		var b strings.Builder
		if err := stdcsv.NewWriter(&b).WriteAll(append([][]string{{"a", "b"}}, want...)); err != nil {
			t.Fatal(err)
		}
		got := inputtest.ReadEveryWay(t, csv.Input[[]string]{}, "a.csv", b.String(), 9973, 1<<20)
		if got.Err != nil || !reflect.DeepEqual(got.Records, want) {
			t.Errorf("%s: got %d rows, %v", name, len(got.Records), got.Err)
		}
	}
}

func TestUnclosedQuoteIsRefusedAtTheLimit(t *testing.T) {
	path := inputtest.File(t, "a.csv", "a,b\n1,2\n\"3,4\n"+strings.Repeat("5,6\n", 1<<20))
	for _, size := range []int64{1 << 16, 1 << 30} {
		got := inputtest.Read(csv.Input[[]string]{}, input.Options{SplitSize: size, MaxRecord: 1 << 20}, path)
		if got.Err == nil || !strings.Contains(got.Err.Error(), "a.csv:3: the record is longer than the limit of 1 MiB") {
			t.Errorf("split size %d: got error %v", size, got.Err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	type value struct {
		Text   string
		Client struct{ IP netip.Addr }
		Big    uint64
		Maybe  *float64
		Tags   []string
		At     time.Time
		OK     bool
	}
	type row struct {
		Key string
		value
		Absent int `csv:",optional"`
	}
	half := 0.5
	full := value{Text: "a,\"b\"\r\n", Big: 1<<64 - 1, Maybe: &half, Tags: []string{"a,b", "c"}, At: time.Unix(1e9, 5).UTC(), OK: true}
	full.Client.IP = netip.MustParseAddr("10.0.0.1")
	for _, separator := range []byte{0, '\t', ';', '.'} {
		content, err := inputtest.Write(csv.Output{Separator: separator}, []string{" k", ""}, []value{full, {}})
		got := inputtest.ReadEveryWay(t, csv.Input[row]{Separator: separator}, "a", content)
		if want := []row{{Key: " k", value: full}, {}}; err != nil || !reflect.DeepEqual(got.Records, want) {
			t.Errorf("%q, %v: got %+v", content, err, got)
		}
	}
}

func TestOutput(t *testing.T) {
	for want, out := range map[string]csv.Output{
		"key,value\n\"a,b\",-1\n=1,2\n": {},
		"w\tn\na,b\t-1\n'=1\t2\n":       {Separator: '\t', Header: []string{"w", "n"}, Spreadsheet: true},
		"-1\n2\n":                       {NoHeader: true, OmitKey: true},
	} {
		if got, err := inputtest.Write(out, []string{"a,b", "=1"}, []int{-1, 2}); got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	if _, err := inputtest.Write(csv.Output{Header: []string{"a"}}, []int{1}, []int{1}); err == nil {
		t.Error("one name was accepted for two columns")
	}
}

// FuzzInput checks that splitting changes nothing, that the indexed path agrees
// with the plain one, and that both agree with encoding/csv on valid text.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{"1,2\n", "\"a\nb\",\"\"\"\"\r\n,x", "a\"b,\"c\"d\n\"e\" ,f\n\"", "\"\n\",\"\n\"\n\"\n", "# \"x\n\"a\\\"\n#\",b\\\r\nc\n1\n\xe9,\\", "1,2,\n3,,\n4\n",
		",\n \r\r\n1,2,3"} {
		f.Add(seed)
		f.Add(strings.Repeat(seed+"\n", 20))
	}
	f.Fuzz(func(t *testing.T, body string) {
		body = "a,b\n" + body
		for _, in := range []csv.Input[[]string]{{Comment: '#'}, {Escape: '\\'}, {PadRows: true}, {Encoding: "latin1", Comment: '#', Escape: '\\', PadRows: true}} {
			in.Separator, in.SkipBad, in.SkipLines = ',', true, -1
			for _, row := range inputtest.ReadEveryWay(t, in, "a", body, 5, 67).Records {
				if len(row) != 2 {
					t.Fatalf("%+v: row %q does not have 2 fields", in, row)
				}
			}
		}
		got := inputtest.ReadEveryWay(t, csv.Input[[]string]{Separator: ',', SkipBad: true}, "a", body, 5, 67)
		// With no names, rows may have any width, and all take the plain path.
		var want [][]string
		for _, row := range inputtest.ReadEveryWay(t, csv.Input[[]string]{Separator: ',', SkipBad: true, NoHeader: true}, "a", body, 11).Records[1:] {
			if len(row) == 2 {
				want = append(want, row)
			} else if len(row) == 3 && strings.TrimSpace(row[2]) == "" {
				return // the header may make this a trailing separator
			}
		}
		if got.Err != nil || !reflect.DeepEqual(got.Records, want) {
			t.Fatalf("got %q, %v, want %q", got.Records, got.Err, want)
		}
		std, err := stdcsv.NewReader(strings.NewReader(body)).ReadAll()
		if err != nil || strings.Contains(body, "\r") {
			return
		}
		filled := func(rows [][]string) (out [][]string) {
			for _, row := range rows {
				if strings.Trim(row[0]+row[1], " \t") != "" {
					out = append(out, row)
				}
			}
			return out
		}
		if !reflect.DeepEqual(filled(got.Records), filled(std[1:])) {
			t.Fatalf("got %q, encoding/csv has %q", got.Records, std[1:])
		}
	})
}

// FuzzHeader checks that any start of a file gives one result at every split size.
func FuzzHeader(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2", "sep=;\rT\n\n a; b\n1; \"2\n\"", "\xff\xfea\x00", "\"a\"\t\"b\r\n", "t,,\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		inputtest.ReadEveryWay(t, csv.Input[struct{ A, B string }]{SkipBad: true}, "a", content, 3)
		inputtest.ReadEveryWay(t, csv.Input[map[string]string]{SkipBad: true, SkipLines: len(content) % 2}, "a", content, 3)
	})
}

func FuzzOutput(f *testing.F) {
	f.Add("", "")
	f.Add(" ", "\t")
	f.Add("\"a,", "\r\n")
	f.Fuzz(func(t *testing.T, key, value string) {
		content, err := inputtest.Write(csv.Output{}, []string{key}, []string{value})
		got := inputtest.ReadEveryWay(t, csv.Input[[]string]{}, "a.csv", content, 4)
		if err != nil || !reflect.DeepEqual(got.Records, [][]string{{key, value}}) {
			t.Fatalf("%q, %v: got %+v", content, err, got)
		}
	})
}

func BenchmarkInput(b *testing.B) {
	type row struct {
		Country string
		Cents   int64
	}
	for name, notes := range map[string][]string{
		"plain":  {"one two three", "some more words of text"},
		"quoted": append(strings.Split(strings.Repeat("one two three,some more words of text,", 7), ","), `"a,b, and c"`),
	} {
		b.Run(name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 2))
			inputtest.Benchmark(b, csv.Input[row]{}, "id,day,country,customer,product,quantity,cents,note\n", func(n int) string {
				return fmt.Sprintf("%d,2020-01-02,%s,C%d,some-thing,%d,%d,%s\n", n, "Netherlands"[r.IntN(8):], r.IntN(1e8), r.IntN(20), r.IntN(50000), notes[r.IntN(len(notes))])
			}, func([]row) {})
		})
	}
}
