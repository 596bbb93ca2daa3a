import java.sql.*;
import java.util.*;

public class Jdbc {
    public static void main(String[] args) throws SQLException {
        var env = System.getenv();
        var url = "jdbc:mariadb://%s:%s/%s?allowPublicKeyRetrieval=true&".formatted(env.get("DB_HOST"), env.get("DB_PORT"), env.get("DB_NAME"));
        try (var rewriting = DriverManager.getConnection(url + "rewriteBatchedStatements=true", env.get("DB_USER"), env.get("DB_PASSWORD"));
             var preparing = DriverManager.getConnection(url + "useServerPrepStmts=true", env.get("DB_USER"), env.get("DB_PASSWORD"))) {
            migrate(rewriting);
            insert(rewriting, "Ann", "Bob", "Cy", "Di");
            insert(preparing, "Ed", "Flo", "Gus");
            nest(preparing);
            read(rewriting);
            read(preparing);
        }
    }

    static void migrate(Connection db) throws SQLException {
        var statement = db.createStatement();
        statement.execute("create table author (id int auto_increment primary key, name varchar(40), joined datetime(3))");
        statement.execute("create table book (id int auto_increment primary key, author_id int not null, title varchar(40),"
            + " constraint written_by foreign key (author_id) references author (id) on delete cascade)");
        var meta = db.getMetaData();
        show(meta.getTables(db.getCatalog(), null, "%", null), "TABLE_CAT", "TABLE_NAME", "TABLE_TYPE");
        show(meta.getColumns(db.getCatalog(), null, "book", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_AUTOINCREMENT");
        show(meta.getPrimaryKeys(db.getCatalog(), null, "book"), "TABLE_CAT", "COLUMN_NAME");
        show(meta.getImportedKeys(db.getCatalog(), null, "book"), "PKTABLE_NAME", "FKCOLUMN_NAME");
        show(meta.getExportedKeys(db.getCatalog(), null, "author"), "FKTABLE_CAT", "FKTABLE_NAME");
    }

    static void insert(Connection db, String... names) throws SQLException {
        var authors = db.prepareStatement("insert into author (name, joined) values (?, ?)", Statement.RETURN_GENERATED_KEYS);
        for (var name : names) {
            authors.setString(1, name);
            authors.setTimestamp(2, Timestamp.valueOf("2024-02-29 12:30:00.125"));
            authors.addBatch();
        }
        authors.executeBatch();
        var ids = authors.getGeneratedKeys();
        var books = db.prepareStatement("insert into book (author_id, title) values (?, ?)");
        for (int i = 0; ids.next(); i++) {
            books.setInt(1, ids.getInt(1));
            books.setString(2, names[i] + " I");
            books.addBatch();
        }
        books.executeBatch();
    }

    static void nest(Connection db) throws SQLException {
        db.setAutoCommit(false);
        db.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        var statement = db.createStatement();
        System.out.println(statement.executeUpdate("update author set name = 'Di' where name in ('Ann', 'Di')"));
        System.out.println(statement.executeUpdate("delete from author where name = 'Bob'"));
        var nested = db.setSavepoint("nested");
        System.out.println(statement.executeUpdate("delete from book"));
        db.rollback(nested);
        db.commit();
    }

    static void read(Connection db) throws SQLException {
        var query = db.prepareStatement("select name, joined, title from author join book on author_id = author.id where name > ? order by title");
        query.setString(1, "B");
        query.setMaxRows(4);
        show(query.executeQuery(), "name", "joined", "title");
        System.out.println(db.isValid(10));
    }

    static void show(ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            var cells = new ArrayList<String>();
            for (var column : columns) {
                cells.add(rows.getString(column));
            }
            System.out.println(cells);
        }
    }
}
