package compress

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/memory"
)

// A Pipeline compresses the blocks of one file concurrently, as far as the worker
// count and the memory pool allow, and passes the results on in order. It must be
// closed. After an error it discards its input.
type Pipeline struct {
	sink        io.Writer
	writeBlock  func(compressed []byte) error
	input       []byte
	reservation memory.Reservation // for input
	queue       []*blockJob        // oldest first
	err         error
}

// A BlockFunc appends the compressed form of block to dst. It may run on any goroutine.
type BlockFunc func(dst, block []byte) ([]byte, error)

type blockJob struct {
	output      []byte
	err         error
	reservation memory.Reservation
	done        chan struct{}
}

// backgroundJobCount spans all files, so that files that are written at the same
// time do not each start one goroutine per worker.
var backgroundJobCount atomic.Int64

// maxPooledBytes is the most that an idle coder or buffer keeps without a reservation.
const maxPooledBytes = 4 << 20

var bufferPool = sync.Pool{New: func() any { return new([]byte) }}

func getBuffer() []byte { return (*bufferPool.Get().(*[]byte))[:0] }

func putBuffer(buffer []byte) {
	if cap(buffer) <= maxPooledBytes {
		bufferPool.Put(&buffer)
	}
}

// NewPipeline returns a pipeline that reserves from the memory.Account behind sink,
// and is sequential if there is none. It calls writeBlock only during its own methods.
func NewPipeline(sink io.Writer, writeBlock func(compressed []byte) error) *Pipeline {
	return &Pipeline{sink: sink, writeBlock: writeBlock}
}

// Block returns the current block, which is valid until the next Append or Submit.
func (p *Pipeline) Block() []byte { return p.input }

// Append adds data to the current block.
func (p *Pipeline) Append(data []byte) {
	p.input = append(p.input, data...)
	if account := memory.GetAccount(p.sink); account != nil && p.reservation.Size() != int64(cap(p.input)) {
		account.Budget.Pool.ForceResize(&p.reservation, int64(cap(p.input)))
	}
}

// Submit ends the current block. compress needs workingBytes besides its input and
// output, and is nil to pass the block on unchanged. isLast says that no block follows.
func (p *Pipeline) Submit(compress BlockFunc, workingBytes int64, isLast bool) error {
	account, input := memory.GetAccount(p.sink), p.input
	p.input = input[:0]
	job, size := new(blockJob), workingBytes+2*int64(len(input))
	// Finished blocks queue behind a slow one, so the queue is longer than the worker count.
	for len(p.queue) > 0 && (account == nil || len(p.queue) >= 2*account.Budget.Workers || p.queue[0].isDone()) {
		p.writeOldest()
	}
	for compress != nil && !isLast && p.err == nil {
		if job.tryStart(account, size, compress, input) {
			p.queue, p.input = append(p.queue, job), getBuffer()
			return nil
		}
		if len(p.queue) == 0 {
			break
		}
		p.writeOldest()
	}
	if compress != nil && p.err == nil {
		if !account.TryResize(&job.reservation, size) {
			p.flush()
			p.err = cmp.Or(p.err, account.Resize(&job.reservation, size))
		}
		defer job.reservation.Release()
		if p.err == nil {
			input, p.err = compress(getBuffer(), input)
			defer putBuffer(input)
		}
	}
	if p.flush(); p.err == nil {
		p.err = p.writeBlock(input)
	}
	return p.err
}

// tryStart compresses input in the background if a worker slot and size bytes are free.
func (j *blockJob) tryStart(account *memory.Account, size int64, compress BlockFunc, input []byte) bool {
	if account == nil || account.Budget.Workers == 1 {
		return false
	}
	if backgroundJobCount.Add(1) > int64(account.Budget.Workers) || !account.TryResize(&j.reservation, size) {
		backgroundJobCount.Add(-1)
		return false
	}
	j.done = make(chan struct{})
	go func() {
		defer close(j.done)
		defer backgroundJobCount.Add(-1)
		j.output, j.err = compress(getBuffer(), input)
		putBuffer(input)
		account.Budget.Pool.ForceResize(&j.reservation, int64(cap(j.output)))
	}()
	return true
}

func (j *blockJob) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (p *Pipeline) writeOldest() {
	job := p.queue[0]
	p.queue = slices.Delete(p.queue, 0, 1)
	<-job.done
	if p.err = cmp.Or(p.err, job.err); p.err == nil {
		p.err = p.writeBlock(job.output)
	}
	putBuffer(job.output)
	job.reservation.Release()
}

func (p *Pipeline) flush() {
	for len(p.queue) > 0 {
		p.writeOldest()
	}
}

// Close writes the submitted blocks, releases all memory and returns the first error.
func (p *Pipeline) Close() error {
	p.flush()
	p.input = nil
	p.reservation.Release()
	return p.err
}
