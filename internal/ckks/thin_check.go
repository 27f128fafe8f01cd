package ckks

// Check refuses a thin ciphertext that is damaged, or was encrypted with another tag.
func (t *Thin) Check(thin, tag []byte) error {
	_, _, err := t.open(thin, tag)
	return err
}
