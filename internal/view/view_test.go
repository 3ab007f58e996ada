package view

import (
	"reflect"
	"slices"
	"testing"
)

func TestPointerAliasesFields(t *testing.T) {
	type record struct {
		ID    int32
		Name  *string
		Items []uint16
	}
	name, value := "a", record{Items: []uint16{1, 2, 3}}
	p, recordType := PointerTo(&value), reflect.TypeOf(value)

	nameField := At[Pointer](p.Add(recordType.Field(1).Offset))
	if !nameField.IsNil() {
		t.Error("IsNil: expected true for a nil field")
	}
	*nameField, *At[int32](p) = PointerTo(&name), 7
	if value.Name != &name || value.ID != 7 {
		t.Errorf("expected ID 7 and Name %p, got %+v", &name, value)
	}
	if got := Slice[uint16](SliceData(value.Items).Add(SizeOf[uint16]()), 2); !slices.Equal(got, []uint16{2, 3}) {
		t.Errorf("Slice: expected [2 3], got %v", got)
	}
	if v := p.Reflect(recordType); v.Interface() != &value || PointerOf(v) != p {
		t.Errorf("Reflect: expected %p, got %v", &value, v)
	}
}

func TestStringAliasesBytes(t *testing.T) {
	b := []byte("abcabc")
	s := String(b)
	if &Bytes(s)[0] != &b[0] {
		t.Error("Bytes(String(b)): expected the backing array of b")
	}
	if got := Offset(s, s[3:]); got != 3 {
		t.Errorf("Offset: expected 3, got %d", got)
	}
}
