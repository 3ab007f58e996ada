package riffle_test

import (
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/riffletest"
)

func withNamedOutputs(name string) riffle.Job[string, int64] {
	comments, rare := riffle.Named[struct{}, string](name, text.Output{}), riffle.Named[string, int]("extra/rare", csv.Output{})
	return riffle.Job[string, int64]{
		Map: riffle.Lines(func(c *riffle.Context, line string, emit func(string, int64)) error {
			if strings.HasPrefix(line, "#") {
				comments.Emit(c, struct{}{}, line)
				return nil
			}
			return emitWords(c, line, emit)
		}),
		Combine: riffle.Sum[int64],
		Reduce: riffle.Reduce(func(c *riffle.Context, word string, counts iter.Seq[int64], emit func(string, int64)) error {
			for n := range counts {
				if n == 1 {
					rare.Emit(c, word, len(word))
				} else {
					emit(word, n)
				}
			}
			return nil
		}),
	}
}

func TestNamedOutputs(t *testing.T) {
	const input = "a a bee\n# note\n"
	files, _ := riffletest.Files(t, withNamedOutputs("comments"), configFor(t, input))
	sameFiles(t, "output", files, map[string]string{"part-r-00000": "a\t2\n", "comments-m-00000": "# note\n", "extra/rare-r-00000.csv": "key,value\nbee,3\n"})

	for _, name := range []string{"", "part", "../up", "/etc/up"} {
		_, err := withNamedOutputs(name).Run(t.Context(), configFor(t, input))
		wantError(t, err, `"`+name)
	}
	config := configFor(t, input)
	config.Output, config.Stdout = "-", io.Discard
	_, err := withNamedOutputs("comments").Run(t.Context(), config)
	wantError(t, err, "needs an output directory")
}

// byLine puts each line in a folder of its own.
var byLine = riffle.Job[string, int]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int)) error {
		emit(line, len(line))
		return nil
	}),
	Folders: []riffle.Folder[string]{{Column: "v", Value: func(line string) string { return line }}},
	Output:  text.Output{OmitKey: true},
}

var awkwardValues = []string{"N/A", "N%2FA", "a=b", "..", "", "uk", "UK", "NULL", " x ", "é*", strings.Repeat("l", 200)}

func TestFoldersStayDirectlyUnderTheOutput(t *testing.T) {
	files, _ := riffletest.Files(t, byLine, riffle.Config{}, awkwardValues)
	if len(files) != len(awkwardValues) || files["v=N%2FA/part-r-00000"] != "3\n" || files["v=N%252FA/part-r-00000"] != "5\n" {
		t.Errorf("got %q", files)
	}
	for name := range files {
		if !strings.HasPrefix(name, "v=") || strings.Count(name, "/") != 1 {
			t.Errorf("a file is named %q", name)
		}
	}
	_, err := byLine.Run(t.Context(), configFor(t, strings.Repeat("l", 300)))
	wantError(t, err, "cannot name a directory", "the limit is 255")
}
