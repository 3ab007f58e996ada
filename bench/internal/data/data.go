// Package data generates the benchmarks' inputs from a fixed seed.
package data

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Sizes are decimal.
const (
	KB = 1000
	MB = 1000 * KB
	GB = 1000 * MB
)

// A Row appends line number n, without its line break, to b.
type Row func(b []byte, r *rand.Rand, n int) []byte

// A Set describes one input.
type Set struct {
	Name   string // a name ending in .gz is compressed
	Bytes  int    // before compression, rounded up to a whole line
	Files  int    // if set, Name is a directory of this many files
	Header string
	Row    Row
	// NewRows, if set, replaces Bytes and Row for one file whose values depend on its row count.
	NewRows func(scale float64) (rowCount int, row Row)
}

// Resized returns the same kind of data under another name and size.
func (s Set) Resized(name string, bytes int) Set {
	s.Name, s.Bytes = name, bytes
	return s
}

// Generate writes the set into dir unless it is already there. An interrupted
// call leaves nothing under the set's name. Calls must not overlap.
func (s Set) Generate(dir string, scale float64) error {
	path := filepath.Join(dir, s.Name)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	staging, err := os.MkdirTemp(dir, ".generating-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	// Memory kept here would count toward the peak of every process started later.
	defer func() { vocabulary = sync.OnceValue(makeVocabulary) }()

	scaled := func(n int) int { return max(1, int(float64(n)*scale)) }
	g := generator{Set: s, maxRows: math.MaxInt, rand: rand.New(rand.NewPCG(1, 2)), out: bufio.NewWriterSize(nil, 1<<20)}
	staged := filepath.Join(staging, s.Name)
	if s.NewRows != nil {
		g.maxRows, g.Row = s.NewRows(scale)
		err = g.file(staged, math.MaxInt)
	} else if s.Files == 0 {
		err = g.file(staged, scaled(s.Bytes))
	} else {
		err = os.Mkdir(staged, 0o777)
		for i := 0; i < scaled(s.Files) && err == nil; i++ {
			err = g.file(filepath.Join(staged, fmt.Sprintf("%06d.txt", i)), s.Bytes/s.Files)
		}
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, path)
}

type generator struct {
	Set
	rand          *rand.Rand
	out           *bufio.Writer
	rows, maxRows int
}

func (g *generator) file(path string, size int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, ".gz") {
		return errors.Join(g.lines(f, size), f.Close())
	}
	z := gzip.NewWriter(f)
	return errors.Join(g.lines(z, size), z.Close(), f.Close())
}

func (g *generator) lines(w io.Writer, size int) error {
	g.out.Reset(w)
	line := []byte(g.Header)
	for written := 0; written < size && g.rows < g.maxRows; g.rows++ {
		line = append(g.Row(line, g.rand, g.rows), '\n')
		if _, err := g.out.Write(line); err != nil {
			return err
		}
		written += len(line)
		line = line[:0]
	}
	return g.out.Flush()
}
