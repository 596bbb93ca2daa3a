package stats

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// report is what may be told of one statement. Of an error that is the number, since messages quote values.
type report struct {
	text   string
	shards []string
	Routing
	errorNumber uint16
}

func (t *Tally) report(statement *lexer.Statement, err error) report {
	r := report{Routing: Routing{Kind: classNames[t.class]}}
	switch {
	case t.meter != nil:
		r.Routing, r.text = t.meter.routing, t.shape.key.Text
	case err != nil || t.class == setting: // Here a bare word may be a secret that lacks its quotes.
		r.text = verbOnly(t.class, statement)
	default:
		r.text = TextOf(statement)
	}
	for _, v := range t.visits {
		r.shards = append(r.shards, v.shard.String())
	}
	if err != nil {
		r.errorNumber = wire.SQLError(err).Code
	}
	return r
}

func verbOnly(class class, statement *lexer.Statement) string {
	if class == other {
		return "..."
	}
	return statement.Verb + " ..."
}

func (t *Tally) logSlow(statement *lexer.Statement, caller Caller, elapsed time.Duration, err error) {
	r := t.report(statement, err)
	t.registry.config.Log.Warn("slow query",
		"seconds", elapsed.Seconds(), "query", r.text, "plan", r.Kind, "scatters", r.Scatters, "shards", r.shards,
		"keyspace", caller.Keyspace, "user", caller.User, "connection", caller.Connection, "errno", r.errorNumber)
}

// trace reports the statement as a span, after the fact.
func (t *Tally) trace(statement *lexer.Statement, caller Caller, elapsed time.Duration, err error) {
	end := time.Now()
	_, span := t.registry.config.Tracer.Start(parentOf(statement), "query",
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(end.Add(-elapsed)))
	defer span.End(trace.WithTimestamp(end))
	if !span.IsRecording() {
		return
	}
	r := t.report(statement, err)
	span.SetName(r.Kind)
	span.SetAttributes(
		attribute.String("db.system.name", "mysql"), attribute.String("db.namespace", caller.Keyspace),
		attribute.String("db.query.text", validText(r.text)), attribute.String("user.name", caller.User),
		attribute.StringSlice("switchyard.shards", r.shards), attribute.Bool("switchyard.scatters", r.Scatters))
	if err != nil {
		span.SetAttributes(attribute.String("db.response.status_code", strconv.Itoa(int(r.errorNumber))))
		span.SetStatus(codes.Error, "")
	}
}

// validText matters because one string that is not UTF-8 would fail the export of a whole batch.
func validText(text string) string { return string([]rune(text)) }

var traceParent = regexp.MustCompile(`traceparent='([0-9a-f-]+)'`)

// parentOf finds the caller's span in a comment, where sqlcommenter puts it.
func parentOf(statement *lexer.Statement) context.Context {
	for _, slot := range statement.Slots {
		if slot.Kind != lexer.Comment {
			continue
		}
		if match := traceParent.FindSubmatch(slot.Text); match != nil {
			return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": string(match[1])})
		}
	}
	return context.Background()
}
