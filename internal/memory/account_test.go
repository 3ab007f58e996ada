package memory_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/riffle-mr/riffle/internal/memory"
)

const capacity = 1000

// newAccounts returns a pool and accounts in order of position, so the first is the leader.
func newAccounts(ctx context.Context, accountCount int) (*memory.Pool, []*memory.Account) {
	pool := memory.NewPool(capacity)
	accounts := memory.Budget{Total: capacity, Workers: accountCount, Pool: pool}.NewGroup(ctx, accountCount)
	for i, account := range accounts {
		account.SetPosition(memory.Position{i, 0})
	}
	return pool, accounts
}

func TestWaitingResizeResumes(t *testing.T) {
	for _, test := range []struct {
		event        string
		expectedErr  error
		expectedUsed int64
	}{{"release", nil, 200}, {"leader advances", nil, 1100}, {"leader closes", nil, 1100}, {"cancel", context.Canceled, 900}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			pool, accounts := newAccounts(ctx, 2)
			var held, requested memory.Reservation
			if err := accounts[0].Resize(&held, 900); err != nil {
				t.Fatal(err)
			}
			result := make(chan error, 1)
			go func() { result <- accounts[1].Resize(&requested, 200) }()
			if synctest.Wait(); len(result) > 0 {
				t.Fatal("Resize did not wait for a full pool")
			}
			switch test.event {
			case "release":
				held.Release()
			case "leader advances":
				accounts[0].SetPosition(memory.Position{2, 0})
			case "leader closes":
				accounts[0].Close()
			default:
				cancel()
			}
			if err := <-result; !errors.Is(err, test.expectedErr) || pool.Used() != test.expectedUsed {
				t.Errorf("%s: expected %v and %d bytes used, got %v and %d", test.event, test.expectedErr, test.expectedUsed, err, pool.Used())
			}
		})
	}
}

func TestLeaderEvictsBeforeOverdraft(t *testing.T) {
	pool, accounts := newAccounts(t.Context(), 1)
	var cached, first, second memory.Reservation
	if pool.TryCache(&cached, 800) || !pool.TryCache(&cached, 700) {
		t.Fatal("expected TryCache to keep a quarter of the pool free")
	}
	defer pool.AddEvictor(func() bool {
		size := cached.Size()
		pool.ForceResize(&cached, max(size-100, 0))
		return size > 0
	})()
	if err := accounts[0].Resize(&first, 500); err != nil || cached.Size() != 500 {
		t.Fatalf("expected 500 cached bytes, got %d, %v", cached.Size(), err)
	}
	if err := accounts[0].Resize(&second, 600); err != nil || cached.Size() != 0 || pool.Used() != 1100 {
		t.Fatalf("expected 0 bytes cached and 1100 used, got %d and %d, %v", cached.Size(), pool.Used(), err)
	}
	if pool.TryResize(&second, 601) || !pool.TryResize(&second, 599) {
		t.Error("expected an overdrawn pool to allow only shrinking")
	}
}

func TestOversizedReservationIsRefused(t *testing.T) {
	account := memory.NewBudget(128<<20, 1).NewGroup(t.Context(), 1)[0]
	defer account.Close()
	var reservation memory.Reservation
	err := account.Resize(&reservation, 128<<20)
	if _, ok := errors.AsType[memory.TooLargeError](err); !ok || account.Budget.Pool.Used() != 0 {
		t.Errorf("expected a TooLargeError and an empty pool, got %v and %d bytes", err, account.Budget.Pool.Used())
	}
}

// Workers hold their memory until all earlier work is written, as they do for a part
// file. synctest fails the test on deadlock.
func TestPropertyOrderedWorkersDoNotDeadlock(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			const workCount = 40
			pool := memory.NewPool(capacity)
			var wg sync.WaitGroup
			for range 1 + seed%3 { // groups of concurrent runs
				isWritten := make([]chan struct{}, workCount+1)
				for i := range isWritten {
					isWritten[i] = make(chan struct{})
				}
				close(isWritten[0])
				var mu sync.Mutex
				nextIndex := 0
				takeWork := func(account *memory.Account) int {
					mu.Lock()
					defer mu.Unlock()
					nextIndex++
					account.SetPosition(memory.Position{0, nextIndex})
					return nextIndex
				}
				for worker, account := range (memory.Budget{Pool: pool}).NewGroup(t.Context(), 1+int(seed%8)) {
					wg.Go(func() {
						random := rand.New(rand.NewPCG(seed, uint64(worker)))
						var reservation memory.Reservation
						defer account.Close()
						defer reservation.Release()
						for index := takeWork(account); index <= workCount; index = takeWork(account) {
							for range 2 {
								if err := account.Resize(&reservation, random.Int64N(capacity>>random.IntN(4))); err != nil {
									t.Error(err)
								}
								runtime.Gosched()
							}
							<-isWritten[index-1]
							close(isWritten[index])
						}
					})
				}
			}
			wg.Wait()
			if !pool.TryResize(&memory.Reservation{}, capacity) {
				t.Errorf("seed %d: a reservation or headroom leaked; %d bytes are used", seed, pool.Used())
			}
		})
	}
}
