package hedgerow

import (
	"context"

	"hedgerow/internal/owner"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// AssistOptions adjust [Assist].
type AssistOptions struct {
	// Compute gives the Threads and the Log, and any Cluster whose NATS announces the questions.
	// Without one, storage is polled.
	Compute
	// Wait keeps answering until the result is complete. For a sealed model or a result on S3, Assist always does.
	// Otherwise it answers the questions that the result holds, and returns Unfinished.
	Wait     bool
	Progress func(Progress)
}

// Assist is the data owner's side of scoring a dataset with a sealed model, or for a decision. It answers only the job
// that writes to resultLocation. If it waits, it may start before the job. It may start again at any time.
func Assist(ctx context.Context, key *Key, datasetLocation, resultLocation string, o AssistOptions) (Summary, error) {
	data, err := storage.Open(datasetLocation)
	if err != nil {
		return Summary{}, err
	}
	result, err := storage.Open(resultLocation)
	if err != nil {
		return Summary{}, err
	}
	assistant, err := owner.NewAssistant(ctx, data, result, key.key)
	if err != nil {
		if done, ok := scoredAndDeleted(ctx, data, result); ok {
			return done, nil
		}
		return Summary{}, err
	}
	var conn *jobs.Conn
	if o.Cluster.URL != "" {
		if conn, err = o.Cluster.Connect(ctx, jobs.AssistantRole, o.Log); err != nil {
			return Summary{}, err
		}
		defer conn.Close()
	}
	notifier, err := jobs.NewAssistantNotifier(conn, assistant.Exchange())
	if err != nil {
		return Summary{}, err
	}
	defer notifier.Close()
	d, run := assistant.Dataset, assistant.Run
	if d.Layout.Schema.Reveal.Decides() && !o.Wait && !isShared(result) {
		run = assistant.RunOnce
	}
	whole, err := run(ctx, notifier, o.threads(), func(busy bool, trouble error) {
		progress := Progress{Stage: "waiting"}
		if busy {
			progress.Stage = "answering"
		}
		if trouble != nil {
			progress.Trouble = trouble.Error()
		}
		reporter(o.Progress).report(progress)
	})
	if err != nil {
		return Summary{}, err
	}
	done := Summary{DatasetID: d.ID, DatasetCreated: d.Created, Reveal: string(d.Layout.Schema.Reveal), Unfinished: whole == nil}
	if whole != nil {
		done.Rows, done.Blocks = whole.Rows, whole.Blocks
	}
	return done, nil
}
