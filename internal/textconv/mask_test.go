package textconv

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// checkMaskResult compares actual with expected or, if that starts with "!", err with the rest.
func checkMaskResult(t *testing.T, input, actual any, err error, expected string) {
	t.Helper()
	if message, isError := strings.CutPrefix(expected, "!"); isError {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v and the error %v, expected an error with %q", input, actual, err, message)
		}
	} else if err != nil || fmt.Sprint(actual) != expected {
		t.Errorf("%q: got %v and the error %v, expected %q", input, actual, err, expected)
	}
}

func TestDateMaskFormats(t *testing.T) {
	instant := time.Date(2024, 12, 29, 0, 7, 9, 45e6, time.FixedZone("", 5*3600+1800))
	for source, expected := range map[string]string{
		"dd/MMM/yyyy:HH:mm:ss Z":    "29/Dec/2024:00:07:09 +0530",
		"yy-M-d H k K h a s S SSSS": "24-12-29 0 24 0 12 AM 9 45 0045",
		"EEE EEEE u MMMM LLL G":     "Sun Sunday 7 December Dec AD",
		"YYYY-'W'ww W F D":          "2025-W01 5 5 364",
		"X XX XXX z":                "+05 +0530 +05:30 GMT+05:30",
		"h 'o''clock' ''yy年":        "12 o'clock '24年",
		"yyyy-MM-dd Q":              "!unknown letter Q",
		"XXXX":                      "!letter X",
		"yyyy 'T":                   "!unclosed",
		"YYYY-MM-DD":                "!letter D",
		"yyyy-mm-dd":                "!letter m",
		"--":                        "!no part of a date",
		strings.Repeat("y", 1001):   "!limited to 1000",
	} {
		var actual []byte
		mask, err := CompileDateMask(source)
		if err == nil {
			actual = mask.AppendTime(nil, instant)
		}
		checkMaskResult(t, source, string(actual), err, expected)
	}
}

func TestDateMaskParses(t *testing.T) {
	for _, test := range [][3]string{
		{"dd/MMM/yyyy:HH:mm:ss Z", "1/JANUARY/2020:23:05:09 -0800", "2020-01-02T07:05:09Z"},
		{"yyyy/MM/dd HH:mm:ss.SSS", "2020/ 2/29 01:02:03.5", "2020-02-29T01:02:03.005Z"},
		{"yyyyMMdd", "20200131 trailing", "2020-01-31T00:00:00Z"},
		{"M/d/yy h:mm a", "1/2/80 12:30 am", "1980-01-02T00:30:00Z"},
		{"M/d/yy", "1/2/20", "2020-01-02T00:00:00Z"},
		{"M/d/yy", "1/2/1920", "1920-01-02T00:00:00Z"},
		{"yyyy-DDD kk", "2020-366 24", "2020-12-31T00:00:00Z"},
		{"YYYY-ww-u", "2025-01-1", "2024-12-30T00:00:00Z"},
		{"HH:mmXXX", "05:30+05:30", "1970-01-01T00:00:00Z"},
		{"HH:mm z", "05:30 GMT-1:00", "1970-01-01T06:30:00Z"},
		{"HH:mm z", "05:30 PST", "!its zone"},
		{"HH:mm Z", "05:30 +1500", "!its zone"},
		{"yyyy-MM-dd", "2021-02-29", "!out of range"},
		{"yyyy-MM-dd", "2021-02-1E1", "!not a time"},
		{"yyyy-MM-dd", "1500-01-01", "!Julian"},
		{"yyyyMMdd", "20201", "!not a time"},
		{"HH:mm", "24:00", "!out of range"},
		{"EEE yyyy-MM-dd", "Mon 2020-01-01", "!contradicts"},
		{"YYYY-MM-dd", "2020-01-01", "!letter Y"},
		{"EEE HH", "Mon 10", "!letter E"},
	} {
		mask, err := CompileDateMask(test[0])
		if err != nil {
			t.Fatal(err)
		}
		var actual time.Time
		if err = mask.CheckParsable(); err == nil {
			actual, err = mask.ParseInstant(test[1])
		}
		checkMaskResult(t, test, actual.Format(time.RFC3339Nano), err, test[2])
	}
}

func TestNumberMaskFormats(t *testing.T) {
	for _, test := range []struct {
		source   string
		number   any // a float64, or the text of a decimal
		expected string
	}{
		{"#", "0", "0"}, {"#.##", "0.5", "0.5"}, {"#.00", "0.5", ".50"}, {"0.", "3", "3."},
		{"0", "2.5", "2"}, {"0", "3.5", "4"}, {"0.00", "2.675", "2.68"}, {"0.00", 2.675, "2.67"}, {"0.00", 0.125, "0.12"},
		{"0.00", "-0.001", "-0.00"}, {"#,##0.0", "999999.96", "1,000,000.0"}, {".###", 0.0005, ".0"},
		{"$#,##0.00;($#)", "-1234.5", "($1,234.50)"}, {"0;0", "-1", "-1"}, {"0;", "-1", "-1"},
		{"0.0%", 0.256, "25.6%"}, {"#‰", "0.0125", "12‰"}, {"'#'0' o''clock'", "5", "#5 o'clock"}, {"¤0", "5", "$5"},
		{"0.00E0", "12345", "1.23E4"}, {"##0.##E00", 0.00012345, "123.45E-06"}, {"#.#E0", 145.0, "1.5E2"}, {"#.E0", "0", "0.E0"},
		{"0.0", 1e21, "1000000000000000000000.0"}, {"0", math.Inf(-1), "-∞"}, {"$0", math.NaN(), "NaN"},
		{"0#", "1", "!malformed"}, {"0.0.0", "1", "!malformed"}, {"#,", "1", "!malformed"}, {"00-00", "1", "!malformed"},
		{"'0", "1", "!malformed"}, {"", "1", "!malformed"}, {"0%%", "1", "!more than one"},
	} {
		var actual []byte
		mask, err := CompileNumberMask(test.source, ".,")
		if number, isFloat := test.number.(float64); err == nil && isFloat {
			actual = mask.AppendFloat(nil, number)
		} else if err == nil {
			actual = mask.AppendDecimal(nil, []byte(test.number.(string)))
		}
		checkMaskResult(t, fmt.Sprint(test), string(actual), err, test.expected)
	}
}

func TestNumberMaskParses(t *testing.T) {
	for _, test := range [][5]string{ // mask, marks, text, float, int
		{"#,##0.###", ".,", "1,23,4.9", "1234.9", "1234"},
		{"#,##0.###", ",.", "-1.234,5", "-1234.5", "-1234"},
		{"#", ",,", "1,5", "1.5", "1"},
		{"#", ".,", "15E-1", "1.5", "1"},
		{"#", ".,", "-0", "-0", "0"},
		{"#", ".,", "9007199254740993", "9.007199254740992e+15", "9007199254740993"},
		{"#", ".,", "1E19", "1e+19", "!out of range"},
		{"$0;($0)", ".,", "($7)", "-7", "-7"},
		{"0;0-", ".,", "7-", "-7", "-7"},
		{"0%", ".,", "250%", "2.5", "2"},
		{"#", ".,", "1,234", "!mask", "!mask"},
		{"#,###", ".,", "1,", "!mask", "!mask"},
		{"#", ".,", "+1", "!mask", "!mask"},
		{"#", ".,", " 1", "!mask", "!mask"},
		{"#", ".,", "1e3", "!mask", "!mask"},
		{"#", ".,", ".", "!mask", "!mask"},
	} {
		mask, err := CompileNumberMask(test[0], test[1])
		if err != nil {
			t.Fatal(err)
		}
		float, err := mask.ParseFloat(test[2])
		checkMaskResult(t, test, float, err, test[3])
		integer, err := mask.ParseInt(test[2])
		checkMaskResult(t, test, integer, err, test[4])
	}
}
