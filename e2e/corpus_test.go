package e2e

import (
	"path"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func corpusCases(t *testing.T, name string) string {
	return harness.ReadFile(t, path.Join(harness.CorpusDir, "cases", name+".sql"))
}

func TestCorpusReads(t *testing.T) {
	for _, name := range []string{"1-routing", "2-aggregates", "3-order", "4-joins", "5-subqueries"} {
		t.Run(name, func(t *testing.T) {
			harness.Corpus(t).Compare(t).Script(t, corpusCases(t, name))
		})
	}
}

func TestCorpusWrites(t *testing.T) {
	for _, protocol := range []harness.Protocol{harness.Text, harness.Prepared} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			pair := harness.New(t).LoadCorpus(t, "rules-single.json").Compare(t)
			for _, sql := range harness.Statements(corpusCases(t, "6-writes")) {
				pair.CheckAs(t, protocol, sql)
			}
		})
	}
}
