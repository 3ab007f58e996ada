package codec

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/view"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func valueCodec[T any]() *Codec          { return must(ForValue(reflect.TypeFor[T]())) }
func keyCodec[T any](nested bool) *Codec { return must(ForKey(reflect.TypeFor[T](), nested)) }

func encode[T any](c *Codec, v T) string {
	return string(c.Append([]byte("before"), unsafe.Pointer(&v))[len("before"):])
}

func decode[T any](t *testing.T, c *Codec, src string) (v T) {
	t.Helper()
	if err := c.Decode(src, unsafe.Pointer(&v)); err != nil {
		t.Fatalf("decoding %q as %T: %v", src, v, err)
	}
	return v
}

// checkOrder checks keys that are listed in ascending order.
func checkOrder[T any](t *testing.T, keys ...T) {
	t.Helper()
	type descending struct {
		Key  T `riffle:"desc"`
		Tail string
	}
	plain, nested, desc := keyCodec[T](false), keyCodec[T](true), keyCodec[descending](false)
	for i, a := range keys {
		for _, c := range []*Codec{plain, nested} {
			if got := decode[T](t, c, encode(c, a)); !reflect.DeepEqual(got, a) {
				t.Errorf("%#v came back as %#v", a, got)
			}
		}
		if got := decode[descending](t, desc, encode(desc, descending{a, "\xff"})); !reflect.DeepEqual(got, descending{a, "\xff"}) {
			t.Errorf("descending %#v came back as %#v", a, got)
		}
		for _, b := range keys[i+1:] {
			if encode(plain, a) >= encode(plain, b) || encode(nested, a)+"\xff\xff" >= encode(nested, b) {
				t.Errorf("%#v does not sort before %#v", a, b)
			}
			if encode(desc, descending{a, ""}) <= encode(desc, descending{b, "\xff\xff"}) {
				t.Errorf("descending %#v does not sort after %#v", a, b)
			}
		}
	}
}

func TestKeysSortAsTheirValues(t *testing.T) {
	checkOrder[int64](t, math.MinInt64, -1<<56-1, -1<<56, -65537, -65536, -257, -256, -33, -32, -1, 0, 159, 160, 415, 416,
		longMin-1, longMin, 65535, 65536, 1<<56-1, 1<<56, math.MaxInt64)
	checkOrder[uint64](t, 0, 159, 160, longMin, 1<<63, math.MaxUint64)
	checkOrder[int8](t, -128, -1, 0, 127)
	checkOrder[uint8](t, 0, 128, 255)
	checkOrder[int16](t, math.MinInt16, -1, 0, math.MaxInt16)
	checkOrder[uint16](t, 0, math.MaxUint16)
	checkOrder[int32](t, math.MinInt32, 0, math.MaxInt32)
	checkOrder[uint32](t, 0, math.MaxUint32)
	checkOrder(t, math.Inf(-1), -1, -5e-324, 0, 5e-324, 1.5, math.Inf(1))
	checkOrder(t, float32(math.Inf(-1)), -1, -1e-45, 0, 1e-45, 1.5)
	checkOrder(t, -1+5i, 1-1i, 1+2i)
	checkOrder(t, false, true)
	checkOrder(t, "", "\x00", "\x00\x00", "\x00\x01", "\x01", "\x02", "a", "a\x00", "a\x01bcd", "ab", "abcdefgh\x00", "abcdefgh\x00ijklmnopq", "abcdefghi", "\xff", "\xff\xff")
	checkOrder(t, []byte{}, []byte{0}, []byte{0, 1}, []byte{255})
	checkOrder(t, [2]byte{0, 9}, [2]byte{1, 0})
	checkOrder(t, [2]string{"a", "bc"}, [2]string{"ab", "c"})
	checkOrder(t, time.Time{}, time.Unix(-1, 5).UTC(), time.Unix(0, 0).UTC(), time.Unix(0, 999999999).UTC(), time.Unix(1<<40, 0).UTC())
	checkOrder(t, netip.MustParseAddr("1.0.0.0"), netip.MustParseAddr("1.0.0.1"), netip.MustParseAddr("10.0.0.0"))
	checkOrder(t, struct{}{})
	type two struct{ A, B string }
	checkOrder(t, two{"", "z"}, two{"a", "bc"}, two{"ab", "c"})
}

func TestEqualKeysHaveEqualBytes(t *testing.T) {
	f := keyCodec[float64](false)
	if encode(f, 0.0) != encode(f, math.Copysign(0, -1)) {
		t.Error("the zeros differ")
	}
	nan := encode(f, math.NaN())
	if nan != encode(f, math.Float64frombits(0xFFF8000000000123)) || nan >= encode(f, math.Inf(-1)) || !math.IsNaN(decode[float64](t, f, nan)) {
		t.Error("NaN is not one key that sorts first")
	}
	c, now := keyCodec[time.Time](false), time.Now()
	if encode(c, now) != encode(c, now.In(time.FixedZone("", 7200))) {
		t.Error("one instant gives two keys")
	}
}

func TestSingleFieldsMatchStructs(t *testing.T) {
	type key struct {
		S string
		I int64
		U uint64
		F float64
		B bool
		T time.Time
	}
	want := key{"a\x00", -70000, 1 << 63, -2.5, true, time.Unix(5, 6).UTC()}
	b := AppendTime(AppendBool(AppendFloat64(AppendUint64(AppendInt64(AppendString(nil, want.S), want.I), want.U), want.F), want.B), want.T)
	if string(b) != encode(keyCodec[key](true), want) {
		t.Errorf("the fields give %q", b)
	}
	var got key
	var errs [6]error
	rest := string(b)
	got.S, rest, errs[0] = ReadString(rest)
	got.I, rest, errs[1] = ReadInt64(rest)
	got.U, rest, errs[2] = ReadUint64(rest)
	got.F, rest, errs[3] = ReadFloat64(rest)
	got.B, rest, errs[4] = ReadBool(rest)
	got.T, rest, errs[5] = ReadTime(rest)
	if err := errors.Join(errs[:]...); got != want || rest != "" || err != nil {
		t.Errorf("read %v, %q, %v", got, rest, err)
	}
}

type tree struct {
	Name     string
	Children []tree
	Next     *tree
	Index    map[string]tree
}

type everything struct {
	I8     int8
	I16    int16
	I32    int32
	I      int
	U16    uint16
	U32    uint32
	U      uint
	F32    float32
	C      complex128
	OK     bool
	When   time.Time
	Addr   netip.Addr
	Array  [2][]string
	Hash   [3]byte
	Blob   []byte
	Empty  []struct{}
	Unused []struct {
		Cache int `riffle:"-"`
	}
	Set  map[struct{}]struct{}
	Tree tree
	Last []byte
}

func sample() everything {
	v := everything{-1, -300, 1 << 30, math.MinInt, 65535, 1 << 31, math.MaxUint, -0.5, 1 - 2i, true,
		time.Unix(1e9, 7).In(time.FixedZone("IST", 19800)), netip.MustParseAddr("::1"), [2][]string{{"a,b", "c"}, {}}, [3]byte{1, 2, 3},
		[]byte{}, make([]struct{}, 1000), nil, map[struct{}]struct{}{{}: {}},
		tree{"root\x00", []tree{{Name: "kid"}}, &tree{Index: map[string]tree{}}, map[string]tree{"x": {}, "y": {Name: "y"}}}, []byte{0xFF}}
	reflect.ValueOf(&v.Unused).Elem().Set(reflect.MakeSlice(reflect.TypeOf(v.Unused), 3, 3))
	return v
}

func roundTrip[T any](t *testing.T, values ...T) {
	t.Helper()
	c := valueCodec[T]()
	for _, want := range values {
		if got := decode[T](t, c, encode(c, want)); !reflect.DeepEqual(got, want) {
			t.Errorf("%#v came back as %#v", want, got)
		}
	}
}

func TestValuesRoundTrip(t *testing.T) {
	roundTrip(t, sample(), everything{})
	roundTrip(t, []byte(nil), []byte{}, []byte{0xFF}, []byte{0xFF, 0xFF}, []byte{0xFF, 0})
	roundTrip(t, []string(nil), []string{}, []string{"", strings.Repeat("x", 70000)})
	roundTrip(t, netip.MustParseAddr("1.2.3.4"))
	roundTrip(t, new(*int), new(new(5)), nil)
	type date time.Time
	roundTrip(t, date(time.Unix(86400, 0).UTC()))
	type stamped struct { // has time.Time's MarshalBinary, which would lose N
		time.Time
		N int
	}
	roundTrip(t, stamped{time.Unix(1, 0).UTC(), 2})
}

func TestTimesKeepTheirZone(t *testing.T) {
	c := valueCodec[time.Time]()
	for _, loc := range []*time.Location{time.Local, must(time.LoadLocation("Europe/Paris")), time.FixedZone("", -90), time.FixedZone("Europe/Paris", 1)} {
		want := time.Date(2020, 1, 2, 3, 4, 5, 6, loc)
		got := decode[time.Time](t, c, encode(c, want))
		if got.String() != want.String() || got.AddDate(0, 6, 0).String() != want.AddDate(0, 6, 0).String() {
			t.Errorf("%v came back as %v", want, got)
		}
	}
}

func TestMapsEncodeDeterministically(t *testing.T) {
	m := map[int]string{}
	for i := range 100 {
		m[i*77] = "x"
	}
	c := valueCodec[map[int]string]()
	if first, second := encode(c, m), encode(c, m); first != second {
		t.Error("two encodings differ")
	}
}

func TestDecodeReusesNothing(t *testing.T) {
	type value struct {
		List  []int
		Ptr   *int
		Map   map[int]int
		Cache string `riffle:"-"`
	}
	fresh := func(n int) value { return value{[]int{n}, &n, map[int]int{n: n}, ""} }
	c, v := valueCodec[value](), fresh(1)
	kept := v
	v.Cache = "stale"
	if err := c.Decode(encode(c, fresh(2)), unsafe.Pointer(&v)); err != nil || !reflect.DeepEqual(v, fresh(2)) || !reflect.DeepEqual(kept, fresh(1)) {
		t.Errorf("decoded %v, kept %v, error %v", v, kept, err)
	}
}

type broken struct{ time.Time }

func (broken) MarshalBinary() ([]byte, error) { return nil, errors.New("no good") }
func (*broken) UnmarshalBinary([]byte) error  { return errors.New("no good") }

func TestFlags(t *testing.T) {
	type name string
	for i, c := range []struct {
		*Codec
		raw, flat, custom bool
	}{
		{valueCodec[name](), true, false, false},
		{keyCodec[string](false), true, false, false},
		{keyCodec[string](true), false, false, false},
		{valueCodec[struct{ S string }](), false, false, false},
		{valueCodec[struct{ A [2]float64 }](), false, true, false},
		{valueCodec[struct{}](), false, true, false},
		{valueCodec[time.Time](), false, false, false},
		{valueCodec[[]broken](), false, false, true},
	} {
		if c.Raw != c.raw || c.Flat != c.flat || c.Custom != c.custom {
			t.Errorf("case %d: Raw %v, Flat %v, Custom %v", i, c.Raw, c.Flat, c.Custom)
		}
	}
}

func TestRefusals(t *testing.T) {
	type inner struct{ secret int }
	type outer struct{ In []inner }
	type tagged struct {
		N int `riffle:"descending"`
	}
	_ = inner{}.secret
	for want, typ := range map[string]reflect.Type{
		"codec.outer.In[].secret is unexported": reflect.TypeFor[outer](),
		"codec.tagged.N has the unknown tag":    reflect.TypeFor[tagged](),
		"[] is a chan int":                      reflect.TypeFor[map[int]chan int](),
		"is an interface":                       reflect.TypeFor[[]any](),
	} {
		if _, err := ForValue(typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := ForKey(reflect.TypeFor[tree](), false); err == nil || !strings.Contains(err.Error(), "tree.Children is a []codec.tree, and a key cannot") {
		t.Errorf("got %v", err)
	}
}

func appendError[T any](v T) (text string) {
	defer func() {
		if err, ok := recover().(Error); ok {
			text = err.Error()
		}
	}()
	encode(valueCodec[T](), v)
	return ""
}

func TestAppendPanics(t *testing.T) {
	chain := func(n int) (head *tree) {
		for range n {
			head = &tree{Next: head}
		}
		return head
	}
	roundTrip(t, chain(MaxDepth))
	ring := chain(5)
	ring.Next.Next.Next.Next.Next = ring.Next
	index := map[string]tree{}
	index["self"] = tree{Index: index}
	for _, c := range []struct{ got, want string }{
		{appendError(broken{}), "encoding codec.broken: no good"},
		{appendError(chain(MaxDepth + 1)), "more than 10000 levels"},
		{appendError(ring), "contains itself"},
		{appendError(index), "contains itself"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestDamageAllocatesLittle(t *testing.T) {
	// Every level claims as many children as there are bytes left.
	src := strings.Repeat("\x00\xff\x7f", 30000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := valueCodec[tree]().Decode(src, unsafe.Pointer(new(tree)))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 100*uint64(len(src)) {
		t.Errorf("allocated %d bytes, error %v", used, err)
	}
}

func FuzzDecode(f *testing.F) {
	c := valueCodec[everything]()
	whole := encode(c, sample())
	for n := range len(whole) + 1 {
		f.Add(whole[:n])
	}
	f.Fuzz(func(t *testing.T, src string) {
		var v everything
		if c.Decode(src, unsafe.Pointer(&v)) != nil {
			return
		}
		once := encode(c, v)
		if twice := encode(c, decode[everything](t, c, once)); once != twice {
			t.Errorf("%q became %q", once, twice)
		}
	})
}

func FuzzKeyOrder(f *testing.F) {
	type key struct {
		S string
		N int64 `riffle:"desc"`
		F float64
		B []byte `riffle:"desc"`
	}
	c := keyCodec[key](false)
	f.Add("a", "a\x00", int64(1), int64(-300), 0.5, math.NaN(), []byte{1}, []byte{})
	f.Add("", "", int64(7), int64(7), 0.0, 0.0, []byte{1}, []byte{1, 0})
	f.Fuzz(func(t *testing.T, s1, s2 string, n1, n2 int64, f1, f2 float64, b1, b2 []byte) {
		_ = c.Decode(s1, unsafe.Pointer(new(key))) // any bytes, without a panic
		x, y := encode(c, key{s1, n1, f1, b1}), encode(c, key{s2, n2, f2, b2})
		if want := cmp.Or(cmp.Compare(s1, s2), cmp.Compare(n2, n1), cmp.Compare(f1, f2), bytes.Compare(b2, b1)); cmp.Compare(x, y) != want {
			t.Errorf("%q against %q is not %d", x, y, want)
		}
		if got := decode[key](t, c, x); got.S != s1 || got.N != n1 || cmp.Compare(got.F, f1) != 0 || !bytes.Equal(got.B, b1) {
			t.Errorf("%q decodes as %v", x, got)
		}
	})
}

type visit struct {
	IP          string
	Year, Month int
}

func TestNoAllocation(t *testing.T) {
	type value struct {
		Visit visit
		When  time.Time
	}
	v, buf := &value{visit{"10.20.30.40", 2016, 9}, time.Unix(1e9, 0).In(time.FixedZone("X", 60))}, make([]byte, 0, 64)
	for _, c := range []*Codec{keyCodec[value](true), valueCodec[value]()} {
		allocs := testing.AllocsPerRun(10, func() {
			got := *v
			buf = c.Append(buf[:0], unsafe.Pointer(v))
			_ = c.Decode(view.String(buf), unsafe.Pointer(v))
			*v = got
		})
		if allocs != 0 {
			t.Errorf("%v allocations a record", allocs)
		}
	}
}

func benchmark[T any](b *testing.B, name string, c *Codec, v T) {
	src, buf := encode(c, v), make([]byte, 0, 256)
	b.Run(name+"/append", func(b *testing.B) {
		for b.Loop() {
			buf = c.Append(buf[:0], unsafe.Pointer(&v))
		}
	})
	b.Run(name+"/decode", func(b *testing.B) {
		for b.Loop() {
			_ = c.Decode(src, unsafe.Pointer(&v))
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	type item struct {
		Product struct {
			Name string
			Tags []string
		}
		Quantity *int
	}
	type order struct {
		By    visit
		When  time.Time
		Items []item
	}
	v, line := visit{"10.120.30.240", 2016, 9}, item{Quantity: new(3)}
	line.Product.Name, line.Product.Tags = "teapot", []string{"kitchen", "gift"}
	benchmark(b, "key", keyCodec[visit](false), v)
	benchmark(b, "value", valueCodec[visit](), v)
	benchmark(b, "nested", valueCodec[order](), order{v, time.Unix(1e9, 0).UTC(), []item{line, line, line}})
	benchmark(b, "map", valueCodec[map[string]int](), map[string]int{"a": 1, "b": 2, "c": 3})
}
