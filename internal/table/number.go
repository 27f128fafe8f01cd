package table

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	notNumber   = &flaw{"the cell is not a number", "write a plain number, or name this spelling of a missing cell with --missing"}
	outOfRange  = &flaw{"the number is too large for a float64", "correct it, or write inf"}
	unclearMark = &flaw{"the number is ambiguous: as in 1,234 or 1.234, its mark may separate thousands or decimals", "save the table with decimal points and no thousands separators"}
	mixedMarks  = &flaw{"the table mixes decimal points and decimal commas", unclearMark.hint}
)

// A number is a cell's value with what its spelling says about the table's decimal mark.
type number struct {
	value float64
	mark  byte // '.' or ',' if value relies on that being the decimal mark
	// unclear is set for a number such as 1,234, which is also a whole number under the other mark.
	unclear bool
	// unseen is set for a label that the model does not know, whose value is NaN.
	unseen bool
}

// smallInteger is the fast path. Fifteen digits fit a float64 exactly.
func smallInteger(cell []byte) (float64, bool) {
	sign := 1.0
	if len(cell) > 1 && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	if len(cell) == 0 || len(cell) > 15 {
		return 0, false
	}
	var n int64
	for _, c := range cell {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return sign * float64(n), true
}

var (
	// Groups of three digits, or the Indian groups of two before the last.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d*)?|(?:,\d\d)+,\d{3}(?:\.\d*)?|(?:\.\d{3})+(?:,\d*)?|(?:[ '’\x{a0}\x{202f}]\d{3})+(?:[.,]\d*)?)$`)
	// Everything that grouped allows between groups but for the point and the comma.
	spacers = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// readNumber reads trimmed text, rounding correctly.
func readNumber(text string) (number, *flaw) {
	if rest, ok := strings.CutPrefix(text, "−"); ok {
		text = "-" + rest
	}
	n, bad := readUngrouped(text)
	switch {
	case bad != notNumber:
		return n, bad
	case strings.EqualFold(text, "true"):
		return number{value: 1}, nil
	case strings.EqualFold(text, "false"):
		return number{}, nil
	case len(text) > 64 || !grouped.MatchString(text):
		return n, bad
	}
	var mark byte
	if first := text[strings.IndexFunc(text, func(r rune) bool { return !strings.ContainsRune("+-0123456789", r) })]; first == ',' {
		text, mark = strings.ReplaceAll(text, ",", ""), '.'
	} else if first == '.' {
		text, mark = strings.ReplaceAll(text, ".", ""), ','
	}
	n, bad = readUngrouped(spacers.Replace(text))
	return number{value: n.value, mark: max(mark, n.mark)}, bad
}

func readUngrouped(text string) (number, *flaw) {
	var n number
	at := strings.IndexByte(text, '.')
	if at < 0 {
		at = strings.IndexByte(text, ',')
	}
	if at >= 0 {
		whole, fraction := strings.TrimLeft(text[:at], "+-"), text[at+1:]
		n.mark = text[at]
		n.unclear = len(fraction) == 3 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && strings.Trim(fraction, "0123456789") == ""
		if n.mark == ',' {
			text = text[:at] + "." + fraction
		}
	}
	var err error
	n.value, err = strconv.ParseFloat(text, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return number{}, outOfRange
	// Go's own spellings, 0x1p4 and 1_000, are codes when a table has them.
	case err != nil || strings.IndexByte(text, '_') >= 0 || strings.IndexByte(text, 'p') >= 0 || strings.IndexByte(text, 'P') >= 0:
		return number{}, notNumber
	}
	return n, nil
}

func isNumber(text string) bool {
	_, bad := readNumber(strings.TrimSpace(text))
	return bad == nil
}
