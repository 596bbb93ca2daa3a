// Package e2e tests the binaries from outside, on real MySQL and etcd servers.
package e2e

import (
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
