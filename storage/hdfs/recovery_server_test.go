//go:build integration && unix

package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

const testBlockSize = 2 << 20

// newClient returns a client with no excluded DataNodes, as in a new task.
func newClient(t *testing.T, replication int64) *FS {
	h, err := New()
	Check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	h.replication, h.blockSize = replication, testBlockSize
	return h
}

func signalDataNode(t *testing.T, node dataNode, signal syscall.Signal) {
	t.Helper()
	_, port, err := net.SplitHostPort(node.address)
	Check(t, err)
	text, err := os.ReadFile(filepath.Join(os.Getenv("RIFFLE_TEST_DIR"), "datanode-"+port+".pid"))
	Check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	Check(t, err)
	Check(t, syscall.Kill(pid, signal))
}

// startWriteThrough starts writing data at url, with node at index in the open pipeline.
func startWriteThrough(t *testing.T, h *FS, url string, data []byte, node dataNode, index int) *writer {
	for {
		w := startWrite(t, h, url, data)
		if slices.Index(getPipeline(w), node) == index {
			return w
		}
		w.Abort()
	}
}

// checkReplicas checks url's replication factor, and that each block has two replicas.
func checkReplicas(t *testing.T, h *FS, url string) {
	Check(t, h.on(t.Context(), "stat", url, func(c *cluster, name string) error {
		info, err := c.Stat(name)
		if err != nil {
			return err
		}
		if actual := int64(status(info).GetBlockReplication()); actual != h.replication {
			t.Errorf("%s has replication %d, expected %d", url, actual, h.replication)
		}
		counts, err := c.BlockReplicaCounts(name)
		if err == nil && slices.Min(counts) < 2 {
			return fmt.Errorf("replica counts are %v, expected at least 2", counts) // retried until the DataNodes report
		}
		return err
	}))
}

func TestKilledDataNode(t *testing.T) {
	startCluster(t, "replicated")
	directory := os.Getenv("RIFFLE_TEST_HDFS") + "/test"
	data := Noise(3*testBlockSize + 77)
	probe := startWrite(t, newClient(t, 3), directory+"/probe", data[:1])
	victim := getPipeline(probe)[0]
	probe.Abort()

	// Each step continues, after the kill, an operation that began before it.
	steps := map[string]func(*testing.T){}
	for _, replication := range []int64{3, 2} {
		for index := range int(replication) {
			for _, test := range []struct{ offset, size int }{
				{5, 5},                                 // fails in Close
				{testBlockSize, testBlockSize},         // fails while finalizing the last block
				{testBlockSize, len(data)},             // fails between blocks
				{2*testBlockSize - 300_001, len(data)}, // fails beyond tailSize in the second block
			} {
				name := fmt.Sprintf("write-replication%d-index%d-offset%d-size%d", replication, index, test.offset, test.size)
				h, url := newClient(t, replication), directory+"/"+name
				w := startWriteThrough(t, h, url, data[:test.offset], victim, index)
				steps[name] = func(t *testing.T) {
					_, err := w.Write(data[test.offset:test.size])
					Check(t, errors.Join(err, w.Close()))
					checkContents(t, h, url, data[:test.size])
					checkReplicas(t, h, url)
				}
			}
		}
		steps[fmt.Sprintf("read-replication%d", replication)] = startReadFrom(t, newClient(t, replication), victim, directory)
		steps[fmt.Sprintf("create-replication%d", replication)] = func(t *testing.T) {
			for i, size := range []int{1, 1, 1, 1, 1, len(data)} {
				h, url := newClient(t, replication), fmt.Sprintf("%s/new-%d-%d", directory, replication, i)
				Check(t, storage.WriteFile(t.Context(), h, url, bytes.NewReader(data[:size])))
				checkContents(t, h, url, data[:size])
				checkReplicas(t, h, url)
			}
		}
	}

	// This write is transmitting packets at the moment of the kill.
	h, largeData := newClient(t, 3), Noise(16*testBlockSize)
	w := startWrite(t, h, directory+"/concurrent", largeData[:tailSize])
	var writeErr error
	var group sync.WaitGroup
	group.Go(func() { _, writeErr = w.Write(largeData[tailSize:]) })
	signalDataNode(t, victim, syscall.SIGKILL)
	group.Wait()
	Check(t, errors.Join(writeErr, w.Close()))
	checkContents(t, h, directory+"/concurrent", largeData)

	for name, step := range steps {
		t.Run(name, step)
	}
}

// startReadFrom starts to read a block from node. The result reads and checks the rest.
func startReadFrom(t *testing.T, h *FS, node dataNode, directory string) func(*testing.T) {
	data := Noise(24 << 20) // larger than the socket buffers
	h.blockSize = int64(len(data))
	var lastAddress string
	dial := h.dial
	h.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		lastAddress = address
		return dial(ctx, network, address)
	}
	url := fmt.Sprintf("%s/read-%d", directory, h.replication)
	w := startWriteThrough(t, h, url, data[:1], node, 0)
	_, err := w.Write(data[1:])
	Check(t, errors.Join(err, w.Close()))
	for {
		// The client's reader is used directly: a File would reconnect at its next window.
		reader, _, err := w.cluster.openWithLength(w.name)
		Check(t, err)
		actual := make([]byte, len(data))
		_, err = io.ReadFull(reader, actual[:1001])
		Check(t, err)
		if lastAddress != node.address {
			Check(t, reader.Close())
			continue
		}
		return func(t *testing.T) {
			_, err := io.ReadFull(reader, actual[1001:])
			Check(t, errors.Join(err, reader.Close()))
			if !bytes.Equal(actual, data) || lastAddress == node.address {
				t.Errorf("equal bytes: %v, last DataNode: %s; expected equal bytes and a node other than %s", bytes.Equal(actual, data), lastAddress, node.address)
			}
			checkContents(t, h, url, data)
		}
	}
}

// A stopped process accepts connections and never responds, so only timeouts detect it.
func TestUnresponsiveDataNode(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for several timeouts of two minutes")
	}
	startCluster(t, "replicated")
	directory := os.Getenv("RIFFLE_TEST_HDFS") + "/test"
	data := Noise(2 * testBlockSize)
	const offset = testBlockSize - 1000
	writers := []*writer{startWrite(t, newClient(t, 3), directory+"/0", data[:offset])}
	victim := getPipeline(writers[0])[0]
	for index := 1; index < 3; index++ {
		writers = append(writers, startWriteThrough(t, newClient(t, 3), fmt.Sprintf("%s/%d", directory, index), data[:offset], victim, index))
	}
	signalDataNode(t, victim, syscall.SIGSTOP)
	writeErrors := make([]error, len(writers))
	var group sync.WaitGroup
	for i, w := range writers {
		group.Go(func() {
			_, err := w.Write(data[offset:])
			writeErrors[i] = errors.Join(err, w.Close())
		})
	}
	group.Wait()
	Check(t, errors.Join(writeErrors...))
	signalDataNode(t, victim, syscall.SIGCONT)
	for _, w := range writers {
		checkContents(t, w.fs, w.url, data)
	}
}
