package input_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

// numbers returns n lines, each its own number padded to 100 bytes.
func numbers(n int) string {
	var b []byte
	for i := 1; i <= n; i++ {
		b = fmt.Appendf(b, "%099d\n", i)
	}
	return string(b)
}

func compressed(t *testing.T, extension, content string) string {
	var b bytes.Buffer
	w, err := compress.ForPath(extension).NewWriter(&b)
	if err == nil {
		_, err = io.WriteString(w, content)
		err = errors.Join(err, w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// copyLines runs a job that calls visit with each line, and returns the lines.
func copyLines(ctx context.Context, config riffle.Config, visit func(line string) error) (string, error) {
	var out strings.Builder
	config.Output, config.Stdout = "-", &out
	_, err := riffle.Job[struct{}, string]{MapOnly: true, Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(struct{}, string)) error {
		emit(struct{}{}, line)
		return visit(line)
	})}.Run(ctx, config)
	return out.String(), err
}

func ignore(string) error { return nil }

func TestTinyFilesArePacked(t *testing.T) {
	paths := make([]string, 20_000)
	for i := range paths {
		paths[i] = strconv.Itoa(i)
	}
	options := input.Options{FS: inputtest.Everywhere("a\nb"), Workers: 2}
	plan, err := inputtest.Plan(text.Lines{}, options, paths...)
	if err != nil || len(plan.Splits) > 20 || !slices.Equal(plan.Files(), paths) {
		t.Fatalf("got %d splits, %v", len(plan.Splits), err)
	}
	if got := inputtest.Read(text.Lines{}, options, paths...); got.Err != nil || strings.Join(got.Records, "") != strings.Repeat("ab", len(paths)) {
		t.Errorf("got %d records, %v", len(got.Records), got.Err)
	}
}

// TestStreamsKeepAllWorkersMapping holds up the first line until another worker
// maps the last, and expects the lines in order all the same.
func TestStreamsKeepAllWorkersMapping(t *testing.T) {
	content := numbers(50_000)
	for _, path := range []string{"-", inputtest.File(t, "a.gz", compressed(t, ".gz", content))} {
		last := make(chan struct{})
		config := riffle.Config{Inputs: []string{path}, Stdin: strings.NewReader(content), Workers: 3, SplitSize: 1000}
		got, err := copyLines(t.Context(), config, func(line string) error {
			switch line {
			case content[len(content)-100 : len(content)-1]:
				close(last)
			case content[:99]:
				select {
				case <-last:
				case <-time.After(20 * time.Second):
					return errors.New("no other worker went on")
				}
			}
			return nil
		})
		if err != nil || got != content {
			t.Errorf("%s: got %d bytes, %v", path, len(got), err)
		}
	}
}

func TestErrorsHaveTheLineInTheWholeFile(t *testing.T) {
	content := strings.ReplaceAll(numbers(30_000), "\n", "\r\n")
	for name, path := range map[string]string{
		"a.txt": inputtest.File(t, "a.txt", content), "a.zst": inputtest.File(t, "a.zst", compressed(t, ".zst", content)), "standard input": "-",
	} {
		_, err := copyLines(t.Context(), riffle.Config{Inputs: []string{path}, Stdin: strings.NewReader(content), SplitSize: 1000}, func(line string) error {
			if strings.HasSuffix(line, "29999") {
				return errors.New("no good")
			}
			return nil
		})
		if !strings.Contains(fmt.Sprint(err), name+":29999") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func TestDamagedInputIsAnErrorThatNamesIt(t *testing.T) {
	content := numbers(3000)
	for _, extension := range []string{".gz", ".zst", ".bz2", ".deflate", ".snappy", ".lz4"} {
		good := compressed(t, extension, content)
		cases := map[string]string{
			"twice": good + good, "half": good[:len(good)/2], "last byte gone": good[:len(good)-1], "plain": content, "junk after": good + "junk",
		}
		if extension != ".snappy" && extension != ".lz4" { // Hadoop's framing has no checksum
			flipped := []byte(good)
			flipped[len(good)/2] ^= 0x10
			cases["flipped bit"] = string(flipped)
		}
		for name, stored := range cases {
			for _, size := range []int64{1, 1 << 30} { // as a stream, and packed
				path := "a" + extension
				got := inputtest.Read(text.Lines{}, input.Options{FS: inputtest.Everywhere(stored), SplitSize: size}, path)
				if name == "twice" && (got.Err != nil || len(got.Records) != 6000) || name != "twice" && !strings.HasPrefix(fmt.Sprint(got.Err), path+": ") {
					t.Errorf("%s, %s: got %d records, %v", path, name, len(got.Records), got.Err)
				}
			}
		}
	}
	broken := io.MultiReader(strings.NewReader(content), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := copyLines(t.Context(), riffle.Config{Inputs: []string{"-"}, Stdin: broken}, ignore); !strings.Contains(fmt.Sprint(err), "standard input: unexpected EOF") {
		t.Errorf("got error %v", err)
	}
}

func TestChangedInputIsAnError(t *testing.T) {
	content := numbers(30_000)
	other := strings.ReplaceAll(content, "0", "x")
	rewrite := func(path, stored string) error {
		return errors.Join(os.WriteFile(path, []byte(stored), 0o600), os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	for name, change := range map[string]func(path, stored string) error{
		"shrunk":    func(path, stored string) error { return os.Truncate(path, int64(len(stored)/2)) },
		"grown":     func(path, stored string) error { return os.Truncate(path, int64(len(stored)*2)) },
		"rewritten": rewrite,
		"replaced": func(path, stored string) error {
			return errors.Join(rewrite(path+".new", stored), os.Rename(path+".new", path))
		},
	} {
		for _, c := range []struct {
			file, before, after string
			split               int64
		}{
			{"split", content, other, 1 << 20}, {"whole", content, other, 1 << 30},
			{"a.gz", compressed(t, ".gz", content), compressed(t, ".gz", other), 1000},
		} {
			path := inputtest.File(t, c.file, c.before)
			once := sync.OnceValue(func() error { return change(path, c.after) })
			got, err := copyLines(t.Context(), riffle.Config{Inputs: []string{path}, Workers: 1, SplitSize: c.split}, func(string) error { return once() })
			if name == "replaced" && c.file != "split" && err == nil && got == content {
				continue // the file was open, so the job had all of the old one
			}
			if !errors.Is(err, input.ErrChanged) || !strings.Contains(err.Error(), path) {
				t.Errorf("%s, %s: got error %v", name, c.file, err)
			}
		}
	}
}

func TestCancelEndsAWaitForInput(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := copyLines(ctx, riffle.Config{Inputs: []string{"-"}, Stdin: r}, ignore); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got error %v", err)
	}
}

// TestEndlessRecordIsRefused reads only a little of a sparse 10 GB file.
func TestEndlessRecordIsRefused(t *testing.T) {
	path := inputtest.File(t, "a", "a,b\n1,\"2")
	if err := os.Truncate(path, 10e9); err != nil {
		t.Fatal(err)
	}
	options := input.Options{MaxRecord: 1 << 20}
	for name, err := range map[string]error{
		"a:2": inputtest.Read(text.Lines{}, options, path).Err,
		"a:1": inputtest.Read(text.Lines{Delimiter: "||"}, options, path).Err,
		":2":  inputtest.Read(csv.Input[[]string]{}, options, path).Err,
	} {
		if !strings.Contains(fmt.Sprint(err), name+": the record is longer than the limit of 1 MiB") {
			t.Errorf("got error %v, want it at %s", err, name)
		}
	}
}

func TestSampleStandsForTheInput(t *testing.T) {
	const lines = 120_000
	content := numbers(lines)
	dir := filepath.Dir(inputtest.File(t, "a", content))
	if err := os.WriteFile(filepath.Join(dir, "b.lz4"), []byte(compressed(t, ".lz4", content)), 0o600); err != nil {
		t.Fatal(err)
	}
	sample := func(options input.Options) (count int, weight float64) {
		plan, err := inputtest.Plan(text.Lines{}, options, dir)
		if err == nil {
			err = inputtest.Drain(plan.Sample(t.Context()), func(w *input.Work) error {
				return inputtest.Each(text.Lines{}, w, func(_ *format.Section, _ format.Reader[string], batch []string) {
					count, weight = count+len(batch), weight+w.Weight*float64(len(batch))
				}, nil)
			})
		}
		if err != nil {
			t.Fatal(err)
		}
		return count, weight
	}
	count, weight := sample(input.Options{})
	if count > lines || weight < 1.98*lines || weight > 2.02*lines {
		t.Errorf("%d records stand for %.0f, want %d", count, weight, 2*lines)
	}
	if c, w := sample(input.Options{SplitSize: 100_000, Workers: 7}); c != count || w != weight {
		t.Errorf("with other splits, %d records stand for %.0f", c, w)
	}
}
