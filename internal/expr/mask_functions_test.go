package expr

import (
	"testing"

	"github.com/riffle-mr/riffle/internal/vector"
)

func TestDateMasks(t *testing.T) {
	newFixture(t,
		testColumn{"stamp", untypedText, []string{"31/Jan/2025:23:30:00 -0800", "", "31/Jan/2025:23:30:00 -0800 x"}},
		testColumn{"iso", untypedText, []string{"2025-01-31", "", "2024-12-29T13:00:00Z"}},
	).checkResults(t, map[string]string{
		`time(stamp, "dd/MMM/yyyy:HH:mm:ss Z")`:      `2025-01-31T23:30:00-08:00||!with the layout "dd/MMM/yyyy:HH:mm:ss Z"`,
		`date(stamp, "dd/MMM/yyyy:HH:mm:ss Z")`:      "2025-01-31||!not a time",
		`parseTime(stamp, "dd/MMM/yyyy:HH:mm:ss Z")`: "2025-02-01T07:30:00Z||2025-02-01T07:30:00Z",
		`format(iso, "EEE d MMM yy, h a")`:           "Fri 31 Jan 25, 12 AM||Sun 29 Dec 24, 1 PM",
		`format(iso, "yyyy-MM-15 23:59")`:            "2025-01-15 23:59||2024-12-15 23:59",
		`format(iso, "Jan 2006")`:                    "Jan 2025||Dec 2024",
		`format(iso, "yyyy-qq")`:                     "!unknown letter q",
		`time(iso, "YYYY-MM-dd")`:                    "!letter Y",
	})
}

func TestNumberMasks(t *testing.T) {
	newFixture(t,
		testColumn{"amount", untypedText, []string{"1234.565", "", "-0.5"}},
		testColumn{"n", vector.Of(vector.Int), []string{"1234567", "<null>", "-5"}},
		testColumn{"input", untypedText, []string{"12", "-1.9", "1,234"}},
	).checkResults(t, map[string]string{
		`format(amount, "#,##0.00")`:        "1,234.56||-0.50",
		`format(amount, "#,##0.00", ",.")`:  "1.234,56||-0,50",
		`format(amount, "0.0E0")`:           "1.2E3||-5.0E-1",
		`format(amount, "0%")`:              "123456%||-50%",
		`format(float(amount), "0.0;(0)")`:  "1234.6||(0.5)",
		`format(n, "000")`:                  "1234567||-005",
		`format(n, "yyyy")`:                 "!malformed",
		`format(n, "0", ",")`:               "!a decimal mark and a grouping mark",
		`format(n, amount)`:                 "!same for every row",
		`parseInt(input, "#,##0")`:          "12|-1|1234",
		`parseFloat(input, "#", ",.")`:      "12|!with the mask|1.234",
		`parseDecimal(input + "%", "#,#%")`: "0.12|-0.019|12.34",
	})
	newFixture(t, testColumn{"x", untypedText, []string{"+1", " ", "1e2", "", "-0", "007", "1.", "NA"}}).checkResults(t, map[string]string{
		`parseInt(x, "0")`:   "!mask|!mask|!mask||0|7|1|!mask",
		`parseFloat(x, "0")`: "!mask|!mask|!mask||-0|7|1|!mask",
	})
}

func TestStrip(t *testing.T) {
	newFixture(t, testColumn{"x", untypedText, []string{"\x1c a\u2003", "\u00a0", " \t", ""}}).checkResults(t, map[string]string{
		`strip(x)`:          "a|\u00a0||",
		`strip(x, "left")`:  "a\u2003|\u00a0||",
		`strip(x, "right")`: "\x1c a|\u00a0||",
		`strip(x, "blank")`: "\x1c a\u2003|\u00a0||",
		`strip(x, "all")`:   "!the mode of strip",
	})
}
