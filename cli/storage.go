package cli

import (
	"context"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/hdfs"
	"github.com/riffle-mr/riffle/storage/s3"
)

// Storage returns the local disk, HDFS and S3 as one file system. The settings
// of a remote store are read when a path first names it.
func Storage() storage.FS {
	getClusterTask()
	return new(Options).storage()
}

func (o *Options) storage() storage.FS {
	mux := new(storage.Mux)
	mux.Register(func() (storage.FS, error) { return hdfs.New() }, "hdfs")
	mux.Register(func() (storage.FS, error) {
		store, err := s3.New(context.Background())
		if err == nil {
			store.TempDir = o.TempDir
		}
		return store, err
	}, "s3", "s3a")
	return mux
}
