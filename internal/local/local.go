// Package local plays every role in one process, so it is the one place where a secret and scoring meet.
//
// Start with [Pipeline], which encrypts, scores and decrypts a table. It keeps its work in a checkpoint, and
// scores on an [EmbeddedCluster] unless it is given another. [Verify] compares its scores with those of [Predict].
// A [Job] needs no cluster: [Estimate] forecasts it and [Bench] times it.
package local
