package typed

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/view"
)

// Pairs reads typed pairs in the intermediate format, which carries them between
// stages, and in and out of a program. A payload is uvarint(len(key)) key value.
type Pairs[K, V any] struct{}

// Pair is a record of Pairs.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// PairsOutput writes what Pairs reads.
type PairsOutput struct{}

func newPairCodecs(key, value reflect.Type) (c codecs, err error) {
	if c.key, err = codec.ForValue(key); err == nil {
		c.value, err = codec.ForValue(value)
	}
	return c, err
}

type payloadEncoder struct {
	intermediate.Format
	codecs
	keyPointer, valuePointer unsafe.Pointer
	keyBytes, payload        []byte
}

// NewEncoder implements format.Output.
func (PairsOutput) NewEncoder(key, value any) (_ format.Encoder, err error) {
	k, v := reflect.ValueOf(key), reflect.ValueOf(value)
	e := &payloadEncoder{keyPointer: k.UnsafePointer(), valuePointer: v.UnsafePointer()}
	e.codecs, err = newPairCodecs(k.Type().Elem(), v.Type().Elem())
	return e, err
}

func (e *payloadEncoder) Append(dst []byte, sameKey bool) ([]byte, error) {
	if !sameKey {
		e.keyBytes = e.key.Append(e.keyBytes[:0], e.keyPointer)
	}
	payload := append(binary.AppendUvarint(e.payload[:0], uint64(len(e.keyBytes))), e.keyBytes...)
	payload = e.value.Append(payload, e.valuePointer)
	keepGrown(&e.payload, payload)
	return intermediate.AppendRecord(dst, payload), nil
}

// Layout implements format.Input.
func (Pairs[K, V]) Layout() (format.Layout, error) {
	_, err := newPairCodecs(reflect.TypeFor[K](), reflect.TypeFor[V]())
	return intermediate.Layout(), err
}

// NewReader implements format.Input. Of the section it needs only Next.
func (Pairs[K, V]) NewReader(_ context.Context, s *format.Section) (_ format.Reader[Pair[K, V]], err error) {
	r := &pairReader[K, V]{Reader: intermediate.Reader{Next: s.Next}}
	r.codecs, err = newPairCodecs(reflect.TypeFor[K](), reflect.TypeFor[V]())
	return r, err
}

// newStreamReader reads the pairs of a stream that PairsOutput writes.
func (p Pairs[K, V]) newStreamReader(ctx context.Context, r io.Reader) (format.Reader[Pair[K, V]], error) {
	return p.NewReader(ctx, &format.Section{Next: func() (string, error) { return intermediate.ReadBlock(r) }})
}

type pairReader[K, V any] struct {
	intermediate.Reader
	codecs
	pairs []Pair[K, V]
}

func (r *pairReader[K, V]) Read() ([]Pair[K, V], error) {
	payloads, err := r.Reader.Read()
	r.pairs = slices.Grow(r.pairs[:0], len(payloads))[:len(payloads)]
	for i := 0; i < len(payloads) && err == nil; i++ {
		err = r.decodePayload(payloads[i], unsafe.Pointer(&r.pairs[i].Key), unsafe.Pointer(&r.pairs[i].Value))
	}
	if err != nil {
		return nil, err
	}
	return r.pairs, nil
}

// DecodePair decodes a payload into the variables that key and value point to.
func DecodePair(payload string, key, value any) error {
	k, v := reflect.ValueOf(key), reflect.ValueOf(value)
	c, err := newPairCodecs(k.Type().Elem(), v.Type().Elem())
	if err != nil {
		return err
	}
	return c.decodePayload(payload, k.UnsafePointer(), v.UnsafePointer())
}

func (c *codecs) decodePayload(payload string, key, value unsafe.Pointer) error {
	keyBytes, valueBytes := shuffle.NextValue(view.Bytes(payload))
	if err := c.key.Decode(view.String(keyBytes), key); err != nil {
		return fmt.Errorf("decoding a key: %w", err)
	}
	if err := c.value.Decode(view.String(valueBytes), value); err != nil {
		return fmt.Errorf("decoding a value: %w", err)
	}
	return nil
}

// Locate gives the pair's key as the record's text.
func (r *pairReader[K, V]) Locate(i int) (format.Position, string) {
	at, _ := r.Reader.Locate(i)
	if unsafe.Sizeof(r.pairs[i].Key) == 0 {
		return at, ""
	}
	return at, formatKey(r.pairs[i].Key)
}
