package hedgerow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"time"

	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A Sealed model is encrypted under a key that both owners hold, so that a cloud
// which neither trusts can [Score] with it while the data owner runs [Assist].
type Sealed struct{ model *sealed.Model }

// SealOptions adjust [Seal].
type SealOptions struct {
	// DiscloseThresholds must be set: a sealed model cannot hide its cut points from the data owner.
	DiscloseThresholds bool
	// Types is as in [EncryptOptions]. Every dataset's values must then have these classes.
	Types []byte
	// Threads defaults to every core.
	Threads  int
	Progress func(Progress)
}

// Seal writes a model of trees to a location that the data owner must not be able to read. If the
// model has a sample, the dummy nodes are drawn from it and the sealed trees are checked on it.
func Seal(ctx context.Context, m *Model, key *Key, location string, o SealOptions) (*Sealed, error) {
	if !o.DiscloseThresholds {
		return nil, problem.New(problem.Usage, "a sealed model shows its thresholds to the data owner: it answers the comparisons, "+
			"and one block of them is enough to locate the split points, however they are blinded; tree shapes and leaves stay hidden").
			Hint("add --disclose-thresholds to accept that; to hide the thresholds too, score the unsealed model on a cluster of your own")
	}
	store, err := storage.Open(location)
	if err != nil {
		return nil, err
	}
	sealer, err := owner.NewSealer(m.model.Model, m.model.Sample, o.Types, key.key)
	if err != nil {
		return nil, err
	}
	start, nodes := time.Now(), sealer.Model.Nodes()
	err = sealer.Write(ctx, store, cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), func(share float64) {
		done := int(share * float64(nodes))
		reporter(o.Progress).report(Progress{Stage: "sealing", Left: timeFor(nodes-done, float64(done)/time.Since(start).Seconds())})
	})
	if err != nil {
		return nil, err
	}
	sealer.Model.Header.Location = store.Location()
	return &Sealed{sealer.Model}, nil
}

// OpenSealed reads the header of the sealed model at a location. It needs no key.
func OpenSealed(ctx context.Context, location string) (*Sealed, error) {
	store, err := storage.Open(location)
	if err != nil {
		return nil, err
	}
	m, err := sealed.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	return &Sealed{m}, nil
}

func (m *Sealed) forJob() []byte { return m.model.Header.Encode() }

// Schema returns the data owner's part of the model, which only the shared key opens.
func (m *Sealed) Schema(o SchemaOptions) (*Schema, error) {
	if o != (SchemaOptions{DiscloseThresholds: o.DiscloseThresholds}) {
		return nil, problem.New(problem.Usage, "a sealed model is exact, and its schema was fixed when it was sealed").Hint("drop --approximate, --degree and --steepness")
	}
	return &Schema{m.model.Schema.Public, m.model.Schema}, nil
}

// Check returns nil only for this sealing's own schema.
func (m *Sealed) Check(s *Schema) error {
	if !bytes.Equal(s.schema.Encode(), m.model.Schema.Public.Encode()) {
		return problem.New(problem.Mismatch, "each sealing has a schema of its own").Hint("run `hedgerow schema` on the sealed model, and hand that to the data owner")
	}
	return nil
}

// Info describes what anyone can see of the model.
func (m *Sealed) Info() StoredInfo {
	s := m.model.Schema
	return StoredInfo{
		Kind: "sealed model", Keys: []string{s.Key}, Complete: true, Bytes: m.model.Bytes(), BlockRows: s.Layout.Params.Slots(),
		Schema: describeLayout(s.Layout), Outputs: len(m.model.Header.Outputs), Trees: len(m.model.Shapes.Trees), TreeSize: m.model.TreeSize(),
	}
}

func (info *SchemaInfo) describeSealed() {
	info.DataOwnerLearns = append(info.DataOwnerLearns, "all of the model's thresholds and sets of categories, and the padded number of nodes")
	info.CloudLearns = append(info.ModelOwnerLearns, "the padded trees' shapes and outputs, and which of their nodes read the same hashed column")
	info.ModelOwnerLearns = []string{"the number of rows and the job's progress, as long as it cannot read the dataset or the result"}
}

// AssistOptions adjust [Assist].
type AssistOptions struct {
	// Compute gives the Threads and the Log, and any Cluster whose NATS announces the questions.
	// Without one, storage is polled.
	Compute
	Progress func(Progress)
}

// Assist is the data owner's side of scoring a dataset with a sealed model. It answers only the job that writes
// to resultLocation, and returns once that result is complete. It may start before the job, and start again at any time.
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
	if errors.Is(err, fs.ErrNotExist) {
		// The job may have ended and deleted its dataset.
		if info, _ := Inspect(ctx, resultLocation); info.Kind == "result" && info.Complete {
			return Summary{Rows: info.Rows, Blocks: info.Blocks, DatasetID: info.DatasetID}, nil
		}
	}
	if err != nil {
		return Summary{}, err
	}
	var conn *jobs.Conn
	if o.Cluster.URL != "" {
		if conn, err = o.Cluster.Connect(ctx, jobs.AssistantRole, o.Log); err != nil {
			return Summary{}, err
		}
		defer conn.Close()
	}
	whole, err := assistant.Run(ctx, conn, o.threads(), func(busy bool, trouble error) {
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
	d := assistant.Dataset
	return Summary{Rows: whole.Rows, Blocks: whole.Blocks, DatasetID: d.ID, DatasetCreated: d.Created}, nil
}

// assist answers a run's own job, until ctx ends with it.
func (p *pipeline) assist(ctx context.Context) error {
	_, err := Assist(ctx, p.options.Key, p.stage.dataset.Location(), p.stage.result.Location(), AssistOptions{Compute: Compute{Threads: p.options.Compute.Threads}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
