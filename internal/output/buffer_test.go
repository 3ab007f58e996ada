package output

import (
	"bytes"
	"io"
	"testing"

	"github.com/riffle-mr/riffle/internal/memory"
)

// A poolProbe is a file format that records the pool's use during each write.
type poolProbe struct {
	pool      *memory.Pool
	usedBytes int64
}

func (*poolProbe) Extension(string) (string, error)                    { return "", nil }
func (p *poolProbe) NewFile(io.Writer, string) (io.WriteCloser, error) { return p, nil }
func (*poolProbe) Close() error                                        { return nil }

func (p *poolProbe) Write(data []byte) (int, error) {
	p.usedBytes = p.pool.Used()
	return len(data), nil
}

func TestOversizedChunkIsReserved(t *testing.T) {
	const recordSize = 8 << 20
	budget := memory.NewBudget(128<<20, 1)
	probe := &poolProbe{pool: budget.Pool}
	series := &Series{Format: probe}
	parts := NewParts(t.Context(), PartsConfig{Destination: Destination{Stream: new(bytes.Buffer)}, Series: series, Budget: budget})
	defer parts.Close()
	writer := parts.NewSegmentWriter(nil, func(err error) { t.Fatal(err) })
	defer writer.Close()
	writer.Segment = &Segment{Part: parts.StreamPart, Last: true}
	buffer := writer.GetBuffer(series)
	buffer.Commit(append(buffer.Data, make([]byte, recordSize)...), 1)
	if probe.usedBytes < recordSize {
		t.Errorf("expected at least %d reserved bytes during the write, got %d", recordSize, probe.usedBytes)
	}
	if writer.EndSegment(); budget.Pool.Used() >= recordSize {
		t.Errorf("%d bytes are still reserved after EndSegment", budget.Pool.Used())
	}
}
