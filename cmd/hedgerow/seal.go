package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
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
	out := s.locationFlag("out", "o", "write the `SEALED` model here")
	model.withSample()
	flags.Lookup("sample").Usage = "draw the dummy nodes from this `FILE` of the model owner's own rows, and check the sealed trees on them"
	types := flags.String("types", "", "hold every dataset to the columns' classes in this JSON `FILE` (default: any float64)")
	s.threadsFlag(&options.Threads)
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
		info, err := hedgerow.Inspect(ctx, *out)
		if err != nil {
			return err
		}
		return finish(s, info, "Sealed %s of %s each to %s (%s). For the data owner: hedgerow schema --model %[3]s --out schema.json",
			plural(info.Trees, "tree"), plural(info.TreeSize, "node"), *out, size(info.Bytes))
	})
}
