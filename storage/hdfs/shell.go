package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/storage"
)

// DefaultFS returns the URL at which Hadoop's commands look for a plain path.
func (h *FS) DefaultFS() string {
	return cmp.Or(h.conf["fs.defaultFS"], h.conf["fs.default.name"], "file:///")
}

// Home returns the URL of the user's folder on the cluster that url names.
func (h *FS) Home(ctx context.Context, url string) (home string, err error) {
	err = h.on(ctx, "connect to", url, func(c *cluster, _ string) error {
		_, authority, _ := storage.SplitURL(url)
		home = "hdfs://" + authority + h.home(c)
		return nil
	})
	return home, err
}

func (h *FS) home(c *cluster) string {
	user, _, _ := strings.Cut(c.User(), "@") // a token's owner has a realm
	user, _, _ = strings.Cut(user, "/")
	return path.Join(cmp.Or(h.conf["dfs.user.home.dir.prefix"], "/user"), user)
}

// Trash moves a file or folder to the user's trash, as "hadoop fs -rm" does, and
// returns its URL there. If the cluster keeps no trash, or url is already in it,
// Trash does nothing and returns "".
func (h *FS) Trash(ctx context.Context, url string) (moved string, err error) {
	minutes, _ := strconv.ParseFloat(h.conf["fs.trash.interval"], 64) // zero if unset
	err = h.on(ctx, "trash", url, func(c *cluster, name string) error {
		if trash := h.home(c) + "/.Trash"; (c.keepsTrash || minutes > 0) && !strings.HasPrefix(name+"/", trash+"/") {
			_, authority, _ := storage.SplitURL(url)
			moved = "hdfs://" + authority + trash + "/Current" + name
		}
		return nil
	})
	if moved == "" {
		return "", err
	}
	if err = h.MkdirPrivate(ctx, storage.Dir(moved)); err == nil {
		err = h.Rename(ctx, url, moved)
	}
	if errors.Is(err, fs.ErrExist) {
		moved += strconv.FormatInt(time.Now().UnixMilli(), 10)
		err = h.Rename(ctx, url, moved)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be moved to the trash: %w", url, err)
	}
	return moved, nil
}
