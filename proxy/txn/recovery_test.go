package txn

import (
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

// stopAfterPrepare takes a transaction on both shards through the commit's first two steps.
func stopAfterPrepare(c *cluster, id int) (decider, prepared *branch) {
	u := c.connect(c.coordinator())
	u.control("begin")
	u.bump(0, id)
	u.bump(1, id)
	t := u.client.current
	decider, prepared = t.branches[0], t.branches[1]
	testkit.Check(c, t.insertDecision(c.Context(), decider, []*branch{prepared}))
	testkit.Check(c, advance(prepare, prepared))
	return decider, prepared
}

func (c *cluster) outcomesInDoubt(coordinator *Coordinator) (outcomes []string) {
	doubts, err := coordinator.InDoubt(c.Context())
	testkit.Check(c, err)
	for _, doubt := range doubts {
		outcomes = append(outcomes, doubt.Outcome)
	}
	return outcomes
}

func TestRecoveryFollowsTheDecider(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	committed, _ := stopAfterPrepare(c, 1)
	testkit.Check(c, advance(commitAtOnce, committed))
	lost, _ := stopAfterPrepare(c, 2)
	testkit.Check(c, advance(rollBack, lost))
	frozen, _ := stopAfterPrepare(c, 3)

	coordinator := c.coordinator()
	if got := strings.Join(c.outcomesInDoubt(coordinator), ", "); got != "committed, rolled back, undecided" {
		t.Errorf("in doubt: %s", got)
	}
	coordinator.sweepDecisions(t.Context()) // must keep the row that recovery needs
	c.run(coordinator)
	testkit.Eventually(c, "all are resolved", func() bool { return len(c.outcomesInDoubt(coordinator)) == 0 })
	if advance(commitAtOnce, frozen) == nil {
		t.Error("a proxy that woke up could commit the decider")
	}
	c.expectSums("1 1")

	coordinator.sweepDecisions(t.Context())
	if got := c.connect(coordinator).read(0, "select count(*) from "+decisionTable); got != "0" {
		t.Errorf("%s decision rows remain", got)
	}
}

func TestRecoveryLeavesWhatItCannotJudge(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	decider, _ := stopAfterPrepare(c, 1)
	testkit.Check(c, advance(commitAtOnce, decider))
	testkit.Check(c, vagueServer.Exec(t.Context(), c.shards[1].Database,
		"xa start 'theirs'; insert into t values (9, 0); xa end 'theirs'; xa prepare 'theirs'"))

	otherCluster, noDecider, noBranch := *c, *c, *c
	otherCluster.name, noDecider.shards, noBranch.shards = "another", c.shards[1:], c.shards[:1]
	for _, view := range []*cluster{&otherCluster, &noDecider, &noBranch} {
		r := recovery{Coordinator: view.coordinator()}
		r.round(t.Context())
		r.round(t.Context())
		r.sweepDecisions(t.Context())
	}
	if got := c.outcomesInDoubt(c.coordinator()); len(got) != 1 || got[0] != "committed" {
		t.Fatalf("in doubt: %v", got)
	}

	r := recovery{Coordinator: c.coordinator()}
	r.round(t.Context())
	r.round(t.Context())
	c.expectSums("1 1")
	testkit.Check(c, vagueServer.Exec(t.Context(), "", "xa rollback 'theirs'"))
}
