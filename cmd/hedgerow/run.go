package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
)

func runCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "run --model FILE --data FILE --out FILE",
		Short: "Encrypt, score and decrypt a table, all at once",
		Long: `Play every role: make a schema and a key, encrypt the table, score it and decrypt the scores.
The steps overlap and finished blocks are deleted, so a table of any length fits.

After a crash, the same command continues from the finished blocks. Ctrl-C leaves nothing behind.`,
		Example: "  hedgerow run --model model.txt --data rows.csv --id id --out scores.csv",
	})
	job := jobFlags{model: s.modelFlags().orSealed(), table: s.tableFlags().withRejects()}
	scores := s.scoresFlags()
	job.schema, job.model, job.encryption = s.schemaFlags(), job.model.withSample(), s.encryptFlags()
	bands := s.bandsFlag()
	keyFile := s.keyFlag(" (default: a new key, for this run only)")
	staging := s.locationFlag("staging", "", "keep blocks in flight at this `LOCATION`, as --nats needs, and not beside --out")
	job.compute = s.computeFlags(true)
	s.require("model", "data")
	return s.does(func(ctx context.Context) (err error) {
		var key *hedgerow.Key
		if keyFile.path != "" {
			if key, err = keyFile.load(); err != nil {
				return err
			}
		}
		m, rows, options, err := job.load()
		if err != nil {
			return err
		}
		out, file, err := scores.open()
		if err != nil {
			return err
		}
		if err := warnIfApproximate(ctx, s, m, options.Schema); err != nil {
			return err
		}
		options.Key, options.Staging, options.Bands = key, *staging, *bands
		if file.folder != nil {
			options.State = file.folder.Path
		}
		ctx = s.drainOnSignal(ctx, &rows, options.Encrypt)
		done, err := hedgerow.Run(ctx, m, rows, out, options)
		if err != nil {
			return err
		}
		return s.summarize(done, out.Name, "Scored %s under encryption to %s", plural(done.Rows, "row"), file.name)
	})
}

func warnIfApproximate(ctx context.Context, s *session, m *hedgerow.Model, o hedgerow.SchemaOptions) error {
	if !o.Approximate {
		return nil
	}
	schema, err := m.Schema(o)
	if err == nil {
		_, err = s.assess(ctx, m, schema, true)
	}
	return err
}
