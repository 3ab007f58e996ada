package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// A floatVerifier compares tab-separated outputs that have floats, no header and no commas.
type floatVerifier struct{ tableVerifier }

func (v *floatVerifier) check(engine, output string) error {
	actual := &tableDigest{}
	err := eachFile(output, func(_ string, r io.Reader) (err error) {
		lines := bufio.NewScanner(r)
		for ; err == nil && lines.Scan(); actual.rowCount++ {
			err = actual.addRows(v.shape, bytes.ReplaceAll(lines.Bytes(), []byte{'\t'}, []byte{','}), actual.rowCount)
		}
		return errors.Join(err, lines.Err())
	})
	if err != nil {
		return err
	}
	return v.compareDigest(engine, actual, false)
}
