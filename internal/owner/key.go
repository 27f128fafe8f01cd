// Package owner is the data owner's side: it alone makes or opens a secret.
//
// Start with [Prepare] and [NewWriter] to encrypt, and [NewReader] to decrypt.
// Nothing that scores imports it.
package owner

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"filippo.io/age"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// A Key is a post-quantum age identity. It encrypts each dataset's own secret.
type Key struct{ identity *age.HybridIdentity }

// MaxKeySize is the largest key file, in bytes.
const MaxKeySize = 64 << 10

// comment opens each line of a key's file that age is to pass over, the envelope included.
const comment = "# "

// GenerateKey returns a new key.
func GenerateKey() (*Key, error) {
	identity, err := age.GenerateHybridIdentity()
	return &Key{identity}, err
}

// Encode returns the key's file, which age itself can read too.
func (k *Key) Encode() []byte {
	return fmt.Appendf(nil, comment+"%s# fingerprint: %s\n# public key: %s\n%s\n",
		format.Key.FirstLine(), k.Fingerprint(), k.Recipient(), k.identity)
}

// ParseKey reads a key's file. Its errors quote none of it.
func ParseKey(file []byte) (*Key, error) {
	text := string(layout.PlainText(file))
	if heading, _ := format.ParseFirstLine([]byte(strings.TrimPrefix(text, comment))); heading.Kind == format.Key.Name {
		if err := format.Key.Check("the key", heading.Version); err != nil {
			return nil, err
		}
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	if len(lines) == 1 {
		if _, err := age.ParseHybridRecipient(lines[0]); err == nil {
			return nil, problem.New(problem.BadInput, "this is only the public half of a key").Hint("give the file that hedgerow keygen --out wrote")
		}
		if identity, err := age.ParseHybridIdentity(lines[0]); err == nil {
			return &Key{identity}, nil
		}
	}
	return nil, problem.New(problem.BadInput, "this is not a Hedgerow key, or it is damaged").
		Hint("give the file that hedgerow keygen wrote, which has one line that starts with AGE-SECRET-KEY-PQ-1")
}

// Recipient is the key's public half.
func (k *Key) Recipient() string { return k.identity.Recipient().String() }

// mac is a hash of some text that no one can compute from the key's public half.
func (k *Key) mac(text []byte) []byte {
	h := hmac.New(sha256.New, []byte(k.identity.String()))
	h.Write(text)
	return h.Sum(nil)
}

// Fingerprint names the key in messages.
func (k *Key) Fingerprint() string { return fingerprint(k.identity.Recipient()) }

func fingerprint(r *age.HybridRecipient) string {
	sum := sha256.Sum256([]byte(r.String()))
	return hex.EncodeToString(sum[:4])
}

const maxRecipients = dataset.MaxKeys - 1

// recipients returns the key's own recipient and the others, with their fingerprints.
func (k *Key) recipients(others []string) (all []age.Recipient, fingerprints []string, err error) {
	if len(others) > maxRecipients {
		return nil, nil, problem.New(problem.TooLarge, "there are more than %d recipients", maxRecipients).Hint("name fewer")
	}
	for i, text := range append([]string{k.Recipient()}, others...) {
		recipient, err := age.ParseHybridRecipient(strings.TrimSpace(text))
		if err != nil { // not quoted, since it may be a secret key given by mistake
			return nil, nil, problem.New(problem.Usage, "recipient %d is not a post-quantum public key", i).
				Hint("give the line starting with age1pq1 that hedgerow keygen --public KEY prints, or a file that holds it")
		}
		all, fingerprints = append(all, recipient), append(fingerprints, fingerprint(recipient))
	}
	return all, fingerprints, nil
}
