package kernel

// maxStreams is how many limbs are read side by side before a long sum is cut.
const maxStreams = 20

// addTerms adds the op's terms to the parts from lowest to highest.
func (e *Evaluator) addTerms(prime, lowest, highest int) {
	if lowest == 0 {
		e.addConstant(&e.parts[0], &e.op, e.lanes.constants(0), prime)
	}
	for terms := e.op.Terms; len(terms) > 0; {
		if e.automorphism == nil && (e.taken+MaxDegree > maxTemporaries || len(e.streams) >= maxStreams && !e.together) {
			for i := lowest; i <= highest; i++ {
				e.parts[i].carry()
			}
			if e.taken = 0; !e.together { // sums run in order, so the temporaries are free again either way
				e.run(nil, nil)
			}
		}
		first, n := terms[0], 1
		if first.B == nil {
			for i := lowest; i <= first.A.Degree(); i++ {
				e.addLinear(&e.parts[i], first, e.lanes.term(0, len(e.op.Terms)-len(terms)), i, prime)
			}
		} else {
			for n < min(len(terms), maxWideTerms) && terms[n].B == first.B && terms[n].A.parts == first.A.parts {
				n++
			}
			e.addProducts(terms[:n], prime, lowest)
		}
		terms = terms[n:]
	}
}

func (e *Evaluator) addConstant(to *accumulator, op *Op, table LaneTable, prime int) {
	if op.LaneConstants != nil {
		to.addLaneMultiple(e.ones, table.weights(prime))
	} else {
		to.constant = e.weigh(op.Constant)
	}
}

// addLinear adds one part of a term that has no B.
func (e *Evaluator) addLinear(to *accumulator, t Term, table LaneTable, power, prime int) {
	switch limb := t.A.Limb(power, prime); {
	case limb == nil: // see rotate
	case t.Lanes != nil:
		to.addLaneMultiple(e.streamed(limb), table.weights(prime))
	default:
		to.addMultiple(e.streamed(limb), e.weigh(t.Weight))
	}
}

// addProducts adds products that share B, by summing their other factors first.
func (e *Evaluator) addProducts(terms []Term, prime, lowest int) {
	unit, last := e.weigh(terms[0].Weight) == 1, 1
	if terms[0].B.Plain {
		last = 0
	}
	for i := max(lowest-1, 0); i <= terms[0].A.Degree(); i++ {
		a, minus := e.streamed(terms[0].A.Limb(i, prime)), tiled{}
		switch {
		case unit && len(terms) == 1:
		case unit && len(terms) == 2 && terms[1].Weight == -terms[0].Weight:
			minus = e.streamed(terms[1].A.Limb(i, prime))
		default:
			s := e.queueTemporary()
			for _, t := range terms {
				s.multiples = append(s.multiples, multiple{e.streamed(t.A.Limb(i, prime)), e.weigh(t.Weight)})
			}
			a = s.dst
		}
		for j := max(lowest-i, 0); j <= last; j++ {
			if b := e.streamed(terms[0].B.Limb(j, prime)); minus.start == nil {
				e.parts[i+j].addProduct(a, b)
			} else {
				e.parts[i+j].addDifference(a, minus, b)
			}
		}
	}
}

func (e *Evaluator) weigh(weight float64) float64 {
	return e.prime.centre(e.scaled(residue(weight, e.prime.value), e.prime))
}

// scaled negates and halves a residue, as far as the op is.
func (e *Evaluator) scaled(r uint64, p *prime) uint64 {
	if e.sign < 0 && r != 0 {
		r = p.value - r
	}
	if e.halved {
		r = (r + r&1*p.value) / 2
	}
	return r
}
