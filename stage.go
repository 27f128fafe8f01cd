package hedgerow

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"hedgerow/internal/dataset"
	"hedgerow/internal/owner"
	"hedgerow/storage"
)

// A stage is where a run keeps its key and its blocks.
type stage struct {
	folder          string
	blocks          storage.Store
	dataset, result storage.Store
	key             *owner.Key
	resumed         bool
}

// A stageFile lets a run tell whether what a crash left behind is its own.
type stageFile struct {
	Version int `json:"version"`
	// Inputs is a digest of all that decides the blocks' contents.
	Inputs []byte `json:"inputs"`
	// Staging is a location, and Name the run's own folder in it.
	Staging string `json:"staging"`
	Name    string `json:"name"`
	Key     []byte `json:"key,omitempty"`
}

const stageName = "run.json"

func openStage(ctx context.Context, o RunOptions, model []byte, in *owner.Input) (s *stage, err error) {
	s = &stage{folder: filepath.Join(o.State, "hedgerow-run")}
	if o.State == "" {
		s.folder, err = os.MkdirTemp("", "hedgerow-run-")
	} else {
		err = os.MkdirAll(s.folder, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx, o, digestInputs(o, model, in)); err != nil {
		os.RemoveAll(s.folder)
		return nil, err
	}
	return s, nil
}

func digestInputs(o RunOptions, model []byte, in *owner.Input) []byte {
	hash, key := sha256.New(), ""
	if o.Key != nil {
		key = o.Key.Recipient()
	}
	if in.Digest == nil { // a stream is never the same again
		hash.Write([]byte(rand.Text()))
	}
	fmt.Fprintf(hash, "%x %x %q %q %q %s", sha256.Sum256(model), in.Digest, in.IDName(), key, o.Encrypt.Recipients, in.Layout.Encode())
	return hash.Sum(nil)
}

func (s *stage) open(ctx context.Context, o RunOptions, inputs []byte) error {
	staging, err := storage.Open(cmp.Or(o.Staging, s.folder))
	if err != nil {
		return err
	}
	var file stageFile
	text, err := os.ReadFile(filepath.Join(s.folder, stageName))
	if err != nil || json.Unmarshal(text, &file) != nil || file.Version != dataset.Version {
		file = stageFile{}
	}
	if s.resumed = bytes.Equal(file.Inputs, inputs) && file.Staging == staging.Location(); !s.resumed {
		if old, err := storage.Open(file.Staging); err == nil && file.Name != "" {
			_ = storage.RemoveAll(ctx, old, file.Name) // that place may be out of reach by now
		}
		file = stageFile{Version: dataset.Version, Inputs: inputs, Staging: staging.Location(), Name: "run-" + rand.Text()}
		if err := s.begin(&file, o.Key == nil); err != nil {
			return err
		}
	}
	s.blocks = storage.Sub(staging, file.Name)
	s.dataset, s.result = storage.Sub(s.blocks, "dataset"), storage.Sub(s.blocks, "result")
	if o.Key != nil {
		s.key = o.Key.key
		return nil
	}
	s.key, err = owner.ParseKey(file.Key)
	return err
}

func (s *stage) begin(file *stageFile, needsKey bool) error {
	if needsKey {
		key, err := owner.GenerateKey()
		if err != nil {
			return err
		}
		file.Key = key.Encode()
	}
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.folder, stageName), text, 0o600)
}

func (s *stage) remove(ctx context.Context) error {
	return cmp.Or(storage.RemoveAll(ctx, s.blocks, ""), os.RemoveAll(s.folder))
}
