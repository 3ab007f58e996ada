//go:build linux

package cluster_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/riffle-mr/riffle/internal/hadoophash"
)

// A mock does what Hadoop Streaming does with a job that Riffle submits, as real
// Hadoop is seen to in servers_test.go. It notes its commands in $MOCK_DIR/log,
// and misbehaves as $MOCK_FAULT says.
type mock struct {
	flags map[string]string
	conf  hadoopconf.HadoopConf
	dir   string
	fault string
}

type pair struct{ key, frame []byte }

func mockHadoop(args []string) int {
	m := &mock{flags: map[string]string{}, dir: os.Getenv("MOCK_DIR"), fault: os.Getenv("MOCK_FAULT")}
	m.note(strings.Join(args, " "))
	if args[0] != "streaming" {
		return 0
	}
	for i := 1; i < len(args); i += 2 {
		m.flags[args[i]] = args[i+1]
	}
	conf := must(os.ReadFile(m.flags["-conf"]))
	m.note(string(conf))
	check(os.WriteFile(filepath.Join(m.dir, "core-site.xml"), conf, 0o600))
	m.conf = must(hadoopconf.Load(m.dir))
	fmt.Println("INFO Disabling Erasure Coding for path: /staging/me/.staging/job_1_0001")
	fmt.Println("INFO Submitting tokens for job: job_1_0001")
	fmt.Println("INFO The url to track the job: http://localhost/proxy/1/")
	if err := m.run(); err != nil {
		fmt.Println("INFO Task Id : attempt_1_0001_m_000000_0, Status : FAILED")
		fmt.Println("Error: java.lang.RuntimeException:", err)
		fmt.Println("INFO Job job_1_0001 failed with state FAILED due to: Task failed")
		return 1
	}
	if m.fault == "lose-touch" {
		return 1
	}
	fmt.Println("INFO Job job_1_0001 completed successfully")
	return 0
}

func (m *mock) note(line string) {
	log := must(os.OpenFile(filepath.Join(m.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	must(fmt.Fprintln(log, line))
	check(log.Close())
}

func (m *mock) run() error {
	reduces := make([][]pair, must(strconv.Atoi(m.flags["-numReduceTasks"])))
	for n := range 1 + strings.Count(m.conf["mapreduce.input.fileinputformat.inputdir"], "file:") {
		out, err := m.task("map", n, nil)
		if err != nil {
			return err
		}
		for len(out) > 0 {
			key := 4 + binary.BigEndian.Uint32(out)
			end := key + 4 + binary.BigEndian.Uint32(out[key:])
			to := hadoophash.Part(hadoophash.Text(string(out[4:key])), len(reduces))
			reduces[to], out = append(reduces[to], pair{out[4:key], out[:end]}), out[end:]
		}
	}
	for n, pairs := range reduces {
		slices.SortFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
		var in []byte
		for _, p := range pairs {
			in = append(in, p.frame...)
		}
		if m.fault == "damage" {
			in[len(in)/2] ^= 1
		}
		if _, err := m.task("reduce", n, in); err != nil {
			return err
		}
	}
	return nil
}

func (m *mock) task(phase string, n int, in []byte) (out []byte, err error) {
	if m.fault == "repeat" {
		if _, err := m.attempt(phase, n, in[:len(in)/2]); err == nil && phase == "reduce" {
			return nil, fmt.Errorf("reduce %d took half of its input for all", n)
		}
		if _, err := m.attempt(phase, n, in); err != nil {
			return nil, err
		}
	}
	for range 3 {
		if out, err = m.attempt(phase, n, in); err == nil {
			break
		}
	}
	return out, err
}

func (m *mock) attempt(phase string, n int, in []byte) ([]byte, error) {
	dir := must(os.MkdirTemp(m.dir, "container"))
	defer os.RemoveAll(dir)
	for file := range strings.SplitSeq(m.flags["-files"], ",") {
		path := must(url.Parse(file)).Path
		check(os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
	}
	bundle := must(url.Parse(m.flags["-archives"]))
	check(os.Mkdir(filepath.Join(dir, bundle.Fragment), 0o700))
	check(exec.Command("tar", "-xzf", bundle.Path, "-C", filepath.Join(dir, bundle.Fragment)).Run())
	if hidden, ok := strings.CutPrefix(m.fault, "hide "); ok && os.Rename(hidden, hidden+".hidden") == nil {
		defer os.Rename(hidden+".hidden", hidden) //nolint:errcheck // the test fails without it
	}

	cmd := exec.Command("/bin/sh", "-c", "exec "+m.flags[map[string]string{"map": "-mapper", "reduce": "-reducer"}[phase]])
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(in)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "mapreduce_task_partition=" + strconv.Itoa(n), "mapreduce_" + phase + "_cpu_vcores=1"}
	for name, value := range m.conf {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(name, ".", "_")+"="+value)
	}
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("subprocess failed with code %d", cmd.ProcessState.ExitCode())
	}
	return out, nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
