package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hedgerow"
)

func decryptCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "decrypt --key FILE --result RESULT --out FILE",
		Short: "Decrypt a result into a table of scores",
		Long: `Write one row of scores for each row that was encrypted, in order: the id if there was one,
then score, or score_0, score_1, ..., and a classifier's class. A decision has only class,
band, or class_0, class_1, ..., best first.`,
		Example: "  hedgerow decrypt --key owner.key --result monday-result --out scores.csv",
	})
	keyFile := s.keyFlag("")
	result := s.locationFlag("result", "", "the `RESULT` that hedgerow score wrote")
	scores := s.scoresFlags()
	id := s.cmd.Flags().String("dataset-id", "", "refuse a result unless it is of the dataset with this `ID`")
	fingerprints := s.fingerprintsFlag()
	s.require("key", "result")
	return s.does(func(ctx context.Context) error {
		key, err := keyFile.load()
		if err != nil {
			return err
		}
		s.sources = append(s.sources, *result)
		out, file, err := scores.open()
		if err != nil {
			return err
		}
		return s.decrypt(ctx, key, *result, out, file, hedgerow.DecryptOptions{DatasetID: *id, Fingerprints: *fingerprints})
	})
}

func (s *session) fingerprintsFlag() *[]string {
	return s.cmd.Flags().StringArray("model-fingerprint", nil, "refuse a result unless a model with this fingerprint, 16 hexadecimal `DIGITS`, made it (repeatable)")
}

func (s *session) decrypt(ctx context.Context, key *hedgerow.Key, result string, out hedgerow.Output, file *output, o hedgerow.DecryptOptions) error {
	o.Progress = s.meter.show
	done, err := hedgerow.Decrypt(ctx, key, result, out, o)
	if err != nil {
		return err
	}
	origin := fmt.Sprintf("dataset %s of %s", done.DatasetID, done.DatasetCreated.Format(time.RFC3339))
	if done.Label != "" {
		origin += fmt.Sprintf(", label %q", done.Label)
	}
	return s.summarize(done, out.Name, "Decrypted %s to %s (%s)", plural(done.Rows, "row"), file.name, origin)
}
