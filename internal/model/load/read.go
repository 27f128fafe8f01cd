// Package load imports the files that training libraries save.
//
// Start with [Read]. Each importer folds its library's rules (float width,
// ties, zeros, category codes) into a split's cuts, so nothing downstream
// knows which library trained the model.
package load

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/description"
	"hedgerow/internal/model/load/onnx"
	"hedgerow/internal/problem"
)

// AllTrees, as [Options].Trees, takes every tree in the file, even those past a best iteration.
const AllTrees = -1

// Options adjust [Read].
type Options struct {
	// Trees is the number of boosting rounds to use, each of which may hold a tree
	// per class. Zero stops at the best iteration if the file records one.
	Trees int

	fileSize int  // set by Read
	member   bool // of a description
}

func (o Options) size() modelfile.Size { return modelfile.Size{FileSize: o.fileSize} }

// Read recognises a model file by its content and imports it.
// Every error is a [problem.Error].
func Read(data []byte, opts Options) (*model.Model, error) {
	if err := modelfile.Within("bytes", len(data), model.MaxFileSize); err != nil {
		return nil, err
	}
	opts.fileSize = len(data)
	m, err := importAny(data, opts)
	if err != nil {
		return nil, err
	}
	if err := m.Validate(len(data)); err != nil {
		return nil, err
	}
	return m, nil
}

func importAny(data []byte, opts Options) (*model.Model, error) {
	switch {
	case isCBM(data):
		return readCBM(data, opts)
	case isUBJSON(data):
		return readUBJSON(data, opts)
	case onnx.Recognises(data):
		return readONNX(data, opts)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, modelfile.Damaged("%w", err)
	}
	text = bytes.TrimSpace(text)
	switch {
	case model.IsFlat(text):
		return readFlat(text, opts)
	case isLightGBM(text):
		return readLightGBM(string(text), opts)
	case bytes.HasPrefix(text, []byte("{")):
		return readJSON(text, opts)
	}
	return nil, refuse(data)
}

func readONNX(data []byte, opts Options) (*model.Model, error) {
	if opts.member {
		return nil, modelfile.Damaged("a member of its description is an ONNX file")
	}
	g, err := onnx.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := opts.withoutRounds("an ONNX file"); err != nil {
		return nil, err
	}
	return g.Import(opts.size())
}

func readFlat(text []byte, opts Options) (*model.Model, error) {
	if opts.member {
		return nil, modelfile.Damaged("a member of its description is itself in the flat format")
	}
	read := model.Decode
	if description.Recognises(text) {
		read = func(text []byte) (*model.Model, error) { return description.Read(text, readMember) }
	}
	m, err := read(text)
	if err != nil {
		return nil, err
	}
	return m, opts.withoutRounds("a Hedgerow model file")
}

// readMember imports a file that a description holds. It may not be another description, so nothing nests.
func readMember(file []byte, rounds int) (*model.Model, error) {
	return Read(file, Options{Trees: rounds, member: true})
}

// rounds returns how many of a file's rounds to use, given the library's own choice.
func (o Options) rounds(stored, best int) (int, error) {
	switch {
	case o.Trees == 0:
		return best, nil
	case o.Trees == AllTrees:
		return stored, nil
	case o.Trees < 0 || o.Trees > stored:
		return 0, problem.New(problem.Usage, "--trees is %d, but the model has %d boosting rounds", o.Trees, stored).
			Hint("give a number of rounds up to %d, or leave --trees out", stored)
	}
	return o.Trees, nil
}

// withoutRounds refuses to cut short a format that does not record boosting rounds.
func (o Options) withoutRounds(format string) error {
	if o.Trees == 0 || o.Trees == AllTrees {
		return nil
	}
	return problem.New(problem.Usage, "%s does not record boosting rounds", format).
		Hint("leave --trees out, or use it on the file that the training library saved")
}

func describe(library, objective string, used, stored int) string {
	if used < stored {
		return fmt.Sprintf("%s, %s, the first %d of %d rounds", library, objective, used, stored)
	}
	return library + ", " + objective
}
