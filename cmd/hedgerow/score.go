package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hedgerow"
)

func scoreCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "score --model FILE --dataset DATASET --out RESULT",
		Short: "Score an encrypted dataset, with no key",
		Long: `Apply a model to an encrypted dataset, and write a result that only the data owner can read.
The work runs on this machine or, with --nats, on a cluster.

If it is interrupted, the same command continues from the finished blocks.

A decision takes one more exchange with the data owner. With folders, score stops and says
what to send; the same command then finishes. On S3 or a cluster, it waits for assist.`,
		Example: `  hedgerow score --model model.txt --dataset monday --out monday-result
  hedgerow score --model model.txt --dataset s3://bucket/monday --out s3://bucket/monday-result \
      --nats nats://localhost:4222 --label v7 --delete-dataset`,
	})
	flags, model := s.cmd.Flags(), s.modelFlags().orSealed()
	var options hedgerow.ScoreOptions
	dataset := s.locationFlag("dataset", "", "the `DATASET` that hedgerow encrypt wrote")
	out := s.locationFlag("out", "o", "write the `RESULT` here")
	flags.StringVar(&options.Label, "label", "", "a `TEXT` that tells the data owner which model made the result")
	flags.BoolVar(&options.Follow, "follow", false, "score blocks as encrypt lands them")
	flags.BoolVar(&options.Detach, "detach", false, "print the job's id once the cluster has it, and do not wait")
	flags.BoolVar(&options.DeleteDataset, "delete-dataset", false, "remove the dataset once the result is complete")
	flags.IntVar(&options.MaxRows, "max-rows", 0, "refuse a dataset of more than `N` rows, since every score tells about the model")
	flags.StringVar(&options.Client, "client", "", "use the quota and the account of the cluster's client of this `NAME`")
	flags.IntVar(&options.Priority, "priority", 0, "go before the cluster's jobs with a lower `N`, from -100 to 100")
	s.requiredRevealFlag(&options.Reveal)
	s.requiredReasonsFlag()
	bands := s.bandsFlag()
	flags.BoolVar(&options.Wait, "wait", false, "for a decision, wait for assist even though --out is a folder")
	flags.StringVar(&options.Masks, "masks", "", "for a decision, keep the masks in this private `FOLDER` until the answers come (default: in your cache folder)")
	model.withSample()
	compute := s.computeFlags(true)
	s.require("model", "dataset", "out")
	return s.does(func(ctx context.Context) error {
		if flags.Changed("max-rows") && options.MaxRows <= 0 { // zero would turn the limit off
			return usageError(s.cmd, errors.New("--max-rows must be 1 or more"))
		}
		m, err := model.load()
		if err != nil {
			return err
		}
		if options.Reasons, err = s.reasons(); err != nil {
			return err
		}
		options.Compute, options.Progress, options.Bands = compute(), s.meter.show, *bands
		done, err := hedgerow.Score(ctx, m, *dataset, *out, options)
		switch {
		case ctx.Err() != nil && done.Job != "" && options.Cluster.URL != "":
			s.say("The job goes on in the cluster. To stop it: hedgerow jobs cancel %s", done.Job)
			return err
		case err != nil:
			return err
		case done.Unfinished:
			next := fmt.Sprintf("Send %s to the data owner, who runs hedgerow assist on it and sends back a folder called exchange. Put that in %s, and run this command again.", *out, *dataset)
			return s.summarizeThen(done, *out, next, "Masked the scores of %s in %s", plural(done.Rows, "row"), *out)
		case done.Reveal != "":
			next := fmt.Sprintf("It reveals %s. Send it to the data owner, who runs hedgerow decrypt on it.", done.Reveal)
			return s.summarizeThen(done, *out, next, "Scored %s to %s", plural(done.Rows, "row"), *out)
		case !options.Detach:
			return s.summarize(done, *out, "Scored %s to %s", plural(done.Rows, "row"), *out)
		case !s.json:
			fmt.Println(done.Job)
		}
		return s.summarize(done, *out, "Submitted job %s", done.Job)
	})
}
