package csv_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

// checkRows compares the rows of content with expected, or else its error with
// the text after "error: ".
func checkRows(t *testing.T, in csv.Input[[]string], name, content, expected string) {
	t.Helper()
	result := inputtest.ReadEveryWay(t, in, name, content)
	if message, isError := strings.CutPrefix(expected, "error: "); isError {
		if result.Err == nil || !strings.Contains(result.Err.Error(), message) {
			t.Errorf("%q: got %v, %v, expected error %q", content, result.Records, result.Err, message)
		}
	} else if result.Err != nil || fmt.Sprint(result.Records) != expected {
		t.Errorf("%q: got %v, %v, expected %s", content, result.Records, result.Err, expected)
	}
}

func TestHeaderDetection(t *testing.T) {
	for content, expected := range map[string]string{
		",town,n\n0,Ayr,1\n":                         "[[0 Ayr 1]]",
		"\"\",\"city\"\n\"a\",\"Paris\"\n":           "[[a Paris]]",
		",0\n0,5\n1,6\n":                             "[[0 5] [1 6]]",
		"0,1,2\n5,6,7\n":                             "[[5 6 7]]",
		"name,\nAnn,10\n":                            "[[Ann 10]]",
		"a,b,,\nw,x,y,z\nw,x,y,z\n":                  "[[w x y z] [w x y z]]",
		"id,Q1,,,\n,Reply,a,b,c\n1,x,2,3,4\n":        "[[ Reply a b c] [1 x 2 3 4]]",
		"country,2020,2021\nPeru,1,2\n":              "[[Peru 1 2]]",
		"team,1,2,3\nAyr,4,5,6\n":                    "[[Ayr 4 5 6]]",
		"Sales\nname,n\nAnn,1\n":                     "[[Ann 1]]",
		"Staff\nname,city\nAnn,Ayr\n":                "[[Ann Ayr]]",
		"Sales,,\n,town,n\n0,Ayr,1\n":                "[[0 Ayr 1]]",
		"Sales,,\ncountry,2020,2021\nPeru,1,2\n":     "[[Peru 1 2]]",
		"Sales, by shop\na;b;c\n1,5;2;3\n":           "[[1,5 2 3]]",
		"Sales, by shop, north\n\nname,n\nAnn,1\n":   "[[Ann 1]]",
		"Exported:,2024-01-31,,\na,b,c,d\n1,2,3,4\n": "[[1 2 3 4]]",
		"# a, b, c\nname,n\nAnn,1\n":                 "[[Ann 1]]",
		"\"a\",\"b\"\n\"r\",\"x\",1\n":               "error: the row has 3 fields",
		"name\nAnn\nSmith, John\n":                   "error: the row has 2 fields",
		"Sales, by shop\nname,n\nAnn,1\n":            "error: could be a title or the header",
		"id,,\n1,2,3\n":                              "error: could be a title or the header",
		"name,,\nAnn,Ayr,yes\nBob,Ely,yes\n":         "error: could be a title or the header",
		"Staff,,\nname,city,paid\nBob,Ely,yes\n":     "[[Bob Ely yes]]",
		"tags\na|b\nc|d\n":                           "error: could be a title or the header",
		"Sales\n\namount\n1\n2\n":                    "error: could be a title or the header",
		"1950,50,10\n1950,20,10\n":                   "error: set NoHeader",
		"apple\t3\npear\t4\n":                        "error: set NoHeader",
	} {
		checkRows(t, csv.Input[[]string]{}, "a.csv", content, expected)
	}
}

func TestSkipLinesIsFinal(t *testing.T) {
	const content = "Sales,\nNorth,\nname,n\nAnn,1\n"
	checkRows(t, csv.Input[[]string]{}, "a.csv", content, "[[Ann 1]]")
	checkRows(t, csv.Input[[]string]{SkipLines: 1}, "a.csv", content, "[[name n] [Ann 1]]")
	checkRows(t, csv.Input[[]string]{SkipLines: -1}, "a.csv", content, "[[North ] [name n] [Ann 1]]")
	checkRows(t, csv.Input[[]string]{SkipLines: -1}, "a.csv", "5,9\n1,2\n", "[[1 2]]")
}

func TestStructDoesNotSelectHeader(t *testing.T) {
	result := inputtest.ReadEveryWay(t, csv.Input[struct{ Ayr string }]{}, "a.csv", ",town\nx,Ayr\ny,Oban\n")
	if result.Err == nil || !strings.Contains(result.Err.Error(), `no column "Ayr"`) {
		t.Errorf("got %+v", result)
	}
}

func TestMapKeepsColumnWithEmptyName(t *testing.T) {
	result := inputtest.ReadEveryWay(t, csv.Input[map[string]string]{}, "a.csv", ",town,\n0,Ayr,\n")
	if fmt.Sprint(result.Records, result.Err) != "[map[:0 town:Ayr]] <nil>" {
		t.Errorf("got %+v", result)
	}
}

func TestHeaderlessPartFiles(t *testing.T) {
	result := inputtest.Read(csv.Input[[]string]{}, input.Options{},
		inputtest.File(t, "part-r-00000", "Ann,Peru\nBo,Chad\n"), inputtest.File(t, "part-r-00001", "Cy,Peru\n"))
	if result.Err == nil || !strings.Contains(result.Err.Error(), "set NoHeader") {
		t.Errorf("got %+v", result)
	}
}

func TestStrayQuotesInTSV(t *testing.T) {
	const header, merged = "id\ttitle\tkind\n", "1\t\"Open\tfilm\n2\tPlain\tfilm\n3\t12\"\tsong\n"
	for body, expected := range map[string]string{
		merged:                             "error: a.tsv:2: a quoted field spans lines",
		"1\t\"Open\tfilm\n2\tx\t12\"\n":    "error: set NoQuotes",
		"1\t\"Open\tfilm\n2\t\"x\" y\tz\n": "error: set NoQuotes",
		"1\t\"Open\tfilm\n2\tx\ty\n":       "error: set NoQuotes",
		"1\t\"a\nb\"\tx\n2\t\"c\td\"\ty\n": "[[1 a\nb x] [2 c\td y]]",
	} {
		checkRows(t, csv.Input[[]string]{SkipBad: true}, "a.tsv", header+body, expected)
	}
	checkRows(t, csv.Input[[]string]{MultilineQuotes: true}, "a.tsv", header+merged, "[[1 Open\tfilm\n2\tPlain\tfilm\n3\t12 song]]")
}

func TestSkippedRowsAreCountedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		content, expectedCount := "\ufeff\nSales\n\nname,n\nAnn,1\n", int64(3)
		for range 300 {
			choice := random.IntN(6)
			content += []string{"", " ", ",", "Ann,1", "\"a\n\nb\",2", "5\",3"}[choice] + "\n"
			if choice < 3 {
				expectedCount++
			}
		}
		fsys := inputtest.Everywhere(strings.ReplaceAll(content, "\n", lineEnd))
		for _, splitSize := range []int64{1, 2, 3, 7, 64, 1 << 20} {
			if count := countSkippedRows(t, input.Options{FS: fsys, SplitSize: splitSize}); count != expectedCount {
				t.Errorf("line end %q, split size %d: got %d skipped rows, expected %d", lineEnd, splitSize, count, expectedCount)
			}
		}
	}
}

func countSkippedRows(t *testing.T, options input.Options) (rowCount int64) {
	in := csv.Input[[]string]{}
	plan, err := inputtest.Plan(in, options, "a.csv")
	if err != nil {
		t.Fatal(err)
	}
	err = inputtest.Drain(plan.Schedule(t.Context(), plan.Splits), func(work *input.Work) error {
		for section, err := range work.Sections() {
			if err != nil {
				return err
			}
			section.SkippedRows = &rowCount
			reader, err := in.NewReader(t.Context(), section)
			for err == nil {
				_, err = reader.Read()
			}
			if !errors.Is(err, io.EOF) {
				return err
			}
			_ = reader.Close() // it only frees buffers
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rowCount
}
