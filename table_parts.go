package hedgerow

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hedgerow/internal/problem"
	"hedgerow/internal/table"
	"hedgerow/storage"
)

// A Part is one file of a [Table].
type Part struct{ part table.Part }

// NewPart makes a part that open starts afresh for each pass over the table.
func NewPart(name string, open func() (io.ReadCloser, error)) Part {
	return Part{table.Part{Name: name, Open: open}}
}

// Name stands for the part in messages. For one that [FindParts] found, it is the path or URL.
func (p Part) Name() string { return p.part.Name }

// FindParts returns the file at a path or an s3:// URL, or the files below that folder or prefix in the order
// of their paths. It leaves out hidden files, and takes a folder such as region=north for a column.
// The context also governs the reading of parts in S3.
func FindParts(ctx context.Context, location string) (parts []Part, err error) {
	var found []table.Part
	if strings.Contains(location, "://") {
		found, err = remoteParts(ctx, location)
	} else {
		found, err = localParts(location)
	}
	for _, part := range found {
		parts = append(parts, Part{part})
	}
	return parts, err
}

func cannotRead(err error) error {
	return problem.New(problem.BadInput, "cannot %w", err).Hint("check the table's path, and that you may read there")
}

func localParts(location string) ([]table.Part, error) {
	open := func(file string) (io.ReadCloser, error) {
		opened, err := os.Open(filepath.Join(location, file))
		if err != nil {
			return nil, cannotRead(err)
		}
		return opened, nil
	}
	info, err := os.Stat(location)
	if err != nil {
		return nil, cannotRead(err)
	}
	if !info.IsDir() {
		return []table.Part{{Name: location, Open: func() (io.ReadCloser, error) { return open("") }}}, nil
	}
	files, err := filesBelow(location, "", []fs.FileInfo{info})
	if err != nil {
		return nil, cannotRead(err)
	}
	return table.FolderParts(location, files, open)
}

// filesBelow follows links, as a walk would not, since a file that is left out is rows lost in silence.
// It names a hidden folder, but does not enter it.
func filesBelow(top, folder string, above []fs.FileInfo) (files []string, _ error) {
	entries, err := os.ReadDir(filepath.Join(top, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if table.Hidden(entry.Name()) {
			files = append(files, name)
			continue
		}
		switch info, err := os.Stat(filepath.Join(top, name)); {
		case err != nil:
			return nil, err
		case info.Mode().IsRegular():
			files = append(files, name)
		case !info.IsDir() || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
			return nil, &fs.PathError{Op: "read", Path: filepath.Join(top, name), Err: errors.New("it is a pipe, a device or a link to a folder above it")}
		default:
			below, err := filesBelow(top, name, append(above, info))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		}
	}
	return files, nil
}

func remoteParts(ctx context.Context, url string) ([]table.Part, error) {
	store, err := storage.Open(url)
	if err != nil {
		return nil, err
	}
	if storage.NamesFile(url) {
		// Some tools mark a folder with an empty object of its name.
		if remote, err := storage.ReadFile(ctx, url); err == nil && remote.Size() > 0 {
			return []table.Part{{Name: url, Open: func() (io.ReadCloser, error) { return table.Fetch(remote) }}}, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, problem.Denied) {
			return nil, err
		}
	}
	objects, err := store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	folders := map[string]bool{}
	for _, object := range objects {
		for folder := path.Dir(object.Name); folder != "."; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	var files []string
	for _, object := range objects {
		if object.Size > 0 || !folders[object.Name] {
			files = append(files, object.Name)
		}
	}
	var first storage.File
	if len(files) > 0 {
		if first, err = storage.OpenFile(store.Location() + "/" + files[0]); err != nil {
			return nil, err
		}
	}
	return table.FolderParts(url, files, func(file string) (io.ReadCloser, error) {
		remote, err := first.Sibling(store.Location() + "/" + file).Reader(ctx)
		if err != nil {
			return nil, err
		}
		return table.Fetch(remote)
	})
}
