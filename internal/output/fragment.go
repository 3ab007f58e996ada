package output

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/storage"
)

// A Fragment is one task's share of a file that several tasks write. It holds the chunks of
// records that the file's format would have received, each after its size and checksum. The format
// runs only in JoinFragments, so headers, blocks and compression are those of a single writer.
type Fragment struct {
	// Name is that of the whole file, and Path is where the fragment is stored.
	Name, Path string
	Size       int64
	// SeriesName is empty for the main series. The format of any other is unknown to the process
	// that joins it, so it must be text: IsText is set, and Header precedes its first record.
	SeriesName string
	IsText     bool
	Header     []byte
}

const (
	frameHeaderSize = 8 + 4
	maxJoiningFiles = 4
)

func computeChecksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// A FragmentSet receives the fragments of one attempt.
type FragmentSet struct {
	FS        storage.FS
	Directory string

	mu sync.Mutex
	// Fragments is complete once the attempt's Parts are closed.
	Fragments []*Fragment
}

// create starts the fragment of the file name.
func (s *FragmentSet) create(ctx context.Context, name string, series *Series) (*Fragment, storage.Writer, error) {
	fragment := &Fragment{Name: name, SeriesName: series.Name, IsText: textconv.IsTextEncoder(series.Format)}
	if fragment.IsText {
		var header bytes.Buffer
		file, err := series.Format.NewFile(&header, "")
		if err != nil {
			return nil, nil, err
		}
		_, err = file.Write(nil) // a byte order mark waits for the first write
		if err = cmp.Or(err, file.Close()); err != nil {
			return nil, nil, err
		}
		fragment.Header = header.Bytes()
	}
	s.mu.Lock()
	fragment.Path = storage.Join(s.Directory, strconv.Itoa(len(s.Fragments)))
	s.Fragments = append(s.Fragments, fragment)
	s.mu.Unlock()
	stored, err := s.FS.Create(ctx, fragment.Path)
	return fragment, stored, err
}

type fragmentWriter struct {
	w        io.Writer
	fragment *Fragment
}

func (f fragmentWriter) Write(records []byte) (int, error) {
	header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(len(records))), computeChecksum(records))
	if _, err := f.w.Write(header); err != nil {
		return 0, err
	}
	f.fragment.Size += int64(len(header) + len(records))
	return f.w.Write(records)
}

func (fragmentWriter) Close() error { return nil }

// JoinFragments writes each file from its fragments, in their order, and returns the size of the
// main series. It uses Destination, Series, Compression and Intermediate of config.
func JoinFragments(ctx context.Context, fsys storage.FS, config PartsConfig, fragments []*Fragment) (int64, error) {
	byFile := map[[2]string][]*Fragment{}
	for _, fragment := range fragments {
		key := [2]string{fragment.SeriesName, fragment.Name}
		byFile[key] = append(byFile[key], fragment)
	}
	var writtenBytes atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxJoiningFiles)
	for _, fragments := range byFile {
		group.Go(func() error { return joinFile(ctx, fsys, &config, fragments, &writtenBytes) })
	}
	err := group.Wait()
	return writtenBytes.Load(), err
}

func joinFile(ctx context.Context, fsys storage.FS, config *PartsConfig, fragments []*Fragment, writtenBytes *atomic.Int64) (err error) {
	first, f := fragments[0], &partFile{series: config.Series}
	if first.SeriesName != "" {
		f.series = &Series{Name: first.SeriesName, Format: &textconv.File{Header: first.Header}}
	} else {
		f.sink.byteCount = writtenBytes
	}
	directory, compression := config.getTarget(f.series)
	if f.stored, err = directory.Create(ctx, first.Name); err != nil {
		return err
	}
	f.sink.w = f.stored
	file, err := f.series.Format.NewFile(&f.sink, compression)
	if err != nil {
		f.abandon()
		return err
	}
	for _, fragment := range fragments {
		if err := copyFragment(ctx, fsys, fragment, file); err != nil {
			f.encoded = file
			f.abandon()
			return fmt.Errorf("joining %s from %s: %w", first.Name, fragment.Path, err)
		}
	}
	if err := file.Close(); err != nil {
		f.abandon()
		return err
	}
	return f.stored.Close()
}

var errCorruptFragment = errors.New("the fragment is corrupt (size or checksum mismatch)")

func copyFragment(ctx context.Context, fsys storage.FS, fragment *Fragment, w io.Writer) error {
	file, err := fsys.Open(ctx, fragment.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	var header [frameHeaderSize]byte
	var records []byte
	for remaining := fragment.Size; remaining > 0; remaining -= int64(frameHeaderSize + len(records)) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, err := io.ReadFull(file, header[:]); err != nil {
			return err
		}
		size := binary.LittleEndian.Uint64(header[:])
		if size > uint64(remaining) {
			return errCorruptFragment
		}
		records = slices.Grow(records[:0], int(size))[:size]
		if _, err := io.ReadFull(file, records); err != nil {
			return err
		}
		if computeChecksum(records) != binary.LittleEndian.Uint32(header[8:]) {
			return errCorruptFragment
		}
		if _, err := w.Write(records); err != nil {
			return err
		}
	}
	return nil
}
