package seqfile

import (
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// binding converts between one Go type and one class.
type binding struct {
	read  func(r *writable.Reader, p view.Pointer)
	write func(w *writable.Writer, p view.Pointer)
}

func asWritable(t reflect.Type, p view.Pointer) (writable.Writable, bool) {
	w, ok := p.Reflect(t).Interface().(writable.Writable)
	return w, ok
}

// classOf returns the class that t is written as by default, which is "" for Raw.
func classOf(t reflect.Type) (string, error) {
	if w, ok := asWritable(t, view.PointerOf(reflect.New(t))); ok {
		return w.JavaClass(), nil
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Raw]():
		return "", nil
	case kind == reflect.Struct && t.Size() == 0:
		return NullWritable, nil
	case kind == reflect.String:
		return Text, nil
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return BytesWritable, nil
	case kind == reflect.Bool:
		return BooleanWritable, nil
	case kind == reflect.Float32:
		return FloatWritable, nil
	case kind == reflect.Float64:
		return DoubleWritable, nil
	case kind == reflect.Int8:
		return ByteWritable, nil
	case kind == reflect.Int16 || kind == reflect.Uint8:
		return ShortWritable, nil
	case kind == reflect.Int32 || kind == reflect.Uint16:
		return IntWritable, nil
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return LongWritable, nil
	}
	return "", fmt.Errorf("%s matches no Writable: use a string, bytes, a number or a bool, or give *%[1]s the methods of writable.Writable", t)
}

// bind matches t with a class.
func bind(t reflect.Type, class string) (binding, error) {
	own, err := classOf(t)
	if err != nil {
		return binding{}, err
	}
	_, custom := asWritable(t, view.Pointer{})
	either := func(a, b string) bool { return !custom && (own == a || own == b) && (class == a || class == b) }
	switch {
	case custom && own == class:
		return bindCustom(t), nil
	case t == reflect.TypeFor[Raw]():
		return bindRaw(class), nil
	case either(NullWritable, NullWritable):
		return binding{func(*writable.Reader, view.Pointer) {}, func(*writable.Writer, view.Pointer) {}}, nil
	case either(BooleanWritable, BooleanWritable):
		return direct((*writable.Reader).Bool, (*writable.Writer).Bool), nil
	case either(Text, BytesWritable):
		return bindBytes(own == Text, class == Text), nil
	case either(DoubleWritable, DoubleWritable):
		return direct((*writable.Reader).Double, (*writable.Writer).Double), nil
	case either(FloatWritable, FloatWritable):
		return direct((*writable.Reader).Float, (*writable.Writer).Float), nil
	case either(FloatWritable, DoubleWritable) && own == DoubleWritable:
		return direct(func(r *writable.Reader) float64 { return float64(r.Float()) },
			func(w *writable.Writer, v float64) { w.Float(float32(v)) }), nil
	case !custom && integerClasses[own] != nil && integerClasses[class] != nil:
		return bindInteger(t, class), nil
	}
	return binding{}, fmt.Errorf("%s does not match the Go type %s: use %s", class, t, goTypeFor(class))
}

func goTypeFor(class string) string {
	switch {
	case integerClasses[class] != nil:
		return "an integer"
	case class == Text || class == BytesWritable:
		return "a string or []byte"
	case class == FloatWritable || class == DoubleWritable:
		return "a float64"
	case class == BooleanWritable:
		return "a bool"
	case class == NullWritable:
		return "struct{}"
	}
	return "seqfile.Raw, or a writable.Writable whose JavaClass returns that name"
}

func direct[T any](read func(*writable.Reader) T, write func(*writable.Writer, T)) binding {
	return binding{
		read:  func(r *writable.Reader, p view.Pointer) { *view.At[T](p) = read(r) },
		write: func(w *writable.Writer, p view.Pointer) { write(w, *view.At[T](p)) },
	}
}

func bindCustom(t reflect.Type) binding {
	return binding{
		read: func(r *writable.Reader, p view.Pointer) {
			v, _ := asWritable(t, p)
			v.ReadFields(r)
		},
		write: func(w *writable.Writer, p view.Pointer) {
			v, _ := asWritable(t, p)
			v.Write(w)
		},
	}
}

func bindRaw(class string) binding {
	return direct(func(r *writable.Reader) Raw { return Raw{class, r.Raw(r.Len())} }, func(w *writable.Writer, v Raw) {
		if v.Class != class {
			w.Fail(fmt.Errorf("its class is %q, and the file's is %s", v.Class, class))
		}
		w.Raw(v.Data)
	})
}

func bindBytes(isString, isText bool) binding {
	read, write := (*writable.Reader).Text, (*writable.Writer).Text
	if !isText {
		read = func(r *writable.Reader) string { return r.Raw(int(r.Int())) }
		write = func(w *writable.Writer, s string) { w.Bytes(view.Bytes(s)) }
	}
	b := direct(read, write) // a slice header begins as a string's does
	if !isString {
		b.read = func(r *writable.Reader, p view.Pointer) { *view.At[[]byte](p) = []byte(read(r)) }
	}
	return b
}

func bindInteger(t reflect.Type, class string) binding {
	switch codec.SizedKind(t) {
	case reflect.Int8:
		return convertInteger[int8](class)
	case reflect.Int16:
		return convertInteger[int16](class)
	case reflect.Int32:
		return convertInteger[int32](class)
	case reflect.Int64:
		return convertInteger[int64](class)
	case reflect.Uint8:
		return convertInteger[uint8](class)
	case reflect.Uint16:
		return convertInteger[uint16](class)
	case reflect.Uint32:
		return convertInteger[uint32](class)
	}
	return convertInteger[uint64](class)
}

func convertInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](class string) binding {
	c := integerClasses[class]
	limit := int64(math.MaxInt64) >> (64 - c.bits)
	return binding{
		read: func(r *writable.Reader, p view.Pointer) {
			v := c.read(r)
			if int64(T(v)) != v || (T(v) < 0) != (v < 0) {
				r.Fail(fmt.Errorf("%d does not fit in %T: use int64", v, T(0)))
			}
			*view.At[T](p) = T(v)
		},
		write: func(w *writable.Writer, p view.Pointer) {
			v := *view.At[T](p)
			if n := int64(v); n > limit || n < ^limit || (n < 0) != (v < 0) {
				w.Fail(fmt.Errorf("%d does not fit in %s", v, strings.TrimPrefix(class, hadoopIO)))
			}
			c.write(w, int64(v))
		},
	}
}
