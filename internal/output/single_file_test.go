package output_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/riffle-mr/riffle/internal/output"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// commitFile writes text as a single-file output and, unless it is "", rejectedText beside it.
func commitFile(ctx context.Context, fsys storage.FS, path, text, rejectedText string) error {
	c, err := output.Begin(ctx, fsys, path, output.Options{Overwrite: true, SingleFile: true})
	if err != nil {
		return err
	}
	defer c.Abort()
	if err = write(ctx, c.Create, "file", text); err == nil && rejectedText != "" {
		err = write(ctx, c.Create, "_rejected/part-m-00000", rejectedText)
	}
	if err != nil {
		return err
	}
	return c.Commit(ctx)
}

// The run is killed at each of its calls to the store in turn, and the next run recovers.
func TestKillSingleFileAtEachCall(t *testing.T) {
	const directory, path = "/jobs", "/jobs/out.csv"
	oldDirectory := map[string]string{}
	for name, text := range oldFiles {
		oldDirectory["out.csv/"+name] = text
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range kinds {
		for oldType, before := range map[string]map[string]string{"none": {}, "file": {"out.csv": "old"}, "directory": oldDirectory} {
			t.Run(fmt.Sprint(kind, "/", oldType), func(t *testing.T) {
				for callLimit, isKilled := 0, true; isKilled; callLimit++ {
					m, callCount := NewMemory(kind), 0
					switch oldType {
					case "file":
						Check(t, commitFile(t.Context(), m.FS(), path, "old", ""))
					case "directory":
						Check(t, job(t.Context(), m.FS(), path, false, oldFiles))
					}
					m.Fault = func(string, string) error {
						if callCount++; callCount > callLimit {
							return errFault
						}
						return nil
					}
					runErr := commitFile(t.Context(), m.FS(), path, "new", "rejected")
					m.Fault, isKilled = nil, callCount > callLimit
					if m.Restart(); kind == Disk {
						m.CutPower(random)
					}
					next, err := output.Begin(t.Context(), m.FS(), path, output.Options{Overwrite: true, SingleFile: true})
					Check(t, err)
					next.Abort()
					actual := Files(t, m.FS(), directory)
					hasRejected := actual["_out.csv.rejected/part-m-00000"] == "rejected"
					delete(actual, "_out.csv.rejected/part-m-00000")
					delete(actual, "_out.csv.rejected/_SUCCESS")
					isNew := hasRejected && maps.Equal(actual, map[string]string{"out.csv": "new"})
					if !isNew && (runErr == nil || !maps.Equal(actual, before)) {
						t.Fatalf("killed after %d calls (%v): the files are %q, hasRejected is %v", callLimit, runErr, actual, hasRejected)
					}
				}
			})
		}
	}
}

func TestSingleFileKeepsMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	path := filepath.Join(t.TempDir(), "out.csv")
	Check(t, os.WriteFile(path, []byte("old"), 0o600))
	Check(t, os.Chmod(path, 0o640))
	Check(t, commitFile(t.Context(), storage.Local{}, path, "new", "rejected"))
	for path, expected := range map[string]os.FileMode{path: 0o640, output.GetRejectedPath(path): 0o750} {
		info, err := os.Stat(path)
		if Check(t, err); info.Mode().Perm() != expected {
			t.Errorf("%s: expected mode %v, got %v", path, expected, info.Mode())
		}
	}
}
