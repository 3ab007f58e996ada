package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/output"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func sortLines(t *testing.T, config riffle.Config, inputs ...string) error {
	job := riffle.Job[string, struct{}]{
		Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, struct{})) error {
			emit(line, struct{}{})
			return nil
		}),
	}
	config.Inputs = inputs
	_, err := job.Run(t.Context(), config)
	return err
}

// stageFiles begins to overwrite path with files.
func stageFiles(t *testing.T, s *FS, path string, files map[string]string) *output.Committer {
	t.Helper()
	committer, err := output.Begin(t.Context(), s, path, output.Options{Overwrite: true})
	Check(t, err)
	t.Cleanup(committer.Abort)
	for name, content := range files {
		writer, err := committer.Create(t.Context(), name)
		Check(t, err)
		_, err = writer.Write([]byte(content))
		Check(t, errors.Join(err, writer.Close()))
	}
	return committer
}

// checkLimitedRole runs jobs as a role that is limited to root/data/* and root/out/*.
func checkLimitedRole(t *testing.T, s *FS, root string) {
	Put(t, s, root+"/data", map[string]string{"k=1/a.txt": "b\n", "k=2/a.txt": "a\n"})
	if _, err := s.List(t.Context(), root); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("the role can list %s: %v", root, err)
	}
	for i, test := range [][3]string{
		{"data/", "out/", "a\nb\n"}, {"data/k=1/a.txt", "out", "b\n"}, {"data", "out", "a\nb\n"}, {"data/*2/*.txt", "out/", "a\n"},
	} {
		Check(t, sortLines(t, riffle.Config{Storage: s, Output: root + "/" + test[1], Overwrite: i > 0}, root+"/"+test[0]))
		if actual := Files(t, s, root+"/out"); !maps.Equal(actual, map[string]string{"part-r-00000": test[2], "_SUCCESS": ""}) {
			t.Errorf("%q: got %q", test, actual)
		}
	}
	for _, test := range [][3]string{
		{"data/", "out/", "already exists"}, {"data/none", "out/new", "does not exist"},
		{"private/", "out/new", "403"}, {"data/", "private/", "403"},
	} {
		if err := sortLines(t, riffle.Config{Storage: s, Output: root + "/" + test[1]}, root+"/"+test[0]); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: got %v", test, err)
		}
	}
	Check(t, s.Remove(t.Context(), root+"/out/"))
	Check(t, sortLines(t, riffle.Config{Storage: s, Output: root + "/out/day=1"}, root+"/data"))
	Check(t, sortLines(t, riffle.Config{Storage: s, Output: root + "/out/all.txt", SingleFile: true}, root+"/data"))
	if actual := Files(t, s, root+"/out"); !maps.Equal(actual, map[string]string{"day=1/part-r-00000": "a\nb\n", "day=1/_SUCCESS": "", "all.txt": "a\nb\n"}) {
		t.Errorf("got %q", actual)
	}
}

var limitedPrefixes = []string{"data/", "out/"}

func TestLimitedRole(t *testing.T) {
	for _, isAmazon := range []bool{false, true} {
		s, bucket := newMockBucket(t, map[string]string{"out/": "", "private/a": "secret"})
		bucket.allowedPrefixes, getClient(t, s, "s3://bucket").isAmazon = limitedPrefixes, isAmazon
		checkLimitedRole(t, s, "s3://bucket")
	}
}

func TestStatWithPartialPermissions(t *testing.T) {
	s, bucket := newMockBucket(t, map[string]string{"d/empty": ""})
	for deniedOperation, expected := range map[string]error{"HeadObject": fs.ErrPermission, "ListObjectsV2": nil} {
		bucket.update(func() {
			bucket.intercept = func(operation string, w http.ResponseWriter, _ *http.Request) bool {
				if operation == deniedOperation {
					writeError(w, http.StatusForbidden, "AccessDenied")
				}
				return operation == deniedOperation
			}
		})
		if _, err := s.Stat(t.Context(), "s3://bucket/d/empty"); !errors.Is(err, expected) {
			t.Errorf("without %s: got %v, expected %v", deniedOperation, err, expected)
		}
	}
}

func TestRunsOfDifferentRolesExcludeEachOther(t *testing.T) {
	s, bucket := newMockBucket(t, map[string]string{})
	unlimitedRun := stageFiles(t, s, "s3://bucket/out", map[string]string{"part-00000": "unlimited"})
	bucket.update(func() { bucket.allowedPrefixes = limitedPrefixes })
	limitedRun := stageFiles(t, s, "s3://bucket/out", map[string]string{"part-00001": "limited"})
	_, sameRoleErr := output.Begin(t.Context(), s, "s3://bucket/out", output.Options{})
	bucket.update(func() { bucket.allowedPrefixes = nil })
	for i, err := range []error{sameRoleErr, unlimitedRun.Commit(t.Context())} {
		if !errors.Is(err, storage.ErrLocked) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	Check(t, limitedRun.Commit(t.Context()))
	if actual := Files(t, s, "s3://bucket"); !maps.Equal(actual, map[string]string{"out/part-00001": "limited", "out/_SUCCESS": ""}) {
		t.Errorf("got %q", actual)
	}
}

// Each state of the bucket during a limited role's commit is what a kill could leave.
func TestRecoveryOfLimitedRun(t *testing.T) {
	oldObjects := map[string]string{"out/part-00000": "old", "out/part-00001": "old", "out/_SUCCESS": ""}
	newObjects := map[string]string{"out/part-00001": "new", "out/part-00002": "new", "out/_SUCCESS": ""}
	s, bucket := newMockBucket(t, maps.Clone(oldObjects))
	states := map[string]map[string]string{}
	bucket.allowedPrefixes = limitedPrefixes
	bucket.intercept = func(string, http.ResponseWriter, *http.Request) bool {
		state := maps.Clone(bucket.objects)
		maps.DeleteFunc(state, func(key, _ string) bool { return strings.Contains(key, "/lease-") })
		states[fmt.Sprint(state)] = state
		return false
	}
	Check(t, stageFiles(t, s, "s3://bucket/out", map[string]string{"part-00001": "new", "part-00002": "new"}).Commit(t.Context()))
	if len(states) < 10 {
		t.Fatalf("recorded only %d states", len(states))
	}
	for _, state := range states {
		for _, prefixes := range [][]string{nil, limitedPrefixes} {
			bucket.update(func() { bucket.objects, bucket.allowedPrefixes, bucket.intercept = maps.Clone(state), prefixes, nil })
			stageFiles(t, s, "s3://bucket/out", nil).Abort()
			if !maps.Equal(bucket.objects, oldObjects) && !maps.Equal(bucket.objects, newObjects) {
				t.Errorf("prefixes %q: recovered %q from %q", prefixes, bucket.objects, state)
			}
		}
	}
}

func TestOverwriteRefusesInputWithOtherScheme(t *testing.T) {
	s, _ := newMockBucket(t, map[string]string{"out/part-00000": "a\n", "out/_SUCCESS": ""})
	if err := sortLines(t, riffle.Config{Storage: s, Output: "s3://bucket/out", Overwrite: true}, "s3a://bucket/out"); err == nil || !strings.Contains(err.Error(), "holds the input") {
		t.Errorf("got %v", err)
	}
}

func TestRequestCountsOfPartitionedTable(t *testing.T) {
	const directoryCount = 200
	objects, files := map[string]string{"table/_SUCCESS": "", "table_$folder$": ""}, map[string]string{}
	for i := range directoryCount {
		name := fmt.Sprintf("k=%d/part-00000", i)
		objects["table/"+name], files[name] = "old\n", "new\n"
		objects[fmt.Sprintf("table/k=%d_$folder$", i)] = ""
	}
	s, bucket := newMockBucket(t, objects)
	for input, expected := range map[string]map[string]int{
		"table":              {"ListObjectsV2": 2, "HeadObject": directoryCount + 1, "GetObject": directoryCount},
		"table/k=*/part-*00": {"ListObjectsV2": 2, "HeadObject": directoryCount + 1, "GetObject": directoryCount},
	} {
		mux, directory := new(storage.Mux), t.TempDir()+"/out"
		mux.Register(func() (storage.FS, error) { return s, nil }, "s3")
		Check(t, sortLines(t, riffle.Config{Storage: mux, Output: directory}, "s3://bucket/"+input))
		if actual := Files(t, mux, directory)["part-r-00000"]; actual != strings.Repeat("old\n", directoryCount) {
			t.Errorf("%s: got %.40q", input, actual)
		}
		if actual := bucket.takeRequestCounts(); !maps.Equal(actual, expected) {
			t.Errorf("reading %s: got %v, expected %v", input, actual, expected)
		}
	}
	Check(t, stageFiles(t, s, "s3://bucket/table", files).Commit(t.Context()))
	// Each new file is staged and copied, and each old one is copied for rollback.
	// The other requests number 56, and 3 more for each renewal of the lease.
	counts, otherCount := bucket.takeRequestCounts(), -3*directoryCount
	for _, count := range counts {
		otherCount += count
	}
	if counts["CopyObject"] != 2*directoryCount+1 || counts["DeleteObjects"] != 3 || otherCount > 56+2*3 {
		t.Errorf("overwriting: got %v", counts)
	}
	if files["_SUCCESS"] = ""; !maps.Equal(Files(t, s, "s3://bucket/table"), files) {
		t.Error("the table does not consist of the new files")
	}
}
