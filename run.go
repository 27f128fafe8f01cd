package hedgerow

import "context"

// RunOptions adjust [Run].
type RunOptions struct {
	Schema SchemaOptions
	// Encrypt's Progress is not used, and its Threads default to those of Compute.
	Encrypt EncryptOptions
	Compute Compute
	// Key defaults to a new one that lasts for the run. A sealed model needs its own.
	Key *Key
	// State is a private folder, for one run at a time. After a crash or an outage, the same
	// run continues from what it finds there. It defaults to a temporary one.
	State string
	// Staging is a location for the blocks in flight, if not State. A Cluster needs one that it can reach.
	Staging  string
	Progress func(Progress)
}

// Run encrypts, scores and decrypts a table. The three overlap, and each block
// is deleted once scored, so memory and disk stay flat however long the table is.
func Run(ctx context.Context, m *Model, t Table, out Output, o RunOptions) (Summary, error) {
	return (&pipeline{model: m, options: o, open: out.forResult}).run(ctx, t)
}
