package textconv

import (
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestAppendIntMatchesStrconv(t *testing.T) {
	values := []int64{math.MinInt64, math.MaxInt64, -1, 99999999, 100000000}
	for v := range int64(20000) {
		values = append(values, v, v*10001/2)
	}
	for _, v := range values {
		if got, want := string(AppendInt([]byte("x"), v)), "x"+strconv.FormatInt(v, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestSpecialFindsEveryPosition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, set := range []string{"\t\t", ",\"", "\x00\xff"} {
		special := NewSpecial(set[0], set[1])
		for n := range 70 {
			for at := -1; at < n; at++ {
				b := make([]byte, n)
				for i := range b {
					b[i] = "\x01\x0b\x0c a\x8a\xfe"[r.IntN(7)]
				}
				if at >= 0 {
					b[at] = (set + "\r\n")[r.IntN(4)]
				}
				buf := []byte(strings.Repeat("#", 80))
				got, found := special.Append(buf[:1], string(b))
				if string(got) != "#"+string(b) || found != (at >= 0) || buf[n+1] != '#' {
					t.Fatalf("Append(%q) = %q, %v", b, buf, found)
				}
				clear(buf)
				if found := copyFindPortable(&buf[0], string(b), special); found != (at >= 0) || !slices.Equal(buf[:n], b) {
					t.Fatalf("copyFindPortable(%q) = %q, %v", b, buf, found)
				}
			}
		}
	}
}

func TestColumnNames(t *testing.T) {
	type base struct{ ID int }
	type row struct {
		base
		Client struct {
			IP   string `csv:"ip,extra"`
			Seen time.Time
		}
		Cache []int  `riffle:"-"`
		Note  string `csv:"-"`
	}
	names := func(columns []Column, err error) (s []string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range columns {
			s = append(s, c.Name)
		}
		return s
	}
	if got := names(Columns(reflect.TypeFor[row](), "value", "csv")); !slices.Equal(got, []string{"ID", "Client.ip", "Client.Seen"}) {
		t.Errorf("Columns = %q", got)
	}
	if got := names(Fields(reflect.TypeFor[row](), "value", "csv")); !slices.Equal(got, []string{"ID", "Client"}) {
		t.Errorf("Fields = %q", got)
	}
	if got := names(Columns(reflect.TypeFor[time.Time](), "key", "csv")); !slices.Equal(got, []string{"key"}) {
		t.Errorf("a time has the columns %q", got)
	}
}

func TestAppendersMatchStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(actual []byte, expected string) {
		t.Helper()
		if string(actual) != expected {
			t.Fatalf("got %s, expected %s", actual, expected)
		}
	}
	for i := range 30000 {
		n, scale := int64(random.Uint64())>>random.IntN(64), random.IntN(MaxShortScale+1)
		if boundaries := []int64{math.MinInt64, math.MaxInt64, 0, 1e8 - 1, 1e8, 1e16, 1e15 - 1}; i < 100 {
			n = boundaries[i%len(boundaries)]
		}
		check(AppendInt(nil, n), strconv.FormatInt(n, 10))
		list, _ := AppendInts(nil, nil, []int64{n, n}, ',')
		check(list, strings.Repeat(strconv.FormatInt(n, 10)+",", 2))
		decimal := big.NewRat(n, int64(shortPowersOfTen[scale])).FloatString(MaxShortScale)
		check(AppendDecimal(nil, n, scale), strings.TrimSuffix(strings.TrimRight(decimal, "0"), "."))
		f := float64(n) / float64(shortPowersOfTen[scale])
		for _, f := range []float64{f, -f, math.Nextafter(f, 1)} {
			if f == 0 || math.Abs(f) >= 1e-6 {
				check(AppendFloat(nil, f, 64), strconv.FormatFloat(f, 'f', -1, 64))
			}
		}
		days := random.Int64N(4e6) - 1e6
		check(AppendDate(nil, days), time.Unix(days*86400, 0).UTC().Format(time.DateOnly))
	}
}

func TestAppendAllMatchesAppend(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		special, values := NewSpecial(",\n"[random.IntN(2)], '"'), make([]string, random.IntN(4))
		expected, expectedEnds, isExpectedFound := []byte("x"), []int{1}, false
		for i := range values {
			values[i] = strings.Repeat("ab", random.IntN(12)) + []string{"", "", "", "c", ",", "\r", "\n", `"`}[random.IntN(8)]
			plain, found := special.Append(expected, values[i])
			expected, isExpectedFound = append(plain, ','), isExpectedFound || found
			expectedEnds = append(expectedEnds, len(expected))
		}
		got, ends, found := special.AppendAll([]byte("x"), []int{1}, values, ',', 1)
		if !slices.Equal(got, expected) || !slices.Equal(ends, expectedEnds) || found != isExpectedFound {
			t.Fatalf("AppendAll(%q) = %q, %v, %t; expected %q, %v, %t", values, got, ends, found, expected, expectedEnds, isExpectedFound)
		}
	}
}
