package parquetfile

import (
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func TestBoundsFollowTheLogicalType(t *testing.T) {
	const minusOne, one, zero, minusZero, nan = "\xff\xff\xff\xff", "\x01\x00\x00\x00", "\x00\x00\x00\x00", "\x00\x00\x00\x80", "\x00\x00\xc0\x7f"
	for name, test := range map[string]struct {
		physicalType             format.Type
		logicalType              format.LogicalTypeValue
		values, minimum, maximum string
	}{
		"signed":   {format.Int32, nil, one + minusOne, minusOne, one},
		"unsigned": {format.Int32, &format.IntType{BitWidth: 32}, one + minusOne, one, minusOne},
		"zero":     {format.Float, nil, zero, minusZero, zero},
		"-zero":    {format.Float, nil, minusZero, minusZero, zero},
		"NaN":      {format.Float, nil, zero + nan + one, "", ""},
		"string":   {format.ByteArray, &format.StringType{}, one + "b" + "\x02\x00\x00\x00é" + one + "a", "a", "é"},
		"decimal":  {format.FixedLenByteArray, &format.DecimalType{}, "\x00\x01\xff\xfe\xff\xff", "\xff\xfe", "\x00\x01"},
		"float16":  {format.FixedLenByteArray, &format.Float16Type{}, "\x00\x01", "", ""},
	} {
		schema, err := NewSchema([]format.SchemaElement{
			{NumChildren: thrift.New[int32](1)},
			{Name: name, Type: thrift.New(test.physicalType), TypeLength: thrift.New[int32](2), LogicalType: format.LogicalType{Value: test.logicalType}},
		})
		if err != nil {
			t.Fatal(err)
		}
		minimum, maximum := schema.leaves[0].findBounds(append(make([]byte, 0, 64), test.values...))
		if string(minimum) != test.minimum || string(maximum) != test.maximum {
			t.Errorf("%s: expected %q to %q, got %q to %q", name, test.minimum, test.maximum, minimum, maximum)
		}
	}
}
