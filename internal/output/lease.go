package output

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/riffle-mr/riffle/storage"
)

const (
	leasePrefix = "lease-"
	// A lease is renewed this often, and others may break it after leaseTerm.
	leaseRenewal = 20 * time.Second
	leaseTerm    = 5 * time.Minute
	// leaseTries bounds the rounds in which runs that start together back off.
	leaseTries = 8
)

var errLeaseLost = errors.New("this run stalled for so long that another has taken over")

// A lease is a lock made of empty files, "lease-MACHINE-PID-ID-SERIAL". A run
// writes its own and then lists the directory, and holds the lease if it sees no
// other live one. Of two runs at least one sees the other, on any store whose
// listings show finished writes.
type lease struct {
	fs     storage.FS
	dir    string
	owner  string // the name, up to the serial
	stop   context.CancelFunc
	beater sync.WaitGroup

	mu     sync.Mutex
	serial int
	stale  []string // files of ours that are yet to be deleted
}

func takeLease(ctx context.Context, fsys storage.FS, dir string) (*lease, error) {
	l := &lease{fs: fsys, dir: dir, owner: fmt.Sprintf("%s%s-%d-%s-", leasePrefix, machine(), os.Getpid(), newID())}
	var before string
	for try := 1; ; try++ {
		rival, err := l.bid(ctx)
		if err == nil && rival == "" {
			break
		}
		if err = cmp.Or(err, l.withdraw()); err != nil {
			return nil, err
		}
		// A rival that is still bidding changes its file every round.
		if try == leaseTries || try > 3 && rival == before {
			return nil, storage.ErrLocked
		}
		before = rival
		select {
		case <-time.After(rand.N(10 * time.Millisecond << try)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.beater.Go(func() {
		for {
			select {
			case <-time.After(leaseRenewal):
				_ = l.renew(ctx) // the check before a commit finds a lost lease
			case <-ctx.Done():
				return
			}
		}
	})
	return l, nil
}

func (l *lease) file(serial int) string { return storage.Join(l.dir, l.owner+strconv.Itoa(serial)) }

// bid writes a new file, deletes those of dead runs, and names a live rival.
func (l *lease) bid(ctx context.Context) (rival string, err error) {
	l.serial++
	if err := writeText(ctx, l.fs, l.file(l.serial), ""); err != nil {
		return "", err
	}
	// Ages are measured on the store's clock, which all runs share.
	mine, err := l.fs.Stat(ctx, l.file(l.serial))
	if err != nil {
		return "", err
	}
	entries, err := l.fs.List(ctx, l.dir)
	for _, entry := range entries {
		name := storage.Base(entry.Path)
		if !strings.HasPrefix(name, leasePrefix) || strings.HasPrefix(name, l.owner) {
			continue
		}
		if mine.ModTime.Sub(entry.ModTime) < leaseTerm && !isLocalOwnerDead(name) {
			return name, nil
		}
		if err := l.fs.Remove(ctx, entry.Path); err != nil {
			return "", err
		}
	}
	return "", err
}

// renew replaces the lease's file with a fresh one. If the last is gone by
// then, another run has broken the lease.
func (l *lease) renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, next := l.file(l.serial), l.file(l.serial+1)
	err := writeText(ctx, l.fs, next, "")
	if err == nil {
		var held bool
		if held, err = exists(ctx, l.fs, last); err == nil && !held {
			err = errLeaseLost
		}
	}
	spare := next
	if err == nil {
		l.serial++
		spare = last
	}
	if removeNamedFiles(ctx, l.fs, l.dir, storage.Base(spare)) != nil {
		l.stale = append(l.stale, spare)
	}
	return err
}

func (l *lease) withdraw() (err error) {
	for _, file := range append(l.stale, l.file(l.serial)) {
		err = errors.Join(err, retryOnce(func() error { return removeNamedFiles(context.Background(), l.fs, l.dir, storage.Base(file)) }))
	}
	return err
}

func (l *lease) Close() error {
	l.stop()
	l.beater.Wait()
	return l.withdraw()
}

// isLocalOwnerDead reports whether a lease is from a process of this machine that has
// ended, so that a rerun after a kill need not wait out the term.
func isLocalOwnerDead(name string) bool {
	rest, here := strings.CutPrefix(name, leasePrefix+machine()+"-")
	digits, _, _ := strings.Cut(rest, "-")
	pid, err := strconv.Atoi(digits)
	if !here || err != nil {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// machine names the space in which this process's id has meaning. Containers
// can share a host name, so Linux adds its boot and its process namespace.
var machine = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256([]byte(host + string(boot) + namespace))
	return fmt.Sprintf("%x", sum[:8])
})
