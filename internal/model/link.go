package model

// A Link turns raw scores into the library's default prediction. It is applied after decryption.
type Link struct {
	Name string `json:"name"`
}
