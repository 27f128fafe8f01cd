package hedgerow

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
	"hedgerow/storage"
)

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

// Seal encrypts a model of trees under a key that both owners hold, so that a cloud which neither trusts
// can [Score] with it while the data owner runs [Assist]. The data owner must not be able to read the location.
// If the model has a sample, the dummy nodes are drawn from it and the sealed trees are checked on it.
func Seal(ctx context.Context, m *Model, key *Key, location string, o SealOptions) (*Model, error) {
	plain, err := m.model.plain()
	if err != nil {
		return nil, err
	}
	if err := refuseJoined(plain, "sealing"); err != nil {
		return nil, err
	}
	if !o.DiscloseThresholds {
		return nil, problem.New(problem.Usage, "a sealed model shows its thresholds to the data owner: it answers the comparisons, "+
			"and one block of them is enough to locate the split points, however they are blinded; tree shapes and leaves stay hidden").
			Hint("add --disclose-thresholds to accept that; to hide the thresholds too, score the unsealed model on a cluster of your own")
	}
	store, err := storage.Open(location)
	if err != nil {
		return nil, err
	}
	sealer, err := owner.NewSealer(plain.Model, plain.Sample, o.Types, key.key)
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
	return &Model{sealedModel{sealer.Model}}, nil
}

// OpenSealed reads the header of the sealed model at a location. It needs no key.
func OpenSealed(ctx context.Context, location string) (*Model, error) {
	store, err := storage.Open(location)
	if err != nil {
		return nil, err
	}
	m, err := sealed.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	return &Model{sealedModel{m}}, nil
}
