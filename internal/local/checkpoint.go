package local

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

	"hedgerow/internal/format"
	"hedgerow/internal/owner"
	"hedgerow/internal/scratch"
	"hedgerow/storage"
)

// A CheckpointConfig says where a run keeps its work, and for whom it encrypts.
type CheckpointConfig struct {
	// State is a private folder that outlasts a crash, or "" for a temporary one.
	State string
	// Staging is a location for the blocks, if not State.
	Staging string
	// Key is nil if the run is to have one of its own.
	Key        *owner.Key
	Recipients []string
}

// A checkpoint keeps a run's key and its blocks in flight, so that it can resume after a crash.
type checkpoint struct {
	Dataset, Result storage.Store
	Key             *owner.Key
	// Resumed is true if an earlier run on the same inputs left it.
	Resumed bool

	folder       string
	removeFolder func()
	blocks       storage.Store
}

// A checkpointFile lets a run tell whether what a crash left behind is its own.
type checkpointFile struct {
	Version int `json:"version"`
	// Inputs is a digest of all that decides the blocks' contents.
	Inputs []byte `json:"inputs"`
	// Staging is a location, and Name the run's own folder in it.
	Staging string `json:"staging"`
	Name    string `json:"name"`
	Key     []byte `json:"key,omitempty"`
}

const checkpointName = "run.json"

// openCheckpoint takes up what a run with the same model, input and config left. It clears any other run's work.
func openCheckpoint(ctx context.Context, o CheckpointConfig, model []byte, in *owner.Input) (c *checkpoint, err error) {
	c = &checkpoint{folder: filepath.Join(o.State, "hedgerow-run"), Key: o.Key}
	if o.State == "" {
		c.folder, c.removeFolder, err = scratch.Temp()
	} else {
		c.removeFolder, err = func() { os.RemoveAll(c.folder) }, os.MkdirAll(c.folder, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if err := c.open(ctx, o, digestInputs(o, model, in)); err != nil {
		c.removeFolder()
		return nil, err
	}
	return c, nil
}

func digestInputs(o CheckpointConfig, model []byte, in *owner.Input) []byte {
	hash, key := sha256.New(), ""
	if o.Key != nil {
		key = o.Key.Recipient()
	}
	if in.Digest == nil { // a stream is never the same again
		hash.Write([]byte(rand.Text()))
	}
	fmt.Fprintf(hash, "%x %x %q %q %q %s", sha256.Sum256(model), in.Digest, in.IDName(), key, o.Recipients, in.Layout.Encode())
	return hash.Sum(nil)
}

func (c *checkpoint) open(ctx context.Context, o CheckpointConfig, inputs []byte) error {
	staging, err := storage.Open(cmp.Or(o.Staging, c.folder))
	if err != nil {
		return err
	}
	var file checkpointFile
	text, err := os.ReadFile(filepath.Join(c.folder, checkpointName))
	if err != nil || json.Unmarshal(text, &file) != nil || file.Version != format.Checkpoint.Version {
		file = checkpointFile{}
	}
	if c.Resumed = bytes.Equal(file.Inputs, inputs) && file.Staging == staging.Location(); !c.Resumed {
		if old, err := storage.Open(file.Staging); err == nil && file.Name != "" {
			_ = storage.RemoveAll(ctx, old, file.Name) // that place may be out of reach by now
		}
		file = checkpointFile{Version: format.Checkpoint.Version, Inputs: inputs, Staging: staging.Location(), Name: "run-" + rand.Text()}
		if err := c.begin(&file, o.Key == nil); err != nil {
			return err
		}
	}
	c.blocks = storage.Sub(staging, file.Name)
	c.Dataset, c.Result = storage.Sub(c.blocks, "dataset"), storage.Sub(c.blocks, "result")
	if c.Key != nil {
		return nil
	}
	c.Key, err = owner.ParseKey(file.Key)
	return err
}

func (c *checkpoint) begin(file *checkpointFile, needsKey bool) error {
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
	return os.WriteFile(filepath.Join(c.folder, checkpointName), text, 0o600)
}

// Remove deletes the blocks and the key.
func (c *checkpoint) Remove(ctx context.Context) error {
	defer c.removeFolder()
	return storage.RemoveAll(ctx, c.blocks, "")
}
