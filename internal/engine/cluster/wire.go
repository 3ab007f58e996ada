package cluster

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/view"
)

// What a map has for a reduce is one stream of sorted segments, cut into frames.
// A frame is a pair in Hadoop Streaming's rawbytes form, with big-endian numbers:
//
//	frame = int32(len(key)) key int32(len(value)) value
//	key   = int32(map) int32(serial) int32(reduce) routing
//	value = byte(kind) payload int32(crc32c of the frame so far)
//
// Keys sort into the order that a reduce needs, and the routing suffix makes Hadoop's
// hash of the key choose that reduce. Every stream has a last frame, even if it
// is empty, so a reduce can tell whole input from what a dying backend left it.
// After one of a map's streams comes its result.
const (
	keySize     = 12 + routingSize
	frameHeader = 4 + keySize + 4 + 1
	// blockSize makes a backend's cost for each record vanish, and keeps the
	// thousand records that PySpark buffers small.
	blockSize   = 64 << 10
	routingSize = 4 // digits in base 31, for numbers up to 2*maxReduces
	// maxPayload is far above any result, and keeps a damaged length from
	// taking all memory.
	maxPayload = 64 << 20
)

// The kinds of frame.
const (
	dataFrame = iota
	lastFrame
	resultFrame
)

const resultSerial = math.MaxInt32

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// encodeRoutingKey fills the end of a key so that HashPartitioner sends it to the reduce.
func encodeRoutingKey(key []byte, reduce, reduces int) {
	digits := key[keySize-routingSize:]
	clear(digits)
	at := int(hadoophash.Text(view.String(key)) & math.MaxInt32)
	add := (reduce + reduces - at%reduces) % reduces
	if add > math.MaxInt32-at { // the hash wraps around to 0
		add = math.MaxInt32 - at + 1 + reduce
	}
	for i := len(digits) - 1; i >= 0; i-- {
		digits[i], add = byte(add%31), add/31
	}
}

// A sender writes one map's streams, for one reduce after another.
type sender struct {
	w               io.Writer
	task            int
	reduce, reduces int
	serial          int
	frame           []byte
}

func newSender(w io.Writer, task, reduces int) *sender {
	return &sender{w: w, task: task, reduces: reduces, frame: make([]byte, frameHeader, frameHeader+blockSize+4)}
}

// write adds to the current stream.
func (s *sender) write(b []byte) error {
	for availableBytes := frameHeader + blockSize - len(s.frame); len(b) > availableBytes; availableBytes = blockSize {
		s.frame, b = append(s.frame, b[:availableBytes]...), b[availableBytes:]
		if err := s.flush(dataFrame); err != nil {
			return err
		}
	}
	s.frame = append(s.frame, b...)
	return nil
}

// moveTo ends the streams before that of a reduce.
func (s *sender) moveTo(reduce int) error {
	for ; s.reduce < reduce; s.reduce, s.serial = s.reduce+1, 0 {
		if err := s.flush(lastFrame); err != nil {
			return err
		}
	}
	return nil
}

// close ends all streams, and sends the map's result. Reduces take turns at those.
func (s *sender) close(result []byte) error {
	if err := s.moveTo(s.reduces); err != nil {
		return err
	}
	s.reduce, s.serial = s.task%s.reduces, resultSerial
	s.frame = append(s.frame, result...)
	return s.flush(resultFrame)
}

func (s *sender) flush(kind byte) error {
	f := s.frame
	for i, n := range []int{keySize, s.task, s.serial, s.reduce} {
		binary.BigEndian.PutUint32(f[4*i:], uint32(n))
	}
	encodeRoutingKey(f[4:4+keySize], s.reduce, s.reduces)
	binary.BigEndian.PutUint32(f[4+keySize:], uint32(1+len(f)-frameHeader+4))
	f[frameHeader-1] = kind
	_, err := s.w.Write(binary.BigEndian.AppendUint32(f, checksum(f)))
	s.frame, s.serial = f[:frameHeader], s.serial+1
	if err != nil {
		return fmt.Errorf("handing blocks to the cluster: %w", err)
	}
	return nil
}

// A receiver reads the streams that maps sent to one reduce.
type receiver struct {
	r               *bufio.Reader
	reduce, reduces int
	seen            []bool // by map

	task, serial int
	kind         byte
	frame        []byte
	payload      []byte // what is unread of the frame
}

func newReceiver(r io.Reader, reduce, maps, reduces int) *receiver {
	return &receiver{r: bufio.NewReader(r), reduce: reduce, reduces: reduces, seen: make([]bool, maps), frame: make([]byte, frameHeader)}
}

var (
	errCorrupt  = errors.New("a block was corrupted in the cluster's shuffle (checksum mismatch)")
	errDisorder = errors.New("the cluster's shuffle lost, repeated or reordered blocks")
	errCutShort = errors.New("the cluster's shuffle ended before every map task's blocks had come")
)

// each passes every map's stream to read, which must reach its end, and the
// results that come this way to take.
func (r *receiver) each(read func(io.Reader) error, take func(result []byte) error) error {
	for range r.seen {
		r.serial, r.kind, r.payload = 0, dataFrame, nil
		if err := read(r); err != nil {
			return err
		}
		if r.task%r.reduces != r.reduce {
			continue
		}
		r.serial = resultSerial
		if err := r.nextFrame(); err != nil {
			return err
		}
		if err := take(r.payload); err != nil {
			return err
		}
	}
	if _, err := r.r.ReadByte(); err == nil {
		return errDisorder
	}
	return nil
}

// Read reads the current stream.
func (r *receiver) Read(b []byte) (int, error) {
	for len(r.payload) == 0 {
		if r.kind == lastFrame {
			return 0, io.EOF
		}
		if err := r.nextFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(b, r.payload)
	r.payload = r.payload[n:]
	return n, nil
}

func (r *receiver) nextFrame() error {
	f := r.frame[:frameHeader]
	if _, err := io.ReadFull(r.r, f); err != nil {
		return errCutShort
	}
	field := func(at int) int { return int(binary.BigEndian.Uint32(f[at:])) }
	size := field(4+keySize) - 1 - 4
	if size < 0 || size > maxPayload {
		return errCorrupt
	}
	end := frameHeader + size
	if cap(f) < end+4 {
		f = append(make([]byte, 0, end+4), f...)
	}
	f = f[:end+4]
	if _, err := io.ReadFull(r.r, f[frameHeader:]); err != nil {
		return errCutShort
	}
	if checksum(f[:end]) != binary.BigEndian.Uint32(f[end:]) {
		return errCorrupt
	}
	if task := field(4); r.serial == 0 {
		if task >= len(r.seen) || r.seen[task] {
			return errDisorder
		}
		r.task, r.seen[task] = task, true
	}
	if field(4) != r.task || field(8) != r.serial || field(12) != r.reduce {
		return errDisorder
	}
	r.frame, r.payload, r.kind = f, f[frameHeader:end], f[frameHeader-1]
	r.serial++
	return nil
}
