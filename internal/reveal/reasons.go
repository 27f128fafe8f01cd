package reveal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// The limits on a file of reasons.
const (
	MaxReasonsFileSize = 16 << 20
	maxReasonBytes     = 256
)

// Reasons maps the names of features to the names of their reasons. A feature that it omits is its own reason.
type Reasons map[string]string

// ParseReasons reads a CSV file whose columns are feature and reason.
func ParseReasons(data []byte) (Reasons, error) {
	lines := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	lines.FieldsPerRecord, lines.TrimLeadingSpace = 2, true
	if header, err := lines.Read(); err != nil || model.FoldName(header[0]) != "feature" || model.FoldName(header[1]) != "reason" {
		return nil, badReasons("do not start with the line feature,reason")
	}
	reasons := Reasons{}
	for {
		cells, err := lines.Read()
		switch {
		case errors.Is(err, io.EOF) && len(reasons) == 0:
			return nil, badReasons("list no feature")
		case errors.Is(err, io.EOF):
			return reasons, nil
		case err != nil:
			return nil, badReasons("are not CSV with two columns: %v", err)
		}
		feature, reason := cells[0], strings.TrimSpace(cells[1])
		if _, twice := reasons[feature]; twice {
			return nil, badReasons("list %.80q twice", feature)
		}
		if !utf8.ValidString(feature) || !IsReason(reason) {
			return nil, badReasons("must give %.80q a reason of 1 to %d bytes, on one line and in UTF-8", feature, maxReasonBytes)
		}
		reasons[feature] = reason
	}
}

// IsReason reports whether text can name a reason.
func IsReason(text string) bool {
	return text != "" && len(text) <= maxReasonBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func badReasons(cause string, args ...any) error {
	return problem.New(problem.BadInput, "the reasons "+cause, args...).Hint("write the line feature,reason and then a line for each feature to group, such as PAY_0,late payments")
}

// Group puts features under their reasons, if the reveal has any.
func (r Reveal) Group(reasons Reasons, features []model.Feature) (none Grouping, _ error) {
	if r != Contributions {
		if len(reasons) > 0 {
			return none, problem.New(problem.Usage, "--reasons groups contributions, and the reveal is %s", r).Hint("drop --reasons, or choose --reveal contributions")
		}
		return none, nil
	}
	names, find := make([]string, len(features)), model.Finder(features)
	for _, feature := range slices.Sorted(maps.Keys(reasons)) {
		switch at := find(feature); {
		case at < 0:
			return none, problem.New(problem.Mismatch, "the reasons list %.80q, which is not one of the features", feature).Hint("spell it as hedgerow inspect --model does, or remove its line")
		case names[at] != "":
			return none, badReasons("list %.80q twice", features[at].Name)
		default:
			names[at] = reasons[feature]
		}
	}
	for i, f := range features {
		names[i] = cmp.Or(names[i], f.Name)
	}
	return Group(names), nil
}

// Digest is equal for equal groupings.
func (g Grouping) Digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %d", g.Reasons, g.Of)))
}
