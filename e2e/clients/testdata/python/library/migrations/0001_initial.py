from django.db import migrations, models


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Author",
            [("id", models.AutoField(primary_key=True)), ("name", models.CharField(max_length=40))],
            options={"db_table": "author"},
        ),
        migrations.CreateModel(
            "Book",
            [
                ("id", models.AutoField(primary_key=True)),
                ("author", models.ForeignKey("library.Author", on_delete=models.CASCADE)),
                ("title", models.CharField(max_length=40)),
            ],
            options={"db_table": "book"},
        ),
        migrations.AddField("Book", "pages", models.IntegerField(default=100)),
        migrations.AlterUniqueTogether("Book", {("author", "title")}),
    ]
