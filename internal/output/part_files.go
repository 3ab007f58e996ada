package output

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// A partFile is one series' file in a part. Only the part's next segment uses it.
type partFile struct {
	series *Series
	// Records go to encoded, which writes through writer and sink to stored.
	encoded io.WriteCloser
	writer  memory.Writer
	sink    sink
	stored  storage.Writer
}

// getFile returns a part's file for a series, and creates it at first use.
func (p *Parts) getFile(account *memory.Account, part *Part, series *Series) (*partFile, error) {
	for _, f := range part.files {
		if f.series == series {
			f.writer.Account = account
			return f, nil
		}
	}
	directory, compression := p.getTarget(series)
	isNamed := series.Name != ""
	extension, err := series.Format.Extension(compression)
	if err != nil {
		return nil, err
	}
	f := &partFile{series: series, sink: sink{w: p.Stream}}
	f.writer = memory.Writer{Writer: &f.sink, Account: account}
	var fragment *Fragment
	if part != p.StreamPart || isNamed || p.SingleFile {
		if directory == nil {
			return nil, fmt.Errorf("the named output %q needs an output directory, but the job writes to a stream", series.Name)
		}
		name := p.getFileName(part, series) + extension
		if p.SingleFile && !isNamed {
			name = singleFileName
		}
		if p.Fragments != nil {
			fragment, f.stored, err = p.Fragments.create(p.ctx, name, series)
		} else {
			f.stored, err = directory.Create(p.ctx, name)
		}
		if err != nil {
			return nil, err
		}
		f.sink.w = f.stored
	}
	p.mu.Lock()
	part.files, p.open[part] = append(part.files, f), true
	if f.stored != nil && (isNamed || !p.Intermediate) {
		p.Budget.Pool.ForceResize(&p.storageReservation, min(storage.WriteMemory, p.Budget.Pool.Capacity()/8))
	}
	p.mu.Unlock()
	if fragment != nil {
		f.encoded = fragmentWriter{&f.sink, fragment}
		return f, nil
	}
	if !isNamed {
		f.sink.byteCount = &p.writtenBytes
	}
	f.encoded, err = series.Format.NewFile(&f.writer, compression)
	return f, err
}

// getTarget returns the directory and the compression of a series' files.
func (c *PartsConfig) getTarget(series *Series) (_ Directory, compression string) {
	switch {
	case series.Name != "":
		return c.Named, c.Compression
	case c.Intermediate:
		return c.Main, ""
	}
	return c.Main, c.Compression
}

func (p *Parts) getFileName(part *Part, series *Series) string {
	prefix := fmt.Sprintf("part-%c-", part.Kind)
	switch {
	case series.Name != "" && p.Intermediate:
		prefix = fmt.Sprintf("%s-stage%d-%c-", series.Name, p.StageNumber, part.Kind)
	case series.Name != "":
		prefix = fmt.Sprintf("%s-%c-", series.Name, part.Kind)
	case p.Intermediate: // later stages read these in order of name
		return fmt.Sprintf("%s%08d", prefix, part.Number)
	case p.Prefix != "":
		prefix = p.Prefix
	}
	return fmt.Sprintf("%s%s%s%05d", p.Subdirectory, part.Directory, prefix, part.Number)
}

func (p *Parts) closePart(account *memory.Account, part *Part) error {
	if part.Required {
		if _, err := p.getFile(account, part, p.Series); err != nil {
			return err
		}
	}
	for _, f := range part.files {
		encoded := f.encoded
		f.encoded, f.writer.Account = nil, account
		if err := encoded.Close(); err != nil {
			return err
		}
		stored := f.stored
		if f.stored = nil; stored == nil {
			continue
		}
		if f.series.Name != "" || !p.Intermediate {
			p.closers.Go(stored.Close)
		} else if err := stored.Close(); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, part)
	part.files = nil
	return nil
}

func (f *partFile) abandon() {
	f.sink.abandoned.Store(true)
	if f.writer.Account = nil; f.encoded != nil {
		_ = f.encoded.Close() // only to free what it holds
	}
	if f.stored != nil {
		f.stored.Abort()
	}
}

// A sink lies between a format and its file. Once abandoned it takes no more, so
// that a truncated stream does not end as a complete one would.
type sink struct {
	w         io.Writer
	byteCount *atomic.Int64
	abandoned atomic.Bool
}

func (s *sink) Write(b []byte) (int, error) {
	if s.abandoned.Load() {
		return 0, errors.New("the output was abandoned")
	}
	n, err := s.w.Write(b)
	if s.byteCount != nil {
		s.byteCount.Add(int64(n))
	}
	return n, err
}
