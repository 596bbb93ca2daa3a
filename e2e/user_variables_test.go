package e2e

import (
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestUserVariablesKeepTheirTypes(t *testing.T) {
	compareAsText(t, people(t).Compare(t), `
set @i = -5, @u = 18446744073709551615, @small = cast(1 as unsigned), @d = 1/3, @whole = 5., @f = 1e300, @g = 2e0;
set @s = 'it''s \\ Zoë', @b = x'00ff', @l = _latin1 x'e9', @c = 'q' collate utf8mb4_bin, @empty = '', @'odd name' := 1;
select @i, @u, @d, @whole, @f, @g, @s, hex(@b), @l, @empty, @'odd name', @unset;
select collation(@s), collation(@b), collation(@l), collation(@c), @c = 'Q', coercibility(@c), @I;
select @small - 2;
set @i = 1, @next = @i + 1;
select @i, @next;
set @n = (select count(*) from person), @name = (select name from person where id = 2), @none = (select name from person where id = 99);
select @n, @name, @none, collation(@name);
select id from person where name = @name;
set @many = (select id from person);
set @once = uuid();
select count(distinct @once) from person;
set @i = null;
select @i, @none;
select name, id into @who, @id from person where id = 4;
select @who, @id;
set @id = 1;
select @id := @id + 1;
set @id = 1;
select @id from person where id = 1`)
}

func TestUserVariableAssignedInATransactionCanBeSetBack(t *testing.T) {
	compareAsText(t, people(t).Compare(t), `
set @a = 1;
begin;
select id into @a from person where id = 2;
set @a = 1;
select @a from person where id = 2;
commit`)
}

func TestUserVariablesFromFunctionsAndSubqueries(t *testing.T) {
	compareAsText(t, people(t).Compare(t), `
set @day = date('2024-01-02'), @doc = json_object('a', 1), @third = abs(1/3), @pi = pi(), @single = cast(0.1 as float);
select @day, collation(@day), @doc, json_extract(@doc, '$.a'), @third, @pi, @single;
set @part = (select max(id) / 7 from person), @never = (select born from person where id = 1), @null = null;
select @part, @never, ifnull(@null, 5)`)
}

func TestUnsetUserVariableTakesItsTypeFromItsContext(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	ks.Connect(t).Expect(t, "select @taken := 1 from person where id = 1", "1")
	compareAsText(t, ks.Compare(t), `
select @taken, ifnull(@taken, 5) from person where id = 1;
begin;
select @unset, ifnull(@unset, 5) from person;
select @unset, ifnull(@unset, 5);
commit`)
}

func TestUnsetUserVariableCostsNoReset(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	conn := ks.Connect(t)
	read := func() { conn.Expect(t, "select @unset from person where id = 1", harness.Null) }
	read() // opens the connection
	if setUps := ks.Cluster.Record(t, read).In(ks.Name).Matching("session_track_state_change"); len(setUps) > 0 {
		t.Errorf("a clean connection was reset: %s", setUps)
	}
}
