from django.db import models


class Tally(models.Model):
    """A counter that every worker adds to, so that any web process can report the whole site's."""

    pk = models.CompositePrimaryKey("model", "figure", "key")
    model = models.CharField(max_length=200)
    figure = models.CharField(max_length=16)
    key = models.CharField(max_length=32)
    value = models.FloatField()


class Snapshot(models.Model):
    """Only a backup has this row. The first process to start on a database that has one makes it safe."""

    taken_at = models.DateTimeField()
