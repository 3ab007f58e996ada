package parquet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/internal/binarytest"
)

type none = struct{}

func asValue[T any](v T) (none, T) { return none{}, v }

func write[T any](o parquet.Output, compression string, perWrite int, rows ...T) ([]byte, error) {
	return binarytest.Write(o, compression, perWrite, len(rows), func(i int) (none, T) { return none{}, rows[i] })
}

func file[T any](t testing.TB, rows ...T) []byte {
	t.Helper()
	data, err := write(parquet.Output{}, "", 100, rows...)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read[T any](data []byte) ([]T, error) { return binarytest.Read(parquet.Input[T]{}, data, 1) }

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

type point struct {
	X    float64
	Tags []string
}

type everything struct {
	Name   string `parquet:"the name"`
	I8     int8
	I16    int16
	I32    int32
	I      int
	U8     uint8
	U32    uint32
	U64    uint64
	F32    float32
	OK     bool
	When   time.Time
	Exact  time.Time `parquet:",nanos"`
	Day    time.Time `parquet:",date"`
	Addr   netip.Addr
	Blob   []byte
	Hash   [3]byte
	Maybe  *int
	Truth  *bool
	In     point
	Ptr    *point
	Points []point
	Grid   [][]*int
	Index  map[string][]int
}

func maybe[T any](r *rand.Rand, v T) *T {
	if r.IntN(3) == 0 {
		return nil
	}
	return &v
}

func list[T any](r *rand.Rand, item func() T) []T {
	n := r.IntN(5) - 1
	if n < 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

func randomRows(n int) []everything {
	r := rand.New(rand.NewPCG(1, 2))
	word := func() string { return strings.Repeat(fmt.Sprint("é", r.IntN(1e6)), r.IntN(9)) }
	newPoint := func() point { return point{r.NormFloat64(), list(r, word)} }
	rows := make([]everything, n)
	for i := range rows {
		u := r.Uint64()
		rows[i] = everything{word(), int8(u), int16(u), int32(u), int(u), uint8(u), uint32(u), u, r.Float32(), u&1 == 0,
			time.UnixMicro(int64(u) >> 12).UTC(), time.Unix(0, int64(u)>>1).UTC(), time.Unix(int64(int16(u))*86400, 0).UTC(),
			netip.AddrFrom4([4]byte{10, byte(u)}), list(r, func() byte { return byte(r.Int()) }), [3]byte{byte(u), 2, 3},
			maybe(r, i), maybe(r, u&2 == 0), newPoint(), maybe(r, newPoint()), list(r, newPoint),
			list(r, func() []*int { return list(r, func() *int { return maybe(r, r.Int()) }) }), nil}
		if keys := list(r, word); keys != nil {
			rows[i].Index = map[string][]int{}
			for _, k := range keys {
				rows[i].Index[k] = list(r, r.Int)
			}
		}
	}
	return rows
}

func sameRows[T any](t *testing.T, got, want []T, err error) {
	t.Helper()
	if err != nil || len(got) != len(want) {
		t.Fatalf("read %d rows of %d, error %v", len(got), len(want), err)
	}
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("row %d is\n%+v, want\n%+v", i, got[i], want[i])
		}
	}
}

func TestRoundTripWhateverTheCuts(t *testing.T) {
	for compression, n := range map[string]int{"": 20000, "zstd": 500, "gzip": 500, "lz4": 500, "snappy": 0} {
		rows := randomRows(n)
		data, err := write(parquet.Output{}, compression, 1, rows...)
		if again, _ := write(parquet.Output{}, compression, 333, rows...); err != nil || !bytes.Equal(data, again) {
			t.Fatalf("%q: the bytes depend on the writes, or %v", compression, err)
		}
		got, err := read[everything](data)
		sameRows(t, got, rows, err)
	}
}

func TestRowGroupsAreSplits(t *testing.T) {
	type row struct {
		Key   int
		Value string
	}
	text := strings.Repeat("x", 1<<20)
	data, err := binarytest.Write(parquet.Output{}, "", 3, 70, func(i int) (int, string) { return i, text })
	if err != nil {
		t.Fatal(err)
	}
	layout, _ := parquet.Input[row]{}.Layout()
	if cuts, err := layout.Cuts(context.Background(), binarytest.Section(data, 0, 0).File); len(cuts) != 9 || err != nil {
		t.Fatalf("cuts %v, error %v", cuts, err)
	}
	rows, err := read[row](data)
	for i := range 70 {
		if err != nil || len(rows) != 70 || rows[i] != (row{i, text}) {
			t.Fatalf("row %d of %d is wrong, error %v", i, len(rows), err)
		}
	}
	if counted, err := read[none](data); len(counted) != 70 || err != nil {
		t.Errorf("%d rows without columns, error %v", len(counted), err)
	}
}

type countingReader struct {
	io.ReaderAt
	n int
}

func (r *countingReader) ReadAt(p []byte, at int64) (int, error) {
	r.n += len(p)
	return r.ReaderAt.ReadAt(p, at)
}

func TestOnlyUsedColumnsAreRead(t *testing.T) {
	data := file(t, randomRows(5000)...)
	s, counter := binarytest.Section(data, 0, len(data)), &countingReader{ReaderAt: bytes.NewReader(data)}
	s.File = io.NewSectionReader(counter, 0, int64(len(data)))
	r, err := parquet.Input[struct{ I8 int }]{}.NewReader(context.Background(), s)
	for err == nil {
		_, err = r.Read()
	}
	if !errors.Is(err, io.EOF) || counter.n > len(data)/10 {
		t.Errorf("read %d bytes of %d, error %v", counter.n, len(data), err)
	}
}

func TestRejects(t *testing.T) {
	type stored struct {
		N    *int
		Name *string
	}
	type wanted struct {
		N    int8
		Name string
	}
	data := file(t, stored{new(1), nil}, stored{nil, new("b")}, stored{new(300), new("c")}, stored{new(4), new("d")})
	s := binarytest.Section(data, 0, len(data))
	var rejects []string
	s.Reject = func(at format.Position, record string, reason error) {
		rejects = append(rejects, fmt.Sprint(at.Line, " ", record[:5], " ", reason))
	}
	r, _ := parquet.Input[wanted]{SkipBad: true}.NewReader(context.Background(), s)
	rows, err := r.Read()
	sameRows(t, rows, []wanted{{1, ""}, {4, "d"}}, err)
	sameRows(t, rejects, []string{"2 row 2 column N: it is null: make the field a pointer to accept that", "3 row 3 column N: 300 does not fit in int8"}, nil)
	if at, record := r.Locate(1); at.Line != 4 || record != "row 4: {N:4 Name:d}" {
		t.Errorf("Locate = %v, %q", at, record)
	}
}

func TestNames(t *testing.T) {
	data := file(t, struct {
		A string `parquet:"client_ip"`
		B int16  `parquet:"YEAR"`
	}{"::1", 2016})
	type row struct {
		Year     float64
		ClientIP netip.Addr
		Added    int `parquet:",optional"`
	}
	got, err := read[row](data)
	sameRows(t, got, []row{{2016, netip.IPv6Loopback(), 0}}, err)
	_, err = read[struct{ Month int }](data)
	expectError(t, err, `no column matches "Month" among client_ip, YEAR: tag row.Month`)
	_, err = read[struct{ Year string }](data)
	expectError(t, err, "column YEAR is INT(16,true), which cannot fill row.Year (string): use int64")
}

func writeError[T any](v T) error {
	_, err := write(parquet.Output{}, "", 1, v)
	return err
}

func TestRefusals(t *testing.T) {
	type tree struct{ Kids []tree }
	type tagged struct {
		N int `parquet:",zstd"`
	}
	expectError(t, writeError(tree{}), "tree.Kids.Kids is recursive")
	expectError(t, writeError(tagged{}), "unknown tag option")
	expectError(t, writeError(none{}), "no columns")
	expectError(t, writeError(1i), "matches no Parquet type")
	expectError(t, writeError("\xff"), "not UTF-8")
	expectError(t, writeError(time.Unix(0, 1)), "does not fit in microseconds")
	expectError(t, writeError([]parquet.Value{}), "needs Columns")
	_, err := binarytest.Write(parquet.Output{}, "", 1, 0, func(int) (k point, v struct{ X int }) { return })
	expectError(t, err, `point.X and value.X are both the column "X"`)
	_, err = write(parquet.Output{}, "bzip2", 1, 1)
	expectError(t, err, "cannot be compressed with bzip2")
	_, err = read[int](nil)
	expectError(t, err, "into a struct")
	_, err = binarytest.Read(parquet.Input[point]{}, file(t, point{}), binarytest.Pipe)
	expectError(t, err, "pipe")
}

func cells(t *testing.T, data []byte, names ...string) string {
	t.Helper()
	rows, err := binarytest.Read(parquet.Columns{Names: names}, data, 1)
	if err != nil {
		t.Fatal(err)
	}
	var b []byte
	for _, row := range rows {
		for _, v := range row {
			b, _ = v.AppendText(b)
			b = append(b, '|')
		}
		b = append(b, '\n')
	}
	return string(b)
}

func TestRunTimeColumns(t *testing.T) {
	columns := []parquet.Column{
		{Name: "s", Kind: parquet.String}, {Name: "i", Kind: parquet.Int}, {Name: "f", Kind: parquet.Float}, {Name: "b", Kind: parquet.Bool},
		{Name: "t", Kind: parquet.Time}, {Name: "n", Kind: parquet.Time, Nanos: true, Zoneless: true}, {Name: "d", Kind: parquet.Date},
		{Name: "x", Kind: parquet.Decimal, Scale: 2}, {Name: "y", Kind: parquet.Bytes},
	}
	rows := [][]parquet.Value{
		{{Kind: parquet.String, String: "a"}, {Kind: parquet.Int, Int: math.MinInt64}, {Kind: parquet.Float, Float: 0.5},
			{Kind: parquet.Bool, Bool: true}, {Kind: parquet.Time, Time: time.Unix(1, 0).UTC()},
			{Kind: parquet.Time, Time: time.Unix(1, 1).UTC()}, {Kind: parquet.Date, Time: time.Unix(-86400, 0).UTC()},
			{Kind: parquet.Decimal, String: "-0.05"}, {Kind: parquet.Bytes, String: "\xff"}},
		make([]parquet.Value, len(columns)),
	}
	data, err := write(parquet.Output{Columns: columns}, "", 1, rows...)
	if err != nil {
		t.Fatal(err)
	}
	got, err := binarytest.Read(parquet.Columns{Names: []string{"S", "i", "f", "b", "t", "n", "d", "x", "y"}}, data, 1)
	sameRows(t, got, rows, err)
	schema, err := parquet.Schema(binarytest.Section(data, 0, 0).File)
	sameRows(t, schema, columns, err)
	_, err = write(parquet.Output{Columns: columns[1:2]}, "", 1, rows[0][:1])
	expectError(t, err, `column i is of kind int, and cannot hold the string "a"`)

	nested := file(t, everything{Exact: time.Unix(0, 0), Ptr: &point{1.5, []string{"a"}}, Index: map[string][]int{"k": {1}}, U64: math.MaxUint64})
	if got, want := cells(t, nested, "ptr.x", "ptr", "index", "grid", "u64"), `1.5|{"X":1.5,"Tags":["a"]}|{"k":[1]}||18446744073709551615|`+"\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDecimals(t *testing.T) {
	nines := strings.Repeat("9", 36)
	for text, want := range map[string]string{
		"0": "0.00", "-0": "0.00", "007.5": "7.50", ".5": "0.50", "1.2300": "1.23", "-184467440737095516.16": "-184467440737095516.16",
		nines: nines + ".00", "-" + nines + ".99": "-" + nines + ".99",
		nines + "9": "", "1.234": "", "1e3": "", "": "", "-": "", ".": "", "1.2.": "", "--1": "",
	} {
		o := parquet.Output{Columns: []parquet.Column{{Name: "x", Kind: parquet.Decimal, Scale: 2}}}
		data, err := write(o, "", 1, []parquet.Value{{Kind: parquet.Decimal, String: text}})
		if want == "" {
			expectError(t, err, "is not a decimal of at most 36 digits before the point and 2 after")
		} else if got := cells(t, data, "x"); got != want+"|\n" {
			t.Errorf("%s came back as %s", text, got)
		}
	}
}

// testdata/duckdb.sql made the file.
func TestDuckDBFile(t *testing.T) {
	data, err := os.ReadFile("testdata/duckdb.parquet")
	if err != nil {
		t.Fatal(err)
	}
	want := `-0.05|123456789012345678901234.5678|2016-09-21|1969-12-31T23:59:59.999Z|3723000000000|` +
		`01234567-89ab-cdef-0123-456789abcdef|[1,null]|{"a":"x"}|{"k":2}|ok|` + "\n||||||||||\n"
	if got := cells(t, data, "price", "big", "day", "millis", "clock", "id", "list", "record", "map", "mood"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	type row struct {
		Price *float64
		Whole *int16
		Clock *time.Duration
		ID    *[16]byte
		Map   []struct {
			Key   string
			Value int
		}
	}
	rows, err := read[row](data)
	if err != nil || !reflect.DeepEqual(rows[1], row{}) {
		t.Fatal(rows, err)
	}
	r := rows[0]
	if got := fmt.Sprint(*r.Price, *r.Whole, *r.Clock, r.ID[0], r.Map); got != "-0.05 -7 1h2m3s 1 [{k 2}]" {
		t.Errorf("got %s", got)
	}
}

func TestDeltasWiderThanTheirColumn(t *testing.T) {
	type row struct {
		I int32
		U uint32
	}
	got, err := binarytest.ReadByJob(t, parquet.Input[row]{}, "testdata/deltas.parquet", 0)
	want := make([]row, 300)
	for i := range want {
		u := uint32(i+2) * uint32(i+2) * 2654435761
		want[i] = row{int32(int64(u) + math.MinInt32), ^u}
	}
	sameRows(t, got, want, err)
}

// parquet-go writes a slice as a bare repeated column, as Protocol Buffers do.
func TestRepeatedWithoutList(t *testing.T) {
	type row struct{ Points []point }
	rows := []row{{[]point{{1, []string{"a", "b"}}, {2, []string{}}}}, {[]point{}}}
	var buf bytes.Buffer
	if err := pq.Write(&buf, rows, pq.Compression(&pq.Brotli)); err != nil {
		t.Fatal(err)
	}
	got, err := read[row](buf.Bytes())
	sameRows(t, got, rows, err)
}

func TestDamage(t *testing.T) {
	rows := []point{{1, []string{"a", "b"}}, {2, nil}}
	data := file(t, rows...)
	for n := range data {
		_, err := read[point](data[:n])
		expectError(t, err, "truncated")
	}
	// Pages carry checksums, so no flipped bit in one may give other rows.
	for _, at := range []int{bytes.Index(data, []byte("\x01\x00\x00\x00a")) + 4, bytes.Index(data, []byte{0xF0, 0x3F})} {
		data[at] ^= 1
		_, err := read[point](data)
		expectError(t, err, "corrupt Parquet file")
		data[at] ^= 1
	}
}

func TestUnknownTimeUnit(t *testing.T) {
	type row struct{ At time.Time }
	data := file(t, row{time.Unix(1, 0)})
	// Field 8 of a logical type is a timestamp. Its unit follows a flag.
	data[bytes.LastIndex(data, []byte("\x8c\x11\x1c"))+3] = 0x9c
	_, err := read[row](data)
	expectError(t, err, "column At has no known unit of time")
}

func TestHugePageIsRefused(t *testing.T) {
	data := file(t, point{X: 1})
	// The first page's header begins with its type and its uncompressed size.
	copy(data[4:], "\x15\x00\x15\xfe\xff\xff\xff\x0f\x15\x02\x2c\x15\x02\x15\x00\x15\x06\x15\x06\x00\x00")
	_, err := read[point](data)
	expectError(t, err, "raise --memory")
}

func FuzzRead(f *testing.F) {
	f.Add(file(f, point{1, []string{"a", "b"}}, point{}))
	f.Add(file(f, randomRows(3)...))
	for _, name := range []string{"duckdb", "deltas", "uncompressed"} {
		data, err := os.ReadFile("testdata/" + name + ".parquet")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := binarytest.Section(data, 0, len(data))
		s.Reject = func(format.Position, string, error) {}
		schema, err := parquet.Schema(s.File)
		if err != nil {
			return
		}
		for _, c := range schema {
			r, err := parquet.Columns{Names: []string{c.Name}}.NewReader(t.Context(), s)
			if err != nil {
				continue
			}
			for i := 0; i < 4 && err == nil; i++ {
				var rows [][]parquet.Value
				if rows, err = r.Read(); err == nil && (len(rows) == 0 || len(rows[0]) != 1) {
					t.Errorf("column %s gives the batch %v", c.Name, rows)
				}
			}
			r.Close()
		}
	})
}
