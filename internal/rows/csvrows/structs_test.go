package csvrows_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type label string

type event struct {
	ID     int64
	Day    time.Time
	Name   string
	Label  *label
	Amount float64 `csv:",optional"`
}

// generateEvents returns a file of several blocks, its valid records, and the rejection of each invalid row.
// paddingSize is the size of an unused column, which makes the reader reuse blocks.
func generateEvents(invalidPercent, paddingSize int) (content string, events []event, rejects []string) {
	random := rand.New(rand.NewPCG(3, 4))
	text := []byte("amount,label,name,day,id,padding\n")
	for row := range 30000 {
		e := event{ID: int64(row), Day: time.Date(2024, 1, row%999, 0, 0, 0, 0, time.UTC), Name: strings.Repeat(fmt.Sprint(row), random.IntN(7))}
		if row == 20000 {
			e.Name = strings.Repeat("x", 2*format.MaxReusedBlockSize)
		}
		amount, labelText, id := "", "", fmt.Sprint(row)
		if random.IntN(3) > 0 {
			e.Amount, labelText = float64(row)/4, fmt.Sprint("label", row)
			amount, e.Label = fmt.Sprint(e.Amount), new(label(labelText))
		}
		if row < 300 || random.IntN(100) >= invalidPercent {
			events = append(events, e)
		} else if amount = "none"; random.IntN(2) == 0 {
			rejects = append(rejects, fmt.Sprintf(`%d: column Amount has "none": it is not a number`, row+2))
		} else { // the first invalid field of the struct is reported, not the first of the file
			id, rejects = "1.5", append(rejects, fmt.Sprintf(`%d: column ID has "1.5": it is not a whole number`, row+2))
		}
		text = fmt.Appendf(text, "%s,%s,\"%s\",%s,%s,%*s\n", amount, labelText, e.Name, e.Day.Format(time.DateOnly), id, paddingSize, "")
	}
	return string(text), events, rejects
}

func TestStructsOutliveReusedBlocks(t *testing.T) {
	for invalidPercent, paddingSize := range map[int]int{0: 60, 1: 0, 2: 60, 60: 60} {
		content, events, rejects := generateEvents(invalidPercent, paddingSize)
		actual := inputtest.ReadEveryWay(t, csv.Input[event]{SkipBad: true}, "a.csv", content, 1<<29)
		if actual.Err != nil || !reflect.DeepEqual(actual.Records, events) || !reflect.DeepEqual(actual.Rejects, rejects) {
			t.Fatalf("%d%% invalid: expected %d records and %d rejects, got %d and %d that differ, and error %v",
				invalidPercent, len(events), len(rejects), len(actual.Records), len(actual.Rejects), actual.Err)
		}
		for i, e := range events {
			if actual.Lines[i] != e.ID+2 {
				t.Fatalf("record %d: expected line %d, got %d", e.ID, e.ID+2, actual.Lines[i])
			}
		}
	}
}

func TestFirstInvalidRowEndsStructs(t *testing.T) {
	content, events, rejects := generateEvents(10, 0)
	actual := inputtest.ReadEveryWay(t, csv.Input[event]{}, "a.csv", content, 1<<29)
	if expected := "a.csv:" + rejects[0] + " (SkipBad sets such records aside)"; fmt.Sprint(actual.Err) != expected {
		t.Fatalf("expected error %s, got %v", expected, actual.Err)
	}
	if count := len(actual.Records); !reflect.DeepEqual(actual.Records, events[:count]) || !strings.HasPrefix(rejects[0], fmt.Sprint(count+2, ":")) {
		t.Errorf("expected the records before line %s, got %d records", rejects[0], count)
	}
}

func TestLocatedRecordsOutliveReusedBlocks(t *testing.T) {
	content, _, _ := generateEvents(0, 0)
	in, records := csv.Input[struct{ ID int }]{}, []string{"amount,label,name,day,id,padding"}
	plan, err := inputtest.Plan(in, input.Options{FS: inputtest.Everywhere(content), SplitSize: 1 << 30}, "a.csv")
	if err != nil {
		t.Fatal(err)
	}
	err = inputtest.Drain(plan.Schedule(t.Context(), plan.Splits), func(w *input.Work) error {
		return inputtest.Each(in, w, func(_ *format.Section, r format.Reader[struct{ ID int }], batch []struct{ ID int }) {
			for i := range batch {
				_, record := r.Locate(i)
				records = append(records, record)
			}
		}, nil)
	})
	if err != nil || strings.Join(records, "\n")+"\n" != content {
		t.Errorf("expected the lines of the file, got %d records that differ, and error %v", len(records), err)
	}
}
