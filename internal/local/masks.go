package local

import (
	"os"
	"path/filepath"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// OpenMasks opens the private folder that keeps a job's masks between two commands, by default in the user's cache.
// It refuses one that overlaps what the data owner is sent.
func OpenMasks(folder string, sent ...storage.Store) (storage.Store, error) {
	const remedy = "give --masks a folder that only the model's owner can read"
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, problem.New(problem.Usage, "there is no cache folder to keep the masks in: %v", err).Hint(remedy)
		}
		folder = filepath.Join(cache, "hedgerow", "masks")
	}
	store, err := storage.Open(folder)
	if err != nil {
		return nil, err
	}
	for _, other := range sent {
		if storage.Overlap(store.Location(), other.Location()) {
			return nil, problem.New(problem.Denied, "the masks in %s would overlap %s, and give the data owner the scores", folder, other.Location()).Hint(remedy)
		}
	}
	if !filepath.IsAbs(store.Location()) { // on S3, a policy keeps it private
		return store, nil
	}
	if err := os.MkdirAll(store.Location(), 0o700); err != nil {
		return nil, problem.New(problem.Denied, "cannot make a folder for the masks: %v", err).Hint(remedy)
	}
	return store, nil
}
