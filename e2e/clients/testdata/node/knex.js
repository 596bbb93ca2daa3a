const mysql = require('mysql2/promise');

const { DB_HOST: host, DB_PORT: port, DB_USER: user, DB_PASSWORD: password, DB_NAME: database } = process.env;
const connection = { host, port, user, password, database };
const db = require('knex')({ client: 'mysql2', connection: { ...connection } });
const show = (value) => console.log(JSON.stringify(value));

const migration = {
  async up({ schema }) {
    await schema.createTable('author', (table) => {
      table.increments();
      table.string('name', 40);
    }).createTable('book', (table) => {
      table.increments();
      table.integer('author_id').unsigned().notNullable().references('author.id').onDelete('CASCADE');
      table.string('title', 40);
    });
  },
  down: ({ schema }) => schema.dropTable('book').dropTable('author'),
};
const migrationSource = { getMigrations: async () => ['library'], getMigrationName: (name) => name, getMigration: async () => migration };

async function withKnex() {
  show(await db.migrate.latest({ migrationSource }));
  show(await db.migrate.rollback({ migrationSource }));
  show(await db.migrate.latest({ migrationSource }));
  show([await db.schema.hasTable('book'), await db.schema.hasColumn('book', 'title'), await db('book').columnInfo('title')]);

  const names = ['Ann', 'Bob', 'Cy', 'Di', 'Ed', 'Flo'];
  const [first] = await db('author').insert(names.map((name) => ({ name })));
  await db('book').insert(names.map((name, i) => ({ author_id: first + i, title: `${name} I` })));
  show(await db('author').whereIn('name', ['Ann', 'Di']).update({ name: 'Ann' }));
  show(await db('author').where({ name: 'Bob' }).delete());

  await db.transaction(async (outer) => {
    await outer('author').insert({ name: 'Kept' });
    await outer.transaction(async (inner) => {
      show(await inner('book').delete());
      throw new Error('undo');
    }).catch((error) => show(error.message));
  });
  show(await db('author').leftJoin('book', 'author.id', 'author_id').select('name').count('title as books').groupBy('name').orderBy('name'));
  return first;
}

// The bare driver binds numbers as doubles, and reads changedRows from the info text.
async function withDriver(first) {
  const conn = await mysql.createConnection(connection);
  try {
    show((await conn.execute('select name from author where id = ?', [first + 5]))[0]);
    const [{ affectedRows, changedRows }] = await conn.execute('update author set name = ? where id < ?', ['Ann', first + 4]);
    show([affectedRows, changedRows]);
    await conn.query('set @left_over = 1');
    await conn.changeUser({ user, password, database });
    await conn.ping();
    show((await conn.query('select @left_over is null as gone, database() as name'))[0]);
  } finally {
    await conn.end();
  }
}

withKnex().then(withDriver).finally(() => db.destroy());
