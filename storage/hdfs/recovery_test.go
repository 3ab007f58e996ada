package hdfs

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func TestTailBuffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := Noise(5 * tailSize)
	var tail tailBuffer
	for offset := 0; offset < len(data); {
		end := min(offset+random.IntN(packetSize+1), len(data))
		tail.appendBytes(data[offset:end])
		offset = end
		size := random.IntN(2 * tailSize)
		if expected := data[offset-min(size, offset, tailSize) : offset]; !bytes.Equal(tail.getSuffix(int64(size)), expected) {
			t.Fatalf("getSuffix(%d) at offset %d differs from the last %d bytes", size, offset, len(expected))
		}
	}
}

func TestExclusionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set exclusionSet
		set.addNodes(dataNode{host: "a"})
		time.Sleep(exclusionTimeout / 2)
		set.addNodes(dataNode{host: "b"})
		time.Sleep(exclusionTimeout/2 + time.Second)
		if actual := set.getNodes(); !slices.Equal(actual, []dataNode{{host: "b"}}) {
			t.Errorf("got %v, expected only host b", actual)
		}
	})
}
