package scratch

import "os"

// Unnamed returns a private temporary file. Without a name, what it holds cannot outlive the process.
func Unnamed() (_ *os.File, remove func(), _ error) {
	file, err := os.CreateTemp("", "hedgerow-")
	if err != nil {
		return nil, nil, err
	}
	named := os.Remove(file.Name()) != nil // Windows removes only a closed file
	return file, func() {
		file.Close()
		if named {
			os.Remove(file.Name())
		}
	}, nil
}
