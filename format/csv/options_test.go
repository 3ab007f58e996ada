package csv_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type rowInput = csv.Input[[]string]

func TestDialectOptions(t *testing.T) {
	for _, test := range []struct {
		in                rowInput
		content, expected string
	}{
		{rowInput{Encoding: "latin1"}, "a,b\nS\xe3o,\x80\n", `[["São" "€"]]`},
		{rowInput{Encoding: "IBM437"}, "a,b\n\x82,x\n", `[["é" "x"]]`},
		{rowInput{Encoding: "utf-16be"}, "\x00a\x00\n\x00\xe9", `[["é"]]`},
		{rowInput{Encoding: "latin1"}, "\ufeffa\né", `[["é"]]`},
		{rowInput{Encoding: "shift_jis", Escape: '\\'}, "a,b\n\x95\x5c,x\n", `[["表" "x"]]`},
		{rowInput{Encoding: "klingon"}, "a\n", `"klingon" is not supported`},
		{rowInput{Comment: '#'}, "#x,\"y\na,b\n#,\"\n1,\"x\n#y\"\r#z,1\r\"#\",#\n#", `[["1" "x\n#y"] ["#" "#"]]`},
		{rowInput{Comment: '#'}, "#\na,b\n#\n1\n", "a.csv:4: the row has 1 fields"},
		{rowInput{Escape: '\\'}, `a,b` + "\n" + `"\"x\", ""y""\\",\N\,` + "\\\nz", `[["\"x\", \"y\"\\" "\\N,\nz"]]`},
		{rowInput{Escape: ',', Separator: ','}, "a\n", "cannot be the comment or escape"},
		{rowInput{PadRows: true}, "Title\nk,a,b\nx,1\nz\ny,1,2\n", `[["x" "1" ""] ["z" "" ""] ["y" "1" "2"]]`},
		{rowInput{}, "a,b\n1,2,\n3,,\n5,6\n", `[["1" "2"] ["3" ""] ["5" "6"]]`},
		{rowInput{}, "a,b,\r\n1,2,\r\n\"3\",,\r\n", `[["1" "2"] ["3" ""]]`},
		{rowInput{}, "a,b,\n1,2\n3,\n", `[["1" "2"] ["3" ""]]`},
		{rowInput{}, "a,b,\n1,2,\n3,4,5\n", `[["1" "2" ""] ["3" "4" "5"]]`},
		{rowInput{Header: []string{"a", "b"}}, "1|x y|\n2||\n", `[["1" "x y"] ["2" ""]]`},
		{rowInput{}, "a,b,c\n1,x,\n2,y, z,\n3,w,\n", "a.csv:3: the row has 4 fields"},
		{rowInput{}, "a,b\n1,2\n# end\n", "set Comment"},
		{rowInput{}, "a,b\n1,\"\\\"x\\\"\"\n", "set Escape"},
		{rowInput{}, "a,b\n1,2\n3\n", "set PadRows (SkipBad sets"},
	} {
		got := inputtest.ReadEveryWay(t, test.in, "a.csv", test.content)
		if actual := fmt.Sprintf("%q", got.Records); got.Err == nil && actual != test.expected || got.Err != nil && !strings.Contains(got.Err.Error(), test.expected) {
			t.Errorf("%q: got %s, %v, expected %s", test.content, actual, got.Err, test.expected)
		}
	}
}

func TestDialectOptionsAcrossBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []struct {
		text   string
		fields []string
	}{
		{"x,y\n", []string{"x", "y"}}, {"\xe9\r\n", []string{"é", ""}}, {"#,\"\n", nil}, {"\"#\n#\",z\n", []string{"#\n#", "z"}},
		{"\"\\\"\n\",\\\\\n", []string{"\"\n", `\`}}, {"p\\\r\nq,\\,\n", []string{"p\r\nq", ","}},
	}
	content := bytes.NewBufferString("a,b\n")
	var expected [][]string
	for content.Len() < 800<<10 {
		line := lines[random.IntN(len(lines))]
		if content.WriteString(line.text); line.fields != nil {
			expected = append(expected, line.fields)
		}
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write(content.Bytes()); err != nil || writer.Close() != nil {
		t.Fatal("gzip failed", err)
	}
	in := rowInput{Encoding: "latin1", Comment: '#', Escape: '\\', PadRows: true, SkipLines: -1}
	for name, data := range map[string]string{"a.csv": content.String(), "a.csv.gz": compressed.String()} {
		if got := inputtest.ReadEveryWay(t, in, name, data, 1000); got.Err != nil || !reflect.DeepEqual(got.Records, expected) {
			t.Errorf("%s: got %d rows, %v, expected %d rows", name, len(got.Records), got.Err, len(expected))
		}
	}
}
