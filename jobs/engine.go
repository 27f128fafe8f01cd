package jobs

import (
	"context"

	"hedgerow/internal/partition"
	"hedgerow/storage"
)

// An Engine does the arithmetic and knows the stored formats. The coordinator and
// the workers decide only what runs when, and know nothing of trees or layers.
type Engine interface {
	CoordinatorEngine
	WorkerEngine
}

// A CoordinatorEngine is the half of an [Engine] that splits blocks and writes results.
type CoordinatorEngine interface {
	// OpenScorer binds a model to a dataset and a result, and refuses any that do not belong together.
	OpenScorer(ctx context.Context, in Inputs, result storage.Store) (Scorer, error)
	// Fingerprint is the public name of a submitted model, whatever terms came with it.
	Fingerprint(model []byte) string
	// InDataset reports whether a dataset has objects of this name. Deleting one spares all others.
	InDataset(name string) bool
	// KindOf tells the objects that a data owner uploads by their names.
	KindOf(name string) ObjectKind
	// Grown reports whether a dataset has more than so many blocks, or is closed. It is far cheaper than OpenScorer.
	Grown(ctx context.Context, dataset storage.Store, datasetID string, blocks int) (bool, error)
}

// An ObjectKind is an object's part in the upload of a dataset.
type ObjectKind int

const (
	OtherObject ObjectKind = iota
	// A HeaderObject opens a dataset, and a ManifestObject closes it.
	HeaderObject
	ManifestObject
	BlockObject
)

// A WorkerEngine is the half of an [Engine] that computes partial sums. It never opens a result.
type WorkerEngine interface {
	// OpenEvaluator binds a model to a dataset, and refuses a pair that does not fit.
	// A sealed model's questions are announced on conn, unless it is nil.
	OpenEvaluator(ctx context.Context, in Inputs, conn *Conn) (Evaluator, error)
}

// Inputs is what both halves of an [Engine] need for one job.
type Inputs struct {
	// Model is opaque to the cluster. It stays under the work location.
	Model   []byte
	Dataset storage.Store
	Label   string
	Backend string

	// Open reaches a sealed model's ciphertexts and the data owner's answers, within the allowed locations and with no cache.
	Open           Opener
	ResultLocation string
}

// A Binding is a model bound to a dataset.
type Binding interface {
	// DatasetID is that of the dataset which was opened.
	DatasetID() string
	// Plan is a fingerprint of the arithmetic. Partial sums may be added only if their plans are equal.
	Plan() string
}

// An Evaluator does a worker's share of one job. Its methods may run concurrently, and each may run twice.
type Evaluator interface {
	Binding
	// Evaluate returns the encrypted partial sum of one part of one block. It fits the work
	// into the memory that it is given, or refuses it: no split would help.
	Evaluate(ctx context.Context, block int, part Part, use Resources) ([]byte, error)
	// Lift puts the planes of some of a block's thin ciphertexts in use.Lifts, but for those that are there already.
	Lift(ctx context.Context, block int, thins Span, use Resources) error
}

// A Scorer does the coordinator's share of one job. Its methods may run concurrently, and each may run twice.
type Scorer interface {
	Binding
	// AsEvaluator shares the loaded model and keys with a worker in the same process.
	AsEvaluator() Evaluator
	// Recall takes the blocks that an earlier Scorer of the job listed, to spare reading them again.
	Recall(blocks []Block)
	// Inventory reports which blocks have landed and which are in the result.
	Inventory(ctx context.Context) (Inventory, error)
	// LiftPlan says what to lift of each block before its parts are evaluated.
	LiftPlan() LiftPlan
	// Whole is the part that covers everything. A block's parts must tile it exactly.
	Whole() Part
	// Split tiles Whole into about want parts.
	Split(want int) []Part
	// Merge adds a block's partial sums and stores the block in the result. It refuses a block that
	// no longer has the rows which an inventory gave it, since limits and the ledger rest on that count.
	Merge(ctx context.Context, block Block, parts []Part, sums [][]byte) error
	// Finish marks the result complete, once every block is in it.
	Finish(ctx context.Context) error
}

// An Inventory is a job's progress as storage has it.
type Inventory struct {
	DatasetID string
	// Blocks lists those that have landed, in order, and those already scored and since deleted.
	Blocks []Block
	// Closed is true once no more blocks will land.
	Closed bool
}

// A Block is one ciphertext's worth of rows.
type Block struct {
	Index, Rows int
	Merged      bool
}

// A Part is the share of a block that one task computes.
type Part = partition.Part

// Resources is what one task may use.
type Resources struct {
	Threads int
	Memory  int64
	// Lifts is for a thin dataset.
	Lifts Lifts
	// Progress, if set, is told the finished share of the task, from 0 to 1.
	Progress func(share float64)
	// Waiting, if set, is told what outside the cluster holds the task up, and "" when nothing does.
	Waiting func(what string)
	// Answered, if set, is called whenever some of what the task waits for arrives.
	Answered func()
}
