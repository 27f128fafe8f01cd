package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"hedgerow"
	"hedgerow/internal/problem"
)

func assistCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "assist --key FILE --dataset DATASET --result RESULT [--out FILE]",
		Short: "Answer a job's questions, for a decision or a sealed model",
		Long: `Answer the questions of the one job that scores DATASET into RESULT, as the data owner.
The answers are encrypted, and go into DATASET's folder called exchange.

For a decision with folders, it answers what RESULT holds and says what to send back. Otherwise it ends when
RESULT is complete, and may start before the job. With --out it waits, answers and then decrypts.

It can be started again at any time. --nats only announces a sealed model's questions sooner.`,
		Example: `  hedgerow assist --key owner.key --dataset monday --result monday-result
  hedgerow assist --key owner.key --dataset s3://datasets/monday --result s3://results/monday --out classes.csv`,
	})
	keyFile := s.keyFlag("")
	var options hedgerow.AssistOptions
	dataset := s.locationFlag("dataset", "", "the `DATASET` that hedgerow encrypt wrote")
	result := s.locationFlag("result", "", "the `RESULT` that the job writes")
	scores, flags := s.scoresFlags(), s.cmd.Flags()
	flags.Lookup("out").Usage, flags.Lookup("out").DefValue = "wait for the result, and decrypt it to this `FILE`, or to standard output if it is -", ""
	flags.BoolVar(&options.Wait, "wait", false, "keep answering until the result is complete, even though it is a folder")
	fingerprints := s.fingerprintsFlag()
	s.threadsFlag(&options.Threads)
	endpoint := natsFlags(flags)
	s.require("key", "dataset", "result")
	return s.does(func(ctx context.Context) error {
		key, err := keyFile.load()
		if err != nil {
			return err
		}
		s.sources = append(s.sources, *dataset, *result)
		var out hedgerow.Output
		var file *output
		if flags.Changed("out") {
			if out, file, err = scores.open(); err != nil {
				return err
			}
		} else if flags.Changed("format") || flags.Changed("raw") || len(*fingerprints) > 0 {
			return problem.New(problem.Usage, "--format, --raw and --model-fingerprint are about what --out gets, and there is no --out").Hint("add --out FILE, or drop them")
		}
		options.Cluster, options.Log, options.Progress, options.Wait = *endpoint, s.warnings(), s.meter.show, options.Wait || file != nil
		done, err := hedgerow.Assist(ctx, key, *dataset, *result, options)
		switch {
		case err != nil:
			return err
		case file != nil:
			return s.decrypt(ctx, key, *result, out, file, hedgerow.DecryptOptions{DatasetID: done.DatasetID, Fingerprints: *fingerprints})
		case done.Unfinished:
			next := fmt.Sprintf("Send %s to the model's owner, who puts it in the dataset, runs hedgerow score again and sends you the result to decrypt.", filepath.Join(*dataset, "exchange"))
			return s.summarizeThen(done, *result, next, "Answered the questions of %s", *result)
		}
		return s.summarize(done, *result, "Saw %s through to %s", plural(done.Rows, "row"), *result)
	})
}
