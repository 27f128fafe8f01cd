package main

import (
	"context"

	"github.com/spf13/cobra"
)

func convertCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:     "convert --model FILE --out FILE",
		Short:   "Write a model as Hedgerow's own flat file",
		Long:    "Write a model as one flat, library-neutral file, which every command accepts.",
		Example: "  hedgerow convert --model model.ubj --out model.hedgerow",
	})
	model, out := s.modelFlags(), s.outFlag("the model")
	s.require("model")
	return s.does(func(context.Context) error {
		m, err := model.load()
		if err != nil {
			return err
		}
		name, err := s.save(*out, m, 0o666)
		if err != nil {
			return err
		}
		info, err := m.Inspect()
		if err != nil {
			return err
		}
		return finish(s, info, "Wrote a model of %s to %s.", sizeText(info), name)
	})
}
