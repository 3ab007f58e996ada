package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/storage"
)

// A Kind is one of the two groups of files in an entry.
type Kind string

// The kinds of file.
const (
	Data    Kind = ".data"
	Outputs Kind = ".outputs"
)

const (
	manifestExtension = ".manifest"
	bufferSize        = 1 << 20
)

// ErrCorrupt reports stored files that are missing, unreadable or different from their manifest.
var ErrCorrupt = errors.New("the checkpoint is missing or corrupt")

// An Entry is the manifest of one execution of a stage.
type Entry struct {
	Key string
	// StageNumber is part of the names of the stage's named outputs.
	StageNumber int
	Stats       *stats.Stage
	Files       map[Kind][]FileInfo
}

// FileInfo describes a stored file.
type FileInfo struct {
	Name     string
	Size     int64
	Checksum uint32
}

// A File is a file to store. If Reader is nil, it is read from Path.
type File struct {
	Name, Path string
	Reader     io.Reader
}

func (s *Store) getPath(key, extension string) string {
	return storage.Join(s.directory, key+extension)
}

// LoadEntry returns nil unless key has an intact manifest and intact Outputs. Data is verified
// only by Restore, since most of it is never read.
func (s *Store) LoadEntry(ctx context.Context, key string) *Entry {
	content, err := storage.ReadFile(ctx, s.fs, s.getPath(key, manifestExtension))
	if err != nil || len(content) < sha256.Size {
		return nil
	}
	entry, body := &Entry{}, content[sha256.Size:]
	if sha256.Sum256(body) != [sha256.Size]byte(content) || gob.NewDecoder(bytes.NewReader(body)).Decode(entry) != nil ||
		entry.Key != key || s.Restore(ctx, entry, Outputs, nil) != nil {
		return nil
	}
	s.usedKeys[key] = true
	return entry
}

// SaveEntry stores the given kinds of file, and then the manifest. fsys holds each File.Path.
func (s *Store) SaveEntry(ctx context.Context, fsys storage.FS, entry *Entry, files map[Kind][]File) error {
	s.usedKeys[entry.Key] = true
	if entry.Files == nil {
		entry.Files = map[Kind][]FileInfo{}
	}
	for kind, group := range files {
		if entry.Files[kind] = nil; len(group) == 0 {
			continue
		}
		if err := s.writeFile(ctx, s.getPath(entry.Key, string(kind)), func(w io.Writer) error {
			for _, file := range group {
				info, err := appendFile(ctx, fsys, w, file)
				if err != nil {
					return err
				}
				entry.Files[kind] = append(entry.Files[kind], info)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(entry); err != nil {
		return err
	}
	return s.writeFile(ctx, s.getPath(entry.Key, manifestExtension), func(w io.Writer) error {
		checksum := sha256.Sum256(body.Bytes())
		_, err := w.Write(append(checksum[:], body.Bytes()...))
		return err
	})
}

func (s *Store) writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := s.fs.Remove(ctx, path); err != nil { // Create would follow a symbolic link
		return err
	}
	file, err := s.fs.Create(ctx, path)
	if err != nil {
		return err
	}
	defer file.Abort()
	buffered := bufio.NewWriterSize(file, bufferSize)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return s.setMode(ctx, path, 0o600)
}

func appendFile(ctx context.Context, fsys storage.FS, w io.Writer, file File) (FileInfo, error) {
	if file.Reader == nil {
		opened, err := fsys.Open(ctx, file.Path)
		if err != nil {
			return FileInfo{}, err
		}
		defer opened.Close()
		file.Reader = opened
	}
	r := &checksumReader{ctx: ctx, reader: file.Reader, info: FileInfo{Name: file.Name}}
	_, err := io.Copy(w, r)
	return r.info, err
}

// Restore copies one kind of file to destination, or only verifies them if that is nil. After
// ErrCorrupt, the caller must discard what destination has received.
func (s *Store) Restore(ctx context.Context, entry *Entry, kind Kind, destination output.Directory) error {
	if len(entry.Files[kind]) == 0 {
		return nil
	}
	path := s.getPath(entry.Key, string(kind))
	file, err := s.fs.Open(ctx, path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(file, bufferSize)
	for _, expected := range entry.Files[kind] {
		r := &checksumReader{ctx: ctx, reader: io.LimitReader(buffered, expected.Size), info: FileInfo{Name: expected.Name}}
		switch err := copyToDirectory(ctx, destination, expected.Name, r); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && !r.hasFailed:
			return err
		case err != nil || r.info != expected:
			return fmt.Errorf("%w: %s", ErrCorrupt, path)
		}
	}
	return nil
}

func copyToDirectory(ctx context.Context, destination output.Directory, name string, r io.Reader) error {
	if destination == nil {
		_, err := io.Copy(io.Discard, r)
		return err
	}
	w, err := destination.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, r); err != nil {
		return err
	}
	return w.Close()
}

// RemoveData deletes an entry's Data, and keeps its statistics and Outputs.
func (s *Store) RemoveData(ctx context.Context, entry *Entry) error {
	return s.fs.Remove(ctx, s.getPath(entry.Key, string(Data)))
}

// A checksumReader adds what it reads to the size and checksum in info.
type checksumReader struct {
	ctx       context.Context
	reader    io.Reader
	info      FileInfo
	hasFailed bool
}

func (r *checksumReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n, err := r.reader.Read(p)
	r.info.Size += int64(n)
	r.info.Checksum = crc32.Update(r.info.Checksum, crc32.MakeTable(crc32.Castagnoli), p[:n])
	r.hasFailed = err != nil && !errors.Is(err, io.EOF)
	return n, err
}
