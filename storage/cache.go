package storage

import (
	"context"
	"errors"
	"hash/crc32"
	"os"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hedgerow/internal/problem"
)

// maxCacheEntries bounds the files that a cache holds open.
const maxCacheEntries = 2048

// A Cache keeps recently read ranges of remote objects on a local disk. Its files
// are unlinked while open, so not even a killed process leaves any behind.
type Cache struct {
	dir   string
	limit int64

	mu      sync.Mutex
	used    int64
	entries *simplelru.LRU[cacheKey, cacheEntry]
}

type cacheKey struct {
	version, location, name string
	offset, length          int64
}

type cacheEntry struct {
	file *os.File
	sum  uint32
}

// NewCache returns a cache of at most limit bytes in dir, or in the temporary folder if dir is "".
func NewCache(dir string, limit int64) (*Cache, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, problem.New(problem.Usage, "cannot make the cache's folder: %w", err).Hint("choose another folder")
		}
	}
	c := &Cache{dir: dir, limit: limit}
	var err error
	c.entries, err = simplelru.NewLRU(maxCacheEntries, func(key cacheKey, entry cacheEntry) {
		c.used -= key.length
		entry.file.Close()
	})
	return c, err
}

// Wrap serves a store's ReadAt from the cache; other reads pass through. The version, a job's id
// say, keeps apart what the location holds at different times. A local folder is returned as it is.
func (c *Cache) Wrap(store Store, version string) Store {
	if !strings.HasPrefix(store.Location(), s3Scheme) {
		return store
	}
	return cached{store, c, version}
}

// Evict forgets all that was read under a version. Call it when the bytes prove damaged, or the job ends.
func (c *Cache) Evict(version string) {
	c.evict(func(key cacheKey) bool { return key.version == version })
}

// Close frees the cache's disk space.
func (c *Cache) Close() {
	c.evict(func(cacheKey) bool { return true })
}

func (c *Cache) evict(matches func(cacheKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if matches(key) {
			c.entries.Remove(key)
		}
	}
}

// load reports a miss for an entry that the disk damaged, or that is evicted while being read.
func (c *Cache) load(key cacheKey, into []byte) bool {
	c.mu.Lock()
	entry, ok := c.entries.Get(key)
	c.mu.Unlock()
	if !ok {
		return false
	}
	_, err := entry.file.ReadAt(into, 0)
	return err == nil && crc32.ChecksumIEEE(into) == entry.sum
}

// keep does its best: a full disk makes reads slower, and fails none.
func (c *Cache) keep(key cacheKey, data []byte) {
	if key.length > c.limit {
		return
	}
	entry := cacheEntry{sum: crc32.ChecksumIEEE(data)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	for c.used+key.length > c.limit {
		c.entries.RemoveOldest()
	}
	var err error
	if entry.file, err = os.CreateTemp(c.dir, tempPrefix); err != nil {
		return
	}
	unlinked := os.Remove(entry.file.Name())
	if _, err := entry.file.Write(data); errors.Join(unlinked, err) != nil {
		entry.file.Close()
		os.Remove(entry.file.Name())
		return
	}
	c.used += key.length
	c.entries.Add(key, entry)
}

type cached struct {
	Store
	cache   *Cache
	version string
}

func (s cached) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	key := cacheKey{s.version, s.Location(), name, offset, int64(len(into))}
	if ctx.Err() == nil && s.cache.load(key, into) {
		return nil
	}
	if err := s.Store.ReadAt(ctx, name, into, offset); err != nil {
		return err
	}
	s.cache.keep(key, into)
	return nil
}

func (s cached) Put(ctx context.Context, name string, data []byte) error {
	defer s.forget(name)
	return s.Store.Put(ctx, name, data)
}

func (s cached) Create(ctx context.Context, name string, data []byte) error {
	defer s.forget(name)
	return s.Store.Create(ctx, name, data)
}

func (s cached) Delete(ctx context.Context, name string) error {
	defer s.forget(name)
	return s.Store.Delete(ctx, name)
}

func (s cached) forget(name string) {
	location := s.Location()
	s.cache.evict(func(key cacheKey) bool { return key.name == name && key.location == location })
}
