package main

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"hedgerow"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// rounds is a number of boosting rounds, or "all".
type rounds int

func (r *rounds) String() string { return strconv.Itoa(int(*r)) }
func (r *rounds) Type() string   { return "N" }

func (r *rounds) Set(text string) error {
	if text == "all" {
		*r = -1
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if *r = rounds(n); err != nil || n == 0 {
		return errors.New("give a number above 0, or all")
	}
	return nil
}

type modelFlags struct {
	*session
	paths  []string
	sample string
	trees  rounds
}

func (s *session) modelFlags() *modelFlags {
	f := &modelFlags{session: s}
	s.cmd.Flags().StringArrayVar(&f.paths, "model", nil, "the model's `FILE` or s3:// URL: LightGBM, XGBoost, CatBoost, ONNX or Hedgerow's own (repeatable, also as NAME=FILE)")
	s.cmd.Flags().Var(&f.trees, "trees", "use this many boosting rounds, or all (default: up to the best iteration)")
	return f
}

func (f *modelFlags) withSample() *modelFlags {
	f.cmd.Flags().StringVar(&f.sample, "sample", "", "calibrate on this `FILE` of the model owner's own rows; exact trees need none")
	f.columnFlags()
	return f
}

func (f *modelFlags) load() (*hedgerow.Model, error) {
	m, err := f.loadAll()
	if err != nil {
		return nil, err
	}
	return f.calibrate(m)
}

func (f *modelFlags) loadOne(name string) (*hedgerow.Model, error) {
	if isFolder, err := f.isFolder(name); err != nil {
		return nil, err
	} else if isFolder {
		return f.loadSealed(name)
	}
	m, err := load(f.session, "--model", name, f.read)
	if err != nil {
		return nil, err
	}
	if used, stored := m.BestIteration(); used < stored {
		f.say("Using %d of the model's %d rounds, up to its best_iteration. For every round, add --trees all.", used, stored)
	}
	return m, nil
}

func (f *modelFlags) calibrate(m *hedgerow.Model) (_ *hedgerow.Model, err error) {
	if f.sample == "" {
		return m, nil
	}
	// A sample need not have the id column.
	t := hedgerow.Table{Ignore: slices.Concat(f.columns.Ignore, f.columns.IDs), Missing: f.columns.Missing}
	if t, err = f.openTable("--sample", []string{f.sample}, t); err != nil {
		return nil, err
	}
	return m.WithSample(f.cmd.Context(), t)
}

func (f *modelFlags) read(r io.Reader) (*hedgerow.Model, error) {
	return hedgerow.ReadModel(r, hedgerow.ModelOptions{Trees: int(f.trees)})
}

func (f *modelFlags) orSealed() *modelFlags {
	f.cmd.Flags().Lookup("model").Usage += "; or the location of a sealed one"
	return f
}

func (f *modelFlags) loadSealed(name string) (*hedgerow.Model, error) {
	m, err := hedgerow.OpenSealed(f.cmd.Context(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.notSealed(name)
	}
	if err == nil && (f.trees != 0 || f.sample != "") {
		return nil, problem.New(problem.Usage, "%s is sealed, so its trees are fixed", name).Hint("give --trees and --sample to hedgerow seal instead")
	}
	return m, err
}

// notSealed says what a folder is instead.
func (f *modelFlags) notSealed(name string) error {
	var objects []storage.Object
	if store, err := storage.Open(name); err == nil {
		objects, _ = store.List(f.cmd.Context(), "") // only for a better message
	}
	switch {
	case slices.ContainsFunc(objects, func(o storage.Object) bool { return path.Base(o.Name) == "MLmodel" }):
		return problem.New(problem.Unsupported, "%s is an MLflow model's folder", name).
			Hint("give --model the library's own file in it, such as model.xgb, model.lgb, model.cb or model.onnx; if it holds a pickle, load that in Python and save it with hedgerow.export")
	case len(objects) == 0 && isURL(name):
		return problem.New(problem.BadInput, "there is nothing at %s", name).Hint("check the URL given to --model")
	}
	return problem.New(problem.BadInput, "%s is a folder or a prefix, and holds no sealed model", name).
		Hint("give --model a file, or the --out of hedgerow seal")
}

func (s *session) schemaFlags() *hedgerow.SchemaOptions {
	o := &hedgerow.SchemaOptions{}
	s.cmd.Flags().BoolVar(&o.DiscloseThresholds, "disclose-thresholds", false, "show the data owner the model's cut points, in return for speed")
	s.cmd.Flags().BoolVar(&o.Approximate, "approximate", false, "upload far less, and accept scores that may differ from the library's")
	s.revealFlag(&o.Reveal)
	s.reasonsFlag()
	s.cmd.Flags().IntVar(&o.Degree, "degree", 0, "with --approximate, use polynomials of degree `N`")
	s.cmd.Flags().Float64Var(&o.Steepness, "steepness", 0, "with --approximate, fit each split with a sigmoid of steepness `T`")
	return o
}
