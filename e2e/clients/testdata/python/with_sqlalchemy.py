from os import environ

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, String, create_engine, func, inspect
from sqlalchemy.orm import Session, declarative_base, joinedload, relationship

Base = declarative_base()


class Author(Base):
    __tablename__ = "author"
    id = Column(Integer, primary_key=True)
    name = Column(String(40), index=True)
    portrait = Column(LargeBinary)
    books = relationship("Book", cascade="all, delete", order_by="Book.title")


class Book(Base):
    __tablename__ = "book"
    id = Column(Integer, primary_key=True)
    author_id = Column(ForeignKey("author.id"), nullable=False)
    title = Column(String(40))
    pages = Column(Integer, default=100)


engine = create_engine("mysql+pymysql://{DB_USER}:{DB_PASSWORD}@{DB_HOST}:{DB_PORT}/{DB_NAME}".format(**environ), pool_pre_ping=True)
Base.metadata.create_all(engine)
Base.metadata.create_all(engine)
schema = inspect(engine)
print(schema.default_schema_name in schema.get_schema_names(), schema.get_table_names())
print(schema.get_columns("book"), schema.get_foreign_keys("book"), schema.get_indexes("author"), sep="\n")

with Session(engine) as session:
    for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo"):
        session.add(Author(name=name, portrait=b"\x00\xff'\\", books=[Book(title=name + " I"), Book(title=name + " II")]))
    session.commit()
    print(session.query(Book).filter(Book.title.like("% II")).update({Book.pages: Book.pages * 2}, synchronize_session=False))
    session.query(Author).filter_by(name="Di").one().name = "Dinah"
    session.delete(session.query(Author).filter_by(name="Bob").one())
    session.commit()

    # The savepoint comes before any shard has joined the transaction.
    nested = session.begin_nested()
    print(session.query(Book).delete())
    nested.rollback()
    session.add(Author(name="Kept"))
    session.commit()

    print(session.query(Author).count(), session.query(func.sum(Book.pages)).scalar())
    for author in session.query(Author).options(joinedload(Author.books)).order_by(Author.name).limit(4).offset(2):
        print(author.name, author.portrait, [(book.title, book.pages) for book in author.books])
