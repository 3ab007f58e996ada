package vector

import (
	"testing"

	"github.com/riffle-mr/riffle/internal/textconv"
)

func TestClassify(t *testing.T) {
	for expected, texts := range map[Kind][]string{
		Null:      {"", " ", "NA", "N/A", "null", `\N`, "null  "},
		Decimal:   {"9", "-1.5e3", "00501", "1,234.50", "1.234,50", "$80.00", "-€5", "9%", "(12)"},
		Timestamp: {"2024-01-31", "2024/1/2 9:30", "1/2/24", "31.01.2024", "Jan 2, 2006", "5-Jan-24", "Mon, 02 Jan 2006 15:04:05 MST", "02/Jan/2006:15:04:05 -0700"},
		Text:      {"id007", "May", "10.0.12.1", "12 Main St", "2024-01-05-report.txt", "555-1234", "$", "NaN"},
	} {
		for _, text := range texts {
			if actual := Classify(text, textconv.ParseOptions{}); actual != expected {
				t.Errorf("Classify(%q): expected %v, got %v", text, expected, actual)
			}
		}
	}
}
