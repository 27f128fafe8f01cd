package local

// A Verdict converts to the public one, which explains the fields.
type Verdict struct {
	Passed          bool
	Rows            int
	Rejected        int
	LargestError    float64
	Bound           float64
	LargestScore    float64
	WorstRow        int
	ChangedLabels   int
	Decision        string
	WrongDecisions  int
	EncryptionError float64
	CoarseRows      int
	Approximate     bool
	FirstOrder      float64
	Expected        struct {
		Passed    bool
		Columns   []string
		Plaintext float64
		Encrypted float64
		WorstRow  int
	}
	Trace struct {
		Rows         int
		Instructions int
		CircuitError float64
		Drift        float64
		Stray        string
	}
}
