package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/topo"
)

// GetMirrorCounts adds up what the live proxies have counted for each mirror rule.
func (a *Admin) GetMirrorCounts(ctx context.Context) ([]engine.MirrorCount, error) {
	answers, err := ask[engine.MirrorCount](ctx, a, topo.MirrorCounts, DefaultWait)
	sums := map[[2]string]engine.MirrorCount{}
	for _, count := range answers {
		key := [2]string{count.From, count.To}
		count.Same += sums[key].Same
		count.Different += sums[key].Different
		count.Failed += sums[key].Failed
		count.Dropped += sums[key].Dropped
		sums[key] = count
	}
	return orEmpty(slices.SortedFunc(maps.Values(sums), func(a, b engine.MirrorCount) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})), err
}
