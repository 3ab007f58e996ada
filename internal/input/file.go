package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// ErrChanged reports an input that is no longer the file that was listed.
var ErrChanged = errors.New("the file changed while the job was running; run it again once nothing is writing to the file")

var errSymlinkLoop = errors.New("the path has a symbolic link loop; remove the link or correct its target")

// fileError is an error that names its input.
type fileError struct {
	where string
	err   error
}

func (e *fileError) Error() string { return e.where + ": " + e.err.Error() }
func (e *fileError) Unwrap() error { return e.err }

// named puts path in front of err, unless err is nil, the end of the input or
// already named.
func named(path string, err error) error {
	var known *fileError
	if err == nil || err == io.EOF || errors.As(err, &known) || errors.As(err, new(*BinaryFormatError)) { //nolint:errorlint // a wrapped EOF is a failure
		return err
	}
	if errors.Is(err, syscall.ELOOP) {
		err = errSymlinkLoop
	} else if pathErr, ok := err.(*fs.PathError); ok && pathErr.Path == path { //nolint:errorlint // a wrapper's text must be kept
		err = pathErr.Err
	}
	return &fileError{Name(path), err}
}

// file is an open input that is checked against what was listed.
type file struct {
	ctx  context.Context
	part Part
	src  storage.File
	read atomic.Int64 // by Read, which a decompressor may call ahead
}

func (p *Plan) open(ctx context.Context, part Part) (*file, error) {
	if part.data != nil {
		return &file{ctx: ctx, part: part, src: sectionFile{io.NewSectionReader(part.data, 0, part.Size)}}, nil
	}
	src, err := p.opt.FS.Open(ctx, part.Path)
	if err != nil {
		return nil, named(part.Path, err)
	}
	f := &file{ctx: ctx, part: part, src: src}
	if err := f.unchanged(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// sectionFile is the storage.File of a File.
type sectionFile struct{ *io.SectionReader }

func (f sectionFile) Stat() (storage.Info, error) { return storage.Info{Size: f.Size()}, nil }
func (sectionFile) Close() error                  { return nil }

func (f *file) unchanged() error {
	info, err := f.src.Stat()
	if err == nil && (info.Size != f.part.Size || info.Version != f.part.Version) {
		err = ErrChanged
	}
	return named(f.part.Path, err)
}

func (f *file) close() { _ = f.src.Close() } // nothing was written, so nothing can be lost

// Read reads to the true end, which for the likes of /proc is past the size.
func (f *file) Read(b []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := f.src.Read(b)
	liveness.Report()
	if read := f.read.Add(int64(n)); errors.Is(err, io.EOF) && read < f.part.Size {
		err = ErrChanged
	}
	return n, named(f.part.Path, err)
}

// ReadAt is only asked for bytes within the listed size.
func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := f.src.ReadAt(b, offset)
	liveness.Report()
	if n == len(b) {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	return n, named(f.part.Path, err)
}

// section returns the file from an offset on.
func (f *file) section(from int64) *io.SectionReader {
	return io.NewSectionReader(f, from, f.part.Size-from)
}

// stream is a file or pipe that is read from its start, decompressed.
type stream struct {
	path    string
	r       io.Reader
	file    *file // nil for a pipe
	pipe    *pipe
	decoder io.Closer
	// account is that of the worker that is reading. A stream passes between
	// workers, so decoderMemory outlives their Work.
	account       *memory.Account
	decoderMemory memory.Reservation
}

func (p *Plan) openStream(ctx context.Context, source int, part Part, account *memory.Account) (*stream, error) {
	s := &stream{path: part.Path, account: account}
	if part.Pipe {
		s.pipe = p.openPipe(ctx, source, part.Path)
		s.r = s.pipe
	} else {
		f, err := p.open(ctx, part)
		if err != nil {
			return nil, err
		}
		s.file, s.r = f, f
	}
	content, decoder, err := decompress(s.r, p.sources[source].Layout, part, s.reserveDecoder)
	if err != nil {
		err = s.explainError(err)
		s.close()
		return nil, err
	}
	s.r, s.decoder = content, decoder
	return s, nil
}

func (s *stream) reserveDecoder(size int64) error { return s.account.Resize(&s.decoderMemory, size) }

func (s *stream) Read(b []byte) (int, error) {
	n, err := s.r.Read(b)
	return n, s.explainError(err)
}

// explainError adds the path to err, and prefers ErrChanged, which can look like corruption.
func (s *stream) explainError(err error) error {
	if err != nil && !errors.Is(err, io.EOF) {
		if changed := s.unchanged(); errors.Is(changed, ErrChanged) {
			err = changed
		}
	}
	return named(s.path, err)
}

func (s *stream) unchanged() error {
	if s.file == nil {
		return nil
	}
	return s.file.unchanged()
}

func (s *stream) close() {
	if s.decoder != nil {
		_ = s.decoder.Close() // Read has reported any damage
	}
	s.decoderMemory.Release()
	if s.file != nil {
		s.file.close()
	} else {
		s.pipe.close()
	}
}
