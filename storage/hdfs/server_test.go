//go:build integration

package hdfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os/exec"
	"strings"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// onServer returns a client that writes small blocks, and a new folder.
func onServer(t *testing.T) (*FS, string) {
	h, err := configured(t, "dfs.blocksize=1m", "dfs.replication=1")
	Check(t, err)
	return h, ServerDir(t, h, "RIFFLE_TEST_HDFS")
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &log)
	}
	return string(out)
}

func TestServer(t *testing.T) {
	h, dir := onServer(t)
	Suite(t, h, dir, 3<<20+77)
	t.Run("long listing", func(t *testing.T) { CheckLongListing(t, h, dir+"/many") })
	t.Run("replaced", func(t *testing.T) { CheckReplacedWhileRead(t, h, dir) })
}

func TestUserName(t *testing.T) {
	h, dir := onServer(t)
	Check(t, h.MkdirPrivate(t.Context(), dir))
	t.Setenv("HADOOP_USER_NAME", "ann")
	ann, err := configured(t)
	Check(t, err)
	if _, err := ann.Create(t.Context(), dir+"/f"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), dir) {
		t.Errorf("writing in another user's folder: %v", err)
	}
}

func TestQuota(t *testing.T) {
	h, dir := onServer(t)
	Check(t, h.Mkdir(t.Context(), dir))
	run(t, "hadoop", "org.apache.hadoop.hdfs.tools.DFSAdmin", "-setSpaceQuota", "2m", dir)
	err := storage.WriteFile(t.Context(), h, dir+"/f", bytes.NewReader(Noise(4<<20)))
	if !errors.Is(err, storage.ErrFull) || len(Files(t, h, dir)) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestDroppedConnections(t *testing.T) {
	direct, dir := onServer(t)
	data := Noise(2<<20 + 99)
	Put(t, direct, dir, map[string]string{"f": string(data)})

	_, nameNode, _ := storage.SplitURL(dir)
	names := NewProxy(t, nameNode)
	probe := startWrite(t, direct, dir+"/probe", data[:1])
	dataAddress := getPipeline(probe)[0].address
	probe.Abort()
	blocks := NewProxy(t, dataAddress)
	proxyAddresses := map[string]string{nameNode: names.Address, dataAddress: blocks.Address}
	h, _ := onServer(t)
	h.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		return direct.dial(ctx, network, cmp.Or(proxyAddresses[address], address))
	}
	read := func(name string) {
		t.Helper()
		if got, err := storage.ReadFile(t.Context(), h, dir+name); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("read %d bytes, or the wrong ones: %v", len(got), err)
		}
	}
	read("/f")
	for _, at := range []int64{1, 40, 700, 70_000, 300_000, 1 << 20, 2 << 20} {
		blocks.CutAfter(0, at)
		read("/f")

		blocks.CutAfter(at, 0)
		Check(t, storage.WriteFile(t.Context(), h, dir+"/g", bytes.NewReader(data)))
		read("/g")
	}
	names.CutAfter(0, 10)
	read("/f")
	if blocks.Cuts.Load() != 14 || names.Cuts.Load() != 1 {
		t.Errorf("%d and %d connections were cut", blocks.Cuts.Load(), names.Cuts.Load())
	}
}

// startCluster starts the cluster of integration/servers/NAME.sh for one test.
func startCluster(t *testing.T, name string) {
	dir := t.TempDir()
	t.Setenv("RIFFLE_SERVERS", name)
	t.Cleanup(func() { run(t, "../../integration/run", "stop", dir) })
	run(t, "../../integration/run", "start", dir)
	for setting := range strings.SplitSeq(run(t, "bash", "-c", `. "$0/env" && env -0`, dir), "\x00") {
		if name, value, ok := strings.Cut(setting, "="); ok {
			t.Setenv(name, value)
		}
	}
}

func TestKerberosAndFailover(t *testing.T) {
	startCluster(t, "secure")
	h, err := New()
	Check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	h.blockSize = 1 << 20
	dir := ServerDir(t, h, "RIFFLE_TEST_HDFS")
	Suite(t, h, dir, 2<<20+77)

	t.Run("trash", func(t *testing.T) {
		Put(t, h, dir, map[string]string{"old/f": "1"})
		moved, err := h.Trash(t.Context(), dir+"/old")
		if !strings.HasPrefix(moved, "hdfs://secure/user/ann/.Trash/Current/") || Files(t, h, moved)["f"] != "1" {
			t.Errorf("moved to %s, %v", moved, err)
		}
	})

	t.Run("pipeline recovery", func(t *testing.T) {
		client, err := New()
		Check(t, err)
		defer client.Close()
		var lastConnection net.Conn
		client.dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
			lastConnection, err = h.dial(ctx, network, address)
			return lastConnection, err
		}
		data := Noise(3 << 20)
		w := startWrite(t, client, dir+"/recovered", data[:2<<20+5])
		Check(t, lastConnection.Close())
		_, err = w.Write(data[2<<20+5:])
		Check(t, errors.Join(err, w.Close()))
		checkContents(t, h, dir+"/recovered", data)
	})

	t.Run("failover during a write", func(t *testing.T) {
		data := Noise(3 << 20)
		w, err := h.Create(t.Context(), dir+"/across")
		Check(t, err)
		defer w.Abort()
		_, err = w.Write(data[:1<<20+5])
		Check(t, err)
		run(t, "hadoop", "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToStandby", "b")
		activate := exec.Command("hadoop", "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToActive", "a")
		Check(t, activate.Start())
		_, err = w.Write(data[1<<20+5:]) // while neither is active
		Check(t, errors.Join(err, activate.Wait(), w.Close()))
		if got, err := storage.ReadFile(t.Context(), h, dir+"/across"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("read %d bytes, or the wrong ones: %v", len(got), err)
		}
	})
}

// startWrite creates url, writes data, and leaves the file open.
func startWrite(t *testing.T, h *FS, url string, data []byte) *writer {
	t.Helper()
	w, err := h.Create(t.Context(), url)
	Check(t, err)
	_, err = w.Write(data)
	Check(t, err)
	return w.(*writer)
}

func checkContents(t *testing.T, h *FS, url string, expected []byte) {
	t.Helper()
	if actual, err := storage.ReadFile(t.Context(), h, url); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("%s: read %d bytes with error %v, which differ from the %d expected", url, len(actual), err, len(expected))
	}
}

func getPipeline(w *writer) []dataNode { return w.cluster.decodeBlock(getOpenBlock(w.file)).nodes }
