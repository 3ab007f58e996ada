package textconv

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
)

// outcome is a parsed value, or the start of the reason why there is none.
func outcome[T any](v T, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(v)
}

func TestNumberSpellings(t *testing.T) {
	for _, c := range []struct {
		decimal            byte
		text, whole, float string
	}{
		{0, "007", "7", "7"},
		{0, " +1.2e3 ", "1200", "1200"},
		{0, "\u22125", "-5", "-5"},
		{0, "1,234,567", "1234567", "1.234567e+06"},
		{0, "1 234.5", "it is not a whole number", "1234.5"},
		{0, "1,234", "its comma could be", "its comma could be"},
		{0, "2,5", "its comma could be", "its comma could be"},
		{0, "15.000", "its point could be", "15"},
		{'.', "1,234", "1234", "1234"},
		{'.', "2,5", "it is not a number", "it is not a number"},
		{',', "1.234,0", "1234", "1234"},
		{',', "2.5", "it is not a number", "it is not a number"},
		{0, "-9223372036854775808", "-9223372036854775808", "-9.223372036854776e+18"},
		{0, "9223372036854775808", "it is out of range", "9.223372036854776e+18"},
		{0, "1e999", "it is out of range", "it is out of range"},
		{0, "-Infinity", "it is not a number", "-Inf"},
		{0, "0x10", "it is not a number", "it is not a number"},
		{0, "1_000", "it is not a number", "it is not a number"},
		{0, "-", "it is not a number", "it is not a number"},
		{0, " ", "it is empty", "it is empty"},
	} {
		s := ParseOptions{Decimal: c.decimal}
		for _, pair := range [][2]string{{outcome(s.ParseInt(c.text)), c.whole}, {outcome(s.ParseFloat(c.text)), c.float}} {
			if got, want := pair[0], pair[1]; got != want && (want[0] != 'i' || !strings.HasPrefix(got, want)) {
				t.Errorf("%q with the mark %q: got %s, want %s", c.text, c.decimal, got, want)
			}
		}
	}
}

func TestTimeSpellings(t *testing.T) {
	for want, texts := range map[string][]string{
		"2024-03-04 00:00:00 +0000 UTC": {"2024-03-04", "2024-3-4", "2024/03/04", "4 Mar 2024", "04-MAR-2024", "March 4, 2024"},
		"2024-03-04 09:30:00 +0000 UTC": {
			"2024-03-04T09:30:00Z", "2024-03-04 09:30", "2024-03-04T09:30:00.000", "2024-03-04 10:30:00+01", "2024-03-04T04:30:00-05:00",
			"2024-03-04 09:30:00 UTC", "04/Mar/2024:02:30:00 -0700", "Mon Mar  4 09:30:00 UTC 2024", "Mon, 04 Mar 2024 09:30:00 GMT",
		},
		"the day or the month could come first": {"03/04/2024", "3.4.24"},
		"does not give an offset":               {"2024-03-04 09:30:00 CST"},
		"it is not a date":                      {"2023-02-29", "2024-13-01", "2024-03-04T24:00:00Z", "45355", "soon"},
	} {
		for _, text := range texts {
			at, err := ParseOptions{}.ParseTime(text)
			if got := outcome(at.UTC(), err); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}

// FuzzParse checks the quick ways of reading numbers and times against the
// standard library.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0", "-12345678", "123456789012345678", "1.5e3", "1.234,5", "0.1", "1e-400", "2024-02-29", "2024-03-04T09:30:00Z", "2024-03-04 23:59:59", "4 Mar 2024"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range []ParseOptions{{}, {Decimal: '.'}, {Decimal: ','}} {
			checkNumber(t, s, text)
		}
		got, err := ParseOptions{}.ParseTime(text)
		known := false
		for _, layout := range timeLayouts {
			want, failure := time.ParseInLocation(layout, strings.TrimSpace(text), time.UTC)
			if known = known || failure == nil; failure == nil && err == nil && !got.Equal(want) {
				t.Fatalf("%q: got %v, but the layout %q gives %v", text, got, layout, want)
			}
		}
		if err == nil && !known {
			t.Fatalf("%q fits no layout, but gives %v", text, got)
		}
	})
}

func checkNumber(t *testing.T, s ParseOptions, text string) {
	whole, wholeErr := s.ParseInt(text)
	float, floatErr := s.ParseFloat(text)
	if want, err := strconv.ParseInt(text, 10, 64); err == nil && (wholeErr != nil || whole != want) {
		t.Fatalf("%q: got %d, %v", text, whole, wholeErr)
	}
	plain, err := s.Plain(text)
	if err != nil {
		if wholeErr == nil || floatErr == nil && !math.IsNaN(float) && !math.IsInf(float, 0) {
			t.Fatalf("%q is no number, but gives %d and %v", text, whole, float)
		}
		return
	}
	if want, err := strconv.ParseFloat(plain, 64); (err == nil) != (floatErr == nil) || err == nil && math.Float64bits(want) != math.Float64bits(float) {
		t.Fatalf("%q: got %v, %v, want %v, %v", text, float, floatErr, want, err)
	}
	if wholeErr == nil && whole != 0 {
		if want, ok := new(big.Rat).SetString(plain); !ok || want.RatString() != strconv.FormatInt(whole, 10) {
			t.Fatalf("%q: got %d, want %v", text, whole, want)
		}
	}
}
