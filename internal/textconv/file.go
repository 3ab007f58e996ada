package textconv

import (
	"io"

	"github.com/riffle-mr/riffle/internal/compress"
)

// File gives a text format's encoder the methods of format.Encoder that deal
// with whole files.
type File struct {
	// Suffix comes before any compression's extension: ".csv".
	Suffix string
	// Header begins every file.
	Header []byte
}

func (*File) isText() {}

// IsTextEncoder reports whether encoder embeds File. A record of such an encoder
// depends on its pair alone, so it can be rendered before the pairs are sorted.
func IsTextEncoder(encoder any) bool {
	_, ok := encoder.(interface{ isText() })
	return ok
}

// Extension implements format.Encoder.
func (f *File) Extension(compression string) (string, error) {
	if compression == "" {
		return f.Suffix, nil
	}
	c, err := compress.Named(compression)
	if err != nil {
		return "", err
	}
	return f.Suffix + c.Extension, nil
}

// NewFile implements format.Encoder.
func (f *File) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	var file io.WriteCloser = plainFile{w}
	if compression != "" {
		c, err := compress.Named(compression)
		if err != nil {
			return nil, err
		}
		if file, err = c.NewWriter(w); err != nil {
			return nil, err
		}
	}
	if len(f.Header) > 0 {
		if _, err := file.Write(f.Header); err != nil {
			_ = file.Close() // the first error says more
			return nil, err
		}
	}
	return file, nil
}

type plainFile struct{ io.Writer }

func (plainFile) Close() error { return nil }
