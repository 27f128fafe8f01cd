package hedgerow

import (
	"hedgerow/internal/ckks"
	"hedgerow/internal/engine"
)

// An Engine does a cluster's scoring, and holds no secret. Give its zero value to the
// Config of the packages hedgerow/coordinator and hedgerow/worker.
type Engine = engine.Engine

// Backends lists the names that [Compute].Backend takes, fastest first, whether or not they run here.
func Backends() []string { return ckks.Backends() }
