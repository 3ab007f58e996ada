package linesort

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
)

func sortLines(t *testing.T, o Order, input string, config riffle.Config) string {
	t.Helper()
	job, err := o.NewGraph()
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	config.Inputs, config.Output, config.Stdin, config.Stdout, config.TempDir = []string{"-"}, "-", strings.NewReader(input), &out, t.TempDir()
	if _, err := job.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSameAsGNUSort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux comes with GNU sort")
	}
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []string{"a", "b", "B", "é", "\x00", " ", "  ", "\t", ",", ",", "0", "1", "9", "007", "-", ".", "-0", "1.50", "1.5", strings.Repeat("9", 130)}
	for range 150 {
		var input strings.Builder
		for range random.IntN(400) {
			for range random.IntN(9) {
				input.WriteString(tokens[random.IntN(len(tokens))])
			}
			input.WriteByte('\n')
		}
		args := []string{"-s"}
		drawOption := func(flag string) bool {
			on := random.IntN(3) == 0
			if on {
				args = append(args, flag)
			}
			return on
		}
		o := Order{Numeric: drawOption("-n"), Reverse: drawOption("-r"), Unique: drawOption("-u")}
		if drawOption("-t,") {
			o.Separator = ","
		}
		for range random.IntN(3) {
			key := []string{"1", "2", "2,2", "3,3n", "1,2r", "2.2,2.3", "1.2,3nr", "3,2", "2,2.0"}[random.IntN(9)]
			o.Keys, args = append(o.Keys, key), append(args, "-k"+key)
		}
		gnuSort := exec.CommandContext(t.Context(), "sort", args...)
		gnuSort.Env, gnuSort.Stdin = []string{"LC_ALL=C"}, strings.NewReader(input.String())
		expected, err := gnuSort.Output()
		if err != nil {
			t.Fatal(err)
		}
		if got := sortLines(t, o, input.String(), riffle.Config{Partitions: random.IntN(4)}); got != string(expected) {
			t.Fatalf("sort %q:\n got %.300q\nexpected %.300q", args, got, expected)
		}
	}
}

func TestGeneralNumericSameAsGNUSort(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the reference is GNU sort with x86 long doubles")
	}
	random := rand.New(rand.NewPCG(3, 4))
	tokens := strings.Fields(`- + . 0 0 1 5 9 25 e E- e+ e400 e5000 e-5000 0x 0X1p f inf Infinity x 9007199254740993 18446744073709551615 00000000000000000001`)
	tokens = append(tokens, " ")
	input := "k,nan\nk,1e4932\nk,2e4932\nk,0x10\nk,16\nk,0x.8\nk,.5\n" // GNU sort orders several NaNs by uninitialized bytes
	for range 5000 {
		input += "k,"
		for range random.IntN(6) {
			input += tokens[random.IntN(len(tokens))]
		}
		input += "\n"
	}
	for args, o := range map[string]Order{
		"-k2,2gr":     {Keys: []string{"2,2gr"}},
		"-g -u -k2":   {Keys: []string{"2"}, GeneralNumeric: true, Unique: true},
		"-g -k2r -k2": {Keys: []string{"2r", "2"}, GeneralNumeric: true},
	} {
		gnuSort := exec.CommandContext(t.Context(), "sort", strings.Fields("-s -t, "+args)...)
		gnuSort.Env, gnuSort.Stdin, o.Separator = []string{"LC_ALL=C"}, strings.NewReader(input), ","
		output, err := gnuSort.Output()
		if err != nil {
			t.Fatal(err)
		}
		expected, actual := strings.Split(string(output), "\n"), strings.Split(sortLines(t, o, input, riffle.Config{}), "\n")
		for i := range expected {
			if i >= len(actual) || actual[i] != expected[i] {
				t.Fatalf("sort %s, line %d: expected %q, got %q", args, i+1, expected[i], actual[min(i, len(actual)-1)])
			}
		}
	}
}

func TestInvalidOptions(t *testing.T) {
	for _, o := range []Order{{Keys: []string{"0"}}, {Keys: []string{"1,2x"}}, {Keys: []string{"1.0"}}, {Keys: []string{"1,0"}}, {Separator: "ab"}, {Keys: []string{"1ng"}}, {Numeric: true, GeneralNumeric: true}} {
		if _, err := o.NewGraph(); err == nil {
			t.Errorf("%+v is accepted", o)
		}
	}
}

func TestDecodeKeys(t *testing.T) {
	var keys []key
	var encoded []byte
	for i, modifiers := range []string{"r", "nr", "n", "gr", "g"} {
		k, err := Order{Separator: ","}.parseKey(fmt.Sprint(i+1, ",", i+1, modifiers))
		if err != nil {
			t.Fatal(err)
		}
		keys, encoded = append(keys, k), k.appendEncoded(encoded, "ann,-012.50,.5,-0.025,inf")
	}
	if got := decodeKeys(keys, string(encoded)); got != "ann -12.5 0.5 -2.5e-2 inf" {
		t.Error(got)
	}
}
