package parquet_test

import (
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/parquet"
)

type (
	untypedValuer   struct{ hidden int }
	recursiveValuer struct{ hidden int }
	unstableValuer  struct{ hidden int }
)

func (untypedValuer) ParquetValue() any     { return nil }
func (v recursiveValuer) ParquetValue() any { return []recursiveValuer{v} }

func (v unstableValuer) ParquetValue() any {
	if v.hidden == 0 {
		return 0
	}
	return "text"
}

func TestInvalidParquetValueIsAnError(t *testing.T) {
	for expected, value := range map[string]any{
		"returned nil":                  &untypedValuer{1},
		"cannot be recursive":           &recursiveValuer{1},
		"returned string, expected int": &unstableValuer{1},
	} {
		encoder, err := parquet.Output{}.NewEncoder(new(string), value)
		if err == nil {
			_, err = encoder.Append(nil, false)
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
	}
}
