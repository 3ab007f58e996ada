package jsonl

import (
	"reflect"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// hiveFile is the format.Syntax of a file whose directories fill some fields.
type hiveFile struct {
	format.Syntax
	setDefaults func(record view.Pointer)
}

func (f hiveFile) CheckLastBlock(block string) error { return input.CheckLastBlock(f.Syntax, block) }

// bindHiveFields returns a function that fills the fields of t that head's directories
// have and its records lack, or nil if there are none.
func bindHiveFields(t reflect.Type, head format.Head) (func(record view.Pointer), error) {
	directories := rows.ParseHiveDirectories(head.Path)
	if directories == nil || !textconv.IsRecord(t) {
		return nil, nil
	}
	if isArray, err := jsonrows.IsArray(head); err != nil {
		return nil, err
	} else if isArray {
		if head.Text, err = jsonrows.ConvertHead(head); err != nil {
			return nil, err
		}
	} else if !head.Complete && !strings.ContainsAny(strings.TrimSpace(head.Text), "\r\n") {
		return nil, format.ErrShortHead
	}
	isMember := map[string]bool{}
	for line := range strings.FieldsFuncSeq(head.Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		_ = jsonrows.Members(line, func(name, _ string, _ rows.Kind) { isMember[rows.Fold(name)] = true }) // the reader reports a malformed record
	}
	var offsets []uintptr
	var fills []func(view.Pointer)
	fields, _ := textconv.Fields(t, "record", "json") // a struct that decodes itself need have no valid fields
	for _, field := range fields {
		// A null leaves its field zero, as it does in a record.
		if value, _ := directories.FindValue(field.Name); value == "" || isMember[rows.Fold(field.Name)] {
			continue
		}
		fill, err := directories.BindField(field)
		if err != nil {
			return nil, err
		}
		offsets, fills = append(offsets, field.Offset), append(fills, fill)
	}
	if fills == nil {
		return nil, nil
	}
	return func(record view.Pointer) {
		for i, fill := range fills {
			fill(record.Add(offsets[i]))
		}
	}, nil
}
