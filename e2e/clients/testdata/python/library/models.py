from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=40)

    class Meta:
        db_table = "author"


class Book(models.Model):
    author = models.ForeignKey(Author, on_delete=models.CASCADE)
    title = models.CharField(max_length=40)
    pages = models.IntegerField(default=100)

    class Meta:
        db_table = "book"
