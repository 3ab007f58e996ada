package format

import "io"

// Output writes key-value pairs in some file format.
//
// Writing has two steps so that one large file can use every core: many
// Encoders turn pairs into bytes at once, and one file writer receives those
// bytes in order. A file must not depend on how its bytes were cut into writes.
type Output interface {
	// NewEncoder returns an encoder of the variables that key and value point
	// to, or an error naming what in their types the format cannot hold.
	NewEncoder(key, value any) (Encoder, error)
}

// Encoder turns pairs into bytes. It is used by one goroutine at a time.
type Encoder interface {
	// Append adds the pair now held by the encoder's variables to dst. If
	// sameKey is set, the key is the one that the previous call saw. Append
	// keeps no reference to the pair.
	Append(dst []byte, sameKey bool) ([]byte, error)
	// Extension ends the names of files that have the given compression
	// ("" for none, "gzip", "zstd"...), or says why the format cannot have it.
	Extension(compression string) (string, error)
	// NewFile starts a file on w. Each Write to the result holds whole records
	// from the Append of any encoder of the same types. Close does not close w.
	// Unlike Append, NewFile may be called from any goroutine.
	NewFile(w io.Writer, compression string) (io.WriteCloser, error)
}
