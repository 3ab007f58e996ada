//go:build !linux

package storage

import "os"

// Outside Linux, all writes are left to the page cache.

func startWriteBack(*os.File, int64, int64) {}
func setDirect(*os.File, bool) bool         { return false }
func mapBuffers(int) ([]byte, func())       { return nil, func() {} }
