package sandbox

import (
	"context"
	"database/sql"

	"github.com/go-sql-driver/mysql"
)

// Login is a way into a server that speaks the MySQL protocol.
type Login struct {
	Addr     string // host:port
	User     string
	Password string
}

// Config is go-sql-driver's configuration for a database, which may be empty.
func (l Login) Config(database string) *mysql.Config {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd, config.DBName = "tcp", l.Addr, l.User, l.Password, database
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	return config
}

// Open returns a pool for a database, which may be empty. It connects on first use.
func (l Login) Open(database string) *sql.DB {
	connector, _ := mysql.NewConnector(l.Config(database)) // fails only on options that Config never sets
	return sql.OpenDB(connector)
}

// Exec runs statements, separated by semicolons, on a connection of their own.
func (l Login) Exec(ctx context.Context, database, statements string) error {
	db := l.Open(database)
	defer db.Close()
	_, err := db.ExecContext(ctx, statements)
	return err
}

// Ping logs in and out.
func (l Login) Ping(ctx context.Context) error {
	db := l.Open("")
	defer db.Close()
	return db.PingContext(ctx)
}
