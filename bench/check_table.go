package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// A resultShape says how to compare the CSV results of a query.
type resultShape struct {
	// columnKinds has a letter for each column: e is compared exactly as text, and f as a float.
	columnKinds string
	isOrdered   bool
}

const (
	// Tolerances are relative. Polars and DataFusion round decimal products and means to a few places.
	riffleTolerance = 1e-9
	peerTolerance   = 1e-4
	// maxPeerCheckRows is the result size above which only the row count of a peer is checked.
	maxPeerCheckRows = 1_000_000
	// floatBucketCount keeps a bucket to a few hundred values of the largest result, so that one wrong value shows.
	floatBucketCount = 1 << 16
)

// A tableDigest summarizes a CSV result in constant space, independently of row order.
type tableDigest struct {
	rowCount int
	// hashSum is the sum of the rows' hashes. A hash covers the exact fields, which floats
	// are null and, in an ordered result, the row's index.
	hashSum uint64
	// buckets has the sums of the floats, each with a weight and in a bucket that its row's hash and its column select.
	buckets [floatBucketCount]struct{ sum, magnitude float64 }
}

// A tableVerifier compares each result of a table workload with the first.
type tableVerifier struct {
	shape           resultShape
	reference       *tableDigest
	referenceEngine string
	hasCompared     bool
}

func (v *tableVerifier) isCompared() bool { return v.hasCompared }

func (v *tableVerifier) check(engine, output string) error {
	countOnly := v.reference != nil && v.reference.rowCount > maxPeerCheckRows && !isRiffle(engine)
	actual, err := v.shape.computeDigest(output, countOnly)
	if err != nil {
		return err
	}
	return v.compareDigest(engine, actual, countOnly)
}

// compareDigest compares actual with the reference, or makes it the reference.
func (v *tableVerifier) compareDigest(engine string, actual *tableDigest, countOnly bool) error {
	if v.reference == nil {
		if actual.rowCount == 0 {
			return errors.New("the result has no rows")
		}
		v.reference, v.referenceEngine = actual, engine
		return nil
	}
	v.hasCompared = true
	switch {
	case actual.rowCount != v.reference.rowCount:
		return fmt.Errorf("expected %d rows as from %s, got %d", v.reference.rowCount, v.referenceEngine, actual.rowCount)
	case countOnly:
		return nil
	case actual.hashSum != v.reference.hashSum:
		return fmt.Errorf("exact fields, nulls or row order differ from those of %s", v.referenceEngine)
	}
	tolerance := peerTolerance
	if isRiffle(engine) {
		tolerance = riffleTolerance
	}
	for i := range actual.buckets {
		expected := v.reference.buckets[i]
		// The constant term allows for cancellation in a value near zero, such as a correlation.
		if difference := math.Abs(actual.buckets[i].sum - expected.sum); !(difference <= tolerance*(expected.magnitude+1e-3)) {
			return fmt.Errorf("floats of magnitude %g differ from those of %s by %g", expected.magnitude, v.referenceEngine, difference)
		}
	}
	return nil
}

// computeDigest reads the CSV files under root on all cores. Each has a header, and no field has a line break.
func (shape resultShape) computeDigest(root string, countOnly bool) (*tableDigest, error) {
	type worker struct {
		digest tableDigest
		buffer []byte
	}
	idleWorkers := make(chan *worker, runtime.NumCPU())
	for range cap(idleWorkers) {
		idleWorkers <- &worker{buffer: make([]byte, 1<<20)}
	}
	var tasks errgroup.Group
	total := &tableDigest{}
	err := eachFile(root, func(_ string, r io.Reader) error {
		reader := bufio.NewReader(r)
		_, err := reader.ReadBytes('\n')
		for err == nil {
			w := <-idleWorkers
			byteCount, readErr := io.ReadFull(reader, w.buffer[:len(w.buffer)-reader.Size()])
			lineEnd, lineErr := reader.ReadSlice('\n')
			if err = cmp.Or(readErr, lineErr); errors.Is(err, io.ErrUnexpectedEOF) {
				err = io.EOF
			}
			block, firstRow := append(w.buffer[:byteCount], lineEnd...), total.rowCount
			total.rowCount += bytes.Count(block, []byte{'\n'})
			tasks.Go(func() error {
				defer func() { idleWorkers <- w }()
				if countOnly {
					return nil
				}
				return w.digest.addRows(shape, block, firstRow)
			})
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	err = errors.Join(err, tasks.Wait())
	for range cap(idleWorkers) {
		partial := &(<-idleWorkers).digest
		total.hashSum += partial.hashSum
		for i := range total.buckets {
			total.buckets[i].sum += partial.buckets[i].sum
			total.buckets[i].magnitude += partial.buckets[i].magnitude
		}
	}
	return total, err
}

// addRows adds the lines of block, the first of which has the index rowIndex.
func (d *tableDigest) addRows(shape resultShape, block []byte, rowIndex int) error {
	var exactFields []byte
	var floats []float64
	for line := range bytes.Lines(block) {
		line = bytes.TrimSuffix(line, []byte{'\n'})
		exactFields, floats = exactFields[:0], floats[:0]
		if shape.isOrdered {
			exactFields = strconv.AppendInt(exactFields, int64(rowIndex), 10)
		}
		rowIndex++
		position := 0
		for _, kind := range []byte(shape.columnKinds) {
			if position > len(line) {
				position = -1
				break
			}
			var field []byte
			field, position = cutField(line, position)
			exactFields = append(exactFields, 0)
			if kind == 'e' {
				exactFields = append(exactFields, field...)
			} else if len(field) > 0 {
				value, err := strconv.ParseFloat(string(field), 64)
				if err != nil {
					return fmt.Errorf("row %d: %w", rowIndex, err)
				}
				exactFields, floats = append(exactFields, 1), append(floats, value)
			}
		}
		if position != len(line)+1 {
			return fmt.Errorf("row %d: expected %d fields, got %.200q", rowIndex, len(shape.columnKinds), line)
		}
		hash := maphash.Bytes(seed, exactFields)
		d.hashSum += hash
		weight := 1 + float64(hash>>32)/(1<<32)
		for i, value := range floats {
			bucket := &d.buckets[(hash+uint64(i))%floatBucketCount]
			bucket.sum += weight * value
			bucket.magnitude += weight * math.Abs(value)
		}
	}
	return nil
}

// cutField returns the field of line at start without its enclosing quotes, and the start of the next.
func cutField(line []byte, start int) (field []byte, next int) {
	end, isQuoted := start, false
	for ; end < len(line) && (isQuoted || line[end] != ','); end++ {
		isQuoted = isQuoted != (line[end] == '"')
	}
	if field = line[start:end]; len(field) >= 2 && field[0] == '"' {
		field = field[1 : len(field)-1]
	}
	return field, end + 1
}
