package hedgerow_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"hedgerow"
)

// forgetOffers gives the test a configuration folder of its own, and returns it.
func forgetOffers(t *testing.T) string {
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	return must(os.UserConfigDir())
}

func TestOffersThatCannotBeReadOpenNoScores(t *testing.T) {
	m, offers := stump(50), filepath.Join(forgetOffers(t), "hedgerow", "offers")
	if err := errors.Join(os.MkdirAll(offers, 0o700), os.WriteFile(filepath.Join(offers, m.Fingerprint()), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := m.JobFile(hedgerow.ScoreOptions{}); !errors.Is(err, hedgerow.ErrDenied) {
		t.Errorf("with a file in place of the offers' folder: %v", err)
	}
	if _, err := m.JobFile(hedgerow.ScoreOptions{Reveal: "score"}); err != nil {
		t.Errorf("with the reveal named: %v", err)
	}
}
