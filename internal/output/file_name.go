package output

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/compress"
)

var formatByExtension = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".txt": "text", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
	".parquet": "parquet", ".avro": "avro", ".seq": "seqfile",
}

// unsupportedExtensions name file types. Any other suffix, as in "out.2025", is part of a directory's name.
var unsupportedExtensions = strings.Fields(`.xlsx .xlsm .xlsb .xls .ods .numbers .orc .arrow .feather .xml .html .htm .yaml .yml
	.md .pdf .docx .sqlite .sqlite3 .duckdb .h5 .hdf5 .pkl .dta .sav .zip .7z .rar .tar .tgz .xz .lzo .br .gzip .zstd`)

// A FileType is what the extensions of a path state. It is zero for a directory's path.
type FileType struct {
	// Format is a value of --to, and Compression is a value of --compress or "".
	Format, Compression string
}

// IsBinaryFormat reports whether format is a container that compresses its own blocks.
func IsBinaryFormat(format string) bool {
	return format == "parquet" || format == "avro" || format == "seqfile"
}

// ParseFileType returns the type that a path's extensions state, or an error if it cannot be written.
func ParseFileType(filePath string) (fileType FileType, err error) {
	if filePath == "" || os.IsPathSeparator(filePath[len(filePath)-1]) {
		return fileType, nil
	}
	stem := filePath
	if codec := compress.ForPath(stem); codec != nil && slices.Contains(compress.Names(), codec.Name) {
		fileType.Compression, stem = codec.Name, strings.TrimSuffix(stem, path.Ext(stem))
	}
	extension := strings.ToLower(path.Ext(stem))
	switch fileType.Format = formatByExtension[extension]; {
	case slices.Contains(unsupportedExtensions, extension):
		err = fmt.Errorf("cannot write %s files; use .csv, .tsv, .txt, .jsonl, .parquet, .avro or .seq, or end the path with / for a directory", extension)
		if strings.HasPrefix(extension, ".xls") {
			err = fmt.Errorf("%w; for Excel, write .csv with --spreadsheet", err)
		}
	case fileType.Compression != "" && fileType.Format == "":
		err = fmt.Errorf("the name has no format's extension; add one, as in .csv%s, or end the path with / for a directory", path.Ext(filePath))
	case fileType.Compression != "" && IsBinaryFormat(fileType.Format):
		err = fmt.Errorf("a %s file is compressed internally; name it %s, and pass --compress %s", extension, stem, fileType.Compression)
	}
	if err != nil {
		return FileType{}, fmt.Errorf("the output %s: %w", filePath, err)
	}
	return fileType, nil
}
