package hedgerow

import (
	"context"
	"strings"

	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// DecryptOptions adjust [Decrypt].
type DecryptOptions struct {
	// DatasetID, if set, refuses the result of any other dataset: yesterday's, say.
	DatasetID string
	// Fingerprints refuses a result unless it names each of these as its model, or as one of its several.
	Fingerprints []string
	Progress     func(Progress)
}

// Decrypt writes the scores of the result at a location, one row for each row of the table, in order.
func Decrypt(ctx context.Context, key *Key, location string, out Output, o DecryptOptions) (Summary, error) {
	store, err := storage.Open(location)
	if err != nil {
		return Summary{}, err
	}
	reader, err := owner.NewReader(ctx, store, key.key)
	if err != nil {
		return Summary{}, err
	}
	result := reader.Result
	if o.DatasetID != "" && !strings.EqualFold(o.DatasetID, result.Origin.ID) {
		return Summary{}, problem.New(problem.Mismatch, "%s is the result of dataset %s, not of %s", location, result.Origin.ID, o.DatasetID).
			Hint("ask the model's owner for the result of your dataset")
	}
	if err := checkFingerprints(result, o.Fingerprints); err != nil {
		return Summary{}, err
	}
	// Checking it all first spares a stream the half of a table.
	whole, err := result.Check(ctx)
	if err != nil {
		return Summary{}, err
	}
	if err := reader.CheckLabels(ctx, whole.Blocks); err != nil {
		return Summary{}, err
	}
	w, err := out.forResult(reader)
	if err != nil {
		return Summary{}, err
	}
	done := Summary{
		Blocks: whole.Blocks, DatasetID: result.Origin.ID, DatasetCreated: result.Origin.Created,
		Label: result.Label, Approximate: result.Approximate, Reveal: string(result.Form().Reveal),
	}.by(result.Provenance)
	for block := range whole.Blocks {
		scores, err := reader.Block(ctx, block)
		if err != nil {
			return Summary{}, err
		}
		if err := w.Take(scores); err != nil {
			return Summary{}, err
		}
		done.Rows += len(scores.Entries)
		done.Rejected += owner.Rejected(scores.Entries)
		reporter(o.Progress).report(Progress{Stage: "decrypting", Done: done.Rows, Total: whole.Rows})
	}
	return done, w.Close()
}
