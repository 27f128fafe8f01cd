package engine

import "hedgerow/internal/compile/trees"

// These are the measured bytes of Go's heap, garbage included, for each split of a model and of the part that is running.
const (
	heapPerSplit     = 1100
	heapPerPartSplit = 3000
)

// HeapMemory is what the model and its running program take.
func (m *Model) HeapMemory() int64 {
	splits := int64(m.Splits())
	return splits*heapPerSplit + min(splits, trees.MaxPartSplits)*heapPerPartSplit
}

// CiphertextMemory is how much of a task's memory its ciphertexts may take. A worker keeps a third as much
// again for the model and its program. Where those need more, the ciphertexts give up to half of theirs.
func (m *Model) CiphertextMemory(task int64) int64 {
	return task - min(max(m.HeapMemory()-task/3, 0), task/2)
}
