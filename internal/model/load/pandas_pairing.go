package load

// A pairing holds every way to give the lists, in order, to columns that they fit.
type pairing struct {
	columns          []trainedColumn
	lists            [][]label
	mayTake, maySkip func(trainedColumn) bool
	// head[f][l]: the first f columns can take the first l lists. tail: the rest can take the rest.
	head, tail [][]bool
}

func pair(columns []trainedColumn, lists [][]label, mayTake, maySkip func(trainedColumn) bool) *pairing {
	p := &pairing{columns: columns, lists: lists, mayTake: mayTake, maySkip: maySkip}
	for range len(columns) + 1 {
		p.head = append(p.head, make([]bool, len(lists)+1))
		p.tail = append(p.tail, make([]bool, len(lists)+1))
	}
	p.head[0][0], p.tail[len(columns)][len(lists)] = true, true
	for f := range columns {
		back := len(columns) - 1 - f
		for l := range len(lists) + 1 {
			p.head[f+1][l] = p.head[f][l] && maySkip(columns[f]) || l > 0 && p.head[f][l-1] && p.allows(f, l-1)
			p.tail[back][l] = p.tail[back+1][l] && maySkip(columns[back]) || l < len(lists) && p.tail[back+1][l+1] && p.allows(back, l)
		}
	}
	return p
}

func (p *pairing) allows(f, l int) bool {
	return p.mayTake(p.columns[f]) && p.columns[f].fits(p.lists[l])
}

func (p *pairing) possible() bool { return p.tail[0][0] }

// takes reports whether some way gives list l to column f.
func (p *pairing) takes(f, l int) bool { return p.head[f][l] && p.tail[f+1][l+1] && p.allows(f, l) }

// skips reports whether some way leaves column f without labels.
func (p *pairing) skips(f int) bool {
	for l, reached := range p.head[f] {
		if reached && p.tail[f+1][l] {
			return p.maySkip(p.columns[f])
		}
	}
	return false
}

// fills reports whether some way gives list l to a column that used its last label, or was unused.
func (p *pairing) fills(l int) bool {
	for f, c := range p.columns {
		if p.takes(f, l) && (c.unused || c.fills(p.lists[l])) {
			return true
		}
	}
	return false
}
