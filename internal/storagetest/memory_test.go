package storagetest

import (
	"math/rand/v2"
	"testing"

	"github.com/riffle-mr/riffle/storage"
)

func TestMemory(t *testing.T) {
	for _, kind := range []Kind{Disk, HDFS, Objects} {
		t.Run(string(kind), func(t *testing.T) { Suite(t, NewMemory(kind).FS(), "/dir", 200_000) })
	}
}

func TestPowerCutLosesOnlyWhatIsNotSynced(t *testing.T) {
	lost := 0
	for seed := range uint64(20) {
		m := NewMemory(Disk)
		Put(t, m.FS(), "/", map[string]string{"kept": "1"})
		Check(t, m.FS().(storage.Tree).Sync(t.Context(), "/"))
		Put(t, m.FS(), "/", map[string]string{"loose": "2"})
		m.CutPower(rand.New(rand.NewPCG(seed, 0)))
		files := Files(t, m.FS(), "/")
		if lost += 2 - len(files); files["kept"] != "1" {
			t.Fatalf("a synced file is gone: %q", files)
		}
	}
	if lost == 0 || lost == 20 {
		t.Errorf("the unsynced file was lost %d times in 20", lost)
	}
}
