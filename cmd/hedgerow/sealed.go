package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hedgerow"
	"hedgerow/internal/describe"
	"hedgerow/internal/problem"
)

func sealCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "seal --model FILE --key FILE --disclose-thresholds --out SEALED",
		Short: "Encrypt a model of trees, for a cloud that neither owner trusts",
		Long: `Encrypt a model under a key that both owners hold. A cloud can then score with it, and sees no
feature's name, threshold, leaf, row or score. The data owner learns the thresholds, and must not
be able to read SEALED: hand it only what hedgerow schema writes. Use one key for each data owner.`,
		Example: `  hedgerow seal --model model.txt --key shared.key --sample train.csv --disclose-thresholds --out s3://sealed/v1
  hedgerow schema --model s3://sealed/v1 --out schema.json`,
	})
	flags, model, keyFile := s.cmd.Flags(), s.modelFlags(), s.keyFlag(", which both owners hold")
	var options hedgerow.SealOptions
	flags.BoolVar(&options.DiscloseThresholds, "disclose-thresholds", false, "accept that the data owner learns the model's cut points")
	out := flags.StringP("out", "o", "", "write the `SEALED` model to this folder or s3://bucket/prefix")
	model.withSample()
	flags.Lookup("sample").Usage = "draw the dummy nodes from this `FILE` of the model owner's own rows, and check the sealed trees on them"
	types := flags.String("types", "", "hold every dataset to the columns' classes in this JSON `FILE` (default: any float64)")
	flags.Var((*positive)(&options.Threads), "threads", "use `N` cores (default: all)")
	s.require("model", "key", "out")
	return s.does(func(ctx context.Context) error {
		m, err := model.load()
		if err != nil {
			return err
		}
		key, err := keyFile.load()
		if err != nil {
			return err
		}
		if *types != "" {
			if options.Types, err = load(s, "--types", *types, readSmall); err != nil {
				return err
			}
		}
		options.Progress = s.meter.show
		if _, err := hedgerow.Seal(ctx, m, key, *out, options); err != nil {
			return err
		}
		info, err := describe.OfLocation(ctx, *out)
		if err != nil {
			return err
		}
		return finish(s, info, "Sealed %s of %s each to %s (%s). For the data owner: hedgerow schema --model %[3]s --out schema.json",
			plural(info.Trees, "tree"), plural(info.TreeSize, "node"), *out, size(info.Bytes))
	})
}

func assistCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "assist --key FILE --dataset DATASET --result RESULT",
		Short: "Answer a sealed model's comparisons, as the data owner",
		Long: `Answer the blinded comparisons of the one job that scores DATASET into RESULT, with encrypted signs,
and end when RESULT is complete. It may start before the job, and be started again at any time.

Questions and answers pass through the dataset's storage. --nats only announces them sooner.`,
		Example: "  hedgerow assist --key shared.key --dataset s3://datasets/monday --result s3://results/monday --nats nats://cloud:4222",
	})
	flags, keyFile := s.cmd.Flags(), s.keyFlag(", which both owners hold")
	var options hedgerow.AssistOptions
	dataset := flags.String("dataset", "", "the `DATASET` that hedgerow encrypt wrote")
	result := flags.String("result", "", "the `RESULT` that the job writes: the --out of hedgerow score")
	flags.Var((*positive)(&options.Threads), "threads", "use `N` cores (default: all)")
	endpoint := natsFlags(flags)
	s.require("key", "dataset", "result")
	return s.does(func(ctx context.Context) error {
		key, err := keyFile.load()
		if err != nil {
			return err
		}
		options.Cluster, options.Log, options.Progress = *endpoint, s.warnings(), s.meter.show
		done, err := hedgerow.Assist(ctx, key, *dataset, *result, options)
		if err != nil {
			return err
		}
		return s.summarize(done, *result, "Saw %s through to %s", plural(done.Rows, "row"), *result)
	})
}

// warnings is a log that shows the user what a step is waiting for.
func (s *session) warnings() *slog.Logger {
	return slog.New(slog.NewTextHandler(s.meter.to, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// isLocation tells a folder or an S3 prefix from a file.
func isLocation(path string) bool {
	info, err := os.Stat(path)
	return strings.Contains(path, "://") || err == nil && info.IsDir()
}

func (f *modelFlags) orSealed() *modelFlags {
	f.cmd.Flags().Lookup("model").Usage += "; or the location of a sealed one"
	return f
}

func (f *modelFlags) loadSealed() (*hedgerow.Model, error) {
	m, err := hedgerow.OpenSealed(f.cmd.Context(), f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(problem.BadInput, "%s is a folder or a prefix, and holds no sealed model", f.path).
			Hint("give --model a file, or the --out of hedgerow seal")
	}
	if err == nil && (f.trees != 0 || f.sample != "") {
		return nil, problem.New(problem.Usage, "%s is sealed, so its trees are fixed", f.path).Hint("give --trees and --sample to hedgerow seal instead")
	}
	return m, err
}

func (s sheet) sealed(info describe.Stored) {
	s.fact("sealed model", "%s of %s each, %s", plural(info.Trees, "tree"), plural(info.TreeSize, "node"), plural(info.Outputs, "output"))
	s.row("for key", strings.Join(info.Keys, ", "))
	s.row("size", size(info.Bytes))
	s.schema(info.Schema)
}
