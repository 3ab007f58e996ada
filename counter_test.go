package riffle_test

import (
	"bytes"
	"log"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/riffletest"
)

func TestCounterHandleAndLookup(t *testing.T) {
	_, report := riffletest.Files(t, totals, riffle.Config{}, []Sale{{"India", 30}, {"Peru", -1}, {"Peru", 5}})
	if count := validSales.Value(report); count != 2 {
		t.Errorf("expected 2, got %d", count)
	}
	if count, err := report.LookupCounter("sales", "valid"); count != 2 || err != nil {
		t.Errorf("expected 2, got %d, %v", count, err)
	}
	if _, err := report.LookupCounter("sale", "vaild"); err == nil || !strings.Contains(err.Error(), `nearest is "valid" in "sales"`) {
		t.Errorf("expected the nearest counter, got %v", err)
	}
}

func TestCounterWarnsOnlyOfMisspelling(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	report := &riffle.Report{Stages: []*stats.Stage{{Counters: stats.Counters{"sales": {"valid": 2, "status 404": 1}}}}}
	for counter, expectsWarning := range map[[2]string]bool{
		{"sales", "vaild"}: true, {"Sales", "valid"}: true, {"sales", "VALID"}: true,
		{"sales", "invalid"}: false, {"sales", "status 500"}: false, {"sales", "refunded"}: false, {"users", "valid"}: false,
	} {
		logged.Reset()
		if count := report.Counter(counter[0], counter[1]); count != 0 || strings.Contains(logged.String(), "nearest=sales/valid") != expectsWarning || !expectsWarning && logged.Len() > 0 {
			t.Errorf("%q: got %d, and the log %q", counter, count, &logged)
		}
	}
}
