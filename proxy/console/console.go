// Package console serves a read-only web page about one proxy: its shards, rules, query shapes and
// workflows, and the plan of any statement. The page is the files of static, with no build step.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"path"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/workflow"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

//go:embed static
var files embed.FS

// contentPolicy has the browser refuse outside assets, inline code, and any string that a script passes as markup.
const contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Sources are the parts of a proxy that the console shows.
type Sources struct {
	// Name tells the reader which proxy this is.
	Name     string
	Topology interface {
		Router() *routing.Router
		Revision() int64
	}
	Servers interface {
		Status(context.Context, *vschema.Shard) []backend.ServerStatus
	}
	Stats     *stats.Registry
	Mirrors   func() []engine.MirrorCount
	Workflows func(context.Context) []workflow.Status
}

// New returns the console's pages, behind the door.
func New(door Door, sources Sources) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /api/overview", door.forUsers(sources.answerOverview))
	routes.Handle("POST /api/plan", door.forUsers(sources.answerPlan))
	routes.Handle("GET /", door.forUsers(func(w http.ResponseWriter, r *http.Request, _ viewer) {
		http.ServeFileFS(w, r, files, path.Join("static", r.URL.Path))
	}))
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	}))
}

func answerJSON[T any](w http.ResponseWriter, document T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document) // It fails only if the browser has left.
}
