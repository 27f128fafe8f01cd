package table

func Fold(s string) string { return fold(s) }
