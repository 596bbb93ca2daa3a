const { Sequelize, DataTypes, Op } = require('sequelize');

const { DB_HOST: host, DB_PORT: port, DB_USER, DB_PASSWORD, DB_NAME } = process.env;
const db = new Sequelize(DB_NAME, DB_USER, DB_PASSWORD, {
  host, port, dialect: 'mysql', logging: false, define: { freezeTableName: true, underscored: true },
});
const show = (value) => console.log(JSON.stringify(value));

const Author = db.define('author', { name: DataTypes.STRING(40) });
const Book = db.define('book', { title: DataTypes.STRING(40), pages: DataTypes.INTEGER }, {
  indexes: [{ name: 'one_title', unique: true, fields: ['author_id', 'title'] }],
});
Author.hasMany(Book, { foreignKey: { allowNull: false }, onDelete: 'CASCADE' });

async function main() {
  await db.sync();
  await db.sync();
  const schema = db.getQueryInterface();
  await schema.addColumn('book', 'note', DataTypes.TEXT);
  show(await schema.showAllTables());
  show(await schema.describeTable('book'));
  show((await schema.showIndex('book')).map((index) => [index.name, index.unique]));
  show((await schema.getForeignKeyReferencesForTable('book')).map((key) => [key.referencedTableSchema, key.referencedTableName]));

  const authors = await Author.bulkCreate(['Ann', 'Bob', 'Cy', 'Di', 'Ed', 'Flo'].map((name) => ({ name })));
  await Book.bulkCreate(authors.map((author, i) => ({ authorId: author.id, title: `${author.name} I`, pages: 100 + i })));
  await Book.create({ authorId: authors[3].id, title: 'Di I' }).catch((error) => show([error.name, error.fields]));
  show(await Book.update({ pages: 7 }, { where: { pages: { [Op.gt]: 103 } } }));
  await authors[3].update({ name: 'Dinah' });
  await authors[1].destroy();

  await db.transaction(async (outer) => {
    await Author.create({ name: 'Kept' }, { transaction: outer });
    await db.transaction({ transaction: outer }, async (transaction) => {
      show(await Book.destroy({ where: {}, transaction }));
      throw new Error('undo');
    }).catch((error) => show(error.message));
  });

  const page = await Author.findAndCountAll({ include: Book, distinct: true, order: ['name'], limit: 4, offset: 1 });
  show([page.count, page.rows.map((author) => [author.name, author.books.map((book) => [book.title, book.pages])])]);
}

main().finally(() => db.close());
