package e2e

import (
	"path"
	"path/filepath"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// eachScript runs a subtest for every SQL file that matches a pattern.
func eachScript(t *testing.T, pattern string, run func(t *testing.T, script string)) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { run(t, harness.ReadFile(t, path.Join("e2e", file))) })
	}
}

func compareReads(t *testing.T, script string) { harness.Corpus(t).Compare(t).Script(t, script) }

func TestCorpusReads(t *testing.T) { eachScript(t, "testdata/corpus/cases/[1-5]-*.sql", compareReads) }

// To keep a query as a test, add it to a file in testdata/reads.
func TestReadScripts(t *testing.T) { eachScript(t, "testdata/reads/*.sql", compareReads) }

func TestCorpusWrites(t *testing.T) { compareWrites(t, "testdata/corpus/cases/6-*.sql") }

// To keep a write as a test, add it to a file in testdata/writes. The files run in turn on one copy of the corpus.
func TestWriteScripts(t *testing.T) { compareWrites(t, "testdata/writes/*.sql") }

func compareWrites(t *testing.T, pattern string) {
	t.Parallel()
	for _, protocol := range []harness.Protocol{harness.Text, harness.Prepared} {
		t.Run(string(protocol), func(t *testing.T) {
			shop := harness.New(t).LoadCorpus(t, "rules-single.json")
			eachScript(t, pattern, func(t *testing.T, script string) {
				pair := shop.Compare(t)
				for _, sql := range harness.Statements(script) {
					pair.CheckAs(t, protocol, sql)
				}
			})
			pair := shop.Compare(t)
			for _, table := range []string{"customer", "orders", "order_item", "coupon", "product", "category", "merchant"} {
				pair.CheckAs(t, protocol, "select * from "+table)
			}
			shop.CheckPlacementBy(t, "xxhash", "customer", "id")
			shop.CheckPlacementBy(t, "xxhash", "orders", "customer_id")
			shop.CheckPlacementBy(t, "xxhash", "order_item", "customer_id")
			shop.CheckPlacementBy(t, "unicode_loose_xxhash", "coupon", "code")
		})
	}
}
