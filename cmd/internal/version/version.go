// Package version tells which build a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker for an archive. Other builds have what the go command took from the tag or commit.
var release string

// String gives the version, the compiler and the platform.
func String() string {
	version := release
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s, %s, %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
