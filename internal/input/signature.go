package input

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/compress"
)

// BinaryFormatError reports a file that was to be read as text, but has the
// signature of a binary format.
type BinaryFormatError struct {
	Path string
	// Format is the value of a job's format option that reads the file, or "".
	Format string
	// Head is all that was read of the file, if Format is set.
	Head []byte

	description, remedy string
}

func (e *BinaryFormatError) Error() string {
	return fmt.Sprintf("%s: this is %s, not text; %s", Name(e.Path), e.description, e.remedy)
}

// RecommendFormatOption replaces a remedy that lists every interface with the option of job files and commands.
func (e *BinaryFormatError) RecommendFormatOption() {
	if e.Format != "" {
		e.remedy = "set Format to " + e.Format
	}
}

const (
	zipMagic      = "PK\x03\x04"
	extractRemedy = "extract it and read the extracted files"
	convertRemedy = "convert it to Parquet, CSV or JSON Lines"
	exportRemedy  = "save the sheet as CSV"
)

// binaryFormats is in order of precedence. A printable magic is never enough,
// since text may start with it.
var binaryFormats = []struct {
	hasSignature                func(head []byte) bool
	format, description, remedy string
}{
	// 0x15 starts the Thrift encoding of a page header, and of the footer.
	{matchPrefixes("PAR1\x15"), "parquet", "a Parquet file", "read it with riffle group or a job file, as format parquet, or with parquet.Input in Go"},
	{matchPrefixes("SEQ\x04", "SEQ\x05", "SEQ\x06"), "seqfile", "a SequenceFile",
		"read it as format seqfile, with seqfile.Input in Go, or with -inputformat SequenceFileAsTextInputFormat in Streaming"},
	{hasORCSignature, "", "an ORC file", convertRemedy},
	{hasXLSXSignature, "", "an Excel workbook (xlsx)", exportRemedy},
	{matchPrefixes("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "", "an Excel workbook (xls) or another Office document", exportRemedy},
	{matchPrefixes(zipMagic, "PK\x05\x06", "PK\x07\x08"), "", "a zip archive", extractRemedy},
	{hasTarSignature, "", "a tar archive", extractRemedy},
	{matchPrefixes("7z\xbc\xaf\x27\x1c"), "", "a 7z archive", extractRemedy},
	{matchPrefixes("Rar!\x1a\x07"), "", "a RAR archive", extractRemedy},
	{matchPrefixes("\x89LZO\x00"), "", "an lzop file", "decompress it with lzop -d"},
	{matchPrefixes("\x1f\x9d"), "", "a Unix compress (.Z) file", "decompress it with gzip -d"},
	{hasAvroSignature, "avro", "an Avro file", "read it as format avro with a table command or a job file, or turn it into CSV or JSON Lines with riffle convert"},
	{matchPrefixes("ARROW1\x00\x00"), "", "an Arrow (Feather) file", convertRemedy},
	{matchPrefixes("SQLite format 3\x00"), "", "a SQLite database", "export the table as CSV"},
}

func matchPrefixes(prefixes ...string) func(head []byte) bool {
	return func(head []byte) bool {
		for _, prefix := range prefixes {
			if hasPrefix(head, prefix) {
				return true
			}
		}
		return false
	}
}

func hasPrefix(head []byte, prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }

func hasORCSignature(head []byte) bool {
	if !hasPrefix(head, "ORC") || len(head) < 8 {
		return false
	}
	isChunkHeader := head[5] == 0                    // the top byte of a compressed chunk's length
	isRowIndex := head[3] == '\n' && head[5] == 0x12 // the protobuf tags of an entry and its statistics
	isFooter := hasPrefix(head[3:], "\x08\x03")      // of a file with no stripes
	hasPositions := head[3] == '\n' && head[5] == '\n' && head[7] == 0
	return isChunkHeader || isRowIndex || isFooter || hasPositions || compress.IsBinary(head)
}

func hasXLSXSignature(head []byte) bool {
	return hasPrefix(head, zipMagic) && (bytes.Contains(head, []byte("xl/work")) || bytes.Contains(head, []byte("xl/_rels")) || bytes.Contains(head, []byte("xl/theme")))
}

func hasTarSignature(head []byte) bool {
	const magicOffset = 257
	magic := head[min(magicOffset, len(head)):]
	if !hasPrefix(magic, "ustar") {
		return false
	}
	_, err := tar.NewReader(bytes.NewReader(head)).Next() // verifies the header's checksum
	return err == nil
}

func hasAvroSignature(head []byte) bool {
	return hasPrefix(head, "Obj\x01") && (bytes.Contains(head, []byte("\x16avro.schema")) || bytes.Contains(head, []byte("\x14avro.codec")))
}

// detectBinaryFormat returns the error for the binary format that head starts, or nil.
func detectBinaryFormat(path string, head []byte) *BinaryFormatError {
	for _, f := range binaryFormats {
		if f.hasSignature(head) {
			return &BinaryFormatError{Path: path, Format: f.format, Head: head, description: f.description, remedy: f.remedy}
		}
	}
	return nil
}

// detectCodec returns the codec of a file that starts with head, or nil. A
// layout that is not text may read arbitrary bytes, so its files are
// decompressed only if they have a codec's extension.
func detectCodec(layout format.Layout, path string, head []byte) (*compress.Codec, error) {
	if layout.Text == nil {
		if !hasCodecExtension(layout, path) {
			return nil, nil
		}
	} else if err := detectBinaryFormat(path, head); err != nil {
		return nil, err
	}
	return compress.Detect(path, head), nil
}

func hasCodecExtension(layout format.Layout, path string) bool {
	return !isBinary(layout) && compress.ForPath(path) != nil
}

// peekHead returns the first compress.HeadSize bytes of r, and a reader of all
// of r. sizeHint is the expected size of r, or 0.
func peekHead(r io.Reader, sizeHint int64) (head []byte, all io.Reader, err error) {
	if 0 < sizeHint && sizeHint < compress.HeadSize {
		head = make([]byte, sizeHint+1)
	} else {
		head = make([]byte, compress.HeadSize)
	}
	n, err := fill(r, head)
	if head = head[:n]; errors.Is(err, io.EOF) {
		return head, bytes.NewReader(head), nil
	}
	return head, io.MultiReader(bytes.NewReader(head), r), err
}

// decompress returns the content of part, whose stored bytes r reads, and the
// decoder to close, which is nil if part is not compressed.
func decompress(r io.Reader, layout format.Layout, part Part, reserve compress.ReserveFunc) (content io.Reader, decoder io.Closer, err error) {
	head, r, err := peekHead(r, part.Size)
	if err != nil {
		return nil, nil, err
	}
	codec, err := detectCodec(layout, part.Path, head)
	if err != nil || codec == nil {
		return r, nil, err
	}
	decoded := codec.NewReservingReader(reserve)
	if err := decoded.Reset(r); err != nil {
		return nil, nil, fmt.Errorf("cannot decompress: %w", err)
	}
	if layout.Text == nil {
		return decoded, decoded, nil
	}
	if head, content, err = peekHead(decoded, 0); err == nil {
		err = checkDecompressedText(part.Path, head, codec)
	}
	if err != nil {
		_ = decoded.Close() // it only returns the decoder to its pool
		return nil, nil, err
	}
	return content, decoded, nil
}

// checkDecompressedText refuses a file whose content, once codec has decompressed it, starts with a signature.
func checkDecompressedText(path string, head []byte, codec *compress.Codec) error {
	err := detectBinaryFormat(path, head)
	if inner := compress.Detect("", head); err == nil && inner != nil {
		err = &BinaryFormatError{Path: path, description: inner.Name + " data"}
	}
	if err == nil {
		return nil
	}
	if err.Format != "" || err.remedy == "" {
		err.remedy = "decompress it first"
	}
	err.Format, err.Head = "", nil
	err.description += " compressed with " + codec.Name
	return err
}

// detectCompression reports which of files are compressed or sequential. It opens, several at
// a time, only the text files larger than minSize with no codec's extension. The
// caller must read smaller files whole, which detects their compression then.
func (p *Plan) detectCompression(ctx context.Context, layout format.Layout, files []Part, minSize int64) ([]bool, error) {
	compressed, errs := make([]bool, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(maxOpen)
	for i, part := range files {
		compressed[i] = hasCodecExtension(layout, part.Path) || isSequential(layout)
		if !compressed[i] && layout.Text != nil && part.Size > minSize {
			group.Go(func() error {
				compressed[i], errs[i] = p.hasCodecSignature(ctx, layout, part)
				return errs[i]
			})
		}
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...) // the first in input order
	}
	return compressed, nil
}

func (p *Plan) hasCodecSignature(ctx context.Context, layout format.Layout, part Part) (bool, error) {
	f, err := p.open(ctx, part)
	if err != nil {
		return false, err
	}
	defer f.close()
	head, _, err := peekHead(f.section(0), part.Size)
	if err != nil {
		return false, err
	}
	codec, err := detectCodec(layout, part.Path, head)
	return codec != nil, err
}
