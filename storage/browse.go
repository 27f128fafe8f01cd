package storage

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A Listing holds what is directly in a folder, by base name and in order.
type Listing struct {
	Folders []string
	Objects []Object
}

// A Browser is a store that can list a folder without reading all that lies below it.
type Browser interface {
	Browse(ctx context.Context, folder string) (Listing, error)
}

// Browse lists one level of a folder ("" for the top). Every store from [Open] is a [Browser].
func Browse(ctx context.Context, store Store, folder string) (Listing, error) {
	if err := cmp.Or(checkFolder(folder), ctx.Err()); err != nil {
		return Listing{}, err
	}
	if browser, ok := store.(Browser); ok {
		return browser.Browse(ctx, folder)
	}
	objects, err := store.List(ctx, folder)
	return firstLevel(folder, objects), err
}

// firstLevel takes objects whose names begin with folder. A name that ends in a slash stands for a folder.
func firstLevel(folder string, objects []Object) (listing Listing) {
	for _, object := range sorted(objects) {
		name, _, deeper := strings.Cut(strings.TrimPrefix(object.Name, folder+"/"), "/")
		switch object.Name = name; {
		case checkName(name) != nil:
		case deeper:
			listing.Folders = append(listing.Folders, name)
		default:
			listing.Objects = append(listing.Objects, object)
		}
	}
	slices.Sort(listing.Folders)
	listing.Folders = slices.Compact(listing.Folders)
	return listing
}

func (s sub) Browse(ctx context.Context, folder string) (Listing, error) {
	return Browse(ctx, s.parent, s.folder(folder))
}

func (r retrying) Browse(ctx context.Context, folder string) (listing Listing, err error) {
	err = r.try(ctx, func() (err error) {
		listing, err = Browse(ctx, r.Store, folder)
		return err
	})
	return listing, err
}

func (s bucketStore) Browse(ctx context.Context, folder string) (Listing, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return Listing{}, s.explain("list", folder, err)
	}
	options := below(folder)
	options.Recursive = false
	var objects []Object
	for info := range client.ListObjectsIter(ctx, s.bucket, options) {
		if info.Err != nil {
			return Listing{}, s.explain("list", folder, info.Err)
		}
		objects = append(objects, Object{info.Key, info.Size, info.LastModified})
	}
	return firstLevel(folder, objects), ctx.Err() // a cancelled listing ends early without an error
}

func (s folderStore) Browse(_ context.Context, folder string) (Listing, error) {
	var objects []Object
	err := s.inRoot("list", folder, func(root *os.Root) error {
		entries, err := fs.ReadDir(root.FS(), path.Clean(folder))
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			switch info, err := entry.Info(); {
			case absent(err):
			case err != nil:
				return err
			case info.IsDir():
				objects = append(objects, Object{Name: name + "/"})
			case info.Mode().IsRegular():
				objects = append(objects, Object{name, info.Size(), info.ModTime()})
			}
		}
		return err
	})
	if err != nil && !absent(err) {
		return Listing{}, err
	}
	return firstLevel(folder, objects), nil
}
