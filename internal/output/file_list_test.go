//go:build linux || darwin

package output_test

import (
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func TestOverwriteRefusesUnlistedFiles(t *testing.T) {
	if err := unix.Setxattr(t.TempDir(), "user.test", []byte("1"), 0); err != nil {
		t.Skip("the temporary directory has no extended attributes:", err)
	}
	for _, name := range []string{"keep/part-r-00000", "notes-r-00001", "part-r-00001", "_metadata"} {
		path := t.TempDir() + "/out"
		Check(t, job(t.Context(), local, path, false, makeOutputFiles("part-r-00000 late/refunds-r-00000")))
		Put(t, local, path, map[string]string{name: "keep"})
		Check(t, os.Chtimes(path+"/"+name, time.Time{}, time.Unix(1, 0)))
		expectError(t, job(t.Context(), local, path, true, newFiles), strconv.Quote(name))
		if files := Files(t, local, path); files[name] != "keep" || files["_SUCCESS"] != "" {
			t.Errorf("%s: the output is %q", name, files)
		}
	}
}
