package main

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// An expectation says how far a workload's outputs have to agree. All of them
// must hold the same lines, and Riffle's must also hold them in one sequence.
type expectation struct {
	order order // if set, each file must be sorted by it
	// exact asks the peers for Riffle's sequence too. Without it they may order
	// equal keys as they like, and write one file where Riffle partitions.
	exact       bool
	sameAsInput bool // the output's lines are the input's
	header      bool // each file starts with a line of names, which is passed over
	directories bool // a line counts together with the name of its file's directory
	trailingTab bool // a tab at the end of a line, Streaming's empty value, is passed over
}

// An order compares two lines.
type order func(a, b []byte) int

// byFields orders lines by their first fields. Each letter of kinds stands for
// one: t is text, n a whole number with no sign or padding.
func byFields(separator byte, kinds string) order {
	cut := func(line []byte) (field, rest []byte) {
		if i := bytes.IndexByte(line, separator); i >= 0 {
			return line[:i], line[i+1:]
		}
		return line, nil
	}
	return func(a, b []byte) int {
		for _, kind := range kinds {
			var x, y []byte
			x, a = cut(a)
			y, b = cut(b)
			if kind == 'n' && len(x) != len(y) {
				return cmp.Compare(len(x), len(y))
			}
			if c := bytes.Compare(x, y); c != 0 {
				return c
			}
		}
		return 0
	}
}

// A digest stands for an output, which is gone when the next engine runs.
type digest struct {
	of       string
	lines    int64
	multiset uint64 // the sum of the lines' hashes
	sequence uint64 // a hash of them in order
}

// An outputVerifier is given each engine's output of one workload.
type outputVerifier interface {
	check(engine, output string) error
	// isCompared reports whether any output was compared with another, or with the input.
	isCompared() bool
}

// A verifier compares each output of a workload with the earlier ones.
type verifier struct {
	expectation
	first, firstExact *digest
	compared          bool // whether anything has been compared yet
}

func newVerifier(e expectation, input string) (*verifier, error) {
	v := &verifier{expectation: e}
	var err error
	if e.sameAsInput {
		v.first, err = expectation{header: e.header}.digest("the input", input)
	}
	return v, err
}

func (v *verifier) isCompared() bool { return v.compared }

func (v *verifier) check(engine, output string) error {
	d, err := v.digest(engine, output)
	if err != nil {
		return err
	}
	v.compared = v.compared || v.first != nil
	v.first = cmp.Or(v.first, d)
	if d.lines != v.first.lines || d.multiset != v.first.multiset {
		return fmt.Errorf("its %d lines differ from the %d of %s", d.lines, v.first.lines, v.first.of)
	}
	if v.exact || isRiffle(engine) {
		v.firstExact = cmp.Or(v.firstExact, d)
		if d.sequence != v.firstExact.sequence {
			return fmt.Errorf("it has the lines of %s in another order", v.firstExact.of)
		}
	}
	return nil
}

var seed = maphash.MakeSeed()

func (e expectation) digest(of, root string) (*digest, error) {
	d := &digest{of: of}
	buffer := make([]byte, 1<<20)
	err := eachFile(root, func(name string, r io.Reader) error {
		var directory uint64
		if e.directories {
			// Writers differ in what they escape.
			value, err := url.PathUnescape(filepath.Dir(name))
			if err != nil {
				return err
			}
			directory = maphash.String(seed, value)
		}
		decoded, err := openDecompressor(name, r)
		if err != nil {
			return err
		}
		defer decoded.Close()
		scanner := bufio.NewScanner(decoded)
		scanner.Buffer(buffer, 1<<30)
		if e.header {
			scanner.Scan()
		}
		var previous []byte
		for n := 1; scanner.Scan(); n++ {
			line := scanner.Bytes()
			if e.trailingTab {
				line = bytes.TrimSuffix(line, []byte("\t"))
			}
			if e.order != nil {
				if n > 1 && e.order(previous, line) > 0 {
					return fmt.Errorf("%s is not sorted: %.80q comes before %.80q", name, previous, line)
				}
				previous = append(previous[:0], line...)
			}
			hash := maphash.Bytes(seed, line) * (directory | 1)
			d.lines++
			d.multiset += hash
			d.sequence = maphash.Comparable(seed, d.sequence+hash)
		}
		return scanner.Err()
	})
	if err == nil && d.lines == 0 {
		err = fmt.Errorf("%s has no lines", of)
	}
	return d, err
}

// openDecompressor chooses the codec by the extension of name.
func openDecompressor(name string, r io.Reader) (io.ReadCloser, error) {
	switch filepath.Ext(name) {
	case ".gz":
		return gzip.NewReader(r)
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".zst":
		decoder, err := zstd.NewReader(r)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// eachFile reads root, or the files under it in name order, except for those
// that Hadoop would hide. Names are relative to root.
func eachFile(root string, read func(name string, r io.Reader) error) error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := strings.ContainsAny(d.Name()[:1], "._")
		if isHidden && d.IsDir() {
			return filepath.SkipDir
		}
		if isHidden || d.IsDir() {
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return read(cmp.Or(strings.TrimPrefix(path, root), "the file"), f)
	})
}
