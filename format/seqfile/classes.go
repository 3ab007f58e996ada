package seqfile

import (
	"fmt"
	"strconv"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// The standard classes, for Output and Raw.
const (
	Text            = hadoopIO + "Text"
	BytesWritable   = hadoopIO + "BytesWritable"
	NullWritable    = hadoopIO + "NullWritable"
	BooleanWritable = hadoopIO + "BooleanWritable"
	ByteWritable    = hadoopIO + "ByteWritable"
	ShortWritable   = hadoopIO + "ShortWritable"
	IntWritable     = hadoopIO + "IntWritable"
	LongWritable    = hadoopIO + "LongWritable"
	VIntWritable    = hadoopIO + "VIntWritable"
	VLongWritable   = hadoopIO + "VLongWritable"
	FloatWritable   = hadoopIO + "FloatWritable"
	DoubleWritable  = hadoopIO + "DoubleWritable"

	hadoopIO = "org.apache.hadoop.io."
)

// integerClass says how a class of integers is encoded.
type integerClass struct {
	bits  int
	read  func(*writable.Reader) int64
	write func(*writable.Writer, int64)
}

func newIntegerClass[T int8 | int16 | int32 | int64](read func(*writable.Reader) T, write func(*writable.Writer, T)) *integerClass {
	return &integerClass{
		bits:  8 * int(view.SizeOf[T]()),
		read:  func(r *writable.Reader) int64 { return int64(read(r)) },
		write: func(w *writable.Writer, v int64) { write(w, T(v)) },
	}
}

var integerClasses = map[string]*integerClass{
	ByteWritable:  newIntegerClass((*writable.Reader).Byte, (*writable.Writer).Byte),
	ShortWritable: newIntegerClass((*writable.Reader).Short, (*writable.Writer).Short),
	IntWritable:   newIntegerClass((*writable.Reader).Int, (*writable.Writer).Int),
	LongWritable:  newIntegerClass((*writable.Reader).Long, (*writable.Writer).Long),
	VIntWritable:  newIntegerClass((*writable.Reader).VInt, (*writable.Writer).VInt),
	VLongWritable: newIntegerClass((*writable.Reader).VLong, (*writable.Writer).VLong),
}

// Raw is a key or value of any class, still encoded.
type Raw struct {
	// Class is the full name of the Java class.
	Class string
	// Data is what the class's write method wrote.
	Data string
}

// Payload returns the content of a Text or BytesWritable, and otherwise false.
func (v Raw) Payload() (string, bool) {
	var r writable.Reader
	r.Reset(v.Data)
	var s string
	switch v.Class {
	case Text:
		s = r.Text()
	case BytesWritable:
		s = r.Raw(int(r.Int()))
	default:
		return "", false
	}
	return s, finished(&r) == nil
}

// AppendText adds what Java's toString gives for a standard class. Any other
// class has its bytes shown as a BytesWritable's are: "01 ff".
func (v Raw) AppendText(dst []byte) ([]byte, error) {
	var r writable.Reader
	r.Reset(v.Data)
	switch v.Class {
	case Text:
		dst = append(dst, r.Text()...)
	case BytesWritable:
		dst = appendHex(dst, r.Raw(int(r.Int())))
	case NullWritable:
		dst = append(dst, "(null)"...)
	case BooleanWritable:
		dst = strconv.AppendBool(dst, r.Bool())
	case FloatWritable:
		dst = textconv.AppendJavaFloat(dst, float64(r.Float()), 32)
	case DoubleWritable:
		dst = textconv.AppendJavaFloat(dst, r.Double(), 64)
	case ByteWritable:
		dst = textconv.AppendInt(dst, int64(r.Byte()))
	case ShortWritable:
		dst = textconv.AppendInt(dst, int64(r.Short()))
	case IntWritable:
		dst = textconv.AppendInt(dst, int64(r.Int()))
	case LongWritable:
		dst = textconv.AppendInt(dst, r.Long())
	case VIntWritable, VLongWritable:
		dst = textconv.AppendInt(dst, r.VLong())
	default:
		return appendHex(dst, v.Data), nil
	}
	return dst, finished(&r)
}

func appendHex(dst []byte, s string) []byte {
	const digits = "0123456789abcdef"
	for i := range len(s) {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = append(dst, digits[s[i]>>4], digits[s[i]&15])
	}
	return dst
}

// finished returns an error unless r has read all of its data.
func finished(r *writable.Reader) error {
	if r.Len() > 0 {
		return fmt.Errorf("%d bytes are left after the last field", r.Len())
	}
	return r.Err()
}
