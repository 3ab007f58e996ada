package compress

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/riffle-mr/riffle/internal/memory"
)

func TestBytesDoNotDependOnBudget(t *testing.T) {
	for _, c := range codecs {
		// Runs of 4 are the worst case of bzip2's run-length encoding.
		data := append(bytes.Repeat([]byte("aaaabbbb"), c.encoding.blockSize/8), prose(2*c.encoding.blockSize+99)...)
		expected := must(c.AppendStream(nil, data))
		if got, err := decode(c, bytes.NewReader(expected)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: decoded %d of %d bytes, error %v", c.Name, len(got), len(data), err)
		}
		for _, total := range []int64{4 << 20, 1 << 30} {
			budget := memory.NewBudget(total, 4)
			account := budget.NewGroup(t.Context(), 1)[0]
			var output bytes.Buffer
			w := must(c.NewWriter(&memory.Writer{Writer: &output, Account: account}))
			must(w.Write(data))
			must(0, w.Close())
			account.Close()
			if !bytes.Equal(output.Bytes(), expected) || budget.Pool.Used() != 0 {
				t.Errorf("%s, budget %d: expected %d bytes, got %d, with %d still reserved", c.Name, total, len(expected), output.Len(), budget.Pool.Used())
			}
		}
	}
}

func TestBzip2BlocksJoinAtEveryBitOffset(t *testing.T) {
	var joiner bzip2Joiner
	var stream, expected []byte
	for size := 1; size < 200; size++ {
		block := prose(size)
		stream, expected = joiner.appendBlock(stream, must(bzip2Encoding.compressBlock(nil, nil, block, false))), append(expected, block...)
	}
	if got, err := decode(ForPath(".bz2"), bytes.NewReader(joiner.appendTrailer(stream))); err != nil || !bytes.Equal(got, expected) {
		t.Errorf("decoded %d of %d bytes, error %v", len(got), len(expected), err)
	}
}

func TestPipelineCompressesConcurrently(t *testing.T) {
	const workerCount = 4
	budget := memory.NewBudget(1<<30, workerCount)
	account := budget.NewGroup(t.Context(), 1)[0]
	defer account.Close()
	var output []byte
	pipeline := NewPipeline(&memory.Writer{Account: account}, func(block []byte) error {
		output = append(output, block...)
		return nil
	})
	// Each block waits for the next, so all must run at once and finish in reverse order.
	done := make([]chan struct{}, workerCount+1)
	for i := range done {
		done[i] = make(chan struct{})
	}
	for i := range workerCount {
		pipeline.Append([]byte{byte(i)})
		must(0, pipeline.Submit(func(dst, block []byte) ([]byte, error) {
			defer close(done[i])
			<-done[i+1]
			return append(dst, block...), nil
		}, 0, false))
	}
	close(done[workerCount])
	if err := pipeline.Close(); err != nil || !bytes.Equal(output, []byte{0, 1, 2, 3}) {
		t.Errorf("got blocks %v, error %v", output, err)
	}
}

func TestDecodersReserveForEveryMember(t *testing.T) {
	data := make([]byte, 200_000) // incompressible, then one run, then text
	must(rand.NewChaCha8([32]byte{}).Read(data))
	data = slices.Concat(data, make([]byte, 300_000), prose(100_000))
	for extension, newWriter := range map[string]func(w io.Writer, window int) io.WriteCloser{
		".zst": func(w io.Writer, window int) io.WriteCloser {
			return must(zstd.NewWriter(w, zstd.WithWindowSize(window)))
		},
		".xz": func(w io.Writer, window int) io.WriteCloser {
			return must(xz.WriterConfig{DictCap: window, BlockSize: 250_000}.NewWriter(w))
		},
	} {
		var stream bytes.Buffer
		for _, window := range []int{2 << 20, 8 << 20} {
			w := newWriter(&stream, window)
			must(w.Write(data))
			must(0, w.Close())
		}
		errRefused := errors.New("refused")
		for limit, expectedErr := range map[int64]error{7 << 20: errRefused, 9 << 20: nil} {
			r := ForPath(extension).NewReservingReader(func(size int64) error {
				if size > limit {
					return errRefused
				}
				return nil
			})
			must(0, r.Reset(bytes.NewReader(stream.Bytes())))
			expected := data
			if expectedErr == nil {
				expected = slices.Repeat(data, 2)
			}
			if got, err := io.ReadAll(r); !errors.Is(err, expectedErr) || !bytes.Equal(got, expected) {
				t.Errorf("%s, limit %d: expected %d bytes and error %v, got %d and %v", extension, limit, len(expected), expectedErr, len(got), err)
			}
			must(0, r.Close())
		}
	}
}
