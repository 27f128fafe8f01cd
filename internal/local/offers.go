package local

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
)

// Offers are what a model's owner has published schemas for. A dataset's own schema cannot
// vouch for that, since it has been through the data owner's hands.
type Offers []offer

// An offer is the name of an empty file: the version of that name, the reveal and a hash of the reasons.
type offer string

func offerOf(s *layout.Schema) offer {
	return offer(fmt.Sprintf("1_%s_%s", url.QueryEscape(s.Reveal.String()), s.Grouping().Digest()))
}

func (o offer) reveal() reveal.Reveal {
	_, rest, _ := strings.Cut(string(o), "_")
	escaped, _, _ := strings.Cut(rest, "_")
	text, _ := url.QueryUnescape(escaped)
	if r, err := reveal.Parse(text); err == nil && text != "" {
		return r
	}
	return reveal.Class // a name that cannot be read must not open the scores
}

func offersFolder(fingerprint string) (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "hedgerow", "offers", fingerprint), err
}

// RecordOffer notes a schema that was published for the model with a fingerprint.
func RecordOffer(fingerprint string, s *layout.Schema) error {
	folder, err := offersFolder(fingerprint)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, string(offerOf(s))), nil, 0o600)
}

// ReadOffers returns none for a user who has no folder to keep them in, as in a container whose HOME is another's.
func ReadOffers(fingerprint string) (offers Offers, _ error) {
	folder, homeless := offersFolder(fingerprint)
	if homeless != nil {
		return nil, nil //nolint:nilerr // nothing can have been recorded
	}
	_, reached := os.Stat(filepath.Dir(filepath.Dir(folder)))
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(reached, fs.ErrPermission) || errors.Is(reached, syscall.ENOTDIR) {
		return nil, nil
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") }) {
		offers = append(offers, offer(entry.Name()))
	}
	return offers, err
}

// Reveal returns the one that a job must insist on if it is given none. Asked is its dataset's schema, or nil if that
// is not known yet. [reveal.Score] is no demand: such a job gives scores or decisions, and never contributions.
func (offers Offers) Reveal(asked *layout.Schema) reveal.Reveal {
	givesScores := len(offers) == 0 || slices.ContainsFunc(offers, func(o offer) bool { return !o.reveal().Decides() })
	switch {
	case asked != nil && (slices.Contains(offers, offerOf(asked)) || givesScores && asked.Reveal.Decides()):
		return asked.Reveal
	case !givesScores:
		return offers[0].reveal()
	}
	return reveal.Score
}
