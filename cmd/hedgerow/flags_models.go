package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hedgerow"
)

// loadAll reads the one model, or joins the several.
func (f *modelFlags) loadAll() (*hedgerow.Model, error) {
	names, files := nameModels(f.paths)
	if len(files) == 1 {
		return f.loadOne(files[0])
	}
	models := make([]hedgerow.NamedModel, len(files))
	for i, file := range files {
		m, err := f.loadOne(file)
		if err != nil {
			return nil, err
		}
		models[i] = hedgerow.NamedModel{Name: names[i], Model: m}
	}
	return hedgerow.Join(models...)
}

// unfitForName matches what a file's name may hold, and a column's should not.
var unfitForName = regexp.MustCompile(`[^\pL\pN_]+`)

// nameModels reads each value as NAME=FILE or as FILE. A model without a name
// takes its file's, followed by its position if another model has that name too.
func nameModels(values []string) (names, files []string) {
	given := make([]bool, len(values))
	for i, value := range values {
		name, file, named := strings.Cut(value, "=")
		_, absent := os.Stat(value) // a folder may be called day=monday
		if given[i] = named && absent != nil && !strings.ContainsAny(name, `/\`); !given[i] {
			base := path.Base(filepath.ToSlash(value))
			name, file = fmt.Sprintf("%.60s", unfitForName.ReplaceAllString(strings.TrimSuffix(base, path.Ext(base)), "_")), value
		}
		names, files = append(names, name), append(files, file)
	}
	first := slices.Clone(names)
	for i, name := range first {
		same := func(other string) bool { return strings.EqualFold(name, other) }
		if !given[i] && (name == "" || slices.ContainsFunc(first[:i], same) || slices.ContainsFunc(first[i+1:], same)) {
			names[i] = fmt.Sprintf("%s_%d", name, i+1)
		}
	}
	return names, files
}
