package table

import (
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hedgerow/internal/problem"
)

// A Part is one file of a table that has several.
type Part struct {
	Name string
	// Open is called for each pass over the table. What it returns is read in place if it can seek.
	Open       func() (io.ReadCloser, error)
	partitions []partition
}

// A partition is a column whose one value is in a file's path, as in region=north/part-0.parquet.
type partition struct {
	IDColumn
	value string
	null  bool
}

func (p partition) advance() (bool, error)         { return !p.null, nil }
func (p partition) read(c *column) (number, *flaw) { return readText(c, p.value) }
func (p partition) text() string                   { return p.value }

const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// Hidden reports whether a file or folder in a table's folder holds no rows, as Spark judges it.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") || strings.HasSuffix(name, "_$folder$")
}

// logFormat names the format whose log this file belongs to, or is "". Only the log says which files are current.
func logFormat(file string) string {
	names := strings.Split(file, "/")
	switch {
	case slices.Contains(names, "_delta_log"):
		return "Delta Lake"
	case slices.Contains(names, ".hoodie"):
		return "Hudi"
	case path.Base(path.Dir(file)) == "metadata" && strings.HasSuffix(file, ".metadata.json"):
		return "Iceberg"
	}
	return ""
}

// FolderParts returns a folder's parts in the order of their paths, as pyarrow and Polars read them.
// It takes every file below the folder, by its path from there with slashes.
func FolderParts(folder string, files []string, open func(file string) (io.ReadCloser, error)) ([]Part, error) {
	var parts []Part
	for _, file := range slices.Sorted(slices.Values(files)) {
		if format := logFormat(file); format != "" {
			return nil, problem.New(problem.Unsupported, "%s is a table of %s, whose files may hold deleted rows", folder, format).
				Hint("write its current rows as plain Parquet")
		}
		if !slices.ContainsFunc(strings.Split(file, "/"), Hidden) {
			parts = append(parts, Part{
				Name:       strings.TrimRight(folder, "/") + "/" + file,
				Open:       func() (io.ReadCloser, error) { return open(file) },
				partitions: partitionsIn(path.Dir(file)),
			})
		}
	}
	switch {
	case len(parts) == 0:
		return nil, problem.New(problem.BadInput, "%s holds no table", folder).Hint("give a file, or a folder of Parquet files")
	case len(parts) > maxParts:
		return nil, problem.New(problem.TooLarge, "%s has more than %d files", folder, maxParts).Hint("score its subfolders one by one")
	}
	typePartitions(parts)
	return parts, nil
}

func partitionsIn(folder string) (found []partition) {
	for name := range strings.SplitSeq(folder, "/") {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			found = append(found, partition{IDColumn{Name: unescape(key)}, unescape(value), value == nullPartition})
		}
	}
	return found
}

// unescape leaves a name as it is if a % in it starts no escape, as in a folder that was named by hand.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// typePartitions makes a column one of integers or dates if all its values are, as Spark and Polars do.
func typePartitions(parts []Part) {
	types := map[string]Type{}
	for _, part := range parts {
		for _, p := range part.partitions {
			if so, seen := types[p.Name]; !p.null && seen {
				types[p.Name] = so.common(typeOfText(p.value))
			} else if !p.null {
				types[p.Name] = typeOfText(p.value)
			}
		}
	}
	for _, part := range parts {
		for i, p := range part.partitions {
			part.partitions[i].Type = types[p.Name]
		}
	}
}

func typeOfText(text string) Type {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return Type{Kind: intKind, Bits: 64}
	}
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return Type{Kind: dateKind}
	}
	return Type{}
}
