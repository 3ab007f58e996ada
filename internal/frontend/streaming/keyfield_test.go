package streaming

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/writable"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestKeyFieldHashesMatchHadoop(t *testing.T) {
	for _, line := range slices.Collect(strings.Lines(string(must(os.ReadFile("testdata/keyfield_partition.tsv")))))[1:] {
		row := strings.Split(line, "\t")
		fields, _, err := parseKeyFields(row[0], string(must(hex.DecodeString(row[1]))))
		if got := fields.hash(string(must(hex.DecodeString(row[2])))); fmt.Sprint(got) != row[3] || err != nil {
			t.Errorf("%q: got %d, %v", row, got, err)
		}
	}
}

func TestKeyFieldOrderMatchesHadoop(t *testing.T) {
	var cases []struct {
		Name, Options, Separator string
		Quirk                    bool
		Lines, Expected          []string
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/keyfield_sort.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for _, c := range cases {
		fields, _, err := parseKeyFields(c.Options, c.Separator)
		slices.SortStableFunc(c.Lines, func(a, b string) int {
			if len(fields.ranges) == 0 {
				return strings.Compare(a, b)
			}
			return bytes.Compare(fields.appendOrder(nil, a), fields.appendOrder(nil, b))
		})
		if !c.Quirk && !slices.Equal(c.Lines, c.Expected) || err != nil {
			t.Errorf("%s, %s: got %q, %v; expected %q", c.Name, c.Options, c.Lines, err, c.Expected)
		}
	}
}

// What a command prints gives the same pairs wherever the pipe cuts it. The text
// also serves as key-field options and as a command line.
func FuzzFraming(f *testing.F) {
	for kind, seed := range []string{"a\tb\r\n\nc\rd", "-k2.1,3nr -k1", "\x00\x00\x00\x01a\x00\x00\x00\x00", "\x09\x03\x00\x00\x00\x07\xff\x0a\x00\x00\x00\x01\x02\x01\x01\x05"} {
		f.Add(seed, uint8(kind), uint8(4))
	}
	f.Fuzz(func(t *testing.T, output string, kind, cut uint8) {
		if fields, _, err := parseKeyFields(output, "-"); err == nil {
			fields.hash(string(fields.appendOrder(nil, output)))
		}
		if slices.Contains(splitWords(output), "") {
			t.Error("a word is empty")
		}
		framed := framing{kind: framingKind(kind % 4), separator: "\t", keyFields: 1}
		if _, err := framed.findRecordsEnd(output, true); err != nil {
			return
		}
		pairs := func(blocks ...string) (all []string) {
			for _, block := range blocks {
				framed.forEachPair(block, func(key, value string) {
					var r writable.Reader
					if r.Reset(key); framed.kind == typedBytes {
						appendTypedText(nil, &r, 0)
					}
					all = append(all, key, value)
				})
			}
			return all
		}
		n := must(framed.findRecordsEnd(output[:min(int(cut), len(output))], false))
		if a, b := pairs(output), pairs(output[:n], output[n:]); !slices.Equal(a, b) {
			t.Errorf("got %q and %q", a, b)
		}
	})
}
