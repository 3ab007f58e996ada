package scan

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// check compares each kernel with its twin, and with a loop over bytes.
func check(t *testing.T, s string, a, b byte, room int) {
	t.Helper()
	class := NewClass(func(c byte) bool { return c == a || c == b })
	var want, wantRuns []uint32
	inRun := false
	for i := range len(s) + 1 {
		hit := i < len(s) && (s[i] == a || s[i] == b)
		if hit {
			want = append(want, uint32(i))
		}
		if hit != inRun {
			wantRuns, inRun = append(wantRuns, uint32(i)), hit
		}
	}
	same := func(name string, got, want []uint32) {
		if !slices.Equal(got, want) {
			t.Fatalf("%s of %q, %q in %q:\ngot  %v\nwant %v", name, a, b, s, got, want)
		}
	}
	all := func(kernel func([]uint32, string) (int, int)) (found []uint32) {
		dst := make([]uint32, room+1)
		for at := 0; at < len(s); {
			n, scanned := kernel(dst[:room], s[at:])
			if dst[room] != 0 {
				t.Fatal("wrote past dst")
			}
			for _, o := range dst[:n] {
				found = append(found, o+uint32(at))
			}
			at += scanned
		}
		return found
	}
	same("Find", all(func(d []uint32, s string) (int, int) { return Find(d, s, a, b) }), want)
	same("findPortable", all(func(d []uint32, s string) (int, int) { return findPortable(d, s, a, b) }), want)
	same("Runs", all(class.Runs), wantRuns)
	same("edgesPortable",
		all(func(d []uint32, s string) (int, int) { return edgesPortable(d, s, class) }),
		all(func(d []uint32, s string) (int, int) { return edges(d, s, class) }))

	masks := Match(make([]uint64, len(s)/64+1), s, a, b)
	dst := make([]uint32, Room*len(masks))
	listOffsets := func() []uint32 {
		count := 0
		for i, m := range masks {
			count = flatten(dst, count, 64*i, m)
		}
		return dst[:count]
	}
	same("Match", listOffsets(), want)
	clear(masks)
	matchPortable(masks, s, a, b)
	same("matchPortable", listOffsets(), want)
}

func TestKernels(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	page := make([]byte, 3*4096)
	for range 300 {
		a, b, density := byte(r.Uint32()), byte(r.Uint32()), r.IntN(66)
		for i := range page {
			if page[i] = byte(r.Uint32()); r.IntN(64) < density {
				page[i] = a
			}
		}
		text := string(page)
		for range 10 { // many of these end near a page's edge
			end := 4096 - 80 + r.IntN(160)
			check(t, text[end-r.IntN(400):end], a, b, Room+3+r.IntN(100))
		}
	}
}

func FuzzKernels(f *testing.F) {
	f.Add("a,b\n", byte(','), byte('\n'))
	f.Add(strings.Repeat("\x00\xff", 100), byte(0), byte(0x80))
	f.Fuzz(func(t *testing.T, s string, a, b byte) { check(t, s, a, b, 96) })
}

func TestCountLines(t *testing.T) {
	ends := regexp.MustCompile("\r\n|\r|\n")
	for _, s := range []string{"", "a", "a\n", "a\r", "\r\n", "\n\r", "\r\r\n\nb", strings.Repeat("a\r\n\rb", 5000)} {
		if got, want := CountLines(s), len(ends.FindAllString(s, -1)); got != want {
			t.Errorf("CountLines(%q) = %d, want %d", s, got, want)
		}
	}
}
