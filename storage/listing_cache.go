package storage

import (
	"context"
	"slices"
	"strings"
)

// CacheListings returns a read-only view of fsys for traversing dir. On an
// ObjectStore, its List answers for dir and all directories below it from one
// recursive listing. If that fails, or exceeds a positive maxObjects, the result
// lists each directory on demand, and so reports errors where they apply.
func CacheListings(ctx context.Context, fsys FS, dir string, maxObjects int) FS {
	if cache, ok := fsys.(listingCache); ok {
		if _, isCached := cache.listings[strings.TrimRight(dir, "/")]; isCached {
			return cache
		}
		fsys = cache.FS
	}
	resolved, _ := Resolve(fsys, dir)
	if store, ok := resolved.(ObjectStore); ok {
		if listings, err := store.ListRecursively(ctx, dir, maxObjects); err == nil {
			return listingCache{fsys, listings}
		}
	}
	return fsys
}

type listingCache struct {
	FS
	listings map[string][]Info
}

func (c listingCache) List(ctx context.Context, dir string) ([]Info, error) {
	if entries, isCached := c.listings[strings.TrimRight(dir, "/")]; isCached {
		return slices.Clone(entries), nil
	}
	return c.FS.List(ctx, dir)
}
