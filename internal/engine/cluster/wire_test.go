package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/task"
)

func TestRoutingKeyChoosesTheReduce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	key, wrapped := make([]byte, keySize), 0
	for range 3_000_000 { // enough for some hashes to wrap around
		reduces := 1 + random.IntN(maxReduces)
		reduce := random.IntN(reduces)
		binary.BigEndian.PutUint64(key, random.Uint64())
		encodeRoutingKey(key, reduce, reduces)
		hash := hadoophash.Text(string(key))
		if got := hadoophash.Part(hash, reduces); got != reduce {
			t.Fatalf("the key %x goes to %d of %d, not to %d", key, got, reduces, reduce)
		}
		if clear(key[keySize-routingSize:]); hadoophash.Text(string(key))&math.MaxInt32 > hash&math.MaxInt32 {
			wrapped++
		}
	}
	if wrapped == 0 {
		t.Error("no hash wrapped around")
	}
}

func TestEveryPartitionHasOneReduce(t *testing.T) {
	for _, partitions := range []int{1, 3, maxReduces, maxReduces + 1, 10_000, 1 << 20} {
		h := header{Reduces: min(partitions, maxReduces)}
		for p := range partitions {
			stage := &task.Stage{Partitions: partitions}
			r := h.findReduce(stage, p, nil, 0)
			if first, last := h.getPartitions(stage, r); r >= h.Reduces || p < first || p > last {
				t.Fatalf("partition %d of %d is sent to reduce %d, which does not take it", p, partitions, r)
			}
		}
	}
}

type frames [][]byte

func (f *frames) Write(b []byte) (int, error) {
	*f = append(*f, slices.Clone(b))
	return len(b), nil
}

func TestReceiverNoticesEveryFault(t *testing.T) {
	var sent frames
	data := bytes.Repeat([]byte("riffle"), blockSize/2)
	for task := range 2 {
		s := newSender(&sent, task, 1)
		if err := errors.Join(s.write(data), s.close([]byte("result"))); err != nil {
			t.Fatal(err)
		}
	}
	receive := func(in frames) (got []byte, err error) {
		err = newReceiver(bytes.NewReader(slices.Concat(in...)), 0, 2, 1).each(
			func(r io.Reader) error {
				stream, err := io.ReadAll(r)
				got = append(got, stream...)
				return err
			},
			func(result []byte) error {
				got = append(got, result...)
				return nil
			})
		return got, err
	}
	if got, err := receive(sent); err != nil || !bytes.Equal(got, bytes.Repeat(append(data, "result"...), 2)) {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
	for i, frame := range sent {
		faults := map[string]frames{
			"lost":     slices.Concat(sent[:i], sent[i+1:]),
			"repeated": slices.Concat(sent[:i+1], sent[i:]),
			"the end":  sent[:i],
			"cut":      slices.Concat(sent[:i], frames{frame[:len(frame)-1]}),
		}
		if i > 0 {
			faults["early"] = slices.Concat(sent[:i-1], frames{frame, sent[i-1]}, sent[i+1:])
		}
		for at := range frameHeader + 4 {
			damaged := slices.Clone(frame)
			damaged[at] ^= 0x40
			faults["damaged at "+string(rune('A'+at))] = slices.Concat(sent[:i], frames{damaged}, sent[i+1:])
		}
		for name, in := range faults {
			if _, err := receive(in); err == nil {
				t.Errorf("frame %d is %s, and nothing noticed", i, name)
			}
		}
	}
}
