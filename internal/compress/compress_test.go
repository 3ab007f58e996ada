package compress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

func decode(c *Codec, r io.Reader) ([]byte, error) {
	d, err := c.NewReader(r)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return io.ReadAll(io.LimitReader(d, 64<<20))
}

func encode(c *Codec, data []byte, cut int) []byte {
	var out bytes.Buffer
	w := must(c.NewWriter(&out))
	for piece := range slices.Chunk(data, cut) {
		must(w.Write(piece))
	}
	must(0, w.Close())
	return out.Bytes()
}

// prose is text that compresses about as logs do.
func prose(size int) []byte {
	var text []byte
	for zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 1<<20); len(text) < size; {
		text = strconv.AppendUint(text, zipf.Uint64()*2654435761%1e10, 36)
		text = append(text, " \t \n"[len(text)%4])
	}
	return text[:size]
}

func TestFilesFromHadoop(t *testing.T) {
	plain := map[string][]byte{"empty": nil, "plain": must(os.ReadFile("testdata/plain.txt"))}
	plain["big"] = must(decode(codecs[0], bytes.NewReader(must(os.ReadFile("testdata/big.txt.gz")))))
	files := must(filepath.Glob("testdata/*.txt.*"))
	if len(files) != 19 || len(plain["big"]) != 300008 {
		t.Fatalf("%d files, the big one of %d bytes", len(files), len(plain["big"]))
	}
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		data := must(os.ReadFile(file))
		got, err := decode(ForPath(file), iotest.HalfReader(bytes.NewReader(slices.Repeat(data, 2))))
		if err != nil || !bytes.Equal(got, slices.Repeat(plain[name], 2)) {
			t.Errorf("%s, twice over: %d bytes, %v", file, len(got), err)
		}
	}
}

func TestBytesDoNotDependOnWrites(t *testing.T) {
	for _, c := range codecs {
		for _, size := range []int{0, 1, c.encoding.blockSize, 2*c.encoding.blockSize + 7} {
			data := prose(size)
			want := encode(c, data, 1<<30)
			if got, err := decode(c, bytes.NewReader(want)); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%s, %d bytes: read back %d, %v", c.Name, size, len(got), err)
			}
			for _, cut := range []int{13, chunkSize + 1} {
				if !bytes.Equal(encode(c, data, cut), want) {
					t.Errorf("%s, %d bytes: writes of %d give another stream", c.Name, size, cut)
				}
			}
		}
	}
}

func TestDamage(t *testing.T) {
	data := prose(700)
	for _, c := range codecs {
		one := encode(c, data, 1<<30)
		two := slices.Repeat(one, 2)
		for n := range len(two) {
			if _, err := decode(c, bytes.NewReader(two[:n])); (err == nil) != (n == 0 || n == len(one)) || errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s, cut at %d of twice %d: %v", c.Name, n, len(one), err)
			}
		}
		for _, junk := range []string{"x", "junk at the end"} {
			if _, err := decode(c, strings.NewReader(string(one)+junk)); err == nil {
				t.Errorf("%s, followed by %q: no error", c.Name, junk)
			}
		}
		if c.Name == "snappy" || c.Name == "lz4" {
			continue // Hadoop's framing has no checksum
		}
		for i := range one {
			flipped := slices.Clone(one)
			flipped[i] ^= 1 << (i % 8)
			if got, err := decode(c, bytes.NewReader(flipped)); err == nil && !bytes.Equal(got, data) {
				t.Errorf("%s, byte %d flipped: wrong data and no error", c.Name, i)
			}
		}
	}
}

func TestFailuresBelowPassThrough(t *testing.T) {
	broken := errors.New("disk")
	for _, c := range codecs {
		stream := encode(c, prose(5000), 1<<30)
		for _, n := range []int{0, 100, len(stream)} {
			if _, err := decode(c, io.MultiReader(bytes.NewReader(stream[:n]), iotest.ErrReader(broken))); !errors.Is(err, broken) {
				t.Errorf("%s, reading fails at %d: %v", c.Name, n, err)
			}
		}
		r, pipe := io.Pipe()
		r.CloseWithError(broken)
		w := must(c.NewWriter(pipe))
		_, _ = w.Write(stream) // Close must report it too
		if err := w.Close(); err == nil {
			t.Errorf("%s: writing failed, and Close succeeded", c.Name)
		}
	}
}

// The lz4 and snzip commands write these formats, under the same extensions.
func TestNativeFraming(t *testing.T) {
	data := prose(700)
	for name, open := range map[string]func(io.Writer) io.WriteCloser{
		"lz4":    func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) },
		"snappy": func(w io.Writer) io.WriteCloser { return s2.NewWriter(w, s2.WriterSnappyCompat()) },
	} {
		var stream bytes.Buffer
		w, c := open(&stream), must(Named(name))
		must(w.Write(data))
		must(0, w.Close())
		two := slices.Repeat(stream.Bytes(), 2)
		if got, err := decode(c, bytes.NewReader(two)); err != nil || !bytes.Equal(got, slices.Repeat(data, 2)) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
		for n := range len(two) {
			// Snappy's format has no end mark, so it may stop after any chunk.
			whole := n == 0 || n == stream.Len() || name == "snappy" && n%stream.Len() == 10
			if _, err := decode(c, bytes.NewReader(two[:n])); (err == nil) != whole {
				t.Errorf("%s, cut at %d of twice %d: %v", name, n, stream.Len(), err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"GZIP": "gzip", "gz": "gzip", ".zst": "zstd", "BZip2Codec": "bzip2", hadoopPackage + "Lz4Codec": "lz4",
		hadoopPackage + "DefaultCodec": "deflate", hadoopPackage + "DeflateCodec": "deflate", "ZStandardCodec": "zstd",
	} {
		if c, err := Named(name); err != nil || c.Name != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Named("lzo"); err == nil || ForPath("a.GZ") != codecs[0] || ForPath("a.gz/b") != nil || ForPath("a.tgz") != nil {
		t.Error("a name or an extension is taken wrongly")
	}
}

func FuzzDecode(f *testing.F) {
	for i, c := range codecs {
		f.Add(uint8(i), encode(c, prose(300), 1<<30))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		c := codecs[int(which)%len(codecs)]
		whole, err := decode(c, bytes.NewReader(data))
		slow, slowErr := decode(c, iotest.OneByteReader(bytes.NewReader(data)))
		if (err == nil) != (slowErr == nil) || err == nil && !bytes.Equal(whole, slow) {
			t.Errorf("%s: %v at once, but %v byte by byte", c.Name, err, slowErr)
		}
	})
}

func BenchmarkCodecs(b *testing.B) {
	for _, c := range codecs {
		for _, size := range []int{100, 16 << 20} {
			data := prose(size)
			b.Run(fmt.Sprint(c.Name, "/write/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					encode(c, data, 1<<20)
				}
			})
			b.Run(fmt.Sprint(c.Name, "/read/", size), func(b *testing.B) {
				stream := encode(c, data, 1<<20)
				b.SetBytes(int64(size))
				for b.Loop() {
					r := must(c.NewReader(bytes.NewReader(stream)))
					for piece := range slices.Chunk(data, 1<<20) {
						must(io.ReadFull(r, piece))
					}
					must(0, r.Close())
				}
			})
		}
	}
}
