package table

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/avrofile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// An avroCursor reads the values of one block. Its errors are sticky, so decoders return none.
type avroCursor struct {
	data   string
	offset int
	// remainingItems is what maxAvroEmptyItems leaves of the block's records and items.
	remainingItems int64
	// valueCount is an upper bound on the values in the batch.
	valueCount    int64
	reserveValues func(valueCount int64) error
	// err ends the block. valueErr invalidates only the current record.
	err, valueErr error
	hasError      bool
}

func (c *avroCursor) failBlock(err error) {
	c.err, c.hasError, c.offset = cmp.Or(c.err, err), true, len(c.data)
}

func (c *avroCursor) failValue(err error) {
	if err != nil {
		c.valueErr, c.hasError = cmp.Or(c.valueErr, err), true
	}
}

var (
	errAvroOverrun  = avrofile.NewCorruptError("a value extends past the end of its block")
	errAvroItemRate = fmt.Errorf("an Avro block's records and items outnumber its bytes by more than the limit of %d", maxAvroEmptyItems)
)

func (c *avroCursor) readLong() int64 {
	var zigzag uint64
	for i, shift := c.offset, uint(0); uint(i) < uint(len(c.data)) && shift < 64; i, shift = i+1, shift+7 {
		b := c.data[i]
		if zigzag |= uint64(b&0x7f) << shift; b < 0x80 {
			c.offset = i + 1
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	c.failBlock(errAvroOverrun)
	return 0
}

// readIndex returns a union's branch or an enum's symbol, or false if there is no such index.
func (c *avroCursor) readIndex(count int) (int64, bool) {
	index := c.readLong()
	if uint64(index) >= uint64(count) {
		c.failBlock(avrofile.NewCorruptError("index %d in a union or enum of size %d", index, count))
	}
	return index, c.err == nil
}

func (c *avroCursor) readFixed(size int64) string {
	if uint64(size) > uint64(len(c.data)-c.offset) {
		c.failBlock(errAvroOverrun)
		return ""
	}
	c.offset += int(size)
	return c.data[c.offset-int(size) : c.offset]
}

// addItems accounts for itemCount items of itemWidth values each, before they are decoded.
func (c *avroCursor) addItems(itemCount, itemWidth int64) {
	if itemCount < 0 || itemCount > c.remainingItems {
		c.failBlock(errAvroItemRate)
		return
	}
	c.remainingItems -= itemCount
	if c.valueCount += itemCount * itemWidth; itemWidth > 0 && c.valueCount > 2*avroBatchValues {
		if err := c.reserveValues(c.valueCount); err != nil {
			c.failBlock(err)
		}
	}
}

func countTypeNodes(t vector.Type) int64 {
	count := int64(1)
	for _, field := range t.Fields {
		count += countTypeNodes(field.Type)
	}
	return count
}

// An avroDecoder appends one value to v. After an error, the state of v is unspecified.
// Strings alias the block.
type avroDecoder func(c *avroCursor, v *vector.Vector)

// newAvroDecoder returns the decoder from t to target, which is its type or a wider one. If
// target is nil, the decoder skips the value and ignores v.
func newAvroDecoder(t *avroType, target *vector.Type) (avroDecoder, error) {
	switch {
	case t.node.Type == "null" && target == nil:
		return func(*avroCursor, *vector.Vector) {}, nil
	case t.node.Type == "null":
		return func(_ *avroCursor, v *vector.Vector) { v.AppendNull() }, nil
	case t.node.Type == "union":
		return newAvroUnionDecoder(t, target)
	case target == nil && !t.Kind.IsNested():
		return newAvroLeafSkipper(t), nil
	case target == nil || t.Kind == target.Kind:
	case t.Kind == vector.Int && target.Kind == vector.Decimal:
		return func(c *avroCursor, v *vector.Vector) { v.AppendDecimal(c.readLong(), 0) }, nil
	case t.Kind.IsNumber() && target.Kind == vector.Float, t.Kind == vector.Date && target.Kind == vector.Timestamp:
		decode, narrow := newAvroLeafDecoder(t), vector.New(t.Type)
		return func(c *avroCursor, v *vector.Vector) {
			decode(c, narrow.Reset())
			c.failValue(appendWidened(v, narrow))
		}, nil
	default:
		return nil, fmt.Errorf("expected the type %v, which it had when the job started, got %v", *target, t.Type)
	}
	switch t.Kind {
	case vector.Struct:
		return newAvroRecordDecoder(t.Fields, t.children, target)
	case vector.List, vector.Map:
		return newAvroArrayDecoder(t.children[0], target)
	}
	return newAvroLeafDecoder(t), nil
}

// newAvroRecordDecoder decodes the members whose type is not nil, and makes target's others null.
func newAvroRecordDecoder(fields []vector.Field, types []*avroType, target *vector.Type) (avroDecoder, error) {
	type member struct {
		decode     avroDecoder
		childIndex int
	}
	childIndexes, absentIndexes := map[int]int{}, []int(nil)
	if target != nil {
		for childIndex, index := range matchFields(target.Fields, fields) {
			if index >= 0 && types[index] != nil {
				childIndexes[index] = childIndex
			} else {
				absentIndexes = append(absentIndexes, childIndex)
			}
		}
	}
	var members []member
	for i, t := range types {
		childIndex, isRead := childIndexes[i]
		var childType *vector.Type
		if t == nil {
			continue
		} else if isRead {
			childType = &target.Fields[childIndex].Type
		} else {
			childIndex = -1
		}
		decode, err := newAvroDecoder(t, childType)
		if err != nil {
			return nil, err
		}
		members = append(members, member{decode, childIndex})
	}
	return func(c *avroCursor, v *vector.Vector) {
		for _, m := range members {
			if m.childIndex < 0 {
				m.decode(c, nil)
			} else {
				m.decode(c, v.Children[m.childIndex])
			}
		}
		for _, index := range absentIndexes {
			v.Children[index].AppendNull()
		}
		if target != nil {
			v.EndRow()
		}
	}, nil
}

func newAvroArrayDecoder(item *avroType, target *vector.Type) (avroDecoder, error) {
	var itemType *vector.Type
	var itemWidth int64
	if target != nil {
		itemType, itemWidth = &target.Fields[0].Type, countTypeNodes(target.Fields[0].Type)
	}
	decodeItem, err := newAvroDecoder(item, itemType)
	return func(c *avroCursor, v *vector.Vector) {
		var items *vector.Vector
		if target != nil {
			items = v.Children[0]
		}
		for itemCount := c.readLong(); itemCount != 0; itemCount = c.readLong() {
			if itemCount < 0 {
				itemCount = -itemCount
				c.readLong() // the size of the items
			}
			for c.addItems(itemCount, itemWidth); itemCount > 0 && c.err == nil; itemCount-- {
				decodeItem(c, items)
			}
		}
		if target != nil {
			v.EndRow()
		}
	}, err
}

func newAvroUnionDecoder(t *avroType, target *vector.Type) (_ avroDecoder, err error) {
	const maxBranchCount = 256
	if len(t.children) > maxBranchCount {
		return nil, fmt.Errorf("an Avro union exceeds the limit of %d branches", maxBranchCount)
	}
	branches, memberIndex := make([]avroDecoder, len(t.children)), 0
	for i, branch := range t.children {
		if t.isMultiple && branch.Kind != vector.Null && target != nil && target.Kind == vector.Struct {
			types := make([]*avroType, len(t.Fields))
			types[memberIndex], memberIndex = branch, memberIndex+1
			branches[i], err = newAvroRecordDecoder(t.Fields, types, target)
		} else {
			branches[i], err = newAvroDecoder(branch, target)
		}
		if err != nil {
			return nil, err
		}
	}
	decodeBranch := func(c *avroCursor, v *vector.Vector) {
		// The first 64 indexes take one byte, whose low bit is the sign.
		if c.offset < len(c.data) {
			if b := int(c.data[c.offset]); b&0x81 == 0 && b>>1 < len(branches) {
				c.offset++
				branches[b>>1](c, v)
				return
			}
		}
		if index, ok := c.readIndex(len(branches)); ok {
			branches[index](c, v)
		}
	}
	if len(branches) != 2 || t.isMultiple || target == nil || t.Kind != vector.Text {
		return decodeBranch, nil
	}
	stringIndex := slices.IndexFunc(t.children, func(branch *avroType) bool { return branch.node.Type == "string" })
	// Nullable strings are the commonest columns. One whose length takes a byte needs no further call.
	return func(c *avroCursor, v *vector.Vector) {
		if rest := c.data[c.offset:]; len(rest) >= 2 && int(rest[0]) == 2*stringIndex && rest[1]&0x81 == 0 {
			if end := 2 + int(rest[1]>>1); end <= len(rest) {
				c.offset += end
				v.AppendString(rest[2:end])
				return
			}
		}
		decodeBranch(c, v)
	}, nil
}

// newAvroBinaryReader returns the function that reads a value of t, unless t is an int, long or enum.
func newAvroBinaryReader(t *avroType) func(c *avroCursor) string {
	if size, ok := map[string]int{"boolean": 1, "float": 4, "double": 8, "fixed": t.node.Size}[t.node.Type]; ok {
		return func(c *avroCursor) string { return c.readFixed(int64(size)) }
	}
	return func(c *avroCursor) string { return c.readFixed(c.readLong()) }
}

func newAvroLeafSkipper(t *avroType) avroDecoder {
	if name := t.node.Type; name == "int" || name == "long" || name == "enum" {
		return func(c *avroCursor, _ *vector.Vector) { c.readLong() }
	}
	readBinary := newAvroBinaryReader(t)
	return func(c *avroCursor, _ *vector.Vector) { readBinary(c) }
}

func newAvroLeafDecoder(t *avroType) avroDecoder {
	readBinary, unitNanos := newAvroBinaryReader(t), t.unitNanos
	switch name := t.node.Type; {
	case t.Kind == vector.Timestamp:
		unitsPerSecond := 1e9 / unitNanos
		return func(c *avroCursor, v *vector.Vector) {
			seconds, units := floorDivide(c.readLong(), unitsPerSecond)
			v.AppendTimestamp(seconds, vector.Clock{Nanos: int32(units * unitNanos)})
		}
	case t.Kind == vector.TimeOfDay:
		return func(c *avroCursor, v *vector.Vector) {
			units := c.readLong()
			if units < 0 || units > vector.SecondsPerDay*1e9/unitNanos {
				c.failValue(fmt.Errorf("the %s value %d is not within a day", t.node.LogicalType, units))
			}
			v.AppendInt(units * unitNanos)
		}
	case t.Kind == vector.Decimal:
		return func(c *avroCursor, v *vector.Vector) { c.failValue(appendAvroDecimal(v, readBinary(c), t.node.Scale)) }
	case t.Kind == vector.UUID && name == "string":
		return func(c *avroCursor, v *vector.Vector) { c.failValue(appendAvroUUID(v, readBinary(c))) }
	case name == "int" || name == "long":
		return func(c *avroCursor, v *vector.Vector) { v.AppendInt(c.readLong()) }
	case name == "boolean":
		return func(c *avroCursor, v *vector.Vector) {
			if b := c.readFixed(1); b != "" {
				v.AppendInt(int64(min(b[0], 1)))
			}
		}
	case name == "float":
		return func(c *avroCursor, v *vector.Vector) {
			if b := c.readFixed(4); b != "" {
				v.AppendFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(view.Bytes(b)))))
			}
		}
	case name == "double":
		return func(c *avroCursor, v *vector.Vector) {
			if b := c.readFixed(8); b != "" {
				v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(view.Bytes(b))))
			}
		}
	case name == "enum":
		return func(c *avroCursor, v *vector.Vector) {
			if index, ok := c.readIndex(len(t.node.Symbols)); ok {
				v.AppendString(t.node.Symbols[index])
			}
		}
	case name == "fixed":
		return func(c *avroCursor, v *vector.Vector) { v.AppendString(readBinary(c)) }
	}
	return func(c *avroCursor, v *vector.Vector) { v.AppendString(c.readFixed(c.readLong())) }
}

// trimSignExtension returns the shortest big-endian two's complement form of a number.
func trimSignExtension[T string | []byte](number T) T {
	for len(number) > 1 && int8(number[0]) == int8(number[1])>>7 {
		number = number[1:]
	}
	return number
}

func appendAvroDecimal(v *vector.Vector, coefficient string, scale int) error {
	switch coefficient = trimSignExtension(coefficient); {
	case len(coefficient) > maxCoefficientBytes:
		return fmt.Errorf("a decimal of %d bytes exceeds the limit of %d", len(coefficient), maxCoefficientBytes)
	case len(coefficient) > 8:
		n := new(big.Int).SetBytes(view.Bytes(coefficient))
		if int8(coefficient[0]) < 0 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(coefficient))))
		}
		v.AppendBigDecimal(n, scale)
	default:
		var n int64
		for i := range len(coefficient) {
			n = n<<8 | int64(coefficient[i])
		}
		unusedBits := 64 - 8*len(coefficient)
		v.AppendDecimal(n<<unusedBits>>unusedBits, scale)
	}
	return nil
}

func appendAvroUUID(v *vector.Vector, text string) error {
	var buffer [16]byte
	uuid, err := hex.AppendDecode(buffer[:0], view.Bytes(strings.ReplaceAll(text, "-", "")))
	if err != nil || len(uuid) != len(buffer) {
		return fmt.Errorf("%.60q is not a UUID, as the Avro schema declares", text)
	}
	v.AppendString(v.Keep(uuid))
	return nil
}
