package storage

import (
	"context"
	"os"
)

// ReplaceFile renames the file from over the file to, atomically.
func (Local) ReplaceFile(_ context.Context, from, to string) error {
	return move("rename", from, to, os.Rename)
}
