package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
)

// ComputeKey hashes values, which must contain no pointers.
func ComputeKey(values ...any) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v", values)
	return hex.EncodeToString(hash.Sum(nil))
}

// HashExecutable hashes the content of the executable at path or, if path is "", of this one.
func HashExecutable(path string) (_ string, err error) {
	if path == "" && runtime.GOOS == "linux" {
		path = "/proc/self/exe" // the running code, even if its file has been replaced
	} else if path == "" {
		if path, err = os.Executable(); err != nil {
			return "", err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
