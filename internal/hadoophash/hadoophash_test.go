package hadoophash

import (
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/internal/view"
)

func hashOf[T any](v T) int32 { return For(reflect.TypeFor[T]())(view.PointerTo(&v)) }

// Hadoop 3.4.2 wrote the vectors.
func TestHadoopVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/hash_partition.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		f := strings.SplitN(line, "\t", 3)
		raw, _ := hex.DecodeString(f[1])
		n, _ := strconv.ParseInt(f[1], 10, 64)
		h := map[string]int32{
			"Text": hashOf(string(raw)), "BytesWritable": hashOf(raw), "String": String(string(raw)),
			"IntWritable": hashOf(int32(n)), "LongWritable": hashOf(n),
		}[f[0]]
		if got := fmt.Sprintf("%d\t%d\t%d\t%d", h, Part(h, 3), Part(h, 7), Part(h, 16)); got != f[2] {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestEqualKeysHashEqually(t *testing.T) {
	type key struct {
		F float64
		T time.Time
	}
	minusZero, now := math.Copysign(0, -1), time.Now()
	if hashOf(float32(minusZero)) != hashOf(float32(0)) || hashOf(math.NaN()) != hashOf(math.Float64frombits(0x7FF8000000000123)) ||
		hashOf(key{0, now}) != hashOf(key{minusZero, now.UTC()}) {
		t.Error("equal keys have different hashes")
	}
}

func TestStructsSpread(t *testing.T) {
	var counts [16]int
	for i := range 16000 {
		counts[Part(hashOf(struct{ A, B int }{i % 100 * 16, i / 100 * 16}), len(counts))]++
	}
	for _, n := range counts {
		if n < 850 || n > 1150 {
			t.Fatalf("uneven parts: %v", counts)
		}
	}
}
