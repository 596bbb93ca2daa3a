package session

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/switchyard-sql/switchyard/proxy/backend"
)

const defaultsLifetime = 5 * time.Second

// uniformVariables decide how statements are read and merged, so the proxy must know them and all shards must
// agree. Sessions start with the anchor's global values; these stand in until it has answered.
var uniformVariables = map[string]string{
	"sql_mode": "'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION'",

	"time_zone": "'SYSTEM'", "div_precision_increment": "4", "group_concat_max_len": "1024",
}

// baseNames is what a shard connection has before any setting.
var baseNames = map[string]string{
	"character_set_client": "utf8mb4", "character_set_results": "utf8mb4", "collation_connection": mysql.DEFAULT_COLLATION_NAME,
}

// defaults is what a session starts from.
type defaults struct {
	settings  *backend.Settings
	maxPacket int
	readAt    time.Time
}

type defaultsCache struct {
	current atomic.Pointer[defaults]
	reading sync.Mutex
}

// currentDefaults waits for a shard only until one has answered once.
func (env *Environment) currentDefaults(ctx context.Context) *defaults {
	cache := &env.defaults
	if cache.current.Load() == nil {
		env.readDefaults(ctx)
	}
	current := cache.current.Load()
	if current == nil {
		current = &defaults{maxPacket: env.MaxPacket}
		for name, literal := range uniformVariables {
			current.settings = current.settings.With(name, literal)
		}
	} else if time.Since(current.readAt) > defaultsLifetime && cache.reading.TryLock() {
		go func() {
			defer cache.reading.Unlock()
			env.readDefaults(context.WithoutCancel(ctx))
		}()
	}
	return current
}

func (env *Environment) readDefaults(ctx context.Context) {
	for shard := range shardsFrom(env.VSchema(), "") {
		conn, err := env.Pools.Get(ctx, backend.Want{Shard: shard, Reserved: true})
		if err == nil {
			err = env.readDefaultsOn(conn)
			conn.Release()
		}
		if err == nil {
			return
		}
		slog.Debug("cannot read the server's defaults", "error", err)
	}
}

func (env *Environment) readDefaultsOn(conn *backend.Conn) error {
	names := slices.Collect(maps.Keys(uniformVariables))
	expressions := []string{"@@global.max_allowed_packet"}
	for _, name := range names {
		expressions = append(expressions, "@@global."+name)
	}
	values, err := readValues(conn, expressions)
	if err != nil {
		return err
	}
	maxPacket, err := strconv.Atoi(values[0].text)
	if err != nil {
		return fmt.Errorf("read max_allowed_packet: %w", err)
	}
	read := &defaults{maxPacket: min(maxPacket, env.MaxPacket), readAt: time.Now()}
	for i, name := range names {
		read.settings = read.settings.With(name, values[i+1].settingLiteral())
	}
	env.defaults.current.Store(read)
	return nil
}

// initVariables gives the variables the values that follow from the login.
func (s *Session) initVariables(ctx context.Context) error {
	s.defaults = s.env.currentDefaults(ctx)
	s.settings, s.own = s.defaults.settings, nil
	if s.login.Has(mysql.CLIENT_FOUND_ROWS) {
		s.settings = s.settings.WithFoundRows()
	}
	if s.login.Has(mysql.CLIENT_IGNORE_SPACE) {
		s.setText("sql_mode", strings.TrimSuffix("IGNORE_SPACE,"+s.Variable("sql_mode"), ","))
	}
	// As in MySQL, an unknown collation stands for the default.
	if collation, err := charset.GetCollationByID(int(s.login.Collation)); err == nil {
		name := strings.Replace(collation.Name, "utf8_", "utf8mb3_", 1)
		if err := checkClientCharset(charsetOf(name)); err != nil {
			return err
		}
		s.setText("character_set_client", charsetOf(name))
		s.setText("character_set_results", charsetOf(name))
		s.setText("collation_connection", name)
	}
	s.variablesChanged()
	return nil
}

func (s *Session) setText(name, text string) {
	s.forward(name, value{kind: textValue, text: text})
}

func charsetOf(collation string) string {
	name, _, _ := strings.Cut(collation, "_")
	return name
}

// checkClientCharset refuses character sets in which a byte that looks like a quote or a backslash
// may be part of another character: we and a shard would disagree on where a string ends.
func checkClientCharset(name string) error {
	if slices.Contains([]string{"big5", "cp932", "gb18030", "gbk", "sjis", "swe7", "ucs2", "utf16", "utf16le", "utf32"}, name) {
		return mysql.NewError(mysql.ER_WRONG_VALUE_FOR_VAR,
			fmt.Sprintf("Variable 'character_set_client' can't be set to the value of '%s'; use utf8mb4", name))
	}
	return nil
}
