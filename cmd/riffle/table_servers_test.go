//go:build integration

package main

import (
	"testing"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/storagetest"
)

func TestSingleFileOutputOnS3(t *testing.T) {
	checkSingleFileOutput(t, storagetest.ServerDir(t, cli.Storage(), "RIFFLE_TEST_S3"))
}
