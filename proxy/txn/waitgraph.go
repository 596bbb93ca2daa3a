package txn

import (
	"bytes"
	"cmp"
	"slices"
)

// party is a transaction in the graph: a stalled one by its id, any other by its connection.
type party struct {
	transaction transactionID
	since       int64

	server string
	connID uint32
}

func (p party) stalled() bool { return p.server == "" }

// wait says that the waiter is blocked by at least one of the suspects. Where the server names
// the blocker there is just one.
type wait struct {
	waiter   party
	suspects []party
}

// victims picks the stalled transactions whose rollback ends all deadlocks. Proxies that see
// the same waits pick the same ones.
func victims(waits []wait, exact bool) (picked []party) {
	for {
		waits = hopeless(waits)
		candidates := stalledOnCycles(waits)
		if len(candidates) == 0 {
			return picked
		}
		// The youngest has the least to lose. But where blockers are guessed, so are cycles,
		// and one that has waited briefly is likely to be a mere bystander.
		order := youngestFirst
		if !exact {
			order = longestWaitFirst
		}
		victim := slices.MinFunc(candidates, order)
		picked = append(picked, victim)
		waits = slices.DeleteFunc(waits, func(w wait) bool { return w.waiter == victim })
	}
}

func youngestFirst(a, b party) int { return bytes.Compare(b.transaction[:], a.transaction[:]) }

func longestWaitFirst(a, b party) int {
	return cmp.Or(cmp.Compare(a.since, b.since), youngestFirst(a, b))
}

// hopeless keeps the waits that cannot end by themselves: all their suspects wait hopelessly too.
func hopeless(waits []wait) []wait {
	for {
		waiting := map[party]bool{}
		for _, w := range waits {
			waiting[w.waiter] = true
		}
		before := len(waits)
		waits = slices.DeleteFunc(waits, func(w wait) bool {
			return slices.ContainsFunc(w.suspects, func(p party) bool { return !waiting[p] })
		})
		if len(waits) == before {
			return waits
		}
	}
}

func stalledOnCycles(waits []wait) (parties []party) {
	blockers := map[party][]party{}
	for _, w := range waits {
		blockers[w.waiter] = append(blockers[w.waiter], w.suspects...)
	}
	for p := range blockers {
		if p.stalled() && reachesItself(p, blockers) {
			parties = append(parties, p)
		}
	}
	return parties
}

func reachesItself(start party, blockers map[party][]party) bool {
	seen := map[party]bool{}
	for queue := []party{start}; len(queue) > 0 && !seen[start]; queue = queue[1:] {
		for _, p := range blockers[queue[0]] {
			if !seen[p] {
				seen[p], queue = true, append(queue, p)
			}
		}
	}
	return seen[start]
}
