// Package compress reads and writes the compressed streams that Hadoop does.
package compress

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// Codec is one kind of compression. Its readers and writers are pooled, so
// opening many short streams is cheap as long as each is closed.
type Codec struct {
	// Name is what users call the codec, such as "gzip".
	Name string
	// Extension ends the names of its files, and includes the dot.
	Extension string
	// HadoopClass is the full name of Hadoop's class for it.
	HadoopClass string

	hasSignature func(head []byte) bool
	newDecoder   func(ReserveFunc) decoder
	encoding     *encoding // nil if the codec is read-only
	readers      sync.Pool
}

const hadoopPackage = "org.apache.hadoop.io.compress."

var codecs = []*Codec{
	{Name: "gzip", Extension: ".gz", HadoopClass: hadoopPackage + "GzipCodec", hasSignature: matchPrefix("\x1f\x8b\x08"), newDecoder: newGzipDecoder, encoding: gzipEncoding},
	{Name: "zstd", Extension: ".zst", HadoopClass: hadoopPackage + "ZStandardCodec", hasSignature: matchPrefix("\x28\xb5\x2f\xfd"), newDecoder: newZstdDecoder, encoding: zstdEncoding},
	{Name: "bzip2", Extension: ".bz2", HadoopClass: hadoopPackage + "BZip2Codec", hasSignature: hasBzip2Signature, newDecoder: newBzip2Decoder, encoding: bzip2Encoding},
	{Name: "deflate", Extension: ".deflate", HadoopClass: hadoopPackage + "DefaultCodec", hasSignature: hasZlibSignature, newDecoder: newZlibDecoder, encoding: zlibEncoding},
	{Name: "snappy", Extension: ".snappy", HadoopClass: hadoopPackage + "SnappyCodec", hasSignature: hasSnappySignature, newDecoder: newSnappyDecoder, encoding: snappyEncoding},
	{Name: "lz4", Extension: ".lz4", HadoopClass: hadoopPackage + "Lz4Codec", hasSignature: matchPrefix(lz4Magic), newDecoder: newLZ4Decoder, encoding: lz4Encoding},
}

// readableCodecs adds xz, which is not written because Hadoop has no codec for it.
var readableCodecs = append(slices.Clip(codecs),
	&Codec{Name: "xz", Extension: ".xz", hasSignature: matchPrefix("\xfd7zXZ\x00"), newDecoder: newXZDecoder})

// ForPath returns the codec that a file's extension names, in any letter case,
// or nil if it names none.
func ForPath(name string) *Codec {
	extension := path.Ext(name)
	for _, c := range readableCodecs {
		if strings.EqualFold(extension, c.Extension) {
			return c
		}
	}
	return nil
}

// Named returns a codec by its name, its extension, or its Hadoop class with or
// without the package, in any letter case.
func Named(name string) (*Codec, error) {
	short := strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(name, hadoopPackage), "."))
	for _, c := range codecs {
		if short == c.Name || short == c.Name+"codec" || short == c.Extension[1:] || strings.EqualFold(hadoopPackage+short, c.HadoopClass) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown compression %q: use one of %s", name, strings.Join(Names(), ", "))
}

// Names returns the names of the codecs that can be written.
func Names() (names []string) {
	for _, c := range codecs {
		names = append(names, c.Name)
	}
	return names
}

// must is for constructors that fail only on invalid options, which are constant here.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
