package csvrows

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitStoresAtMostMaxFields(t *testing.T) {
	record := `a,"b"` + strings.Repeat(",", 100_000)
	fields, fieldCount, length, err := dialect{separator: ','}.split(nil, record+"\nc", 2)
	if !slices.Equal(fields, []string{"a", "b"}) || cap(fields) > 4 || fieldCount != 100_002 || length != len(record) || err != nil {
		t.Errorf("got %d stored fields, fieldCount %d, length %d, error %v", len(fields), fieldCount, length, err)
	}
}
