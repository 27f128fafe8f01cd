package owner

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"strings"

	"filippo.io/age"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/table"

	"hedgerow/internal/ckks"
	"hedgerow/internal/problem"
)

// A secret belongs to one dataset. Stored, it is encrypted with age.
type secret struct {
	Dataset string `json:"dataset_id"`
	// Layout is a digest, so that no one can have scores read with other parameters.
	Layout  []byte `json:"layout"`
	Lattice []byte `json:"lattice"`
	// Sparse is set for a thin upload.
	Sparse    []byte `json:"sparse,omitempty"`
	IDsKey    []byte `json:"ids_key"`
	DigestKey []byte `json:"digest_key"`
	IDName    string `json:"id_column"`
	// IDs is absent in version 1, where an id is one column of text.
	IDs []table.IDColumn `json:"id_columns,omitempty"`
	// Reading is set for a sealed model.
	Reading *reading `json:"reading,omitempty"`

	lattice *ckks.Secret
	sparse  *ckks.ThinSecret
	ids     cipher.AEAD
}

const (
	keySize = 32
	// secretPadding hides the length of the id columns' names and types, and of a reading.
	secretPadding = 1024
)

func newSecret(origin *dataset.Origin, in *Input, key *Key) (*secret, error) {
	s := &secret{Dataset: origin.ID, Layout: origin.Layout.Digest(), IDsKey: make([]byte, keySize), IDName: in.IDName(), IDs: in.reader.IDs()}
	if in.seal != nil {
		s.Lattice, s.Reading = in.seal.Lattice, &in.seal.Reading
	} else {
		s.Lattice = ckks.NewSecret(origin.Layout.Params).Bytes()
	}
	if thin := origin.Layout.Thin; thin != nil {
		s.Sparse = ckks.NewThinSecret(thin).Bytes()
	}
	rand.Read(s.IDsKey)
	s.DigestKey = s.digestKey(key)
	return s, s.expand(origin)
}

func (s *secret) idColumns() []table.IDColumn {
	if s.IDs == nil && s.IDName != "" {
		return []table.IDColumn{{Name: s.IDName}}
	}
	return s.IDs
}

// digestKey also proves who drew the secret, for anyone with the key's public half can encrypt one of their own.
func (s *secret) digestKey(key *Key) []byte {
	return key.mac(fmt.Appendf(nil, "hedgerow digest %q %x %x", s.Dataset, s.IDsKey, s.Lattice))
}

func (s *secret) expand(origin *dataset.Origin) error {
	block, err := aes.NewCipher(s.IDsKey)
	if err != nil {
		return err
	}
	if s.ids, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return err
	}
	if thin := origin.Layout.Thin; thin != nil {
		if s.sparse, err = ckks.ParseThinSecret(thin, s.Sparse); err != nil {
			return err
		}
	}
	s.lattice, err = ckks.ParseSecret(origin.Layout.Params, s.Lattice)
	return err
}

func (s *secret) digest() hash.Hash { return hmac.New(sha256.New, s.DigestKey) }

func (s *secret) encryptTo(recipients []age.Recipient) ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	varying, _ := json.Marshal(secret{IDName: s.IDName, IDs: s.IDs, Reading: s.Reading})
	text = append(text, bytes.Repeat([]byte(" "), secretPadding-len(varying)%secretPadding)...)
	return lock(text, recipients...)
}

// openSecret decrypts the secret of the dataset or result at a location.
func openSecret(location string, origin *dataset.Origin, key *Key) (*secret, error) {
	s := &secret{}
	err := unlock(origin.Secret, key, s)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, problem.New(problem.WrongKey, "wrong key: %s was encrypted for key %.200s, but this key is %s",
			location, strings.Join(origin.Keys, " or "), key.Fingerprint()).
			Hint("pass the matching key with --key, or encrypt the rows again with a new --out")
	}
	if err != nil || s.Dataset != origin.ID || !bytes.Equal(s.Layout, origin.Layout.Digest()) || s.expand(origin) != nil {
		return nil, format.Damaged(location, "has a header that is damaged, or pieced together from two datasets")
	}
	return s, nil
}
