package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// No name says anything of the table: blocks and columns go by index.
const (
	headerName    = "header"
	manifestName  = "manifest"
	liftKeysName  = "keys"
	commitsFolder = "commits"
	claimsFolder  = "claims"
	columnsFolder = "columns"
	scoresFolder  = "scores"
)

// MaxBlocks is the most blocks in a dataset.
const MaxBlocks = 10_000_000

func blockName(folder string, block int) string { return fmt.Sprintf("%s/%07d", folder, block) }

func columnName(block, column int) string {
	return fmt.Sprintf("%s/%05d", blockName(columnsFolder, block), column)
}

func idsName(block int) string { return blockName(columnsFolder, block) + "/ids" }

func rotationsName(block int) string { return blockName(columnsFolder, block) + "/rotations" }

var datasetName = regexp.MustCompile(`^(header|keys|manifest|(commits|claims)/\d{7}|columns/\d{7}/(\d{5}|ids|rotations))$`)

// Holds reports whether a dataset can have an object of this name.
func Holds(name string) bool { return datasetName.MatchString(name) }

// listBlocks returns, in order, the blocks that have an object in a folder.
func listBlocks(ctx context.Context, store storage.Store, folder string) ([]int, error) {
	objects, err := store.List(ctx, folder)
	var blocks []int
	for _, object := range objects {
		block, err := strconv.Atoi(strings.TrimPrefix(object.Name, folder+"/"))
		if err == nil && block >= 0 && block < MaxBlocks && object.Name == blockName(folder, block) {
			blocks = append(blocks, block)
		}
	}
	return blocks, err
}

// listSizes returns the size of each object in a folder, by name.
func listSizes(ctx context.Context, store storage.Store, folder string) (map[string]int64, error) {
	objects, err := store.List(ctx, folder)
	sizes := make(map[string]int64, len(objects))
	for _, object := range objects {
		sizes[object.Name] = object.Size
	}
	return sizes, err
}

// checkEmpty refuses a location that holds anything but the hidden files that a desktop leaves.
func checkEmpty(ctx context.Context, store storage.Store) error {
	objects, err := store.List(ctx, "")
	if slices.ContainsFunc(objects, func(o storage.Object) bool { return !strings.HasPrefix(o.Name, ".") }) {
		return Occupied(store, "other files")
	}
	return err
}

// Occupied refuses to write over what a location holds.
func Occupied(store storage.Store, what string) error {
	return problem.New(problem.Exists, "%s already holds %s", store.Location(), what).
		Hint("give a new or empty location as --out, or remove this one first")
}

// CleanupContext gives a step that failed or was interrupted a little time to remove what it wrote.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
}

// A Manifest closes a dataset or a result.
type Manifest struct {
	ID     string `json:"id"`
	Blocks int    `json:"blocks"`
	Rows   int    `json:"rows"`
	// Chain is that of a dataset's last commit. Version 1 has none.
	Chain []byte `json:"chain,omitempty"`
}

// readManifest returns nil if there is none yet. The blocks that it closes have their objects in folder.
func readManifest(ctx context.Context, store storage.Store, id, folder string) (*Manifest, error) {
	var m Manifest
	switch _, err := get(ctx, store, manifestName, format.Manifest, maxSmallRecord, &m); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case m.ID != id || m.Blocks < 0 || m.Blocks > MaxBlocks || m.Rows < m.Blocks:
		return nil, misplaced(store, manifestName)
	}
	blocks, err := listBlocks(ctx, store, folder)
	if err != nil {
		return nil, err
	}
	if len(blocks) > 0 && slices.Max(blocks) >= m.Blocks {
		return nil, format.Damaged(path(store, manifestName), fmt.Sprintf("names %d blocks, but there are %d", m.Blocks, slices.Max(blocks)+1))
	}
	return &m, nil
}

func misplaced(store storage.Store, name string) error {
	return format.Damaged(path(store, name), "does not belong here: it comes from another block, dataset or result")
}

// absent says that a location has no header. The error matches [fs.ErrNotExist].
type absent struct{ error }

func (a absent) Unwrap() []error { return []error{a.error, fs.ErrNotExist} }

func noHeader(store storage.Store, what, step string) error {
	return absent{problem.New(problem.BadInput, "there is no %s at %s", what, store.Location()).
		Hint("give the location that was the --out of hedgerow %s: the folder that holds the file named %s; or wait, if that has yet to begin", step, headerName)}
}

// Reopen returns the dataset in a location that is to be written, or nil if the location is empty.
func Reopen(ctx context.Context, store storage.Store) (*Dataset, error) {
	d, err := Open(ctx, store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, checkEmpty(ctx, store)
	}
	return d, notOurs(store, err)
}

// notOurs explains a header that cannot be read in a location that is to be written.
func notOurs(store storage.Store, err error) error {
	switch problem.KindOf(err) {
	case problem.Damaged, problem.Mismatch, problem.Unsupported, problem.TooLarge:
		return Occupied(store, fmt.Sprintf("something else (%v)", err))
	}
	return err
}
