//go:build unix

package input_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
	"github.com/riffle-mr/riffle/storage"
)

func TestSpecialFilesAndSymlinkLoops(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("fifos", 0o700), os.Mkdir("cycle", 0o700), os.Mkdir("self", 0o700),
		syscall.Mkfifo("fifos/p", 0o600), os.Symlink(".", "cycle/link"), os.Symlink("link", "self/link"))
	if err != nil {
		t.Fatal(err)
	}
	for path, expected := range map[string]string{
		"fifos":       "input fifos/p is a FIFO, socket or device",
		"fifos/*":     "input fifos/p is a FIFO, socket or device",
		"cycle":       "input cycle/link is a link back to cycle;",
		"self":        "self/link: the path has a symbolic link loop",
		"self/link":   "self/link: the path has a symbolic link loop",
		"self/link/*": "input pattern self/link/*: the path has a symbolic link loop",
	} {
		if got := inputtest.Read(text.Lines{}, input.Options{FS: new(storage.Mux)}, path); !strings.HasPrefix(fmt.Sprint(got.Err), expected) {
			t.Errorf("%s: got %v, expected %s", path, got.Err, expected)
		}
	}
	if files, err := input.List(t.Context(), storage.Local{}, "fifos/p"); err != nil || len(files) != 1 {
		t.Errorf("a FIFO given by its own path: %v, %v", files, err)
	}
}
