package hdfs

import "context"

// ReplaceFile renames the file from over the file to, atomically. Both must be on one cluster.
func (h *FS) ReplaceFile(ctx context.Context, from, to string) error {
	_, target, err := h.locate(to)
	if err != nil {
		return err
	}
	var sourceID uint64
	return h.on(ctx, "rename", from, func(c *cluster, name string) error {
		if info, err := c.Stat(target); err == nil && status(info).GetFileId() == sourceID {
			return nil // the previous attempt succeeded, and its reply was lost
		}
		info, err := c.Stat(name)
		if err != nil {
			return err
		}
		sourceID = status(info).GetFileId()
		return c.Rename(name, target)
	})
}
