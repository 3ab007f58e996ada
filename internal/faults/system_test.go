//go:build integration && linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/cli"
	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func TestOnServers(t *testing.T) {
	for _, server := range []string{"RIFFLE_TEST_HDFS", "RIFFLE_TEST_S3"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t, ServerDir(t, cli.Storage(), server))
			p.checkRace(4)
			p.checkKills(20, false)
		})
	}
}

// The disk is a small tmpfs, in a mount namespace that any user may make.
func TestFullDisk(t *testing.T) {
	const script = `mount -t tmpfs -o size=64k tmpfs "$FULL" && mkdir "$FULL/out" && touch "$FULL/out/_SUCCESS" &&
		{ "$@"; echo "exit $?" && cd "$FULL" && find . -mindepth 1 | sort; }`
	for _, c := range []struct{ full, job, memory, remedy string }{
		{"spills", "sort", "1MiB", "--temp-dir"},
		{"intermediate files", "copy twice", "1MiB", "--temp-dir"},
		{"side files", "sort", "64MiB", "--temp-dir"},
		{"output", "sort", "64MiB", "another output directory"},
	} {
		t.Run(c.full, func(t *testing.T) {
			p := newPlace(t, t.TempDir())
			putOld(t, p.fs, p.out)
			full, args := p.temp, []string{"--memory", c.memory, "--overwrite", p.in, p.out}
			switch c.full {
			case "output":
				full = p.job
			case "side files":
				args = append(args, "--files", p.in)
			}
			job := p.command(c.job, args...)
			cmd := exec.Command("unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", script, "sh"}, job.Args...)...)
			cmd.Env = append(job.Env, "FULL="+full)
			out, err := cmd.CombinedOutput()
			message, rest, _ := strings.Cut(string(out), "\n")
			if err != nil || !strings.Contains(message, full) || !strings.Contains(message, c.remedy) || rest != "exit 1\n./out\n./out/_SUCCESS\n" {
				t.Errorf("%v\n%s", err, out)
			}
			t.Log(message)
			checkOneOf(t, Files(t, p.fs, p.out), oldFiles)
			p.checkNoLitter()
		})
	}
}

func TestTemporaryFilesArePrivate(t *testing.T) {
	p := newPlace(t, t.TempDir())
	cmd := p.command("chain", "--files", p.in, "-", p.out)
	stdin, err := cmd.StdinPipe()
	Check(t, err)
	p.started(cmd)
	spills := 0
	for batches := 0; spills == 0 && batches < 100; batches++ { // reading runs ahead of spilling
		_, err = stdin.Write([]byte(lines(1, 20_000)))
		Check(t, err)
		descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
		Check(t, err)
		for _, fd := range descriptors {
			if name, _ := os.Readlink(fd); strings.HasPrefix(name, p.temp) && strings.HasSuffix(name, "(deleted)") {
				if info, err := os.Stat(fd); err == nil && info.Mode().Perm() == 0o600 {
					spills++
				}
			}
		}
	}
	directories, err := filepath.Glob(p.temp + "/*/files")
	if Check(t, err); spills == 0 || len(directories) != 1 {
		t.Fatalf("%d private spills with no name, and the directories %q", spills, directories)
	}
	if info, err := os.Stat(directories[0]); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the directory of side files: %v, %v", info, err)
	}
	Check(t, errors.Join(stdin.Close(), cmd.Wait()))
}
