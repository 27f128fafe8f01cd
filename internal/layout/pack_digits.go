package layout

// Cut returns how every member's index is cut into digits. Its grid and its missing index are only the first member's.
func (p *Pack) Cut() *Digits { return p.encodings[0].Digits }
