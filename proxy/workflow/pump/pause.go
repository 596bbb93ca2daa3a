package pump

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Clients wait while an attempt does. So it starts out impatient, and leaves them time in between.
const (
	firstPatience = 250 * time.Millisecond
	morePatience  = 50 * time.Millisecond
	// MostPatience is the longest that one step of an attempt waits.
	MostPatience = 2 * time.Second
)

// Insist repeats an attempt that finds its tables busy, until ctx ends. It returns the last error.
func Insist(ctx context.Context, attempt func(patience time.Duration) error) error {
	for patience := firstPatience; ; patience = min(patience+morePatience, MostPatience) {
		err := attempt(patience)
		if !errors.Is(err, link.ErrBusy) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(patience):
		}
	}
}

// Hold has the proxies finish the transactions that write some tables, or that use them at
// all, and keep new ones waiting. No write's safety rests on it. But MySQL's locks alone would catch
// transactions halfway between two shards, where they wait for us while we wait for them.
func (p *Pump) Hold(ctx context.Context, tables []*vschema.Table, readsToo bool, patience time.Duration) (release func(), err error) {
	var uses []tablelock.Use
	for _, table := range tables {
		uses = append(uses, tablelock.Use{Table: table, Write: readsToo})
	}
	client := p.Locks.NewClient(func() time.Duration { return patience })
	if err := client.Lock(ctx, uses); err != nil {
		client.Close()
		if wire.HasCode(err, mysql.ER_LOCK_WAIT_TIMEOUT) || ctx.Err() != nil {
			err = fmt.Errorf("%w waiting for a transaction on the tables or their new keyspace, or for a proxy that does not answer", link.ErrBusy)
		}
		return nil, err
	}
	return client.Close, nil
}

// atRest runs work while no transaction, prepared ones included, has written the source tables on
// any shard. All that was ever written to them is in the cut.
func (p *Pump) atRest(ctx context.Context, work func(cut binlog.Cut, patience time.Duration) error) error {
	return Insist(ctx, func(patience time.Duration) error {
		release, err := p.Hold(ctx, p.Homes(), false, patience)
		if err != nil {
			return err
		}
		defer release()
		err = p.From.Each(func(l *link.Link) error { return p.lock(l, patience) })
		var cut binlog.Cut
		if err == nil {
			cut, err = p.From.Cut()
		}
		if err == nil {
			err = work(cut, patience)
		}
		// If a link has broken, its lock may have gone too soon.
		if lost := p.From.Run("UNLOCK TABLES"); lost != nil {
			return lost
		}
		return err
	})
}

func (p *Pump) lock(l *link.Link, patience time.Duration) error {
	var locks []string
	for _, table := range p.Homes() {
		if lock := lexer.QuoteName(table.Name) + " READ"; l.Holds(table) && !slices.Contains(locks, lock) {
			locks = append(locks, lock)
		}
	}
	if locks == nil {
		return nil
	}
	return l.Within(patience, "LOCK TABLES "+strings.Join(locks, ", "))
}
