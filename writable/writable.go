// Package writable lets a Go type match a Java class that implements Hadoop's
// Writable, so that both can read and write the same SequenceFiles.
//
// Writer and Reader have a method for each call that Java code makes on a
// DataOutput or DataInput: writeUTF is Writer.UTF, readLong is Reader.Long, and
// so on. Both keep their first error, so the calls need no checks.
package writable

// Writable is implemented by a pointer to a Go type that matches a Java class.
type Writable interface {
	// JavaClass returns the class's full name, such as "com.example.Visit".
	JavaClass() string
	// Write does what the class's write method does.
	Write(w *Writer)
	// ReadFields does what the class's readFields method does, to a zero value.
	ReadFields(r *Reader)
}
