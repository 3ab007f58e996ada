package input_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/storage"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compressText(codecName, content string) string {
	var stored bytes.Buffer
	var w io.WriteCloser
	if codecName == "xz" {
		w = requireValue(xz.NewWriter(&stored))
	} else {
		w = requireValue(requireValue(compress.Named(codecName)).NewWriter(&stored))
	}
	requireValue(io.WriteString(w, content))
	requireValue(0, w.Close())
	return stored.String()
}

func generateLines(count int) []string {
	lines, random := make([]string, count), rand.New(rand.NewPCG(1, 2))
	for i := range lines {
		lines[i] = fmt.Sprint(random.Uint64())
	}
	return lines
}

func TestCompressionIsDetectedBySignature(t *testing.T) {
	for _, codec := range []string{"gzip", "zstd", "bzip2", "deflate", "snappy", "xz"} {
		for _, lineCount := range []int{1, 3000} {
			expected := generateLines(lineCount)
			stored := compressText(codec, strings.Join(expected, "\n"))
			for _, name := range []string{"000000_0", "a.csv", "a.gz", "a.xz"} {
				if got := inputtest.ReadEveryWay(t, text.Lines{}, name, stored, 7, 5000); got.Err != nil || !slices.Equal(got.Records, expected) {
					t.Errorf("%s in %s: %d of %d lines, %v", codec, name, len(got.Records), lineCount, got.Err)
				}
			}
			if got := inputtest.Read(text.Lines{}, input.Options{Stdin: strings.NewReader(stored)}, "-"); got.Err != nil || !slices.Equal(got.Records, expected) {
				t.Errorf("%s on stdin: %d of %d lines, %v", codec, len(got.Records), lineCount, got.Err)
			}
		}
	}
}

func TestSampleDecompressesBySignature(t *testing.T) {
	lines := generateLines(3000)
	plan := requireValue(inputtest.Plan(text.Lines{}, input.Options{FS: inputtest.Everywhere(compressText("gzip", strings.Join(lines, "\n")))}, "data"))
	var sampled []string
	err := inputtest.Drain(plan.Sample(t.Context()), func(w *input.Work) error {
		return inputtest.Each(text.Lines{}, w, func(_ *format.Section, _ format.Reader[string], batch []string) { sampled = append(sampled, batch...) }, nil)
	})
	if err != nil || len(sampled) == 0 || slices.ContainsFunc(sampled, func(line string) bool { return !slices.Contains(lines, line) }) {
		t.Errorf("sampled %.100q, %v", sampled, err)
	}
}

func TestTextWithPrintableMagicStaysText(t *testing.T) {
	for _, prefix := range []string{"PAR1", "ORC", "ORC\n", "ORC\x01", "SEQ", "SEQ\x01", "BZh", "BZh91AY&SY", "x^", "x^K", "x\x01", "HK", "8O", "PK", "Obj\x01", "x\xda"} {
		for _, rest := range []string{"", "\n", "a\tb\n", ",caf\xe9\n1,2\n", strings.Repeat("a", 9000), strings.Repeat("é,1\n", 3000)} {
			content := prefix + rest
			got := inputtest.ReadEveryWay(t, text.Lines{}, "data", content, 1000)
			if got.Err != nil || strings.Join(got.Records, "\n") != strings.TrimSuffix(content, "\n") {
				t.Errorf("%.30q: got %.30q, %v", content, got.Records, got.Err)
			}
		}
	}
}

func TestBinaryFormatsAreRefusedAsText(t *testing.T) {
	createZip := func(entryName string) string {
		var stored bytes.Buffer
		w := zip.NewWriter(&stored)
		requireValue(w.Create(entryName))
		requireValue(0, w.Close())
		return stored.String()
	}
	var tarFile bytes.Buffer
	requireValue(0, tar.NewWriter(&tarFile).WriteHeader(&tar.Header{Name: "a.csv"}))
	parquetFile := requireValue(inputtest.Write(parquet.Output{}, []string{"a"}, []int{1}))
	for expected, content := range map[string]string{
		"a Parquet file, not text":            parquetFile,
		"a SequenceFile":                      requireValue(inputtest.Write(seqfile.Output{}, []string{"a"}, []int{1})),
		"an ORC file":                         string(requireValue(os.ReadFile("testdata/table.orc"))),
		"a zip archive":                       createZip("a.csv"),
		"an Excel workbook":                   createZip("xl/workbook.xml"),
		"a tar archive compressed with gzip":  compressText("gzip", tarFile.String()),
		"a Parquet file compressed with zstd": compressText("zstd", parquetFile),
		"gzip data compressed with gzip":      compressText("gzip", compressText("gzip", "a\n")),
	} {
		for _, name := range []string{"a.txt", "a.gz"} {
			if got := inputtest.ReadEveryWay(t, text.Lines{}, name, content, 7); !strings.HasPrefix(fmt.Sprint(got.Err), name+": this is "+expected) {
				t.Errorf("got %v, expected %s", got.Err, expected)
			}
		}
		if got := inputtest.Read(text.Lines{}, input.Options{Stdin: strings.NewReader(content)}, "-"); !strings.HasPrefix(fmt.Sprint(got.Err), "standard input: this is "+expected) {
			t.Errorf("got %v, expected %s", got.Err, expected)
		}
		if got := inputtest.ReadEveryWay(t, text.WholeFiles{}, "a.bin", content, 7); got.Err != nil || got.Records[0].Content != content {
			t.Errorf("WholeFiles changed %s: %v", expected, got.Err)
		}
	}
}

func TestEmptyAndPaddedCompressedFiles(t *testing.T) {
	for _, extension := range strings.Fields("gz zst bz2 deflate snappy lz4 xz") {
		if got := inputtest.ReadEveryWay(t, text.Lines{}, "a."+extension, ""); got.Err != nil || len(got.Records) != 0 {
			t.Errorf("empty .%s: %q, %v", extension, got.Records, got.Err)
		}
	}
	for _, codec := range []string{"gzip", "deflate", "xz"} {
		member := compressText(codec, "a\n") + strings.Repeat("\x00", 100_000)
		if got := inputtest.ReadEveryWay(t, text.Lines{}, "data", member+member, 1000); got.Err != nil || fmt.Sprint(got.Records) != "[a a]" {
			t.Errorf("padded %s: %q, %v", codec, got.Records, got.Err)
		}
		if got := inputtest.ReadEveryWay(t, text.Lines{}, "data", member+"junk", 1000); got.Err == nil {
			t.Errorf("%s with data after the padding: no error", codec)
		}
	}
}

func TestTruncatedXZ(t *testing.T) {
	var stored bytes.Buffer
	w := requireValue(xz.WriterConfig{BlockSize: 16, DictCap: 4096}.NewWriter(&stored))
	requireValue(io.WriteString(w, strings.Repeat("line\n", 10)))
	requireValue(0, w.Close())
	for size := 1; size <= stored.Len(); size++ {
		got := inputtest.ReadEveryWay(t, text.Lines{}, "a.xz", stored.String()[:size], 1000)
		if (got.Err == nil) != (size == stored.Len()) {
			t.Errorf("%d of %d bytes: %v", size, stored.Len(), got.Err)
		}
	}
}

// sizedFS reports a size for every path, and counts the calls of Open, which fail.
type sizedFS struct {
	storage.FS
	size      int64
	openCount atomic.Int64
}

func (f *sizedFS) Stat(_ context.Context, path string) (storage.Info, error) {
	return storage.Info{Path: path, Size: f.size}, nil
}

func (f *sizedFS) Open(context.Context, string) (storage.File, error) {
	f.openCount.Add(1)
	return nil, errors.ErrUnsupported
}

func TestPlanningOpensNoSmallFile(t *testing.T) {
	fsys := &sizedFS{size: 100_000}
	if _, err := inputtest.Plan(text.Lines{}, input.Options{FS: fsys}, generateLines(1000)...); err != nil || fsys.openCount.Load() != 0 {
		t.Errorf("%d files opened, %v", fsys.openCount.Load(), err)
	}
}

func TestSplitLimitIsCheckedBeforeAllocation(t *testing.T) {
	if input.MaxSplits != shuffle.MaxSplits {
		t.Errorf("input.MaxSplits is %d, but shuffle.MaxSplits is %d", input.MaxSplits, shuffle.MaxSplits)
	}
	_, err := inputtest.Plan(seqfile.Input[string, string]{}, input.Options{FS: &sizedFS{size: 1 << 50}, SplitSize: 1}, "data")
	if !strings.Contains(fmt.Sprint(err), "over the limit of 16777216") {
		t.Errorf("got %v", err)
	}
}
