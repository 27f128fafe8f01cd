package dataset

// IsHeader reports whether an object of this name opens a dataset.
func IsHeader(name string) bool { return name == headerName }

// IsManifest reports whether an object of this name closes a dataset.
func IsManifest(name string) bool { return name == manifestName }
