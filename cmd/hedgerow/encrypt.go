package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
)

func encryptCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "encrypt --schema FILE --key FILE --data FILE --out DATASET",
		Short: "Encrypt a table as a dataset",
		Long: `Encrypt the columns that a schema names. The model's owner can then score the dataset,
and learns only the number of rows and each column's class.

If it is interrupted, the same command continues from the finished blocks.
With --flush-after, Ctrl-C or SIGTERM ends the stream after its last whole row.`,
		Example: `  hedgerow encrypt --schema schema.json --key owner.key --data rows.csv --id id --out s3://bucket/monday
  tail -f rows.csv | hedgerow encrypt --schema schema.json --key owner.key --data - \
      --types types.json --flush-after 1m --out live`,
	})
	schemaPath := s.cmd.Flags().String("schema", "", "the `FILE` that hedgerow schema wrote")
	keyFile, table := s.keyFlag(""), s.tableFlags()
	out := s.locationFlag("out", "o", "write the `DATASET` here")
	encryption := s.encryptFlags()
	table.withRejects().forceRejectsFlag()
	s.threadsFlag(&encryption.options.Threads)
	s.require("schema", "key", "data", "out")
	return s.does(func(ctx context.Context) error {
		schema, err := load(s, "--schema", *schemaPath, hedgerow.ReadSchema)
		if err != nil {
			return err
		}
		key, err := keyFile.load()
		if err != nil {
			return err
		}
		options, err := encryption.load()
		if err != nil {
			return err
		}
		rows, err := table.open()
		if err != nil {
			return err
		}
		if err := s.refuseSource("--out", *out); err != nil {
			return err
		}
		options.Progress = s.meter.show
		options.Planned = func(upload string, bytes int64) {
			if bytes == 0 {
				s.say("Writing a %s upload.", upload)
			} else {
				s.say("Writing a %s upload of %s.", upload, size(bytes))
			}
		}
		ctx = s.drainOnSignal(ctx, &rows, options)
		done, err := hedgerow.Encrypt(ctx, schema, key, rows, *out, options)
		if err != nil {
			return err
		}
		return s.summarize(done, *out, "Encrypted %s to %s (dataset %s, %s)",
			plural(done.Rows, "row"), *out, done.DatasetID, size(done.Bytes))
	})
}
