package main

import (
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/internal/parquetfile"
)

// mergeParquet copies the row groups of parts without decoding them, and writes
// one footer for all. The parts must have equal schemas.
func (s *fsShell) mergeParquet(w io.Writer, parts []*mergePart) error {
	var merged *parquetfile.Metadata
	var builder parquetfile.FooterBuilder
	dataBytes := make([]int64, len(parts))
	var shift int64 // from an offset in the part to its offset in the result
	for i, part := range parts {
		footer, footerOffset, err := s.readParquetMetadata(part)
		if err != nil {
			return addPathToError(part.Path, err)
		}
		for _, group := range footer.RowGroups {
			if err := builder.AddRowGroup(&group, shift); err != nil {
				return addPathToError(part.Path, fmt.Errorf("cannot merge: %w; copy the file with riffle fs get", err))
			}
		}
		dataBytes[i] = footerOffset - int64(len(parquetfile.Magic))
		shift += dataBytes[i]
		if merged == nil {
			merged = footer
			continue
		}
		// The first element is the root, whose name has no meaning.
		if !reflect.DeepEqual(footer.Schema[1:], merged.Schema[1:]) {
			return fmt.Errorf("cannot merge %s with %s: their Parquet schemas differ; select files with one schema by a glob", parts[0].Path, part.Path)
		}
		merged.KeyValues = slices.DeleteFunc(merged.KeyValues, func(pair format.KeyValue) bool { return !slices.Contains(footer.KeyValues, pair) })
	}
	var columns []string
	for _, element := range merged.Schema[1:] {
		columns = append(columns, element.Name)
	}
	if err := checkPartitionColumns(parts, columns); err != nil {
		return err
	}
	_, err := io.WriteString(w, parquetfile.Magic)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = s.copyParquetData(w, parts[i], dataBytes[i])
	}
	if err == nil {
		err = builder.WriteFooter(w, *merged)
	}
	return err
}

func (s *fsShell) readParquetMetadata(part *mergePart) (_ *parquetfile.Metadata, offset int64, err error) {
	file, err := s.fs.Open(s.ctx, part.Path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	return parquetfile.ReadMetadata(io.NewSectionReader(file, 0, part.Size))
}

// copyParquetData copies the byteCount bytes between the magic and the footer.
func (s *fsShell) copyParquetData(w io.Writer, part *mergePart, byteCount int64) error {
	file, err := s.fs.Open(s.ctx, part.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return err
	} else if info.Version != part.Version {
		return fmt.Errorf("%s changed during the merge", part.Path)
	}
	data := interrupt.Reader(s.ctx, file) // a sequential read is one request to a remote store
	if _, err := io.CopyN(io.Discard, data, int64(len(parquetfile.Magic))); err != nil {
		return err
	}
	_, err = io.CopyN(struct{ io.Writer }{w}, data, byteCount)
	return err
}
