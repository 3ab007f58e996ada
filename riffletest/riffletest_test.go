package riffletest_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/riffletest"
)

type sale struct {
	Shop   string
	Amount int
}

var sales = []sale{{"north", 8}, {"south", 1}, {"north", 4}, {"north", 32}}

func byShop[V any](value func(int) V) riffle.Job[string, V] {
	return riffle.Job[string, V]{Map: riffle.Read(csv.Input[sale]{}, func(_ *riffle.Context, s sale, emit func(string, V)) error {
		emit(s.Shop, value(s.Amount))
		return nil
	})}
}

func combining(combine func(a, b int) int) riffle.Job[string, int] {
	job := byShop(func(n int) int { return n })
	job.Combine = combine
	return job
}

func TestRun(t *testing.T) {
	if got := fmt.Sprint(riffletest.Run[string, int](t, combining(riffle.Sum[int]), sales)); got != "[{north 44} {south 1}]" {
		t.Error(got)
	}
}

// lossy forgets its high bits when it is encoded.
type lossy struct{ N int }

func (l lossy) MarshalBinary() ([]byte, error) { return []byte{byte(l.N % 16)}, nil }

func (l *lossy) UnmarshalBinary(b []byte) error {
	l.N = int(b[0])
	return nil
}

func TestCheckShowsTheOffendingKey(t *testing.T) {
	var calls atomic.Int64
	roundRobin := combining(nil)
	roundRobin.Partition = riffle.PartitionFunc(2, func(_ string, n int) int { return int(calls.Add(1)) % n })
	for want, job := range map[string]riffle.Runner{
		"not commutative":     combining(func(a, _ int) int { return a }),
		"not associative":     combining(func(a, b int) int { return (a + b) / 2 }),
		"not deterministic":   roundRobin,
		"does not round-trip": byShop(func(n int) lossy { return lossy{n} }),
	} {
		err := riffletest.Check(t.Context(), job, riffle.Config{}, sales)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `key "north"`) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestCheckAllowsRounding(t *testing.T) {
	job := byShop(func(n int) float64 { return float64(n) / 30 })
	job.Combine = riffle.Sum[float64]
	if err := riffletest.Check(t.Context(), job, riffle.Config{}, sales); err != nil {
		t.Error(err)
	}
}

func TestInputOfTheWrongType(t *testing.T) {
	err := riffletest.Check(t.Context(), combining(nil), riffle.Config{}, []string{"north,8"})
	if err == nil || !strings.Contains(err.Error(), "its input is []string") {
		t.Error(err)
	}
}
