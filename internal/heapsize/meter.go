package heapsize

import (
	"reflect"
	"unsafe"
)

// A Meter estimates the heap memory that values of one type point to. It counts a string by its
// length, so the string must not be part of a larger allocation. It is for one goroutine.
type Meter struct {
	// StepCount is the work done since Reset, in units of about one memory access.
	StepCount int

	root    *layout
	layouts map[reflect.Type]*layout
	// visited holds the targets of pointers, which may be shared or form cycles.
	visited map[unsafe.Pointer]struct{}
}

type layout struct {
	size   uintptr
	fields []fieldLayout
}

type fieldLayout struct {
	Field
	kind         reflect.Kind
	key, element *layout
}

// mapSampleSize is the number of entries from which a map's size is extrapolated.
const mapSampleSize = 32

// NewMeter returns a meter for values of type t.
func NewMeter(t reflect.Type) *Meter {
	m := &Meter{layouts: map[reflect.Type]*layout{}, visited: map[unsafe.Pointer]struct{}{}}
	m.root = m.getLayout(t)
	return m
}

func (m *Meter) getLayout(t reflect.Type) *layout {
	if l := m.layouts[t]; l != nil {
		return l
	}
	l := &layout{size: t.Size()}
	m.layouts[t] = l
	for _, field := range ListPointerFields(t) {
		f := fieldLayout{Field: field, kind: field.Type.Kind()}
		if f.kind == reflect.Map {
			f.key = m.getLayout(field.Type.Key())
		}
		if f.kind == reflect.Map || f.kind == reflect.Slice || f.kind == reflect.Pointer {
			f.element = m.getLayout(field.Type.Elem())
		}
		l.fields = append(l.fields, f)
	}
	return l
}

// Reset forgets the values measured so far. Until then, memory that they share counts once.
func (m *Meter) Reset() {
	if m.StepCount = 0; len(m.visited) > 0 {
		m.visited = map[unsafe.Pointer]struct{}{}
	}
}

// Measure returns the number of bytes that *value points to.
func (m *Meter) Measure(value unsafe.Pointer) int { return m.measure(m.root, value) }

func (m *Meter) measure(l *layout, base unsafe.Pointer) (size int) {
	m.StepCount += len(l.fields)
	for i := range l.fields {
		f := &l.fields[i]
		p := unsafe.Add(base, f.Offset)
		switch f.kind {
		case reflect.String:
			size += roundToAllocation(len(*(*string)(p)))
		case reflect.Slice:
			slice := *(*[]struct{})(p)
			size += roundToAllocation(cap(slice) * int(f.element.size))
			for j := 0; len(f.element.fields) > 0 && j < len(slice); j++ {
				size += m.measure(f.element, unsafe.Add(*(*unsafe.Pointer)(p), uintptr(j)*f.element.size))
			}
		case reflect.Pointer:
			size += m.measureTarget(f.element, *(*unsafe.Pointer)(p))
		case reflect.Map:
			size += m.measureMap(f, reflect.NewAt(f.Type, p).Elem())
		case reflect.Interface:
			if dynamic := reflect.NewAt(f.Type, p).Elem().Elem(); dynamic.IsValid() {
				size += m.measureCopy(m.getLayout(dynamic.Type()), dynamic) + int(dynamic.Type().Size())
			}
		}
	}
	return size
}

func roundToAllocation(size int) int { return (size + 15) &^ 15 }

func (m *Meter) measureTarget(l *layout, target unsafe.Pointer) int {
	if target == nil {
		return 0
	}
	if len(l.fields) > 0 {
		if _, isVisited := m.visited[target]; isVisited {
			return 0
		}
		m.visited[target] = struct{}{}
		m.StepCount += 8
	}
	return roundToAllocation(int(l.size)) + m.measure(l, target)
}

// measureCopy measures a value that has no address.
func (m *Meter) measureCopy(l *layout, value reflect.Value) int {
	if len(l.fields) == 0 {
		return 0
	}
	m.StepCount += 8
	copied := reflect.New(value.Type())
	copied.Elem().Set(value)
	return m.measure(l, copied.UnsafePointer())
}

func (m *Meter) measureMap(f *fieldLayout, value reflect.Value) int {
	if value.IsNil() {
		return 0
	}
	// A map has a header and at least 8 slots, each with a control byte, and is about half full.
	entryCount := value.Len()
	size := 48 + max(8, 2*entryCount)*int(f.key.size+f.element.size+1)
	if entryCount == 0 || len(f.key.fields)+len(f.element.fields) == 0 {
		return size
	}
	if _, isVisited := m.visited[value.UnsafePointer()]; isVisited {
		return 0
	}
	m.visited[value.UnsafePointer()] = struct{}{}
	// Elements with pointers may differ greatly in size, so only keys are sampled.
	sampleCount, sampleBytes := 0, 0
	for entries := value.MapRange(); (sampleCount < mapSampleSize || len(f.element.fields) > 0) && entries.Next(); sampleCount++ {
		sampleBytes += m.measureCopy(f.key, entries.Key()) + m.measureCopy(f.element, entries.Value())
	}
	return size + sampleBytes/sampleCount*entryCount
}
