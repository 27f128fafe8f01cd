// Command _asm writes the kernel's assembly, once for each instruction set.
//
// Each routine is described once, in the steps of a [machine].
// Run it with go generate in the package above.
package main

import (
	"flag"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

const layoutFile = "../layout.go"

var (
	code   = build.NewContext()
	layout = loadLayout()

	tier      string
	cpu       machine
	lanes     int // float64s in a vector
	registers int // vector registers; half of them hold a loop's data
)

func main() {
	flags := flag.NewFlagSet("_asm", flag.ExitOnError)
	flags.StringVar(&tier, "tier", "", "AVX2, AVX512, IFMA or NEON")
	output := build.NewFlags(flags)
	_ = flags.Parse(os.Args[1:]) // it exits on an error
	config := output.Config()
	switch tier {
	case "AVX2":
		cpu, lanes, registers = x86{}, 4, 16
	case "AVX512":
		cpu, lanes, registers = x86{}, 8, 32
	case "IFMA":
		cpu, lanes, registers, loadArithmetic = x86{}, 8, 32, loadIntegerPrime
	case "NEON":
		scalar := &arm64{formats: map[*ir.Instruction]format{}}
		cpu, lanes, registers = &neon{arm64: scalar}, 2, 32
		config.Passes = slices.Insert(config.Passes, 1, pass.Interface(pass.FunctionPass(scalar.printOperands)))
	default:
		log.Fatalf("unknown tier %q", tier)
	}
	code.Package(layoutFile)
	code.ConstraintExpr("!purego")
	for _, d := range []direction{forward, inverse} {
		for stages := 2; 1<<stages <= registers/2; stages++ {
			stridedPass(d, stages)
		}
		tailPass(d)
	}
	butterflies()
	extend()
	lift()
	if tier != "IFMA" { // which takes the rest from AVX512
		dot()
		unpack()
		pack()
		halve()
		panel()
	}
	os.Exit(build.Main(config, code))
}

// loadLayout type-checks the declarations that the assembly shares with Go.
func loadLayout() *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, layoutFile, nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	pkg, err := new(types.Config).Check("kernel", files, []*ast.File{file}, nil)
	if err != nil {
		log.Fatal(err)
	}
	return pkg
}

// function starts this tier's version of a routine.
func function(name, signature string) {
	code.Function(name + tier)
	code.Attributes(attr.NOSPLIT)
	code.SignatureExpr(signature)
	code.Pragma("noescape")
	resetVectors()
}

// inFrame addresses a parameter or a result.
func inFrame(c gotypes.Component) Mem {
	resolved, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return resolved.Addr
}

func argument(name string) reg.Register { return copyOf(inFrame(code.Param(name))) }

func slice(name string) (base, length reg.Register) {
	return copyOf(inFrame(code.Param(name).Base())), copyOf(inFrame(code.Param(name).Len()))
}

// A record is a register that points to one of the layout's structs.
type record struct {
	base reg.Register
	kind string
}

func (r record) size() U32 { return U32(gotypes.Sizes.Sizeof(layout.Scope().Lookup(r.kind).Type())) }

// field addresses a field, which may be nested.
func (r record) field(path ...string) Mem {
	at, kind := Mem{Base: r.base}, layout.Scope().Lookup(r.kind).Type()
	for _, name := range path {
		_, indices, _ := types.LookupFieldOrMethod(kind, false, layout, name)
		if indices == nil {
			log.Fatalf("%s has no field %s", kind, name)
		}
		for _, i := range indices {
			var fields []*types.Var
			for f := range kind.Underlying().(*types.Struct).Fields() {
				fields = append(fields, f)
			}
			at, kind = at.Offset(int(gotypes.Sizes.Offsetsof(fields)[i])), fields[i].Type()
		}
	}
	return at
}

func layoutConstant(name string) float64 {
	value, _ := constant.Float64Val(layout.Scope().Lookup(name).(*types.Const).Val())
	return value
}

// when emits code that runs only if a bool in memory is set.
func when(flag Mem, label string, body func()) {
	cpu.jumpIfFalse(flag, label)
	body()
	code.Label(label)
}

// repeat emits a loop that counts a register down to zero, which it may start at.
func repeat(count reg.Register, label string, body func()) {
	cpu.jumpIfZero(count, label+"Done")
	code.Label(label)
	body()
	cpu.decrement(count)
	cpu.jump(notEqual, label)
	code.Label(label + "Done")
}

func copyOf(from Op) reg.Register {
	r := code.GP64()
	cpu.set(r, from)
	return r
}

// at addresses the i-th vector from base.
func at(base reg.Register, i int) Mem { return Mem{Base: base, Disp: 8 * lanes * i} }

// prefetch asks for the cache lines of some vectors. No address can make it fault.
func prefetch(into cache, from Mem, vectors int) {
	for offset := 0; offset < 8*lanes*vectors; offset += 64 {
		cpu.prefetch(into, from.Offset(offset))
	}
}
