from os import environ

import django
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.models import Avg, Count, F

login = {key: environ["DB_" + key] for key in ("HOST", "PORT", "USER", "PASSWORD", "NAME")}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.mysql", **login}},
    INSTALLED_APPS=["library"],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
)
django.setup()

from library.models import Author, Book  # needs the settings

call_command("migrate")
call_command("showmigrations")
print(connection.introspection.table_names())
call_command("inspectdb", "book")

authors = [Author.objects.create(name=name) for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo")]
Book.objects.bulk_create(Book(author=author, title=f"{author.name} {n}", pages=100 * n) for author in authors for n in (1, 2))
print(Book.objects.filter(author__name__gt="C", pages=200).update(pages=F("pages") + 1))
book = Book.objects.get(title="Ann 2")
book.author = authors[3]
book.save()
print(authors[1].delete())

with transaction.atomic():
    print(Author.objects.get_or_create(name="Kept")[1])
    try:
        with transaction.atomic():
            print(Book.objects.filter(pages__gt=100).delete())
            Book.objects.create(author=authors[3], title="Di 1")
    except IntegrityError as error:
        print(error)
    print(Book.objects.select_for_update().count())

print(list(Author.objects.annotate(books=Count("book")).order_by("-books", "name").values_list("name", "books")[1:5]))
print([(book.author.name, book.title) for book in Book.objects.select_related("author").order_by("title")])
print(Book.objects.aggregate(Avg("pages")))
