package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
)

func assistCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "assist --key FILE --dataset DATASET --result RESULT",
		Short: "Answer a sealed model's comparisons, as the data owner",
		Long: `Answer the blinded comparisons of the one job that scores DATASET into RESULT, with encrypted signs,
and end when RESULT is complete. It may start before the job, and be started again at any time.

Questions and answers pass through the dataset's storage. --nats only announces them sooner.`,
		Example: "  hedgerow assist --key shared.key --dataset s3://datasets/monday --result s3://results/monday --nats nats://cloud:4222",
	})
	keyFile := s.keyFlag(", which both owners hold")
	var options hedgerow.AssistOptions
	dataset := s.locationFlag("dataset", "", "the `DATASET` that hedgerow encrypt wrote")
	result := s.locationFlag("result", "", "the `RESULT` that the job writes")
	s.threadsFlag(&options.Threads)
	endpoint := natsFlags(s.cmd.Flags())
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
