//go:build !linux

package child

import "os"

type pipe struct{ r, w *os.File }

func newPipe() (p pipe, err error) {
	p.r, p.w, err = os.Pipe()
	return p, err
}

func (*pipe) grow(int)                             {}
func (*pipe) getQueuedBytes() int                  { return 0 }
func (*pipe) waitForCapacity(int, <-chan struct{}) {}
func (p *pipe) read(b []byte) (int, error)         { return p.r.Read(b) }
