package riffle_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/riffle-mr/riffle"
)

func zipOf(t *testing.T, name, content string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	f, _ := w.Create(name)
	_, _ = io.WriteString(f, content)
	w.Close()
	return writeFile(t, filepath.Join(t.TempDir(), "a.zip"), b.String())
}

// tarOf holds the entries, each file with its name as its content.
func tarOf(t *testing.T, entries ...tar.Header) string {
	var b bytes.Buffer
	packed := gzip.NewWriter(&b)
	w := tar.NewWriter(packed)
	for _, h := range entries {
		if h.Linkname == "" && h.Size == 0 {
			h.Size = int64(len(h.Name))
		}
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, h.Name) // a link has no content
	}
	w.Close()
	packed.Close()
	return writeFile(t, filepath.Join(t.TempDir(), "a.tgz"), b.String())
}

// readSide maps each line to the text of the side file that it names.
var readSide = riffle.Job[string, []byte]{MapOnly: true, Map: riffle.Lines(func(c *riffle.Context, name string, emit func(string, []byte)) error {
	f, err := c.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	emit(name, data)
	return err
})}

func TestSideFiles(t *testing.T) {
	dir := t.TempDir()
	config := configFor(t, "one.txt\nalias\na.zip/in/z\nt/d/e\nt/link\n")
	config.Files = []string{writeFile(t, filepath.Join(dir, "one.txt"), "1"), writeFile(t, filepath.Join(dir, "two.txt"), "2") + "#alias"}
	config.Archives = []string{zipOf(t, "in/z", "3"), tarOf(t, tar.Header{Name: "d/e"}, tar.Header{Name: "link", Linkname: "d/e", Typeflag: tar.TypeSymlink}) + "#t"}
	if _, err := readSide.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	sameFiles(t, "output", readOutput(t, config.Output), map[string]string{"part-m-00000": "one.txt\t1\nalias\t2\na.zip/in/z\t3\nt/d/e\td/e\nt/link\td/e\n"})
}

func TestBadSideFiles(t *testing.T) {
	outside := t.TempDir()
	file := writeFile(t, filepath.Join(outside, "f"), "")
	for want, side := range map[string]struct{ files, archives []string }{
		`no side file named "x"`: {},
		"side file missing":      {files: []string{"missing"}},
		"two side files":         {files: []string{file + "#x", file + "#x"}},
		"cannot be its name":     {files: []string{file + "#.."}},
		"must end in .zip":       {archives: []string{file}},
		"would leave":            {archives: []string{zipOf(t, "../up", "")}},
		"expands past":           {archives: []string{tarOf(t, tar.Header{Name: "huge", Size: 1 << 40})}},
		"escapes":                {archives: []string{tarOf(t, tar.Header{Name: "l", Linkname: outside, Typeflag: tar.TypeSymlink}, tar.Header{Name: "l/f"})}},
	} {
		config := configFor(t, "x\n")
		config.Files, config.Archives = side.files, side.archives
		_, err := readSide.Run(t.Context(), config)
		wantError(t, err, want)
	}
}

func TestLoadParsesOnceForEachRun(t *testing.T) {
	var loads atomic.Int64
	suffix := riffle.Load("suffix", func(r io.Reader) ([]byte, error) {
		loads.Add(1)
		return io.ReadAll(r)
	})
	job := riffle.Job[[]byte, int]{Combine: riffle.Sum[int], Map: riffle.Lines(func(c *riffle.Context, _ string, emit func([]byte, int)) error {
		emit(suffix.Get(c), 1)
		return nil
	})}
	for _, content := range []string{"first", "second"} {
		config := configFor(t, numbers(0, 5000))
		config.SplitSize, config.Workers = 1000, 4
		config.Files = []string{writeFile(t, filepath.Join(t.TempDir(), "suffix"), content)}
		if _, err := job.Run(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		sameText(t, "output", concatenate(readOutput(t, config.Output)), content+"\t5000\n")
	}
	if loads.Load() != 2 {
		t.Errorf("%d loads in 2 runs", loads.Load())
	}
}
