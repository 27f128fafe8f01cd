package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
)

func predictCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:     "predict --model FILE --data FILE --out FILE",
		Short:   "Score a table in plaintext",
		Long:    "Score a table with no encryption, and write what run would.",
		Example: "  hedgerow predict --model model.txt --data rows.csv --id id --out scores.csv",
	})
	model, table, scores := s.modelFlags(), s.tableFlags().withRejects(), s.scoresFlags()
	var options hedgerow.PredictOptions
	s.revealFlag(&options.Reveal)
	s.reasonsFlag()
	bands := s.bandsFlag()
	s.require("model", "data")
	return s.does(func(ctx context.Context) error {
		m, err := model.load()
		if err != nil {
			return err
		}
		if options.Reasons, err = s.reasons(); err != nil {
			return err
		}
		rows, err := table.open()
		if err != nil {
			return err
		}
		out, file, err := scores.open()
		if err != nil {
			return err
		}
		options.Bands = *bands
		done, err := hedgerow.PredictWith(ctx, m, rows, out, options)
		if err != nil {
			return err
		}
		return s.summarize(done, out.Name, "Scored %s in plaintext to %s", plural(done.Rows, "row"), file.name)
	})
}
