// Package remote holds what the stores across a network share: retries, a
// timeout for silent connections, and files that resume where a read broke off.
package remote

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 4 * time.Second
	// fullPatience outlasts a restart, or a NameNode's failover.
	fullPatience = time.Minute
	// A server that has never answered is more likely a mistake than a blip, and
	// the more so if it is not there at all.
	strangerPatience = 6 * time.Second
	absentPatience   = 300 * time.Millisecond
	// maxSilence is how long a server may keep a read or write waiting.
	maxSilence = 2 * time.Minute
)

type transient struct {
	error
	isThrottled bool
}

func (t transient) Unwrap() error { return t.error }

// Transient marks an error as worth another try. It returns nil for nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transient{error: err}
}

// MarkThrottled is Transient for a server's request to slow down. It shows that the
// address is right, so even the first call is retried for the full timeout.
func MarkThrottled(err error) error { return transient{error: err, isThrottled: true} }

// Retrier retries the calls to one store. The zero value is ready to use.
type Retrier struct {
	answered atomic.Bool
	// Once a call has been given up, others get one try until one succeeds. Or
	// else each step of cleaning up would wait for the same dead server.
	down atomic.Bool
}

// Retry calls try until it returns anything but a Transient error, or has failed
// for too long. Its result is never Transient, so retries do not multiply.
func (r *Retrier) Retry(ctx context.Context, try func() error) error {
	start := time.Now()
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		err := try()
		t, again := errors.AsType[transient](err)
		if !again {
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				r.answered.Store(true)
				r.down.Store(false)
			}
			return err
		}
		if t.isThrottled {
			r.answered.Store(true)
		}
		if ctx.Err() != nil {
			break // the server is not to blame
		}
		if r.down.Load() || time.Since(start) >= r.patience(err) && pause > firstPause {
			r.down.Store(true)
			return t.error
		}
		select {
		case <-time.After(pause + rand.N(pause/2)):
		case <-ctx.Done():
			r.down.Store(pause > time.Second)
		}
	}
	return context.Cause(ctx)
}

func (r *Retrier) patience(err error) time.Duration {
	switch {
	case r.answered.Load():
		return fullPatience
	case absent(err):
		return absentPatience
	}
	return strangerPatience
}

func absent(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound || errors.Is(err, syscall.ECONNREFUSED)
}

// Dial opens a connection that fails, rather than hangs, if its server goes silent.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn moves both deadlines on every call, because a client waits for
// the reply all through a long upload.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence)) // if the connection is closed, Read says so
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence))
	return c.Conn.Write(p)
}
