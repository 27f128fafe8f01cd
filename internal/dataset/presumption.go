package dataset

// A Presumption is a column that was scored as if it held no label outside its schema's. If it did, some scores are wrong.
type Presumption struct {
	Column int `json:"column"`
	// NewLabels are those that the model has and the schema lacks.
	NewLabels []string `json:"new_labels,omitempty"`
}
