//go:build integration

package hdfs

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func TestGetBlockHosts(t *testing.T) {
	h, directory := onServer(t)
	Put(t, h, directory, map[string]string{"large": string(Noise(2<<20 + 5)), "small": "x", "empty": ""})
	for _, test := range []struct {
		name     string
		offset   int64
		expected string
	}{
		{"large", 0, "localhost"},
		{"large", 2 << 20, "localhost"},
		{"large", 2<<20 + 5, ""},
		{"small", 1 << 20, ""},
		{"small", 0, "localhost"},
		{"empty", 0, ""},
	} {
		hosts, err := h.GetBlockHosts(t.Context(), directory+"/"+test.name, test.offset, 1<<20)
		if err != nil || strings.Join(hosts, " ") != test.expected {
			t.Errorf("%s at offset %d: got %q and error %v, expected %q", test.name, test.offset, hosts, err, test.expected)
		}
	}
	if _, err := h.GetBlockHosts(t.Context(), directory+"/missing", 0, 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: got error %v, expected fs.ErrNotExist", err)
	}
}
