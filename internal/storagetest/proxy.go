package storagetest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy passes connections on to a server, and cuts one when told to.
type Proxy struct {
	// Address is the proxy's own, on loopback.
	Address string
	// Cuts counts the connections that have been cut.
	Cuts atomic.Int64

	up, down atomic.Int64
}

// CutAfter cuts the connection that carries the given byte, counting from now,
// on its way up to the server or down from it. Zero means never.
func (p *Proxy) CutAfter(up, down int64) {
	p.up.Store(up)
	p.down.Store(down)
}

// NewProxy starts a proxy that lasts as long as the test.
func NewProxy(t testing.TB, server string) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	p := &Proxy{Address: listener.Addr().String()}
	var running sync.WaitGroup
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = listener.Close()
		close(done)
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			running.Go(func() { p.pipe(upstream, client, &p.up) })
			running.Go(func() { p.pipe(client, upstream, &p.down) })
			running.Go(func() {
				<-done
				_ = client.Close()
			})
		}
	})
	return p
}

func (p *Proxy) pipe(dst, src io.ReadWriteCloser, budget *atomic.Int64) {
	defer dst.Close()
	defer src.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := src.Read(buffer)
		if left := budget.Add(int64(-n)); left <= 0 && left+int64(n) > 0 {
			p.Cuts.Add(1)
			_, _ = dst.Write(buffer[:left+int64(n)-1]) // the connection ends either way
			return
		}
		if _, failed := dst.Write(buffer[:n]); failed != nil || err != nil {
			return
		}
	}
}
