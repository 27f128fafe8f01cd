package hedgerow

import (
	"cmp"
	"context"

	"hedgerow/internal/local"
)

// VerifyOptions adjust [Verify].
type VerifyOptions struct {
	RunOptions
	// Expected, if set, holds the user's own predictions for the same rows. Only its Data and Name are used.
	Expected *Table
	// Raw says that those are margins.
	Raw bool
	// Trace then scores some of the rows again, the worst among them, and decrypts every value on the way.
	Trace bool
}

// A Verdict compares encrypted scoring with plaintext.
type Verdict struct {
	Passed   bool `json:"passed"`
	Rows     int  `json:"rows"`
	Rejected int  `json:"rejected"`
	// LargestError, Bound and LargestScore are in raw scores, for the output that comes nearest to its bound.
	LargestError  float64 `json:"largest_error"`
	Bound         float64 `json:"bound"`
	LargestScore  float64 `json:"largest_score"`
	WorstRow      int     `json:"worst_row"`
	ChangedLabels int     `json:"changed_labels"`
	// Decision is the reveal, if that hides the scores. No error can then be measured: ChangedLabels counts the rows whose
	// decision differs from plaintext, WrongDecisions those where Bound does not explain that, and WorstRow is the first of these.
	Decision       string `json:"decision,omitempty"`
	WrongDecisions int    `json:"wrong_decisions,omitempty"`
	// EncryptionError is what Bound limits. It is LargestError unless the scores are Approximate: then it is
	// measured against the same circuit on plain numbers, and FirstOrder is as in an [Assessment].
	EncryptionError float64 `json:"encryption_error"`
	// CoarseRows counts those whose error is large beside the spread of this table's own scores.
	CoarseRows  int     `json:"coarse_rows"`
	Approximate bool    `json:"approximate"`
	FirstOrder  float64 `json:"first_order_bound,omitempty"`
	// Expected compares with the user's own predictions, if there were any.
	Expected struct {
		// Passed means that the plaintext scores match, which shows that the model and the table were read as the library reads them.
		Passed  bool     `json:"passed"`
		Columns []string `json:"columns"`
		// Plaintext and Encrypted are the largest differences, and WorstRow is where the first is.
		Plaintext float64 `json:"plaintext_difference"`
		Encrypted float64 `json:"encrypted_difference"`
		WorstRow  int     `json:"worst_row"`
	} `json:"expected,omitzero"`
	// Trace, if it was asked for, tells a fault of the compiler from one of the arithmetic.
	Trace struct {
		Rows         int `json:"rows"`
		Instructions int `json:"instructions"`
		// CircuitError is the largest error in a raw score when the circuit runs on plain numbers.
		CircuitError float64 `json:"circuit_error"`
		// Drift is the furthest that encryption moved a value, as a share of its size if that is over 1.
		Drift float64 `json:"drift"`
		// Stray is the first instruction that drifted too far, if any did.
		Stray string `json:"stray,omitempty"`
	} `json:"trace,omitzero"`
}

// Verify scores a table both in plaintext and as [Run] does. A verdict that has not Passed is no error.
func Verify(ctx context.Context, m *Model, t Table, o VerifyOptions) (*Verdict, error) {
	m, t, release, err := m.selfSampled(ctx, t, o.RunOptions)
	if err != nil {
		return nil, err
	}
	defer release()
	plain, err := m.model.plain()
	if err != nil {
		return nil, err
	}
	var expected *local.Expectation
	if e := o.Expected; e != nil {
		if expected, err = local.Expect(e.Data, cmp.Or(e.Name, "the predictions"), t.ids(), plain.Model, o.Raw); err != nil {
			return nil, err
		}
	}
	verifier := local.NewVerifier(plain, o.Bands, expected)
	o.State = "" // a resumed block would have no plaintext to compare with
	if _, err := runPipeline(ctx, m, t, o.RunOptions, verifier.Run); err != nil {
		return nil, err
	}
	if o.Trace {
		if err := verifier.AddTrace(ctx, o.job(plain)); err != nil {
			return nil, err
		}
	}
	verdict := Verdict(verifier.Verdict)
	return &verdict, nil
}
