package measure

import (
	"context"
	"time"

	"hedgerow/internal/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/describe"
	"hedgerow/internal/he"
	"hedgerow/internal/owner"
	"hedgerow/internal/schema"
)

// A Forecast is what scoring a table would take on this machine.
type Forecast struct {
	Rows           int     `json:"rows"`
	Blocks         int     `json:"blocks"`
	BlockRows      int     `json:"block_rows"`
	UploadBytes    int64   `json:"upload_bytes"`
	Threads        int     `json:"threads"`
	EncryptSeconds float64 `json:"encrypt_seconds"`
	ScoreSeconds   float64 `json:"score_seconds"`
	MemoryBytes    int64   `json:"memory_bytes"`
	// Instructions and Refreshes are the circuit's, which runs once for each block.
	Instructions int `json:"instructions"`
	Refreshes    int `json:"refreshes"`
	// ErrorBound is the most that encryption can move a raw score.
	ErrorBound float64         `json:"error_bound"`
	Schema     describe.Schema `json:"schema"`

	program *circuit.Program
}

// Circuit lists the instructions that score a block.
func (f *Forecast) Circuit() string { return f.program.String() }

// Estimate reads a table, compiles the model for it and times a few operations. It encrypts none of the rows.
func Estimate(ctx context.Context, j Job, in *owner.Input) (*Forecast, error) {
	if err := in.Count(ctx); err != nil {
		return nil, err
	}
	layout := in.Layout
	plan, program, err := j.compile(layout)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	l, err := newLab(layout.Params, j.Backend)
	if err != nil {
		return nil, err
	}
	keying := time.Since(start).Seconds()
	defer l.backend.Close()
	rate, err := l.calibrate(layout)
	if err != nil {
		return nil, err
	}
	cost, slots := program.Estimate(), layout.Params.Slots()
	f := &Forecast{
		Rows: in.Rows, Blocks: (in.Rows + slots - 1) / slots, BlockRows: slots, Threads: j.Threads,
		MemoryBytes:  cost.Memory + layout.Params.KeysMemory() + processMemory,
		Instructions: cost.Instructions, Refreshes: cost.Refreshes, Schema: describe.OfLayout(layout), program: program,
	}
	f.UploadBytes = int64(f.Blocks)*dataset.BlockSize(layout) + int64(layout.Params.KeysSize())
	f.EncryptSeconds = keying + float64(f.UploadBytes)*(rate.upload+rate.memory+storingPerByte)/float64(f.Threads)
	f.ScoreSeconds = (float64(f.Blocks)*cost.Work*rate.work + float64(f.MemoryBytes)*rate.memory) / float64(f.Threads)
	for _, output := range plan.Outputs {
		f.ErrorBound = max(f.ErrorBound, output.Bound)
	}
	return f, nil
}

// storingPerByte is a core's seconds to hand a byte to a local disk. A slow disk or network adds to it.
const storingPerByte = 0.6e-9

// processMemory is what scoring takes besides its ciphertexts and keys.
const processMemory = 60 << 20

func (j Job) compile(layout *schema.Layout) (*circuit.Plan, *circuit.Program, error) {
	plan, err := j.Model.Bind(layout)
	if err != nil {
		return nil, nil, err
	}
	program, err := plan.Compile(plan.Whole(), j.circuitMemory())
	return plan, program, err
}

// A lab plays both owners in memory, under a secret that is then thrown away.
type lab struct {
	secret  *he.Secret
	backend he.Backend
}

func newLab(p *he.Params, backend string) (l lab, err error) {
	l.secret = he.NewSecret(p)
	keys, err := he.ParseKeys(p, l.secret.PublicKeys())
	if err != nil {
		return l, err
	}
	l.backend, err = keys.NewBackend(backend)
	return l, err
}

// rates are one thread's seconds: to encrypt a byte of upload, to do a unit of a circuit's
// work, and to touch a byte of memory for the first time, which in a virtual machine is dear.
type rates struct{ upload, work, memory float64 }

// calibrationBytes of ciphertext are more than a processor caches, as a circuit's are.
const calibrationBytes = 128 << 20

func (l lab) calibrate(layout *schema.Layout) (r rates, err error) {
	p := layout.Params
	level := max(1, p.MaxLevel()/2)
	encryptor, err := l.secret.NewEncryptor("")
	if err != nil {
		return r, err
	}
	fresh, zeros := make([]byte, p.FreshSize(level)), make([]float64, p.Slots())
	r.upload = meanSeconds(20, func(int) { encryptor.Encrypt(fresh, zeros, level, layout.Scale, nil) }) / float64(len(fresh))

	size, evaluator := 2*8*(level+1)*p.Slots(), l.backend.NewEvaluator()
	values := make([]he.Ciphertext, calibrationBytes/size+2)
	load := func(i int) {
		if values[i] != nil {
			l.backend.Free(values[i])
		}
		if err == nil {
			values[i], err = evaluator.Load(fresh, level, nil)
		}
	}
	r.memory = max(meanSeconds(len(values), load)-meanSeconds(len(values), load), 0) / float64(size)
	if err != nil {
		return r, err
	}
	multiply := func(i int) {
		product := he.Term{Weight: 1, A: values[2*i%len(values)], B: values[(2*i+1)%len(values)]}
		l.backend.Free(evaluator.Apply(he.Op{Level: level, Terms: []he.Term{product}, Relinearize: true, Rescale: true}))
	}
	multiply(0) // which prepares the level's keys
	r.work = meanSeconds(2*len(values), multiply) / circuit.ProductWork(p, level)
	return r, nil
}

func meanSeconds(calls int, call func(i int)) float64 {
	start := time.Now()
	for i := range calls {
		call(i)
	}
	return time.Since(start).Seconds() / float64(calls)
}
