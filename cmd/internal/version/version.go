// Package version tells which build a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// String gives the version that the go command took from the tag or commit, the compiler and the platform.
func String() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s, %s, %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
